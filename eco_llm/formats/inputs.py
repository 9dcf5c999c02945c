"""Users' files and folders as a stream of documents. A bad row or file is an item with an error."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, time
from itertools import chain, islice
from pathlib import Path
from typing import Any

from eco_llm.errors import InputError, explain
from eco_llm.formats.articles import ARTICLE_READERS
from eco_llm.formats.columns import ColumnError, Columns
from eco_llm.formats.ecobank import is_tab_format, read_tab_format
from eco_llm.formats.files import StrPath
from eco_llm.formats.tables import TABLE_READERS
from eco_llm.schema import Document

FORMATS = (*ARTICLE_READERS, *TABLE_READERS)
_ROWS_TO_JUDGE = 100


@dataclass(frozen=True)
class Item:
    """A document as a file gave it, with its row's event if there is one."""

    document: Document
    event: str | None = None
    sentences: tuple[str, ...] | None = None
    """Where the file has them already split."""
    error: str | None = None


@dataclass(frozen=True)
class InputFile:
    path: Path
    name: str
    format: str
    named: bool = True
    """Whether the caller named it, or only its folder."""

    def items(self, columns: Columns) -> Iterator[Item]:
        try:
            if self.format in TABLE_READERS:
                yield from self._rows(columns)
            elif self.format == "txt" and is_tab_format(self.path):
                for labelled in read_tab_format(self.path):
                    yield _split_item(labelled.sentences, labelled.id, None, labelled.event, labelled.event_id)
            else:
                yield Item(replace(ARTICLE_READERS[self.format](self.path), id=self.name))
        except Exception as error:  # each format's library has its own
            if isinstance(error, ColumnError) and self.named:
                raise
            cause = str(error) if isinstance(error, InputError) else f"Cannot read {self.path}: {explain(error)}"
            yield Item(Document("", self.name), error=cause.replace(str(self.path), self.name))

    def _rows(self, columns: Columns) -> Iterator[Item]:
        """A missing column is one row's fault, unless none of the first rows has it."""
        outcomes = (self._row(place, row, columns) for place, row in TABLE_READERS[self.format](self.path, columns))
        first = []
        for item, error in islice(outcomes, _ROWS_TO_JUDGE):
            first.append((item, error))
            if error is None:
                break
        else:
            if unclear := next((error for _, error in first if isinstance(error, ColumnError)), None):
                raise unclear
        yield from (item for item, _ in chain(first, outcomes))

    def _row(self, place: str, row: Any, columns: Columns) -> tuple[Item, Exception | None]:
        try:
            return row_item(row, f"{self.name}:{place}", columns), None
        except (ValueError, KeyError, TypeError) as error:
            return Item(Document("", f"{self.name}:{place}"), error=f"Bad row: {explain(error)}"), error


def find_files(
    paths: Iterable[StrPath], format: str | None = None, ignore: Collection[Path] = ()
) -> tuple[list[InputFile], list[Path]]:
    """The files to read, in a fixed order, and those in folders that are of no known format."""
    if format is not None and format not in FORMATS:
        raise InputError(f"The input format is one of {', '.join(FORMATS)}, not {format!r}.")
    files: dict[Path, InputFile] = {}
    skipped = []
    for given in map(Path, paths):
        if not given.exists():
            raise InputError(f"There is no file or folder {given}.")
        for path in _walk(given) if given.is_dir() else [given]:
            kind = (format if path is given else None) or path.suffix.lower().lstrip(".")
            if path is given and kind not in FORMATS:
                raise InputError(f"{path} is not of a known format ({', '.join(FORMATS)}). Set --input-format.")
            if kind not in FORMATS or (path is not given and path.name.endswith(".ann.json")):
                skipped.append(path)
            elif path is given or path.resolve() not in ignore:
                files.setdefault(path.resolve(), InputFile(path, str(path), kind, named=path is given))
    if not files:
        raise InputError(f"There are no files to read. The known formats are {', '.join(FORMATS)}.")
    return list(files.values()), skipped


def read_documents(
    *paths: StrPath, text_column: str | None = None, id_column: str | None = None, title_column: str | None = None
) -> Iterator[Document]:
    """The documents in files and folders, lazily. A bad row or file raises `InputError`."""
    columns = Columns(text_column, None, id_column, title_column)
    for file in find_files(paths)[0]:
        for item in file.items(columns):
            if item.error:
                raise InputError(f"{item.document.id}: {item.error}")
            yield item.document


def _walk(folder: Path) -> list[Path]:
    """Hidden files, and the lock files that Office leaves, are not input."""
    found = (path for path in folder.rglob("*") if not path.is_dir())
    return sorted(p for p in found if not any(part.startswith((".", "~$")) for part in p.relative_to(folder).parts))


def row_item(row: Any, place: str, columns: Columns) -> Item:
    if isinstance(row, ValueError):
        raise row
    if isinstance(row, str):
        return Item(Document(row, place))
    if not isinstance(row, dict):
        raise TypeError(f"expected an object with a text, not {type(row).__name__}")
    if "Descriptor" in row and "Doc" in row:
        doc, descriptor = row["Doc"], row["Descriptor"]
        sentences = tuple(sentence["sent_text"] for sentence in doc["content"])
        return _split_item(sentences, doc["doc_id"], doc.get("title"), descriptor["text"], descriptor["event_id"])
    if isinstance(row.get("document"), dict):  # an earlier result
        return Item(Document(id=row.get("id", place), **row["document"]), row.get("event"))
    names = {role: columns.find(role, list(row), place.rpartition(":")[0]) for role in ("text", "event", "id", "title")}
    text, event, id, title = (_plain(row.get(name)) for name in names.values())
    # The event stays among the other columns, since the caller's own events may replace it.
    metadata = {
        name: _plain(value) for name, value in row.items() if name not in (names["text"], names["id"], names["title"])
    }
    split = tuple(text) if isinstance(text, list) and all(isinstance(sentence, str) for sentence in text) else None
    usable = split is not None or isinstance(text, str | int | float)
    document = Document(
        "\n".join(split) if split is not None else str(text) if usable else "",
        place if id in (None, "") else id if isinstance(id, int) else str(id),
        None if title in (None, "") else str(title),
        metadata,
    )
    error = None if usable else f"Bad row: {names['text']!r} is {'empty' if text is None else 'not text'}."
    return Item(document, None if event is None else str(event), split, error)


def _split_item(sentences: tuple[str, ...], id: str | int, title: str | None, event: str, event_id: str | int) -> Item:
    return Item(Document("\n".join(sentences), id, title, {"event_id": event_id}), event, sentences)


def _plain(value: Any) -> Any:
    """A cell as JSON can hold it."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, date | time):
        return value.isoformat().removesuffix("T00:00:00")
    return value if isinstance(value, str | int | float | None) else str(value)
