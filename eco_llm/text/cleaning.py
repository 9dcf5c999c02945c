"""The form in which models read text. Results always point into the original."""

import html
import re
from collections.abc import Iterable, Sequence

from eco_llm.schema import Span

_SURROGATE = re.compile("[\ud800-\udfff]")
_SPACE_WITHIN_CHINESE = re.compile("(?<=[\u3001-\u9fff\uff00-\uffef]) (?=[\u3001-\u9fff\uff00-\uffef])")
_ENTITY_OR_CHARACTER = re.compile(r"&#?\w+;?|\S")


def encodable(text: str) -> str:
    """Replace halves of broken emoji, which tokenisers reject, keeping every offset."""
    return _SURROGATE.sub("\ufffd", text)


def clean_sentences(sentences: Iterable[str]) -> tuple[str, ...]:
    """Undo HTML entities and line wrapping, so that corpus text and raw text look alike."""
    cleaned: list[str] = []
    for sentence in sentences:
        sentence = " ".join(html.unescape(encodable(sentence)).split())
        sentence = _SPACE_WITHIN_CHINESE.sub("", sentence)
        # ECO Bank leaves a closing quote at the start of the next sentence.
        if cleaned and cleaned[-1] and sentence.startswith("”"):
            cleaned[-1] += "”"
            sentence = sentence[1:].lstrip()
        cleaned.append(sentence)
    return tuple(cleaned)


def align(original: str, cleaned: Sequence[str], number: int) -> list[tuple[int, Span]]:
    """Each visible character of the cleaned sentence `number`, with the span of `original` that it came from."""
    spans: list[Span] = []
    for match in _ENTITY_OR_CHARACTER.finditer(original):
        if (meant := html.unescape(match[0])) == match[0]:
            spans += [(at, at + 1) for at in range(*match.span())]
        else:
            spans += [match.span()] * len("".join(meant.split()))
    if number and cleaned[number - 1] and html.unescape(original).lstrip().startswith("”"):
        del spans[0]
    return list(zip((match.start() for match in re.finditer(r"\S", cleaned[number])), spans, strict=False))
