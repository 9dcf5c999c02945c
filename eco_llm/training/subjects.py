"""What each sentence is about, opinion or not: several times the argument labels, from the same text."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from eco_llm.errors import InputError
from eco_llm.formats.files import blame, read_json_lines
from eco_llm.schema import LabelledDocument, Subject


class _Line(BaseModel):
    doc_id: int | str
    views: list[tuple[int, int, int]]
    facts: list[tuple[int, int, int]]


def add_subjects(documents: Sequence[LabelledDocument], path: Path) -> list[LabelledDocument]:
    """Each line has a `doc_id`, and its `views` and `facts` as [sentence, argument start, argument end]."""
    by_id = {str(document.id): document for document in documents}
    found: dict[str | int, tuple[Subject, ...]] = {}
    for place, row in read_json_lines(path):
        with blame(place):
            line = _Line.model_validate(row)
            if (document := by_id.get(str(line.doc_id))) is None:
                raise ValueError(f"there is no document {line.doc_id!r}")
            found[document.id] = found.get(document.id, ()) + tuple(
                _subject(document, *numbers, is_view=is_view)
                for is_view, listed in ((True, line.views), (False, line.facts))
                for numbers in listed
            )
    if not found:
        raise InputError(f"{path} is empty.")
    return [replace(document, subjects=found.get(document.id, ())) for document in documents]


def _subject(document: LabelledDocument, sentence: int, start: int, end: int, *, is_view: bool) -> Subject:
    if sentence not in range(len(document.sentences)):
        raise ValueError(f"the document has no sentence {sentence!r}")
    if not 0 <= start < end <= len(document.event) or not document.event[start:end].strip():
        raise ValueError(f"characters {start} to {end} are no part of the descriptor")
    return Subject(sentence, (start, end), is_view)
