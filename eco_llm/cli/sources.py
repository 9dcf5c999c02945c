"""The files that a command was given, with standard input and the bundled examples as files too."""

import json
import shutil
import sys
from pathlib import Path

from eco_llm.errors import InputError
from eco_llm.formats.files import numbered_lines
from eco_llm.formats.inputs import InputFile, find_files
from eco_llm.models.catalogue import bundled


def gather(
    paths: list[Path], example: str | None, format: str | None, output: Path | None, scratch: Path
) -> list[InputFile]:
    """Standard input is copied into the folder `scratch`, since input is read more than once."""
    if example:
        if not (path := bundled("examples") / f"strike-{example}.jsonl").exists():
            raise InputError(f"There is no example {example!r}: choose en or zh.")
        paths = [*paths, path]
    if not paths and sys.stdin.isatty():
        raise InputError("Give files or folders to mine, or try --example en.")
    if output and output.resolve() in (path.resolve() for path in paths):
        raise InputError(f"{output} is both input and output.")
    files: list[InputFile] = []
    if named := [path for path in paths if path != Path("-")]:
        files, skipped = find_files(named, format, ignore=[output.resolve()] if output else [])
        if skipped:
            print(f"Skipped {len(skipped)} file(s) of other formats, such as {skipped[0]}.", file=sys.stderr)
    if len(named) < len(paths) or not paths:
        with (copy := scratch / "stdin").open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        (piped,), _ = find_files([copy], format or _piped_format(copy))
        files.append(InputFile(copy, "stdin", piped.format))
    return files


def _piped_format(path: Path) -> str:
    """JSON Lines if the first line is a JSON object, and otherwise one article."""
    try:
        return "jsonl" if isinstance(json.loads(next(numbered_lines(path))[1]), dict) else "txt"
    except ValueError, StopIteration:
        return "txt"
