"""Files that hold one article. Each library is imported when its format is met."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from eco_llm.errors import InputError
from eco_llm.formats.files import read_text
from eco_llm.schema import Document


def _plain(path: Path) -> Document:
    return Document(read_text(path))


def _markdown(path: Path) -> Document:
    """The prose, without front matter, code or markup."""
    from markdown_it import MarkdownIt

    source = re.sub(r"\A---\r?\n(?:(?:[\w-]+:|[ \t-]).*\n)+?---\r?\n", "", read_text(path))
    tokens = MarkdownIt("commonmark", {"html": False}).enable("table").parse(source)
    blocks = []
    for token in tokens:
        if token.type == "inline":
            parts = (part for part in token.children or () if part.type != "image")
            blocks.append("".join("\n" if part.type.endswith("break") else part.content for part in parts))
        elif token.type == "code_block":  # indented prose parses as this; fenced code is another type
            blocks.append(token.content.strip())
    return Document("\n\n".join(filter(None, blocks)))


def _html(path: Path) -> Document:
    from trafilatura import bare_extraction

    page: Any = bare_extraction(read_text(path), include_comments=False, with_metadata=True)
    if page is None or not page.text:
        raise InputError(f"{path}: no article text was found in the page.")
    facts = {"date": page.date, "source": page.sitename, "url": page.url}
    return Document(page.text, title=page.title, metadata={name: fact for name, fact in facts.items() if fact})


def _docx(path: Path) -> Document:
    import docx

    body = docx.Document(str(path)).element.body

    def paragraphs() -> Iterator[str]:
        # Paragraph.text would miss tables, text boxes and tracked insertions.
        for paragraph in body.xpath(".//w:p[not(ancestor::*[local-name()='Fallback'])]"):
            runs = paragraph.xpath(".//w:r[not(ancestor::w:moveFrom)]")
            yield "".join(run.text for run in runs if next(run.iterancestors(paragraph.tag)) is paragraph)

    return Document("\n\n".join(text for text in paragraphs() if text.strip()))


def _pdf(path: Path) -> Document:
    from eco_llm.formats.pdf import read_pdf

    return read_pdf(path)


ARTICLE_READERS: dict[str, Callable[[Path], Document]] = {
    "txt": _plain,
    "md": _markdown,
    "markdown": _markdown,
    "html": _html,
    "htm": _html,
    "docx": _docx,
    "pdf": _pdf,
}
