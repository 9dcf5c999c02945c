"""The exercise's scores: its main task, parsing (subtask A) and events (subtask B, as in TempEval-3)."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from eco_llm.errors import InputError
from eco_llm.parsing.schema import ATTRIBUTES, UNKNOWN, Sentence, Token
from eco_llm.scoring import bootstrap
from eco_llm.scoring.metrics import f1, precision, recall

EVENT_RELATIONS = ("nsubj", "csubj", "obj", "iobj", "ccomp", "xcomp", "obl", "nmod", "advcl", "advmod")
"""UD's core arguments, and the modifiers that give a verb's or an event noun's time, place and manner."""

Tally = tuple[str, int, int, int]
"""A metric, and its right, predicted and gold items in one sentence."""


def score_parses(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], relations: Collection[str] = EVENT_RELATIONS
) -> dict[str, dict[str, Any]]:
    """Every metric that the gold's layers allow, with a 95% interval over sentences. For LAS and UAS, see `f1`."""
    if len(gold) != len(predicted):
        raise InputError(f"The gold has {len(gold)} sentences, and the prediction {len(predicted)}.")
    tallies = defaultdict(list)
    for number, (wanted, given) in enumerate(zip(gold, predicted, strict=True), 1):
        if [token.form for token in wanted.tokens] != [token.form for token in given.tokens]:
            raise InputError(f"Sentence {number} has other words in the prediction than in the gold.")
        for metric, *tally in _tally(wanted, given, relations):
            tallies[metric].append(tally)
    if not tallies:
        raise InputError("The gold has neither trees nor events, other than silver ones.")
    events = [event for sentence in gold for token in sentence.tokens if (event := token.event)]
    labelled = {name for name in ATTRIBUTES if 2 * sum(bool(event[name]) for event in events) > len(events)}
    unlabelled = {*ATTRIBUTES} - labelled | ({"main task"} if "class" not in labelled else set())
    scores: dict[str, dict[str, Any]] = {}
    for metric, rows in tallies.items():
        if metric not in unlabelled:
            counts = np.array(rows, dtype=float)
            scores[metric] = {each.__name__: float(each(counts.sum(0))) for each in (precision, recall, f1)}
            scores[metric] |= {"f1_interval": bootstrap.interval(counts, f1), "sentences": len(rows)}
    return scores


def _tally(gold: Sentence, predicted: Sentence, relations: Collection[str]) -> Iterator[Tally]:
    pairs = list(zip(gold.tokens, predicted.tokens, strict=True))
    attached = [(a, b) for a, b in pairs if a.head == b.head and _relation(a) == _relation(b)]
    if gold.is_gold("trees") and gold.is_gold("events"):
        right = sum(bool(a.event and b.event and a.event["class"] == b.event["class"]) for a, b in attached)
        yield "main task", right, sum(bool(b.event) for _, b in pairs), sum(bool(a.event) for a, _ in pairs)
    if gold.is_gold("trees"):
        yield "LAS", len(attached), len(pairs), len(pairs)
        yield "UAS", sum(a.head == b.head for a, b in pairs), len(pairs), len(pairs)
        groups = [a for a, _ in attached], predicted.tokens, gold.tokens
        right, given, wanted = (sum(_relation(token) in relations for token in group) for group in groups)
        yield "event relations", right, given, wanted
    if gold.is_gold("events"):
        yield from _event_tallies(gold, predicted)


def _event_tallies(gold: Sentence, predicted: Sentence) -> Iterator[Tally]:
    wanted, given = gold.events(), predicted.events()
    sizes = len(given), len(wanted)
    matches = list(_overlapping(wanted, given))
    yield "strict extent", len({*wanted} & {*given}), *sizes
    yield "relaxed extent", len(matches), *sizes
    # Accuracy on the relaxed matches times relaxed F1 is the F1 of the matches that agree.
    for i, name in enumerate(ATTRIBUTES):
        values = ((gold.tokens[a.start].attributes[i], predicted.tokens[b.start].attributes[i]) for a, b in matches)
        yield name, sum(a == b != UNKNOWN for a, b in values), *sizes


def _overlapping(wanted: list[range], given: list[range]) -> Iterator[tuple[range, range]]:
    """One to one. Both lists are in order and disjoint, so taking each first overlap gives the most pairs."""
    i = j = 0
    while i < len(wanted) and j < len(given):
        a, b = wanted[i], given[j]
        if a.start < b.stop and b.start < a.stop:
            yield a, b
            i, j = i + 1, j + 1
        elif a.stop <= b.start:
            i += 1
        else:
            j += 1


def _relation(token: Token) -> str:
    """Without its subtype."""
    return token.deprel.partition(":")[0]
