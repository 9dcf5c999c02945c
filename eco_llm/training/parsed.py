"""A parser's recipe: its sentences, and its score on those held out."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

from eco_llm.errors import InputError
from eco_llm.parsing import EventParser, Sentence, read_sentences, score_parses
from eco_llm.parsing.labels import inventory
from eco_llm.parsing.schema import UNKNOWN
from eco_llm.text.language import languages_in
from eco_llm.training.corpus import Corpus
from eco_llm.training.recipe import Recipe, Source
from eco_llm.training.selection import Trial

_DECIDING = ("LAS", "strict extent", "class")


@dataclass(frozen=True)
class ParsedCorpus(Corpus):
    unit = "sentences"

    @classmethod
    def read(cls, recipe: Recipe) -> ParsedCorpus:
        sources, held_out = [], []
        for source in recipe.data:
            # By a hash of the words, so that runs with any seed can be compared.
            sentences = sorted(_read(source), key=lambda s: hashlib.sha256(ascii(_words(s)).encode()).digest())
            count = int(len(sentences) * (recipe.holdout if source.holdout is None else source.holdout))
            held_out += sentences[:count]
            sources.append((source, sentences[count:]))
        held = set(map(_words, held_out))
        kept = [(source, [s for s in sentences if _words(s) not in held]) for source, sentences in sources]
        if not any(s.is_gold("trees") or s.is_gold("events") for _, sentences in kept for s in sentences):
            raise InputError("There are no trees or events to train on, other than silver or held-out ones.")
        return cls(kept, held_out)

    def languages(self) -> list[str]:
        return sorted({code for _, found in self.sources for code in languages_in(" ".join(map(_words, found)))})

    def settings(self) -> dict[str, Any]:
        return {"labels": inventory(sentence for _, sentences in self.sources for sentence in sentences)}

    def try_out(self, network: Any, thresholds: dict[str, float]) -> Trial:
        predicted = EventParser(network).analyse([sentence.bare() for sentence in self.held_out])
        scores = {name: s["f1"] for name, s in score_parses(self.held_out, predicted).items() if name in _DECIDING}
        return Trial("scores", scores, {})

    def describe_held_out(self) -> str:
        return f"{len(self.held_out)} held-out sentences"


def _read(source: Source) -> list[Sentence]:
    sentences = read_sentences(source.path, source.details)
    for name in source.ignore:
        sentences = [replace(s, tokens=tuple(t.with_attribute(name, UNKNOWN) for t in s.tokens)) for s in sentences]
    return sentences


def _words(sentence: Sentence) -> str:
    return " ".join(token.form for token in sentence.tokens)
