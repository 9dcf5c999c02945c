"""A result as HTML for notebooks."""

from html import escape
from typing import Any


def highlight(result: Any) -> str:
    text, parts, at = result.document.text, [], 0
    for opinion in result.opinions:
        notes = "".join(f" · {note}" for note in opinion.notes())
        parts += [
            _plain(text[at : opinion.start]),
            f'<mark style="background:#ffe9a8;color:#222">{_plain(opinion.text)}</mark>',
            f'<sup style="font-weight:600"> {_plain(opinion.argument.text + notes)}</sup>',
        ]
        at = opinion.end
    error = f'<p style="color:#b3261e">Failed: {_plain(result.error)}</p>' if result.error else ""
    return (
        # The classes keep MathJax from reading "$5 to $10" as a formula.
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{_plain(result.event)}</b></p>{error}'
        f'<div style="white-space:pre-wrap;line-height:1.7">{"".join(parts)}{_plain(text[at:])}</div></div>'
    )


def _plain(text: str) -> str:
    return escape(text.encode("utf-8", "replace").decode())
