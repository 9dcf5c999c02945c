"""The exercise's contrastive runs: each layer with and without the other, and both together."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from eco_llm.parsing.parser import EventParser
from eco_llm.parsing.schema import Sentence, Token
from eco_llm.parsing.scoring import score_parses
from eco_llm.scoring.summary import table, with_interval

_TREES, _EVENTS = ("LAS", "UAS", "event relations"), ("strict extent", "class")
_COLUMNS = (*_TREES, *_EVENTS, "main task")


def contrastive_runs(parser: EventParser, gold: Sequence[Sentence]) -> dict[str, dict[str, Any]]:
    """The scores of each run. A run that is given a layer gets the gold's, or silver where the gold has none."""
    words = [sentence.bare() for sentence in gold]
    alone, joint = parser.analyse(words, together=False), parser.analyse(words)
    # Silver from the words alone: filled in the light of the gold layer, it would give that layer away.
    with_events, with_trees = (
        parser.analyse(
            [_given(layer, ours if ours.has(layer) else silver) for ours, silver in zip(gold, alone, strict=True)]
        )
        for layer in ("events", "trees")
    )
    runs = {
        "parsing alone": (alone, _TREES),
        "parsing, given events": (with_events, _TREES),
        "events alone": (alone, _EVENTS),
        "events, given trees": (with_trees, _EVENTS),
        "joint": (joint, _COLUMNS),
    }
    scores = {
        name: {metric: figures for metric, figures in score_parses(gold, predicted).items() if metric in metrics}
        for name, (predicted, metrics) in runs.items()
    }
    return {name: figures for name, figures in scores.items() if figures}


def runs_table(runs: dict[str, dict[str, Any]]) -> str:
    metrics = [metric for metric in _COLUMNS if metric in runs["joint"]]
    rows = ([name, *(with_interval(s[m], "f1") if m in s else "" for m in metrics)] for name, s in runs.items())
    return table(["run", *metrics], rows)


def _given(layer: str, sentence: Sentence) -> Sentence:
    def kept(token: Token) -> Token:
        if layer == "trees":
            return Token(token.form, token.head, token.deprel)
        return Token(token.form, extent=token.extent, attributes=token.attributes)

    return replace(sentence, tokens=tuple(map(kept, sentence.tokens)))
