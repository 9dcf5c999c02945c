"""Results as flat rows, for pandas and for spreadsheets."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from eco_llm.schema import MiningResult, Opinion

_OPINION_COLUMNS = (
    "opinion", "argument", "argument_kind", "score", "type", "holder", "stance",
    "start", "end", "first_sentence", "last_sentence", "argument_start", "argument_end",
)  # fmt: skip
_COLUMNS = ("id", "title", "event", *_OPINION_COLUMNS, "model", "error")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")


def to_records(results: Iterable[MiningResult]) -> list[dict[str, Any]]:
    """A row for each opinion. A result with none gives one row too, so that no document is lost."""
    return list(_records(results))


def write_csv(results: Iterable[MiningResult], file: BinaryIO) -> None:
    """Reads `results` twice: first for the names of the carried columns."""
    names = list(dict.fromkeys([*_COLUMNS, *(name for record in _records(results) for name in record)]))
    # Without the byte order mark, Excel misreads Chinese.
    text = io.TextIOWrapper(file, "utf-8-sig", "replace", newline="")
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_cell, names))
    writer.writerows([_cell(record.get(name)) for name in names] for record in _records(results))
    text.detach()


def _records(results: Iterable[MiningResult]) -> Iterator[dict[str, Any]]:
    for result in results:
        document = result.document
        carried = {
            f"metadata_{name}" if name in _COLUMNS else name: value
            for name, value in document.metadata.items()
            if (name, value) != ("event", result.event)
        }
        for cells in map(_opinion_cells, result.opinions) if result.opinions else [[None] * len(_OPINION_COLUMNS)]:
            values = document.id, document.title, result.event, *cells, result.model, result.error
            yield dict(zip(_COLUMNS, values, strict=True)) | carried


def _opinion_cells(opinion: Opinion) -> list[Any]:
    argument = opinion.argument
    return [
        *(opinion.text, argument.text, argument.kind, opinion.score),
        *(opinion.type, opinion.holder and opinion.holder.text, opinion.stance),
        *(opinion.start, opinion.end, opinion.first_sentence, opinion.last_sentence, argument.start, argument.end),
    ]


def _cell(value: Any) -> Any:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    is_formula = isinstance(value, str) and _FORMULA.match(value) and not re.fullmatch(r"-\d+([.,]\d+)?", value)
    return f"'{value}" if is_formula else value
