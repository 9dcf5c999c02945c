"""Words, and the smaller units at whose edges an argument may start and end."""

import regex

from eco_llm.schema import Span

HAN = regex.compile(r"\p{Han}")
_UNIT = regex.compile(r"(?V1)\d+(?:[.,]\d+)+|[\w--\p{Han}]+|(?=\S)\X")
_CHUNK = regex.compile(r"\S+")


def word_spans(text: str) -> list[Span]:
    """Whitespace-separated words, with Chinese segmented further."""
    spans = []
    for chunk in _CHUNK.finditer(text):
        if HAN.search(chunk.group()):
            import rjieba  # loads its dictionary, which English never needs

            at = chunk.start()
            spans += [(at + start, at + end) for _, start, end in rjieba.tokenize(chunk.group())]
        else:
            spans.append(chunk.span())
    return spans


def unit_spans(text: str) -> list[Span]:
    """Numbers, runs of letters, and single Chinese characters or marks.

    Finer than words, because arguments cut across them: "Sharp" in "Sharp's", "美" in "美方".
    """
    return [unit.span() for unit in _UNIT.finditer(text)]


def covering(units: list[Span], span: Span) -> tuple[int, int]:
    """The first and last of the `units` that `span` touches."""
    touched = [i for i, (start, end) in enumerate(units) if start < span[1] and end > span[0]]
    return touched[0], touched[-1]


def strip_span(text: str, span: Span) -> Span:
    """`span` without the whitespace at its edges."""
    piece = text[span[0] : span[1]]
    start = span[1] - len(piece.lstrip())
    return start, start + len(piece.strip())


def locate(text: str, phrase: str) -> Span | None:
    """Where `phrase` stands in `text`: as whole units if it can ("US" is not in "USB")."""
    phrase = phrase.strip()
    if not phrase:
        return None
    found = [match.span() for match in regex.finditer(regex.escape(phrase), text, overlapped=True)]
    edges = {edge for unit in unit_spans(text) for edge in unit}
    return max(found, key=edges.issuperset, default=None)
