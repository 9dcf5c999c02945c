"""Telling the line breaks that end a paragraph or headline from those that only wrap it."""

from itertools import pairwise

import regex

from eco_llm.schema import Span
from eco_llm.text.words import HAN

_BREAKS = r"\n\r\v\f\x1c-\x1e\x85\u2028\u2029"
_LINE = regex.compile(rf"[^\s\x1c-\x1f](?:[^{_BREAKS}]*[^\s\x1c-\x1f])?")
_BREAK = regex.compile(rf"\r*\n|[{_BREAKS}]")
_FINISHED = regex.compile(r"""(?r)[.!?…:。！？：]["'”’)）」』]*\Z""")
_UNFINISHED = regex.compile(r"(?r)(?:[,，、]|\b(?:the|an?|of|to|and|that|by|with|said|Mrs?\.|Ms\.|Dr\.))\Z")
_LOWER_CASE = regex.compile(r"""["“(]?[a-z]+\b|[，。、；”]""")
_FIRST_WORD = regex.compile(r"\p{Han}|\S{1,30}")
_NARROWEST, _WIDEST = 24, 200


def split_paragraphs(text: str) -> list[Span]:
    """Spans, without outer whitespace, that no sentence crosses."""
    blocks: list[list[Span]] = []
    for match in _LINE.finditer(text):
        if not blocks or len(_BREAK.findall(text, blocks[-1][-1][1], match.start())) > 1:
            blocks.append([])
        blocks[-1].append(match.span())
    width = _wrap_width([[text[start:end] for start, end in block] for block in blocks])
    paragraphs: list[Span] = []
    for block in blocks:
        paragraphs.append(block[0])
        for above, below in pairwise(block):
            line, following = text[above[0] : above[1]], text[below[0] : below[1]]
            if _continues(line, following) or (width and _is_full(line, following, width)):
                paragraphs[-1] = (paragraphs[-1][0], below[1])
            else:
                paragraphs.append(below)
    return paragraphs


def ends_sentence(line: str) -> bool:
    return bool(_FINISHED.match(line))


def _continues(line: str, following: str) -> bool:
    return bool(_UNFINISHED.match(line) or (_LOWER_CASE.match(following) and not ends_sentence(line)))


def _wrap_width(blocks: list[list[str]]) -> int | None:
    """The column at which the text is hard-wrapped, if it is."""
    broken = [pair for block in blocks for pair in pairwise(block) if not ends_sentence(pair[0])]
    if not broken:
        return None
    widths = sorted(_columns(line) for line, _ in broken)
    width = widths[len(widths) * 3 // 4]
    full = [pair for pair in broken if _is_full(*pair, width)]
    # Headlines and captions also end without a full stop, but longer lines stand around them.
    lines = [line for block in blocks for line in block]
    longer = sum(_columns(line) > 1.3 * width for line in lines)
    evident = len(full) >= 2 or any(_continues(*pair) for pair in full)
    return width if evident and longer < len(full) / 2 and _NARROWEST <= width <= _WIDEST else None


def _is_full(line: str, following: str, width: int) -> bool:
    """Whether `line` has about the usual width, so that the next word would not have fitted."""
    word = _FIRST_WORD.match(following)
    return 0.88 * width <= _columns(line) + 1 + _columns(word.group() if word else "") and _columns(line) <= 1.3 * width


def _columns(line: str) -> int:
    return len(line) * (2 if HAN.search(line) else 1)
