"""A PDF's text as it is read: upright, and running on across lines and pages."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from math import degrees
from pathlib import Path

from pypdfium2 import PdfDocument, PdfMatrix, PdfPage, PdfTextPage
from pypdfium2.raw import FPDFText_GetCharAngle

from eco_llm.errors import InputError
from eco_llm.schema import Document
from eco_llm.text.paragraphs import ends_sentence

_MARGIN = 0.2
"""The share of a page's height, at its top and at its bottom, in which a header or footer may stand."""
_PAGE_NUMBER = re.compile(r"(?i)[-–— ]*(?:page |第 ?)?\d{1,3}(?: ?(?:/|of) ?\d+)?[-–— 页]*")
# PDFium joins two lines that a hyphen stands between, and puts one of these marks for the hyphen.
_BROKEN_WORD = re.compile(r"(?<!\w)(\w*)[\x02\ufffe](?=(\w*))")
_COMPOUND = re.compile(r"(?<!\w)(\w+)-(?=(\w+))")
_HYPHEN_BETWEEN_PAGES = re.compile(r"(?<=[A-Za-z])-\r\n(?=[a-z])")


@dataclass(frozen=True)
class _Edge:
    """Text that stands apart at a page's top or bottom."""

    text: str
    side: str
    cut: float
    """A height between it and the rest of the page."""

    @property
    def form(self) -> tuple[str, str]:
        """What stays the same from page to page."""
        return self.side, re.sub(r"\d+", "0", self.text)


def read_pdf(path: Path) -> Document:
    running = list(_running(list(map(_edges, _pages(path)))))
    pages = [
        text.get_text_bounded(**{edge.side: edge.cut for edge in edges}).strip()
        for text, edges in zip(_pages(path), running, strict=True)
    ]
    if not any(pages):
        raise InputError(f"{path} holds no text. If it is a scan, run OCR on it first.")
    examples: dict[tuple[str, str], _Edge] = {}
    for edge in chain.from_iterable(running):
        examples.setdefault(edge.form, edge)
    facts = {
        "pages_without_text": [number for number, text in enumerate(pages, 1) if not text],
        "headers_and_footers": [edge.text for edge in examples.values()],
    }
    return Document(_join(pages), metadata={name: fact for name, fact in facts.items() if fact})


def _pages(path: Path) -> Iterator[PdfTextPage]:
    """One in memory at a time. Turning a page spoils the open document, so each reading opens its own."""
    with PdfDocument(path) as pdf:
        yield from map(_upright, pdf)


def _upright(page: PdfPage) -> PdfTextPage:
    """PDFium reorders the words of a turned page, and runs its lines together."""
    text = page.get_textpage()
    angles = (degrees(FPDFText_GetCharAngle(text, at)) for at in range(0, text.count_chars(), 20))
    turns = Counter(round(angle / 90) % 4 * 90 for angle in angles)
    if not (turn := max(turns, key=turns.__getitem__, default=0)) and not page.get_rotation():
        return text
    matrix = PdfMatrix().rotate(turn, ccw=True)
    left, bottom, right, top = matrix.on_rect(*page.get_bbox())
    for part in page.get_objects(max_depth=1):
        part.transform(matrix.translate(-left, -bottom))
    page.set_mediabox(0, 0, right - left, top - bottom)
    page.set_cropbox(*page.get_mediabox())
    page.set_rotation(0)
    return page.get_textpage()


def _edges(text: PdfTextPage) -> list[_Edge]:
    """What may be a page's header and footer. A sentence is never taken for one."""
    _, bottom, _, top = text.page.get_bbox()
    bands: list[tuple[float, float]] = []
    for low, high in sorted(text.get_rect(n)[1::2] for n in range(text.count_rects())):
        # Lines less than half a line apart belong together.
        low, high = low - (high - low) / 4, high + (high - low) / 4
        while bands and low <= bands[-1][1]:
            low, high = min(low, bands[-1][0]), max(high, bands.pop()[1])
        if high > bottom and low < top:
            bands.append((low, high))
    edges = []
    if len(bands) > 1 and (cut := bands[-1][0]) > top - _MARGIN * (top - bottom):
        edges.append(_Edge(text.get_text_bounded(bottom=cut).strip(), "top", cut))
    if len(bands) > 1 and (cut := bands[0][1]) < bottom + _MARGIN * (top - bottom):
        edges.append(_Edge(text.get_text_bounded(top=cut).strip(), "bottom", cut))
    return [edge for edge in edges if edge.text and not ends_sentence(edge.text)]


def _running(pages: list[list[_Edge]]) -> Iterator[list[_Edge]]:
    """Each page's number, and what recurs within two pages, since left and right pages may differ."""
    for at, edges in enumerate(pages):
        forms = Counter(edge.form for near in pages[max(at - 2, 0) : at + 3] for edge in near)
        yield [edge for edge in edges if forms[edge.form] > 1 or _PAGE_NUMBER.fullmatch(edge.text)]


def _join(pages: list[str]) -> str:
    """A word broken at a hyphen keeps it only if the text has it elsewhere with one."""
    text = "\r\n".join(filter(None, pages))
    text = _HYPHEN_BETWEEN_PAGES.sub("\x02", text)
    compounds = set(_COMPOUND.findall(text.lower()))
    return _BROKEN_WORD.sub(lambda word: word[1] + "-" * ((word[1].lower(), word[2].lower()) in compounds), text)
