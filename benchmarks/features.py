"""Seconds for each reader, scoring, the report and training, on an input and on ten and a hundred times as much.

python benchmarks/features.py ECO_BANK [--only WORD]

For an article format, ten times as much is one file ten times as long.
"""

import csv
import html
import json
import textwrap
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import docx
import openpyxl
import pyarrow
import pyarrow.parquet
import typer
from articles import raw_text, read, seconds, spread
from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from eco_llm import EcoMiner, evaluate, load_results, read_documents, train, write_report
from eco_llm.extractors.protocols import Prediction, ScoredSegment, Target, Task
from eco_llm.schema import LabelledDocument
from eco_llm.scoring.summary import table

Job = tuple[str, Callable[[], object]]
SCALES = (1, 10, 100)
ROWS, TRAINING_DOCUMENTS = 100, 4


class GoldExtractor:
    """Gives real results to score and report, without a model's time."""

    def __init__(self, documents: list[LabelledDocument]) -> None:
        self.labels = {Task.of(document).sentences: document.labels for document in documents}

    def extract(self, tasks: list[Task]) -> list[list[Prediction]]:
        return [
            [
                Prediction(ScoredSegment(label.first, label.last, 0.5), Target(label.span))
                for label in self.labels[task.sentences]
                if label.span
            ]
            for task in tasks
        ]


def write_article(path: Path, paragraphs: list[str]) -> None:
    if path.suffix == ".docx":
        document = docx.Document()
        for paragraph in paragraphs:
            document.add_paragraph(paragraph)
        document.save(str(path))
    elif path.suffix == ".pdf":
        lines = [
            line for paragraph in paragraphs for line in textwrap.wrap(paragraph.encode("ascii", "ignore").decode(), 90)
        ]
        with rc_context({"pdf.use14corefonts": True, "text.parse_math": False}), PdfPages(path) as pdf:
            for at in range(0, len(lines), 50):
                (page := Figure((8, 11))).text(0.05, 0.05, "\n".join(lines[at : at + 50]))
                pdf.savefig(page)
    elif path.suffix == ".html":
        body = "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in paragraphs)
        path.write_text(f"<html><body><nav>Home</nav><article>{body}</article></body></html>", "utf-8")
    else:
        path.write_text("\n\n".join(paragraphs), "utf-8")


def write_table(path: Path, rows: list[dict[str, str]]) -> None:
    cells = [list(rows[0]), *(list(row.values()) for row in rows)]
    if path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(cells)
    elif path.suffix == ".xlsx":
        sheet = (book := openpyxl.Workbook(write_only=True)).create_sheet()
        for row in cells:
            sheet.append(row)
        book.save(path)
    elif path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    else:
        path.write_text(json.dumps(rows) if path.suffix == ".json" else "\n".join(map(json.dumps, rows)))


def jobs(documents: list[LabelledDocument], scale: int, folder: Path) -> Iterator[Job]:
    for kind in ("txt", "md", "html", "docx", "pdf"):
        write_article(path := folder / f"article.{kind}", [s for d in spread(documents, scale) for s in d.sentences])
        yield f"read {kind}, 1 article", lambda path=path: list(read_documents(path))
    many = spread(documents, ROWS * scale)
    for kind in ("csv", "xlsx", "json", "jsonl", "parquet"):
        write_table(path := folder / f"rows.{kind}", [{"event": d.event, "text": raw_text(d)} for d in many])
        yield f"read {kind}, {ROWS} rows", lambda path=path: list(read_documents(path))

    miner, results = EcoMiner(GoldExtractor(documents)), folder / "results.jsonl"
    mined = miner.mine_batch([d.sentences for d in many], [d.event for d in many])
    lines = [json.dumps(result.to_dict() | {"id": number}) for number, result in enumerate(mined)]
    results.write_text("\n".join(lines))
    yield f"load {ROWS} results", lambda: list(load_results(results))
    yield f"score {ROWS} results, with intervals", partial(evaluate, results, results)
    yield f"report on {ROWS} results", lambda: write_report(load_results(results), folder / "report.html")
    if scale < max(SCALES):
        (labelled := folder / "labelled.jsonl").write_text("\n".join(spread(lines, TRAINING_DOCUMENTS * scale)))
        options = {"start_from": "eco-fast", "epochs": 1, "holdout": 0, "int8": True}
        yield f"train eco-fast on {TRAINING_DOCUMENTS} articles", partial(train, labelled, folder / "model", **options)


def main(eco_bank: Path, only: str = "") -> None:
    documents, times = read(eco_bank, "en", "dev"), {}
    for scale in (1, *SCALES):  # the first round only imports the libraries
        with TemporaryDirectory() as folder:
            for name, work in jobs(documents, scale, Path(folder)):
                if only in name:
                    times.setdefault(name, {})[scale] = f"{seconds(work):.2g}"
    rows = ([name, *(taken.get(scale, "") for scale in SCALES)] for name, taken in times.items())
    print(table(["seconds to", *(f"times {scale}" for scale in SCALES)], rows))


if __name__ == "__main__":
    typer.run(main)
