"""Labelled documents to train or score on: ECO Bank, or corrected results."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args

from pydantic import TypeAdapter

from eco_llm.errors import InputError
from eco_llm.formats import ecobank
from eco_llm.formats.files import StrPath, blame, read_json_lines, read_text
from eco_llm.formats.results import check_version
from eco_llm.schema import Details, Kind, Label, LabelledDocument, Span
from eco_llm.text.sentences import naming_at, split_sentences
from eco_llm.text.words import locate, strip_span

_DETAILS = TypeAdapter(Details)


def read_labelled(path: StrPath, texts: StrPath | None = None) -> list[LabelledDocument]:
    """Read by file name. Lines without a `document` take their text from `texts`/ID.txt."""
    name = Path(path).name.lower()
    if name.endswith((".doc.json", ".ann.json")):
        return ecobank.read_split(path)
    if name.endswith((".txt", ".tsv")):
        return ecobank.read_tab_format(path)
    if not name.endswith((".jsonl", ".ndjson")):
        raise InputError(f"{path}: labelled data is SPLIT.doc.json, SPLIT.txt (ECO Bank) or a .jsonl result file.")
    documents = []
    for number, (place, row) in enumerate(read_json_lines(path)):
        with blame(place):
            check_version(row)
            text = read_text(Path(texts, f"{row['id']}.txt")) if texts else row["document"]["text"]
            documents.append(_from_result(row, text, number))
    return documents


def read_lone_opinions(path: StrPath, events: StrPath) -> list[LabelledDocument]:
    """Opinions without articles, each on an event of the ECO Bank folder `events`."""
    descriptors = ecobank.read_descriptors(events)
    documents = []
    for number, (place, row) in enumerate(read_json_lines(path)):
        with blame(place):
            event, start, end = descriptors[row["event_id"]], row["argument_start"], row["argument_end"]
            label = Label(0, 0, event[start:end], (start, end))
            documents.append(LabelledDocument(number, event, event, (row["opinion"],), (label,), arguments_only=True))
    return documents


def _from_result(row: dict[str, Any], text: str, number: int) -> LabelledDocument:
    """Documents are numbered by line, since one article may be labelled for several events."""
    if row.get("error"):
        raise ValueError("this is a failed result, which has no labels. Label it and clear `error`, or remove it.")
    event = row["event"]
    if not event.strip():
        raise ValueError("the event is blank")
    sentences = [(start, end) for start, end in row.get("sentences") or split_sentences(text)]
    spans = [_opinion_span(opinion, text, sentences) for opinion in row["opinions"]]
    if any(before[1] > after[0] for before, after in pairwise(sorted(spans))):
        raise ValueError("two opinions overlap")
    # A person may see a sentence end where the splitter saw none.
    starts, ends = ({span[side] for span in sentences} for side in (0, 1))
    if any(start not in starts or end not in ends for start, end in spans):
        cuts = sorted({edge for span in (*sentences, *spans) for edge in span})
        sentences = [strip_span(text, piece) for piece in pairwise(cuts) if text[piece[0] : piece[1]].strip()]
    first_at, last_at = ({span[side]: i for i, span in enumerate(sentences)} for side in (0, 1))
    labels = [
        replace(
            _label(first_at[start], last_at[end], opinion["argument"], event),
            details=_details(opinion, text, sentences),
        )
        for (start, end), opinion in zip(spans, row["opinions"], strict=True)
    ]
    labels.sort(key=lambda label: label.first)
    texts, title = tuple(text[start:end] for start, end in sentences), (row.get("document") or {}).get("title")
    return LabelledDocument(number, event, event, texts, tuple(labels), title=str(title or ""))


def _opinion_span(opinion: dict[str, Any], text: str, sentences: list[Span]) -> Span:
    """By offsets, text or sentence numbers. Whichever are given must agree, or an edit would be lost."""
    numbered = None
    if "first_sentence" in opinion:
        first, last = opinion["first_sentence"], opinion["last_sentence"]
        if not 0 <= first <= last < len(sentences):
            raise ValueError(f"the document has no sentences {first} to {last}")
        numbered = sentences[first][0], sentences[last][1]
    span = _span(opinion, text, "opinion", numbered)
    if numbered and strip_span(text, numbered) != strip_span(text, span):
        raise ValueError("an opinion's sentence numbers and offsets disagree. Correct or remove one of them.")
    return numbered or span


def _label(first: int, last: int, argument: str | dict[str, Any], event: str) -> Label:
    fields: dict[str, Any] = {"text": argument} if isinstance(argument, str) else argument
    if (kind := fields.get("kind")) not in (None, *get_args(Kind)):
        raise ValueError(f"an argument's kind is event, subevent, entity or null, not {kind!r}")
    start, end = _span(fields, event, "argument")
    return Label(first, last, event[start:end], (start, end), "event" if event[start:end] == event.strip() else kind)


def _details(opinion: dict[str, Any], text: str, sentences: list[Span]) -> Details:
    """No holder beside a type or a stance is the author's voice; without them, nothing was labelled."""
    holder = opinion.get("holder")
    naming = naming_at(sentences, _span(holder, text, "opinion's holder")) if holder else None
    details = _DETAILS.validate_python({name: opinion.get(name) for name in ("type", "stance")})
    return replace(details, holder=naming, by_author=not naming and "holder" in opinion and details != Details())


def _span(fields: dict[str, Any], within: str, what: str, default: Span | None = None) -> Span:
    quoted = fields.get("text")
    span = (fields["start"], fields["end"]) if "start" in fields else default
    if span is None:
        if what == "opinion" and within.count(fields["text"]) > 1:
            raise ValueError(f"the opinion {fields['text'][:40]!r} occurs more than once. Give its start and end.")
        if (span := locate(within, fields["text"])) is None:
            raise ValueError(f"the {what} {fields['text'][:40]!r} is not in {within[:60]!r}")
    found = within[span[0] : span[1]].strip()
    if not found or span[0] < 0 or span[1] > len(within) or (quoted is not None and quoted.strip() != found):
        raise ValueError(f"an {what}'s text and offsets {span} disagree. Correct or remove one of them.")
    return strip_span(within, span)
