"""An article's events as headline-like descriptors, from each event's subtree."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from math import log

from eco_llm.parsing.schema import Sentence, Token

_MOST_WORDS, _FEWEST_CONTENT_WORDS, _STEM = 14, 3, 5
_CORE = {"nsubj", "obj", "iobj", "aux", "cop", "expl", "xcomp", "compound", "advmod"}
_PHRASE = {
    "det",
    "amod",
    "nummod",
    "compound",
    "flat",
    "fixed",
    "case",
    "mark",
    "aux",
    "obj",
    "expl",
    "xcomp",
    "advmod",
}
_MODIFIERS = {"obl", "nmod"}
_CONTENT = {"NOUN", "PROPN", "VERB", "ADJ", "NUM"}
_FRAMING = {"REPORTING", "PERCEPTION"}


def describe_events(text: str, sentences: Sequence[Sentence]) -> list[str]:
    """An event is central if it is early, is a main clause, and is in words that the article repeats."""
    frequency = Counter(stem for sentence in sentences for stem in _stems(sentence.tokens))
    candidates = []
    for number, sentence in enumerate(sentences):
        tree = _Tree(sentence.tokens)
        for event in sentence.events():
            token = sentence.tokens[event.start]
            words = tree.clause(event.start)
            stems = _stems([sentence.tokens[i] for i in words])
            if words and len(stems) >= _FEWEST_CONTENT_WORDS and token.attributes[0] not in _FRAMING:
                repeated = sum(log(frequency[stem]) for stem in stems) / len(stems) ** 0.5
                weight = repeated + 2 / (1 + number) + (token.deprel in ("root", "ccomp"))
                candidates.append((weight, stems, _wording(text, sentence.tokens, words)))
    descriptors: list[str] = []
    said: dict[str, list[int]] = defaultdict(list)
    for _, stems, wording in sorted(candidates, key=lambda candidate: -candidate[0]):
        shared = Counter(earlier for stem in stems for earlier in said[stem][:100])
        if max(shared.values(), default=0) < 0.75 * len(stems):
            for stem in stems:
                said[stem].append(len(descriptors))
            descriptors.append(wording)
    return descriptors


class _Tree:
    def __init__(self, tokens: Sequence[Token]) -> None:
        self.tokens = tokens
        self.children: dict[int, list[int]] = defaultdict(list)
        for i, token in enumerate(tokens):
            self.children[(token.head or 0) - 1].append(i)

    def clause(self, event: int) -> list[int]:
        """The event with its subject and objects, and as many of their modifiers as fit. Without a subject, nothing."""
        subjects = self._dependents(event, {"nsubj"})
        token = self.tokens[event]
        if not subjects and token.deprel == "conj" and token.upos == "VERB":
            subjects = self._dependents((token.head or 0) - 1, {"nsubj"})
        # Italian may leave a main verb's subject out.
        if any(self.tokens[i].upos == "PRON" for i in subjects) or not (subjects or token.deprel == "root"):
            return []
        tops = {*subjects, *self._dependents(event, _CORE)}
        words = {event, *(i for top in tops for i in self._phrase(top, _PHRASE))}
        # A part of a modifier may hang ("in light", "amid fears"), so it is taken only by a verb with no object.
        for top in sorted(i for word in words for i in self._dependents(word, _MODIFIERS)):
            phrase = {*self._phrase(top, _PHRASE | _MODIFIERS)}
            if len(words | phrase) <= _MOST_WORDS and not any(self._dependents(i, {"acl"}) for i in phrase):
                words |= phrase
            elif top == next((i for i in self._dependents(event, {"obj", "obl"}) if i > event), None):
                words.update(self._phrase(top, _PHRASE))
        return sorted(words)

    def _phrase(self, top: int, relations: set[str]) -> Iterator[int]:
        for word in (words := [top]):
            yield word
            bound = (
                i for i in self.children[word] if self.tokens[i].deprel == "nmod:poss" or self.tokens[i].form == "-"
            )
            words += {*self._dependents(word, relations), *bound}

    def _dependents(self, word: int, relations: set[str]) -> list[int]:
        return [i for i in self.children[word] if self.tokens[i].deprel.partition(":")[0] in relations]


def _stems(tokens: Sequence[Token]) -> set[str]:
    return {token.form.lower()[:_STEM] for token in tokens if token.upos in _CONTENT}


def _wording(text: str, tokens: Sequence[Token], words: list[int]) -> str:
    """As the article spells it, so that contractions are whole again."""
    wording, at = "", None
    for start, end in dict.fromkeys(tokens[i].span or (0, 0) for i in words):
        wording += ("" if at in (None, start) else " ") + text[start:end]
        at = end
    return wording[0].upper() + wording[1:]
