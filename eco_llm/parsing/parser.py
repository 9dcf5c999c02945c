"""`EventParser`: words or raw text in, trees and events out."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

from eco_llm.errors import InputError, InputTypeError, LanguageError, ModelError
from eco_llm.extractors.checkpoints import Checkpoint
from eco_llm.jobs import check_length, is_strings
from eco_llm.models.batching import packed_batches
from eco_llm.parsing.descriptors import describe_events
from eco_llm.parsing.schema import SILVER, Layer, Sentence, Token
from eco_llm.parsing.words import split_words
from eco_llm.text.language import language_name, languages_in

if TYPE_CHECKING:
    from eco_llm.parsing.network import Parser

DEFAULT_PARSER = "eco-parser"
LANGUAGES = ("it", "en")
MAX_WORDS = 1000
_BATCH_WORDS = 2000
_LAYERS: tuple[Layer, ...] = ("trees", "events")


class EventParser:
    def __init__(self, network: Parser) -> None:
        self.network = network

    @classmethod
    def from_pretrained(
        cls, name: str | os.PathLike[str] = DEFAULT_PARSER, *, device: Any = None, dtype: Any = None
    ) -> EventParser:
        """Load the shipped parser, a checkpoint folder or a hub repository."""
        folder, manifest = Checkpoint.find(os.fspath(name)).parts[0]
        if manifest.method != "parser":
            raise ModelError(f"{name} is not a parser: it holds {manifest.method}.")

        from eco_llm.parsing.network import Parser  # imports torch

        return cls(Parser.load(folder, manifest, device, dtype))

    def parse(self, sentences: Iterable[Sequence[str]]) -> list[list[Token]]:
        """The tokens of each list of words."""
        listed = list(sentences) if isinstance(sentences, Iterable) and not isinstance(sentences, str) else [None]
        if not all(map(is_strings, listed)):
            raise InputTypeError("parse takes a list of sentences, each a list of words. For a string, use parse_text.")
        return [list(s.tokens) for s in self.analyse([Sentence(tuple(map(Token, words or ()))) for words in listed])]

    def parse_text(self, text: str, language: str | None = None) -> list[Sentence]:
        """Split `text` into sentences and words, and parse them."""
        if not isinstance(text, str):
            raise InputTypeError(f"The text must be a string, not {type(text).__name__}.")
        check_length(text)
        return self.analyse(split_words(text, _language(text, language)))

    def events(self, text: str, language: str | None = None) -> list[str]:
        """The text's events as short descriptors, the most central first."""
        return describe_events(text, self.parse_text(text, language))

    def fill(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Add the layer that each sentence lacks, in the light of the other, and mark it as silver."""
        for number, sentence in enumerate(sentences, 1):
            for layer in _LAYERS:
                if not sentence.has(layer) and any(token.has(layer) for token in sentence.tokens):
                    raise InputError(
                        f"Sentence {number} has {layer} on some tokens only, which filling would replace. Give every "
                        f"token {'a head' if layer == 'trees' else 'an extent (O outside events)'}, or none."
                    )
        return list(map(_fill, sentences, self.analyse(sentences), strict=True))

    def analyse(self, sentences: Sequence[Sentence], *, together: bool = True) -> list[Sentence]:
        """Predict both layers anew. With `together`, each is told the other: the sentence's own, or the model's."""
        for number, sentence in enumerate(sentences, 1):
            if len(sentence.tokens) > MAX_WORDS:
                raise InputError(
                    f"Sentence {number} has {len(sentence.tokens):,} words, and the limit is {MAX_WORDS:,}."
                )
        # By length, since a batch's arc scores are padded to its longest sentence.
        order = sorted((i for i, s in enumerate(sentences) if s.tokens), key=lambda i: len(sentences[i].tokens))
        groups = packed_batches([len(sentences[i].tokens) for i in order], _BATCH_WORDS)
        # Two at a time: one batch's trees are built in Python while the encoder reads the next.
        with ThreadPoolExecutor(2) as pool:
            batches = pool.map(
                lambda group: self.network.analyse([sentences[order[i]] for i in group], together), groups
            )
            analysed = dict(zip(order, chain.from_iterable(batches), strict=True))
        return [analysed.get(i, sentence) for i, sentence in enumerate(sentences)]


def _language(text: str, language: str | None) -> str:
    """A text too short to tell is split as Italian only if it has one of its articles or contractions."""
    found = {language} if language else languages_in(text)
    if not found:
        return (
            "it"
            if {"il", "la", "gli", "di", "del", "della", "nel", "che", "è", "ha"} & {*text.lower().split()}
            else "en"
        )
    if known := found.intersection(LANGUAGES):
        return min(known)
    raise LanguageError(f"The parser reads Italian (it) and English (en), not {language_name(min(found))}.")


def _fill(given: Sentence, predicted: Sentence) -> Sentence:
    missing = [layer for layer in _LAYERS if not given.has(layer)]
    if not missing:
        return given

    def merged() -> Iterator[Token]:
        for old, new in zip(given.tokens, predicted.tokens, strict=True):
            tree, event = (new if layer in missing else old for layer in _LAYERS)
            yield replace(old, head=tree.head, deprel=tree.deprel, extent=event.extent, attributes=event.attributes)

    silver = " ".join(layer for layer in _LAYERS if not given.is_gold(layer))
    lines = [(at, line) for at, line in given.other_lines if not line.startswith(SILVER)]
    comments = sum(line.startswith("#") and not at for at, line in lines)
    lines.insert(comments, (0, f"{SILVER} = {silver}"))
    return Sentence(tuple(merged()), tuple(lines))
