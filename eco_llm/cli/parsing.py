"""The commands of the event parser."""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from eco_llm.cli.options import Device, Dtype, TableFormat
from eco_llm.cli.sources import gather
from eco_llm.errors import InputError
from eco_llm.formats.columns import Columns
from eco_llm.formats.files import blame, replacing
from eco_llm.formats.terminal import plain
from eco_llm.parsing import EventParser, Sentence, read_sentences, score_parses, write_conll
from eco_llm.parsing.corpora import is_annotated
from eco_llm.parsing.parser import DEFAULT_PARSER
from eco_llm.parsing.runs import contrastive_runs, runs_table
from eco_llm.parsing.scoring import EVENT_RELATIONS
from eco_llm.schema import Document
from eco_llm.scoring.summary import percent, table, with_interval

Model = Annotated[str, typer.Option("--model", "-m", help="A shipped name, a checkpoint folder or a hub repository.")]
Language = Annotated[str | None, typer.Option(help="it or en, for raw text. By default, detected.")]
Gold = Annotated[Path, typer.Option(help="An annotated file or folder.")]
Classes = Annotated[Path | None, typer.Option(help="A file of event classes to lay over the gold.")]
Format = Annotated[TableFormat, typer.Option(case_sensitive=False)]


def parse(
    file: Annotated[Path, typer.Argument(help="An article, - for standard input, or an annotated file or folder.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A new file.")] = None,
    conllu: Annotated[bool, typer.Option("--conllu", help="Write CoNLL-U, as for a file named .conllu.")] = False,
    fill: Annotated[bool, typer.Option("--fill", help="Keep the input's layer, and add the other as silver.")] = False,
    model: Model = DEFAULT_PARSER,
    language: Language = None,
    device: Device = None,
    dtype: Dtype = None,
) -> None:
    """Find the dependency trees and events of Italian or English text, as CoNLL-X with event columns."""
    if output and (output.exists() or not output.parent.is_dir()):
        raise InputError(f"{output} already exists, or its folder does not. Choose another name.")
    annotated = is_annotated(file) or (file.is_dir() and any(map(is_annotated, file.iterdir())))
    if fill and not annotated:
        raise InputError("--fill needs an annotated file.")
    given, documents = (read_sentences(file), []) if annotated else ([], list(_documents(file)))
    parser = EventParser.from_pretrained(model, device=device, dtype=dtype)
    sentences = parser.fill(given) if fill else parser.analyse([sentence.bare() for sentence in given])
    for document in documents:
        with blame(str(document.id)):
            sentences += _headed(parser.parse_text(document.text, language), document)
    conllu |= bool(output and output.suffix.lower() == ".conllu")
    if output:
        with replacing(output) as written:
            write_conll(sentences, written, conllu=conllu)
    else:
        write_conll(sentences, sys.stdout.buffer, conllu=conllu)


def events(
    file: Annotated[Path, typer.Argument(help="An article, or - for standard input.")],
    top: Annotated[int | None, typer.Option(min=1, help="How many to list. By default, all.")] = None,
    model: Model = DEFAULT_PARSER,
    language: Language = None,
    device: Device = None,
    dtype: Dtype = None,
) -> None:
    """List an English or Italian article's events as descriptors to mine with, the most central first."""
    documents = list(_documents(file))
    parser = EventParser.from_pretrained(model, device=device, dtype=dtype)
    for document in documents:
        with blame(str(document.id)):
            descriptors = parser.events(document.text, language)
        for descriptor in descriptors[:top]:
            print(*([plain(document.id)] if len(documents) > 1 else []), plain(descriptor), sep="\t")
        if not descriptors:
            print(f"{plain(document.id)}: no event with a named subject was found.", file=sys.stderr)


def parse_score(
    gold: Gold,
    pred: Annotated[Path, typer.Option(help="A system's output on the same words.")],
    classes: Classes = None,
    relations: Annotated[str, typer.Option(help="Those of subtask A, between commas.")] = ",".join(EVENT_RELATIONS),
    format: Format = TableFormat.TEXT,
) -> None:
    """Score trees and events against the gold, with 95% intervals."""
    scores = score_parses(read_sentences(gold, classes), read_sentences(pred), relations.replace(",", " ").split())
    rows = (
        [name, s["sentences"], percent(s["precision"]), percent(s["recall"]), with_interval(s, "f1")]
        for name, s in scores.items()
    )
    header = ["", "sentences", "precision", "recall", "F1 (95% interval)"]
    print(json.dumps(scores, indent=2) if format is TableFormat.JSON else table(header, rows))


def parse_runs(
    gold: Gold,
    classes: Classes = None,
    model: Model = DEFAULT_PARSER,
    format: Format = TableFormat.TEXT,
    device: Device = None,
    dtype: Dtype = None,
) -> None:
    """Run and score parsing with and without events, events with and without trees, and both together."""
    sentences = read_sentences(gold, classes)
    runs = contrastive_runs(EventParser.from_pretrained(model, device=device, dtype=dtype), sentences)
    print(json.dumps(runs, indent=2) if format is TableFormat.JSON else runs_table(runs))


def _documents(path: Path) -> Iterator[Document]:
    with TemporaryDirectory() as scratch:
        for file in gather([path], None, None, None, Path(scratch)):
            for item in file.items(Columns()):
                if item.error:
                    raise InputError(f"{item.document.id}: {item.error}")
                yield item.document


def _headed(sentences: list[Sentence], document: Document) -> list[Sentence]:
    heading = (0, f"# newdoc id = {plain(document.id)}")
    return [replace(first, other_lines=(heading, *first.other_lines)) for first in sentences[:1]] + sentences[1:]
