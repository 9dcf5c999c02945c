"""Corpora that label only a holder or a stance, and such labels for ECO Bank's opinions."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from eco_llm.formats.files import StrPath, blame, read_json_lines, read_text
from eco_llm.schema import Details, Label, LabelledDocument, Span, Stance
from eco_llm.text.sentences import naming_at, sentence_at, split_sentences

_POLARITIES: dict[float, Stance] = {2: "negative", 4: "neutral", 6: "positive"}
_HEADLINE_WORDS = 14


def read_newsmtsc(path: StrPath) -> list[LabelledDocument]:
    """A document for each target, whose mention stands in for the event."""
    documents: list[LabelledDocument] = []
    for place, row in read_json_lines(path):
        with blame(place):
            for target in row["targets"]:
                label = Label(0, 0, "", details=Details(stance=_POLARITIES[target["polarity"]]))
                event, sentences = target["mention"], (row["sentence_normalized"],)
                documents.append(LabelledDocument(len(documents), event, event, sentences, (label,), True))
    return documents


def read_polnear(folder: StrPath) -> list[LabelledDocument]:
    """One split. Each attribution with a source is a label on the sentences of its content."""
    documents = []
    for path in sorted(Path(folder, "text").iterdir()):
        with blame(path):
            text = read_text(path)
            sentences = split_sentences(text)
            # Some articles were labelled several times.
            annotations = min(Path(folder, "attributions").glob(f"{path.stem}_*.ann"))
            labels = tuple(_attribution(sentences, *spans) for spans in _read_brat(annotations))
            event = " ".join(text[slice(*sentences[0])].split()[:_HEADLINE_WORDS])
            texts = tuple(text[start:end] for start, end in sentences)
            documents.append(LabelledDocument(path.stem, event, event, texts, labels, True))
    return documents


def add_details(documents: Sequence[LabelledDocument], path: StrPath) -> list[LabelledDocument]:
    """Each line of `path` gives the type, holder and stance of the opinion at `doc_id` and `first_sentence`."""
    known, adapter = {}, TypeAdapter(Details)
    for place, row in read_json_lines(path):
        with blame(place):
            known[row["doc_id"], row["first_sentence"]] = adapter.validate_python(
                row | {"by_author": not row["holder"]}
            )

    def detailed(document: LabelledDocument) -> LabelledDocument:
        labels = (replace(x, details=known.get((document.id, x.first), x.details)) for x in document.labels)
        return replace(document, labels=tuple(labels))

    return list(map(detailed, documents))


def _read_brat(path: Path) -> list[tuple[Span, Span]]:
    """The source and the content of each attribution that has both."""
    spans, attributions = {}, []
    for line in read_text(path).splitlines():
        if match := re.match(r"(T\d+)\t\w+ (\d[\d ;]*)\t", line):
            edges = [int(edge) for edge in re.findall(r"\d+", match[2])]  # its fragments come in any order
            spans[match[1]] = min(edges), max(edges)
        elif line.startswith("E"):
            attributions.append([re.findall(rf"{role}\d*:(T\d+)", line) for role in ("Source", "Content")])
    return [
        (spans[sources[0]], (min(spans[part][0] for part in content), max(spans[part][1] for part in content)))
        for sources, content in attributions
        if sources and content
    ]


def _attribution(sentences: list[Span], source: Span, content: Span) -> Label:
    details = Details(holder=naming_at(sentences, source), holder_is_phrase=True)
    return Label(sentence_at(sentences, content[0]), sentence_at(sentences, content[1] - 1), "", details=details)
