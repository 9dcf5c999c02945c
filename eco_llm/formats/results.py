"""Result files: JSON Lines, one `MiningResult.to_dict()` a line."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from eco_llm.formats.files import StrPath, blame, read_json_lines
from eco_llm.schema import RESULT_FORMAT_VERSION, MiningResult

_RESULT = TypeAdapter(MiningResult)


@dataclass(frozen=True)
class ResultFile:
    """Reads a line at a time, from the start each time it is iterated."""

    path: StrPath

    def __iter__(self) -> Iterator[MiningResult]:
        for place, row in read_json_lines(self.path):
            with blame(place):
                result = parse_result(row)
            yield result


def load_results(path: StrPath) -> list[MiningResult]:
    """Read a result file back."""
    return list(ResultFile(path))


def parse_result(row: dict[str, Any]) -> MiningResult:
    """The inverse of `to_dict`."""
    check_version(row)
    return _RESULT.validate_python(row | {"document": row["document"] | {"id": row.get("id")}})


def result_line(result: MiningResult) -> bytes:
    line = json.dumps(result.to_dict(), ensure_ascii=False, default=str) + "\n"
    # Half of an emoji has no UTF-8 form; this writes it as JSON's own escape.
    return line.encode("utf-8", "backslashreplace")


def check_version(row: dict[str, Any]) -> None:
    if row.get("format_version", RESULT_FORMAT_VERSION) > RESULT_FORMAT_VERSION:
        raise ValueError("this result is from a later release. Upgrade eco-llm.")
