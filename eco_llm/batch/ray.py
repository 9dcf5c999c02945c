"""The miner as a Ray Data stage, with one model loaded in each actor."""

import json
import os
import pickle
from collections.abc import Iterable, Iterator, Mapping
from itertools import batched
from typing import Any
from unittest.mock import patch

import pyarrow as pa

from eco_llm.batch.items import mine_items
from eco_llm.errors import InputError, ModelError
from eco_llm.extractors.checkpoints import Checkpoint
from eco_llm.formats.columns import Columns
from eco_llm.formats.inputs import Item, row_item
from eco_llm.jobs import Options, check_event
from eco_llm.miner import BATCH_SIZE, EcoMiner
from eco_llm.models.catalogue import DEFAULT_MODEL
from eco_llm.schema import MiningResult

try:
    import ray
except ImportError as error:
    raise InputError("Ray is not installed. It comes with the extra eco-llm[ray].") from error


class _Stage:
    def __init__(self, model: str, model_options: Mapping[str, Any], options: Mapping[str, Any]) -> None:
        self.miner, self.options = EcoMiner.from_pretrained(model, **model_options), options


class _RowStage(_Stage):
    def __call__(self, batch: pa.Table, event: str | None, columns: Columns) -> pa.Table:
        items = (row_item(row, "", columns) for row in batch.to_pylist())
        results = mine_items(
            self.miner, (Item(i.document, event or i.event, i.sentences, i.error) for i in items), **self.options
        )
        return batch.append_column("result", pa.array([json.dumps(r.to_dict()) for r in results], pa.string()))


class _ItemStage(_Stage):
    """Items and results pass between this run's own processes, so they may be pickled."""

    def __call__(self, batch: pa.Table) -> pa.Table:
        return _pack(mine_items(self.miner, _unpack(batch), **self.options))


def start_ray(**options: Any) -> None:
    """Join the cluster at RAY_ADDRESS, or start one on this machine that contacts no other host."""
    if ray.is_initialized():
        return
    options = {"log_to_driver": False, "logging_level": "ERROR"} | options
    if os.environ.get("RAY_ADDRESS", "local") != "local":
        ray.init(**options)
        return
    loopback_only = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with (
        patch.dict(os.environ, loopback_only),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # Even with statistics off, this server asks the cloud metadata addresses where it runs.
        patch("ray._private.node.Node.start_api_server"),
    ):
        ray.init(address="local", include_dashboard=False, **options)


def mine_dataset(
    dataset: Any,
    event: str | None = None,
    *,
    model: str = DEFAULT_MODEL,
    model_options: Mapping[str, Any] | None = None,
    text_column: str | None = None,
    event_column: str | None = None,
    actors: int | None = None,
    num_cpus: float = 1,
    num_gpus: float = 0,
    batch_size: int = BATCH_SIZE,
    **options: Any,
) -> Any:
    """`dataset` with a column `result`, which holds each row's result as a line of JSON.

    `model_options` are `from_pretrained`'s, and `options` are `mine`'s. The resources are per actor.
    """
    columns = Columns(text_column, event_column)
    columns.find("text", names := dataset.columns(), "The dataset")
    if event is not None:
        check_event(event)
    elif not columns.find("event", names, "The dataset"):
        raise InputError("Give an event, or a dataset with an event column.")
    stage = _stage(model, model_options or {}, options, actors, num_cpus, num_gpus, batch_size)
    return dataset.map_batches(_RowStage, fn_args=(event, columns), **stage)


def mine_items_on_ray(
    items: Iterator[Item], model: str, model_options: Mapping[str, Any], options: Mapping[str, Any], actors: int | None
) -> Iterator[MiningResult]:
    """`mine_items` on Ray. Each actor takes a GPU if there are any."""
    start_ray()
    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = context.print_on_execution_start = False
    size = options.get("batch_size") or BATCH_SIZE
    blocks = [ray.put(_pack(chunk)) for chunk in batched(items, size, strict=False)]
    on_gpu = (
        "GPU" in ray.cluster_resources() and model_options.get("device") != "cpu" and "base_url" not in model_options
    )
    stage = _stage(model, model_options, options, actors, 1, int(on_gpu), None)
    mined = ray.data.from_arrow_refs(blocks).map_batches(_ItemStage, **stage)
    try:
        for batch in mined.iter_batches(batch_size=None, batch_format="pyarrow"):
            yield from _unpack(batch)
    except ray.exceptions.RayError as error:
        # The message is an actor's whole traceback, which ends with the cause.
        raise ModelError(f"The run on Ray failed: {str(error).strip().splitlines()[-1]}") from error


def _stage(
    model: str,
    model_options: Mapping[str, Any],
    options: Mapping[str, Any],
    actors: int | None,
    num_cpus: float,
    num_gpus: float,
    batch_size: int | None,
) -> dict[str, Any]:
    # Checked here, where an error is one message and not an actor that keeps restarting.
    Options(**{name: value for name, value in options.items() if name != "batch_size"})
    Checkpoint.find(model := os.fspath(model))
    cluster = ray.cluster_resources()
    room = int(min(cluster.get(kind, 0) // need for kind, need in (("CPU", num_cpus), ("GPU", num_gpus)) if need))
    if room < 1:
        raise InputError("The Ray cluster has no room for one actor with these CPUs and GPUs.")
    return {
        "fn_constructor_args": (model, model_options, options),
        "compute": ray.data.ActorPoolStrategy(size=actors)
        if actors
        else ray.data.ActorPoolStrategy(min_size=1, max_size=room),
        "batch_format": "pyarrow",
        "batch_size": batch_size,
        "num_cpus": num_cpus,
        "num_gpus": num_gpus,
    }


def _pack(values: Iterable[Any]) -> pa.Table:
    return pa.table({"value": pa.array([pickle.dumps(value) for value in values], pa.large_binary())})


def _unpack(batch: pa.Table) -> Iterator[Any]:
    return map(pickle.loads, batch["value"].to_pylist())
