"""Files with a document in each row, read a row at a time."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from eco_llm.errors import InputError
from eco_llm.formats.columns import ColumnError, Columns
from eco_llm.formats.files import numbered_lines, open_text, read_json

Row = tuple[str, Any]
"""A row's place in its file, and its cells by column name, or the error that it is."""
Cells = Sequence[Any] | ValueError

_ROWS_ABOVE_HEADER = 30
_NO_SEPARATOR = "\x1f"


def _delimited(path: Path, columns: Columns) -> Iterator[Row]:
    csv.field_size_limit(2**31 - 1)
    with open_text(path) as file:
        top = list(islice(file, _ROWS_ABOVE_HEADER))
        rows = _split(chain(top, file), _separator(top, columns))
        yield from _under_header(rows, columns, str(path), "")


def _separator(lines: list[str], columns: Columns) -> str:
    """The one under which the header shows earliest, and with the most columns."""
    headers, widths = [], []
    for separator in (_NO_SEPARATOR, *",;\t|"):
        rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in lines]
        if (at := _header_at(rows, columns)) is not None:
            headers.append((len(rows[at]) > 1, -at, len(rows[at]), separator == _NO_SEPARATOR, separator))
        widths.append((max(map(len, rows[:5]), default=0), separator))
    return max(headers)[-1] if headers else max(widths)[-1]


def _split(lines: Iterable[str], separator: str) -> Iterator[Cells]:
    taken: list[str] = []

    def noted() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    reader = csv.reader(noted(), delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        taken.clear()
        try:
            yield next(reader)
        except StopIteration:
            return
        except csv.Error:
            if len(taken) == 1 and separator in ("\t", _NO_SEPARATOR):
                yield taken[0].rstrip("\r\n").split(separator)  # an unquoted text that opens with a quotation
            else:
                yield ValueError(f"a quotation mark is out of place, in a row of {len(taken)} line(s)")


def _xlsx(path: Path, columns: Columns) -> Iterator[Row]:
    from openpyxl import load_workbook

    def value(cell: Any) -> Any:
        if type(cell.value) is int and set(cell.number_format) == {"0"}:
            return str(cell.value).zfill(len(cell.number_format))  # 7, shown as 007
        return "" if cell.value is None else cell.value

    with path.open("rb") as file, closing(load_workbook(file, read_only=True, data_only=True)) as workbook:
        others: list[Row] = []
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()  # some exporters declare too few rows
            prefix = f"{sheet.title}:" if len(workbook.worksheets) > 1 else ""
            try:
                yield from _under_header(
                    ([*map(value, row)] for row in sheet.rows), columns, f"{path} ({sheet.title})", prefix
                )
            except ColumnError as error:
                if len(workbook.worksheets) == len(others) + 1:
                    raise
                others.append((sheet.title, InputError(str(error))))
        yield from others


def _header_at(rows: Sequence[Cells], columns: Columns) -> int | None:
    """A title above the header may be a usual name too ("Article"), but stands alone in its row."""
    named = {i: row for i, row in enumerate(rows) if not isinstance(row, ValueError) and columns.matches("text", row)}
    return next((i for i, row in named.items() if _filled(row) > 1), min(named, default=None))


def _under_header(rows: Iterable[Cells], columns: Columns, place: str, prefix: str) -> Iterator[Row]:
    numbered = ((n, row) for n, row in enumerate(rows, 1) if isinstance(row, ValueError) or _filled(row))
    top = list(islice(numbered, _ROWS_ABOVE_HEADER))
    if not top:
        return
    at = _header_at([row for _, row in top], columns)
    readable = [row for _, row in (top[:5] if at is None else [top[at]]) if not isinstance(row, ValueError)]
    header = [str(cell).strip() for cell in max(readable, key=_filled, default=[])]
    text_at = header.index(str(columns.find("text", header, place)))
    names = [
        name if name and name not in header[:i] else f"{name or 'column'} {i + 1}" for i, name in enumerate(header)
    ]
    for number, row in chain(top[(at or 0) + 1 :], numbered):
        if not isinstance(row, ValueError) and _filled(row[len(names) :]):
            row = ValueError(
                f"it has {len(row)} cells under {len(names)} column names. Is a text not in quotation marks?"
            )
        elif not isinstance(row, ValueError) and len(row) <= text_at:
            row = ValueError("it ends before its text")
        if isinstance(row, ValueError):
            yield f"{prefix}{number}", row
        elif [str(cell).strip() for cell in row] != header:  # files that were joined repeat it
            cells = zip(names, [*header], chain(row, [""] * len(names)), strict=False)
            yield f"{prefix}{number}", {name: cell for name, given, cell in cells if given or cell != ""}


def _filled(cells: Sequence[Any]) -> int:
    return sum(bool(str(cell).strip()) for cell in cells)


def _json(path: Path, columns: Columns) -> Iterator[Row]:
    with suppress(ValueError):
        first_lines = [json.loads(line) for _, line in islice(numbered_lines(path), 2)]
        if len(first_lines) == 2:  # JSON Lines under the name .json
            return _json_lines(path, columns)
    data = read_json(path)
    if isinstance(data, dict):
        # An API's reply wraps its one list of articles.
        lists = [value for value in data.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
        data = lists[0] if len(lists) == 1 and not columns.matches("text", data) else [data]
    return ((str(number), row) for number, row in enumerate(data if isinstance(data, list) else [data], 1))


def _json_lines(path: Path, columns: Columns) -> Iterator[Row]:
    for number, line in numbered_lines(path):
        try:
            yield str(number), json.loads(line)
        except (ValueError, RecursionError) as error:
            yield str(number), ValueError(f"it is not JSON: {error}")


def _parquet(path: Path, columns: Columns) -> Iterator[Row]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        rows = (row for batch in file.iter_batches(256) for row in batch.to_pylist())
        yield from ((str(number), row) for number, row in enumerate(rows, 1))


TABLE_READERS: dict[str, Callable[[Path, Columns], Iterator[Row]]] = {
    "csv": _delimited,
    "tsv": _delimited,
    "xlsx": _xlsx,
    "json": _json,
    "jsonl": _json_lines,
    "ndjson": _json_lines,
    "parquet": _parquet,
}
