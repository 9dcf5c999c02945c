"""The report: one HTML file that needs no network. Texts travel in it as JSON, never as markup."""

import base64
import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from email.utils import parsedate_to_datetime
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from eco_llm.errors import InputError
from eco_llm.formats.files import StrPath, replacing
from eco_llm.report.digest import Mention, digest
from eco_llm.schema import Document, MiningResult
from eco_llm.text.language import main_language

_MARK = b'<meta name="generator" content="eco-llm">'
_DATE_COLUMN = re.compile(r"date|publish|time|created|日期|时间", re.IGNORECASE)
_SOURCE_COLUMN = re.compile(r"^(?:source|publisher|outlet|publication|来源|媒体)$", re.IGNORECASE)
_URL_COLUMN = re.compile(r"url|link|链接", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"\s*(\d{4})[-/.年](\d{1,2})[-/.月](\d{1,2})")


def write_report(results: Iterable[MiningResult], path: StrPath) -> None:
    """Replaces an earlier report, and no other file."""
    if (path := Path(path)).exists():
        with path.open("rb") as earlier:
            if _MARK not in earlier.read(400):
                raise InputError(f"{path} already exists, and is not a report. Choose another name.")
    with replacing(path) as file:
        file.write(render_report(results))


def render_report(results: Iterable[MiningResult]) -> bytes:
    page, style, script = (
        files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    data = json.dumps(_data(results), ensure_ascii=False, separators=(",", ":"), default=str).replace("<", "\\u003c")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    html = Template(page).substitute(style=style, script=script, script_hash=script_hash, data=data)
    return html.encode("utf-8", "backslashreplace")


def _data(results: Iterable[MiningResult]) -> dict[str, Any]:
    documents: dict[int, tuple[int, Document]] = {}

    digests = digest(results)
    names = {id(each): holder.name for event in digests for holder in event.holders for each in holder.mentions}

    def mention(each: Mention) -> list[Any]:
        number, _ = documents.setdefault(id(each.document), (len(documents), each.document))
        opinion = each.opinion
        holder = names.get(id(each)) or (opinion.holder and opinion.holder.text)
        return [
            number,
            opinion.start,
            opinion.end,
            opinion.score,
            opinion.type,
            opinion.stance,
            holder,
            id(each) in names,
        ]

    events = [
        {
            "text": event.event,
            "language": main_language([event.event]),
            "documents": event.documents,
            "failures": [[result.document.id, result.error] for result in event.failures],
            "arguments": [
                vars(each.argument) | {"groups": [list(map(mention, group)) for group in each.groups]}
                for each in event.arguments
            ],
        }
        for event in digests
    ]
    return {"events": events, "documents": [_document(document) for _, document in documents.values()]}


def _document(document: Document) -> dict[str, Any]:
    def cells(column: re.Pattern[str]) -> list[str]:
        return [str(value) for name, value in document.metadata.items() if value and column.search(str(name))]

    return {
        "text": document.text,
        "name": document.title or ("Untitled" if document.id is None else str(document.id)),
        "date": next(filter(None, map(_day, cells(_DATE_COLUMN))), None),
        "source": next(iter(cells(_SOURCE_COLUMN)), None),
        "url": next((url for url in cells(_URL_COLUMN) if url.startswith(("http://", "https://"))), None),
    }


def _day(value: str) -> str | None:
    """Only forms with one reading: 01/02/2024 is left undated, and the page counts those."""
    with suppress(ValueError):
        if match := _YEAR_FIRST.match(value):
            return date(*map(int, match.groups())).isoformat()
        return parsedate_to_datetime(value if ":" in value else f"{value} 00:00").date().isoformat()
    return None
