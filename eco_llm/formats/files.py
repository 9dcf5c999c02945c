"""Reading and writing files, with errors that name the file."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import chardet

from eco_llm.errors import InputError, explain

StrPath = str | os.PathLike[str]

_SAMPLE_LINES, _LONGEST_SAMPLE_LINE = 200, 2000
_ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "gb18030",
    "big5hkscs",
    "cp1252",
    "mac-roman",
)


@contextmanager
def open_text(path: StrPath) -> Iterator[TextIO]:
    """A file in any encoding that English or Chinese is saved in, with its line ends as they are."""
    try:
        with Path(path).open("rb") as raw:
            # ASCII lines say nothing about the encoding, and a file may begin with megabytes of them.
            lines = iter(lambda: raw.readline(_LONGEST_SAMPLE_LINE), b"")
            sample = b"".join(islice((line for line in lines if not line.isascii() or b"\0" in line), _SAMPLE_LINES))
        encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
        with Path(path).open(encoding=encoding or "utf-8", newline="") as file:
            yield file
    except UnicodeError as error:
        raise InputError(f"{path} is not text in one encoding. Save it as UTF-8. ({explain(error)})") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def read_text(path: StrPath) -> str:
    with open_text(path) as file:
        return file.read()


def read_json(path: StrPath) -> Any:
    with blame(path):
        return json.loads(read_text(path))


def numbered_lines(path: StrPath) -> Iterator[tuple[int, str]]:
    with open_text(path) as file:
        yield from ((number, line) for number, line in enumerate(file, 1) if line.strip())


def read_json_lines(path: StrPath) -> Iterator[tuple[str, Any]]:
    """Each non-blank line's value, after its place as error messages give it."""
    for number, line in numbered_lines(path):
        with blame(place := f"{path}, line {number}"):
            value = json.loads(line)
        yield place, value


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file whole or not at all."""
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with unfinished.open("wb") as file:
            yield file
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


@contextmanager
def blame(place: StrPath) -> Iterator[None]:
    """Turn what goes wrong in parsing into an error that names `place`."""
    try:
        yield
    except (ValueError, KeyError, TypeError, IndexError, AttributeError, RecursionError) as error:
        if isinstance(error, InputError) and str(place) in str(error):
            raise
        raise InputError(f"{place}: {explain(error)}") from error
