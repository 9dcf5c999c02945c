"""Other descriptors for the same events, so that a model learns what an argument means and not where it stands."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from eco_llm.errors import InputError
from eco_llm.formats.files import blame, read_json_lines
from eco_llm.schema import LabelledDocument, Span

_SHARE_REWORDED = 0.7


@dataclass(frozen=True)
class Rewording:
    event: str
    spans: dict[Span | None, Span]
    """For each argument in the original descriptor, where it is in this one."""


class _Line(BaseModel):
    event_id: int | str
    event: str
    arguments: list[tuple[Span, Span]]


def read_rewordings(path: Path, descriptors: Mapping[Any, str]) -> dict[str, list[Rewording]]:
    """By original descriptor, for the event ids in `descriptors`."""
    found: dict[str, list[Rewording]] = {}
    by_id = {str(event_id): descriptor for event_id, descriptor in descriptors.items()}
    for place, row in read_json_lines(path):
        with blame(place):
            line = _Line.model_validate(row)
            if original := by_id.get(str(line.event_id)):
                spans = [((0, len(original)), (0, len(line.event))), *line.arguments]
                if not all(0 <= a < b <= len(original) and 0 <= c < d <= len(line.event) for (a, b), (c, d) in spans):
                    raise ValueError("an argument is outside its descriptor")
                found.setdefault(original, []).append(Rewording(line.event, dict(spans)))
    if not found:
        raise InputError(f"{path} rewords none of its data's events: check each line's event_id.")
    return found


def reword(document: LabelledDocument, rewordings: Sequence[Rewording], rng: random.Random) -> LabelledDocument:
    """Usually under another descriptor, if there is one that has all of its arguments."""
    fitting = [each for each in rewordings if all(label.span in each.spans for label in document.labels)]
    if not fitting or rng.random() > _SHARE_REWORDED:
        return document
    chosen = rng.choice(fitting)
    moved = ((label, chosen.spans[label.span]) for label in document.labels)
    labels = tuple(replace(label, argument=chosen.event[slice(*span)], span=span) for label, span in moved)
    subjects = tuple(replace(s, span=chosen.spans[s.span]) for s in document.subjects if s.span in chosen.spans)
    return replace(document, event=chosen.event, labels=labels, subjects=subjects)
