"""Cutting raw English or Chinese text into sentences, with exact offsets."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

import regex
from sentencex import get_sentence_boundaries

from eco_llm.schema import Naming, Span
from eco_llm.text.cleaning import encodable
from eco_llm.text.paragraphs import split_paragraphs
from eco_llm.text.words import strip_span

# sentencex keeps a quotation of several sentences whole, and ECO Bank does not: hide the marks.
_HIDDEN = regex.compile(r"""["“”«»„()\[\]（）「」『』《》【】\s]|(?<!\w)['‘’]|['‘’](?!\w)""")
_CHINESE_END = regex.compile(r"[。！？]+|(?<=\p{Han}[”」』）]?)[!?]+")
_LATIN_END = regex.compile(r"[.!?…]")
# What still belongs to the sentence after its full stop. A straight quote there may also open the next.
_TAIL = regex.compile(
    r"""(?:[.。!?！？…)\]）】》」』»’]|[ ]?(?:”|&rdquo;)|(?<=[.!?…"'])["']|["'](?!\w)"""
    r"""|[ ]?[\p{Extended_Pictographic}\p{Emoji_Modifier}\u200d\ufe0f])*"""
)
_GOES_ON = regex.compile(r"\s*(?:[,;，；、]|[a-z]+\b)")
_WITHIN_NAME = regex.compile(r"[A-Z]{1,3}\b|[a-z\d=/-]")  # as in NOC.N or example.com/?q
_WORD = regex.compile(r"\w")


def split_sentences(text: str) -> list[Span]:
    """Disjoint spans, in order, that hold every character except the whitespace between them."""
    text = encodable(text)
    sentences = []
    for start, end in split_paragraphs(text):
        cuts = [start + cut for cut in _cuts(text[start:end])]
        sentences += [strip_span(text, span) for span in pairwise([start, *cuts, end])]
    return sentences


def sentence_at(sentences: Sequence[Span], character: int) -> int:
    """The number of the sentence that holds `character`, or else of the nearest before it."""
    return max(0, bisect_right(sentences, character, key=lambda span: span[0]) - 1)


def naming_at(sentences: Sequence[Span], span: Span) -> Naming:
    """A span of the text, counted within the sentence in which it starts."""
    start, end = sentences[number := sentence_at(sentences, span[0])]
    return Naming(number, span[0] - start, min(span[1], end) - start)


def _cuts(paragraph: str) -> list[int]:
    stops = {stop.end() for stop in _CHINESE_END.finditer(paragraph) if not _in_title(paragraph, stop.end())}
    if _LATIN_END.search(paragraph):
        masked = _HIDDEN.sub(" ", paragraph)
        for sentence in get_sentence_boundaries("en", masked):
            stop = sentence["start_index"] + len(sentence["text"].rstrip())
            if stop and _LATIN_END.match(paragraph, stop - 1) and not _WITHIN_NAME.match(paragraph, stop):
                stops.add(stop)
    cuts = [0]
    for stop in sorted(stops):
        if stop <= cuts[-1]:
            continue
        tail = _TAIL.match(paragraph, stop)
        cut = tail.end() if tail else stop
        # After a closing mark, lower case continues the sentence: "Why?" she asked.
        goes_on = paragraph[stop - 1] != "。" and paragraph[cut - 1] != "." and _GOES_ON.match(paragraph, cut)
        if not goes_on and _WORD.search(paragraph, cuts[-1], cut):
            cuts.append(cut)
    if len(cuts) > 1 and not _WORD.search(paragraph, cuts[-1]):
        cuts.pop()
    return cuts[1:]


def _in_title(paragraph: str, at: int) -> bool:
    before = paragraph[max(0, at - 40) : at]
    return before.rfind("《") > before.rfind("》") and "》" in paragraph[at : at + 40]
