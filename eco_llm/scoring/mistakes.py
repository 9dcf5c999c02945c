"""Counts of how predictions go wrong."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from eco_llm.schema import Annotation

LENGTHS = ("1", "2", "3", "4+")
OUTCOMES = ("correct", "partly correct", "missed")
CAUSES = ("fact taken for opinion", "missed opinion", "boundary", "wrong argument")


def outcomes_by_length(gold: Sequence[Annotation], predicted: Sequence[Annotation]) -> dict[str, dict[str, int]]:
    """Gold opinions by length in sentences: found with the exact segment, only overlapped, or missed."""
    counts = {length: dict.fromkeys(OUTCOMES, 0) for length in LENGTHS}
    for row, touching in _overlaps(gold, predicted):
        outcome = "missed" if not touching else "correct" if _same_segment(row, touching) else "partly correct"
        counts[LENGTHS[min(row.end_sent_idx - row.start_sent_idx, len(LENGTHS) - 1)]][outcome] += 1
    return counts


def errors_by_cause(gold: Sequence[Annotation], predicted: Sequence[Annotation]) -> dict[str, int]:
    """Each wrong prediction has one cause; a gold opinion that no prediction overlaps is missed."""
    counts = Counter({"missed opinion": sum(not touching for _, touching in _overlaps(gold, predicted))})
    for row, touching in _overlaps(predicted, gold):
        if not touching:
            counts["fact taken for opinion"] += 1
        elif not (same := _same_segment(row, touching)):
            counts["boundary"] += 1
        elif all(other.argument != row.argument for other in same):
            counts["wrong argument"] += 1
    return {cause: counts[cause] for cause in CAUSES}


def _overlaps(
    rows: Sequence[Annotation], others: Sequence[Annotation]
) -> Iterator[tuple[Annotation, list[Annotation]]]:
    by_document = defaultdict(list)
    for other in others:
        by_document[str(other.doc_id)].append(other)
    for row in rows:
        nearby = by_document[str(row.doc_id)]
        yield row, [o for o in nearby if o.start_sent_idx <= row.end_sent_idx and row.start_sent_idx <= o.end_sent_idx]


def _same_segment(row: Annotation, others: list[Annotation]) -> list[Annotation]:
    return [o for o in others if (o.start_sent_idx, o.end_sent_idx) == (row.start_sent_idx, row.end_sent_idx)]
