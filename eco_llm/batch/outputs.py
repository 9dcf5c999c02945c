"""The formats that results are written in."""

from collections.abc import Iterable
from enum import StrEnum
from io import TextIOWrapper
from pathlib import Path
from typing import BinaryIO

from rich.console import Console

from eco_llm.errors import InputError
from eco_llm.formats.ecobank import annotation_file
from eco_llm.formats.records import write_csv
from eco_llm.formats.results import result_line
from eco_llm.formats.terminal import render_result
from eco_llm.report.page import render_report
from eco_llm.schema import Annotation, MiningResult


class Format(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"
    CSV = "csv"
    ECOBANK = "ecobank"
    HTML = "html"

    @classmethod
    def of(cls, path: Path) -> Format:
        endings = {
            ".txt": cls.TEXT,
            ".jsonl": cls.JSONL,
            ".csv": cls.CSV,
            ".ann.json": cls.ECOBANK,
            ".pred.json": cls.ECOBANK,
            ".html": cls.HTML,
        }
        for ending, format in endings.items():
            if path.name.lower().endswith(ending):
                return format
        raise InputError(f"Cannot tell the format of {path}. End its name with {', '.join(endings)}, or set --format.")


def write_results(results: Iterable[MiningResult], format: Format, file: BinaryIO) -> None:
    """Text and JSON Lines are written as results arrive. For CSV, `results` must be readable twice."""
    if format is Format.CSV:
        write_csv(results, file)
    elif format is Format.HTML:
        file.write(render_report(results))
    elif format is Format.ECOBANK:
        file.write(annotation_file(_annotations(results)))
    elif format is Format.JSONL:
        for result in results:
            file.write(result_line(result))
            file.flush()
    else:
        text = TextIOWrapper(file, "utf-8")
        console = Console(file=text)
        for result in results:
            console.print(render_result(result))
        text.detach()
    file.flush()


def _annotations(results: Iterable[MiningResult]) -> Iterable[Annotation]:
    for number, result in enumerate(results):
        document = result.document
        ids = document.metadata.get("event_id", result.event), number if document.id is None else document.id
        for opinion in result.opinions:
            yield Annotation(*ids, opinion.first_sentence, opinion.last_sentence, opinion.argument.text)
