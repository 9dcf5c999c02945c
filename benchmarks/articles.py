"""What the benchmark scripts share: articles as raw text, and a clock."""

import time
from collections.abc import Callable
from pathlib import Path

from eco_llm.formats.labelled import read_labelled
from eco_llm.schema import LabelledDocument
from eco_llm.text.language import main_language


def read(eco_bank: Path, language: str, split: str) -> list[LabelledDocument]:
    return read_labelled(eco_bank / f"ECOB-{language.upper()}" / f"{split}.doc.json")


def spread(documents: list[LabelledDocument], count: int) -> list[LabelledDocument]:
    """`count` documents from all over a split, repeating some if it has fewer."""
    return [documents[len(documents) * i // count] for i in range(count)]


def separator(document: LabelledDocument) -> str:
    return " " if main_language(document.sentences) == "en" else ""


def raw_text(document: LabelledDocument) -> str:
    """One paragraph, with no hint of where the sentences end."""
    return separator(document).join(document.sentences)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
