"""ECO Bank's files: documents and annotations as JSON, and the first release's tab format."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

from pydantic import TypeAdapter

from eco_llm.errors import InputError
from eco_llm.formats.files import StrPath, blame, numbered_lines, read_json, read_text
from eco_llm.schema import Annotation, Kind, Label, LabelledDocument
from eco_llm.text.words import locate

_END_OF_DOCUMENT = re.compile(r"^-{20,}\s*$", re.MULTILINE)


def read_annotations(path: StrPath) -> list[Annotation]:
    """Gold labels or predictions from a `.ann.json` file."""
    with blame(path):
        annotations = TypeAdapter(list[Annotation]).validate_python(read_json(path))
        for row in annotations:
            if not 0 <= row.start_sent_idx <= row.end_sent_idx:
                raise ValueError(f"document {row.doc_id} has sentences {row.start_sent_idx} to {row.end_sent_idx}")
    return annotations


def annotation_file(annotations: Iterable[Annotation]) -> bytes:
    rows = ",\n".join(json.dumps(vars(row), ensure_ascii=False) for row in annotations)
    return f"[\n{rows}\n]\n".encode("utf-8", "backslashreplace")


def read_split(path: StrPath) -> list[LabelledDocument]:
    """`SPLIT.doc.json` with the labels of `SPLIT.ann.json`; `path` names either."""
    stem = str(path)[: -len(".doc.json")]
    rows = read_json(f"{stem}.doc.json")
    annotations = defaultdict(list)
    for annotation in read_annotations(f"{stem}.ann.json"):
        annotations[str(annotation.doc_id)].append(annotation)
    kinds = _read_kinds(Path(path).with_name("arguments.json"))
    documents = []
    with blame(f"{stem}.doc.json"):
        for row in rows:
            doc_id, event_id, event = row["Doc"]["doc_id"], row["Descriptor"]["event_id"], row["Descriptor"]["text"]
            sentences = tuple(sentence["sent_text"] for sentence in row["Doc"]["content"])
            labels = [
                _label(a.start_sent_idx, a.end_sent_idx, a.argument, event, kinds.get((event_id, a.argument)))
                for a in sorted(annotations.pop(str(doc_id), []), key=lambda a: a.start_sent_idx)
            ]
            if any(label.last >= len(sentences) for label in labels):
                raise ValueError(f"document {doc_id} has a label past its last sentence")
            title = row["Doc"].get("title") or ""
            documents.append(LabelledDocument(doc_id, event_id, event, sentences, tuple(labels), title=title))
    if annotations:
        raise InputError(f"{stem}.ann.json labels document {next(iter(annotations))}, which {stem}.doc.json lacks.")
    return documents


def is_tab_format(path: StrPath) -> bool:
    lines = [line for _, line in islice(numbered_lines(path), 4)]
    return any(re.search(r"\t[BIO]\t[^\t]+$", line) for line in lines[1:])


def read_tab_format(path: StrPath) -> list[LabelledDocument]:
    """Documents are numbered from 0, and events in the order they first appear."""
    documents: list[LabelledDocument] = []
    event_ids: dict[str, int] = {}
    for block in _END_OF_DOCUMENT.split(read_text(path)):
        if not block.strip():
            continue
        with blame(f"{path}, document {len(documents) + 1}"):
            heading, *lines = (line.rstrip("\r") for line in block.strip().split("\n"))
            event = heading.split("\t")[0]
            sentences, labels = _tagged_sentences([line for line in lines[1:] if line.strip()], event)
        event_id = event_ids.setdefault(event, len(event_ids))
        documents.append(LabelledDocument(len(documents), event_id, event, sentences, labels, title=lines[0]))
    return documents


def read_descriptors(folder: StrPath) -> dict[int, str]:
    """The train split's descriptors by event id."""
    train = Path(folder, "train.doc.json")
    if train.exists():
        return {row["Descriptor"]["event_id"]: row["Descriptor"]["text"] for row in read_json(train)}
    rows = read_json(Path(folder, "arguments.json"))
    return {row["event_id"]: row["event"] for row in rows if row["split"] == "train" and row["event"]}


def _tagged_sentences(lines: list[str], event: str) -> tuple[tuple[str, ...], tuple[Label, ...]]:
    sentences: list[str] = []
    labels: list[Label] = []
    for i, line in enumerate(lines):
        cells = line.rsplit("\t", 2)
        if len(cells) != 3 or cells[1] not in ("B", "I", "O"):
            raise ValueError(f"expected a sentence, B, I or O, and an argument, between tabs: {line[:60]!r}")
        sentence, tag, argument = cells
        sentences.append(sentence)
        if tag == "I" and labels and labels[-1].last == i - 1:
            labels[-1] = replace(labels[-1], last=i)
        elif tag != "O":
            labels.append(_label(i, i, argument, event, None))
    if not sentences:
        raise ValueError("expected a descriptor, a title and then sentences")
    return tuple(sentences), tuple(labels)


def _label(first: int, last: int, argument: str, event: str, kind: Kind | None) -> Label:
    return Label(first, last, argument, locate(event, argument), "event" if argument == event else kind)


def _read_kinds(path: Path) -> dict[tuple[int, str], Kind | None]:
    """The release has no kinds; this optional file adds them."""
    if not path.exists():
        return {}
    with blame(path):
        return {(row["event_id"], a["text"]): a["kind"] for row in read_json(path) for a in row["arguments"]}
