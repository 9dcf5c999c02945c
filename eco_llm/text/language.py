"""Telling English and Chinese from each other and from everything else."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import regex

from eco_llm.text.words import HAN

_LATIN_WORD = regex.compile(r"\p{Latin}+")
_OTHER_LETTER = regex.compile(r"(?V1)[\p{L}--\p{Latin}--\p{Han}--\p{Common}]")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
# Frequent in English, and not frequent words of other languages, as "a", "in", "is" and "was" are.
_ENGLISH = frozenset(
    """the and that with said says this from have has are were been would should could they their which who
    but not its it's his she you our about after very what there""".split()
)
_SAMPLE = 600
_FEWEST_WORDS = 8


def main_language(sentences: Sequence[str]) -> str:
    """ "zh" or "en", whichever the text has more of."""
    text = "".join(_samples(" ".join(sentences)))
    return "zh" if len(HAN.findall(text)) > len(_LATIN_WORD.findall(text)) else "en"


def languages_in(text: str) -> set[str]:
    """The languages that a good part of `text` is in; none when it is too short to tell."""
    sample = " ".join(_samples(text))
    words = _LATIN_WORD.findall(sample.lower())
    han, other = len(HAN.findall(sample)), len(_OTHER_LETTER.findall(sample))
    if len(_KANA.findall(sample)) > max(han, len(words)) / 2:
        return {"ja"}
    # Roughly in words: Chinese ones have under two characters, and others about five letters.
    enough = 0.2 * (len(words) + han / 1.7 + other / 5)
    found = {"zh"} if han / 1.7 > enough else set()
    if len(words) > enough and sum(word in _ENGLISH for word in words) > 0.06 * len(words):
        found.add("en")
    if found:
        return found
    if other / 5 > max(len(words), 1):
        return {_identifier().classify(sample)[0]}
    # Names say nothing about the language around them.
    plain = [word for word in _LATIN_WORD.findall(sample) if word.islower() or word.isupper()]
    if len(set(plain)) < _FEWEST_WORDS:
        return {"zh"} if han else set()
    language, confidence = _identifier().classify(" ".join(plain).lower())
    return {language} if confidence > 0.9 else set()


def language_name(code: str) -> str:
    return _names().get(code, code)


def is_language(name: str) -> bool:
    """Whether `name` is a language's code, with or without a region, or its English name."""
    return name.lower().replace("_", "-").split("-")[0] in _names() or name.title() in _names().values()


@cache
def _names() -> dict[str, str]:
    from babel import Locale

    return dict(Locale("en").languages)


def _samples(text: str) -> list[str]:
    """Five stretches from all over a long text, so that the cost does not grow with it."""
    if len(text) <= 5 * _SAMPLE:
        return [text]
    return [text[len(text) * i // 5 :][:_SAMPLE] for i in range(5)]


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
