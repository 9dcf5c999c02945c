"""A run into a file that the same command can take up again, after any interruption.

Results are appended in input order to a JSON Lines journal, which is the output itself unless
another format was asked for. A hidden record beside the output says whose run it is.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from eco_llm.batch.outputs import Format, write_results
from eco_llm.errors import InputError
from eco_llm.formats.files import blame, replacing
from eco_llm.formats.inputs import Item
from eco_llm.formats.results import ResultFile, parse_result
from eco_llm.models.manifest import file_digest
from eco_llm.schema import Document, MiningResult

Mine = Callable[[Iterator[Item], int], Iterable[MiningResult]]
"""Given the items that are left, and how many are done."""

_LINE_START = b'{"format_version"'


class _Record(BaseModel):
    settings: str
    """A digest of the model and of the options that change results."""
    inputs: str | None = None
    """This and the rest are set when a converted output is finished and its journal removed."""
    output: str | None = None
    failures: int = 0


def run_to_file(items: Iterable[Item], mine: Mine, settings: object, output: Path, format: Format) -> int:
    """Leave a result for each item in `output`, exactly once, and return how many are failures."""
    if not output.parent.is_dir() or output.is_dir():
        raise InputError(f"Cannot write {output}: it is a folder, or its folder does not exist.")
    record_file, journal, lock = (output.with_name(f".{output.name}.{kind}") for kind in ("run", "journal", "lock"))
    journal = output if format is Format.JSONL else journal
    try:
        with FileLock(lock, timeout=0):
            record = _claim(
                record_file, journal, output, hashlib.sha256(ascii((settings, format)).encode()).hexdigest()
            )
            if record.output and output.exists():
                if (record.inputs, record.output) != (_digest_items(items), file_digest(output)):
                    raise _refusal(output, "its input or the file itself has changed since it was written")
            else:
                record.failures = _append(iter(items), mine, journal, output)
                if journal != output:
                    _convert(journal, output, format, record, record_file)
            if journal != output:
                journal.unlink(missing_ok=True)
            return record.failures
    except Timeout as error:
        raise InputError(f"Another run is writing {output}.") from error


def _claim(record_file: Path, journal: Path, output: Path, settings: str) -> _Record:
    if not any(path.exists() and path.stat().st_size for path in (journal, output)):
        return _store(_Record(settings=settings), record_file)
    with blame(record_file):
        record = _Record.model_validate_json(record_file.read_bytes()) if record_file.exists() else None
    if record is None or (journal != output and not record.output and output.exists() and output.stat().st_size):
        raise InputError(f"{output} already exists, and no run of eco-llm wrote it. Choose another name.")
    if record.settings != settings:
        raise _refusal(journal if journal.exists() else output, "it was begun with another model, event or option")
    return record


def _append(items: Iterator[Item], mine: Mine, journal: Path, output: Path) -> int:
    done = failures = 0
    with journal.open("a+b") as file:
        file.seek(0)
        for line in iter(file.readline, b""):
            if not line.endswith(b"\n") and _LINE_START.startswith(line[: len(_LINE_START)]):
                file.truncate(file.tell() - len(line))  # the line that was being written
                break
            with blame(f"{output}, result {done + 1}"):
                result = parse_result(json.loads(line))
            item = next(items, None)
            if item is None or _key(item.document, item.event) != _key(result.document, result.event):
                raise _refusal(
                    journal, f"its result {done + 1} ({result.document.id}) is not the input's document {done + 1}"
                )
            done, failures = done + 1, failures + bool(result.error)

        def counted() -> Iterator[MiningResult]:
            nonlocal failures
            for result in mine(items, done):
                failures += bool(result.error)
                yield result

        write_results(counted(), Format.JSONL, file)
    return failures


def _convert(journal: Path, output: Path, format: Format, record: _Record, record_file: Path) -> None:
    with replacing(output) as file:
        write_results(ResultFile(journal), format, file)
        # Recorded before the output appears, so that a kill in between leaves no unknown file.
        record.inputs, record.output = _digest_items(ResultFile(journal)), file_digest(Path(file.name))
        _store(record, record_file)


def _store(record: _Record, path: Path) -> _Record:
    with replacing(path) as file:
        file.write(record.model_dump_json().encode())
    return record


def _key(document: Document, event: str | None) -> str:
    return json.dumps([vars(document), event], sort_keys=True, default=str)


def _digest_items(items: Iterable[Item | MiningResult]) -> str:
    digest = hashlib.sha256()
    for item in items:
        digest.update(_key(item.document, item.event).encode())
    return digest.hexdigest()


def _refusal(path: Path, reason: str) -> InputError:
    return InputError(f"Cannot add to {path}: {reason}. Choose another output, or delete that file to start again.")
