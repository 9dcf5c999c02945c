import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer
from tqdm import tqdm

from eco_llm.batch.items import Workload, mine_items
from eco_llm.batch.outputs import Format, write_results
from eco_llm.batch.resumable import run_to_file
from eco_llm.cli.options import Device, Dtype, Model, given
from eco_llm.cli.sources import gather
from eco_llm.extractors.checkpoints import Checkpoint
from eco_llm.formats.columns import Columns
from eco_llm.formats.inputs import Item
from eco_llm.formats.results import ResultFile
from eco_llm.formats.terminal import plain
from eco_llm.jobs import Options
from eco_llm.miner import EcoMiner
from eco_llm.models.catalogue import DEFAULT_MODEL
from eco_llm.schema import MiningResult


def _option(panel: str, help: str | None = None) -> Any:
    return typer.Option(help=help, rich_help_panel=panel)


def mine(
    files: Annotated[list[Path] | None, typer.Argument(help="Files and folders; - is standard input.")] = None,
    event: Annotated[
        list[str] | None, typer.Option("--event", "-e", help="Repeatable. By default, each row's own.")
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A file; the same command resumes it.")] = None,
    format: Annotated[
        Format | None, typer.Option(case_sensitive=False, help="By default, by the output's name.")
    ] = None,
    model: Model = DEFAULT_MODEL,
    example: Annotated[str | None, typer.Option(help="Mine a bundled article: en or zh.")] = None,
    threshold: Annotated[float | None, typer.Option(help="The lowest score to keep, from 0 to 1.")] = None,
    argument: Annotated[
        list[str] | None, typer.Option(help="Repeatable: the only phrases that may be arguments.")
    ] = None,
    language: Annotated[str | None, typer.Option(help="Take the text to be in this language, unchecked.")] = None,
    input_format: Annotated[str | None, _option("Input", "txt, csv, jsonl ... By default, by the file's name.")] = None,
    text_column: Annotated[str | None, _option("Input")] = None,
    event_column: Annotated[str | None, _option("Input")] = None,
    id_column: Annotated[str | None, _option("Input")] = None,
    title_column: Annotated[str | None, _option("Input")] = None,
    device: Device = None,
    dtype: Dtype = None,
    batch_size: Annotated[int | None, typer.Option(min=1, help="Documents mined together.")] = None,
    engine: Annotated[str | None, _option("Generative models", "transformers, vllm or server.")] = None,
    base_url: Annotated[str | None, _option("Generative models", "The server's address, ending in /v1.")] = None,
    engine_option: Annotated[list[str] | None, _option("Generative models", "Repeatable: NAME=VALUE.")] = None,
    ray: Annotated[bool, typer.Option("--ray", help="Mine on Ray Data.", rich_help_panel="Many machines")] = False,
    actors: Annotated[int | None, _option("Many machines", "By default, as many as fit.")] = None,
) -> None:
    """Find the opinions on an event in every document."""
    format = format or (Format.of(output) if output else Format.TEXT)
    options = given(language=language, threshold=threshold, arguments=argument)
    Options(**options)
    loading = given(device=device, dtype=dtype, engine=engine, base_url=base_url) | dict(
        map(_setting, engine_option or ())
    )
    # What must stay the same for results to share a file.
    settings = model, [manifest for _, manifest in Checkpoint.find(model).parts], event, options, loading.get("prompt")
    failures = 0

    def run(items: Iterator[Item], done: int) -> Iterator[MiningResult]:
        nonlocal failures
        if (first := next(items, None)) is None:
            return
        items, batching = chain([first], items), options | given(batch_size=batch_size)
        if ray:
            from eco_llm.batch.ray import mine_items_on_ray  # an extra

            results = mine_items_on_ray(items, model, loading, batching, actors)
        else:
            results = mine_items(EcoMiner.from_pretrained(model, **loading), items, **batching)
        hidden = total < 10 or (not output and sys.stdout.isatty())
        interval = 0.2 if sys.stderr.isatty() else 30
        for result in tqdm(
            results, total=total, initial=done, unit="doc", smoothing=0, mininterval=interval, disable=hidden
        ):
            if result.error:
                failures += 1
                tqdm.write(plain(f"{result.document.id}: {result.error}").plain, file=sys.stderr)
            yield result

    with TemporaryDirectory() as scratch:
        columns = Columns(text_column, event_column, id_column, title_column)
        workload = Workload(gather(files or [], example, input_format, output, Path(scratch)), event or [], columns)
        if not (total := workload.survey()):
            raise typer.BadParameter("The input holds no documents.")
        if output:
            failures = run_to_file(workload, run, settings, output, format)
            print(f"{output} holds {total:,} result(s), of which {failures:,} failed.", file=sys.stderr)
        else:
            _print(run(iter(workload), 0), format, Path(scratch))
    raise typer.Exit(1 if failures else 0)


def _print(results: Iterator[MiningResult], format: Format, scratch: Path) -> None:
    if format is not Format.CSV:
        write_results(results, format, sys.stdout.buffer)
        return
    with (spool := scratch / "results.jsonl").open("wb") as file:
        write_results(results, Format.JSONL, file)
    write_results(ResultFile(spool), format, sys.stdout.buffer)


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise typer.BadParameter("An engine option is NAME=VALUE.")
    with suppress(ValueError):
        return name, json.loads(value)
    return name, value
