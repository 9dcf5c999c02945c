"""Other descriptors for the same events, so that a model learns what an argument means and not where it stands."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from eco_llm.formats.files import blame, read_json_lines
from eco_llm.schema import LabelledDocument, Span

_SHARE_REWORDED = 0.7


@dataclass(frozen=True)
class Rewording:
    event: str
    spans: dict[Span | None, Span]
    """For each argument in the original descriptor, where it is in this one."""


def read_rewordings(path: Path, descriptors: Mapping[Any, str]) -> dict[str, list[Rewording]]:
    """By original descriptor, for the event ids in `descriptors`."""
    found: dict[str, list[Rewording]] = {}
    for place, row in read_json_lines(path):
        with blame(place):
            if original := descriptors.get(row["event_id"]):
                event = row["event"]
                spans = [((0, len(original)), (0, len(event))), *((old, new) for old, new in row["arguments"])]
                if not all(0 <= start < end <= len(event) for _, (start, end) in spans):
                    raise ValueError("an argument is outside the new descriptor")
                found.setdefault(original, []).append(Rewording(event, {(a, b): (c, d) for (a, b), (c, d) in spans}))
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
