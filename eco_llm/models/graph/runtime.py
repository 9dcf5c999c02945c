"""Running a built graph on every core."""

import json
import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from eco_llm.models.batching import equal_batches
from eco_llm.models.cores import count_cores, run_on_cores
from eco_llm.models.tokens import Pair, PairTokenizer

# Unless this is set before it starts, ONNX Runtime reports its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

GRAPH, WEIGHTS, _TOKENIZER, _FACTS = "encoder.onnx", "encoder.bin", "tokenizer.json", "facts.json"
_BATCH_TOKENS = 384


def save_tokenizer(tokenizer: PairTokenizer, width: int, folder: Path) -> None:
    tokenizer.backend.save(str(folder / _TOKENIZER), pretty=False)
    facts = {"max_length": tokenizer.max_length, "pad_id": tokenizer.pad_id, "unknown_id": tokenizer.unknown_id}
    (folder / _FACTS).write_text(json.dumps(facts | {"width": width}))


class GraphEncoder:
    device = "cpu"

    def __init__(self, folder: Path, convert: Callable[[np.ndarray], Any]) -> None:
        """`convert` turns token states into the kind of array that the head takes."""
        facts = json.loads((folder / _FACTS).read_text())
        self.width: int = facts.pop("width")
        self._folder, self._one_core = folder, _start_session(folder, 1)
        self.tokenizer = PairTokenizer(Tokenizer.from_file(str(folder / _TOKENIZER)), **facts)
        self._convert = convert

    def read[T](self, pairs: Sequence[Pair], keep: Callable[[int, Any], T]) -> list[T]:
        kept: dict[int, T] = {}
        batches = equal_batches([len(pair.ids) for pair in pairs], _BATCH_TOKENS)
        # A core to each batch is fastest, unless that would leave half of them idle.
        few = 0 < len(batches) <= count_cores() / 2
        session = self._all_cores if few else self._one_core

        def read_batch(batch: list[int]) -> None:
            inputs = {"ids": [pairs[i].ids for i in batch], "types": [pairs[i].types for i in batch]}
            (states,) = session.run(None, {name: np.array(rows, np.int64) for name, rows in inputs.items()})
            for index, rows in zip(batch, states, strict=True):
                kept[index] = keep(index, self._convert(rows))

        run_on_cores(read_batch, batches, 1 if few else count_cores())
        return [kept[index] for index in range(len(pairs))]

    @cached_property
    def _all_cores(self) -> Any:
        """It holds the weights a second time, so it starts only when it is needed."""
        return _start_session(self._folder, count_cores()) if self._folder.exists() else self._one_core


def _start_session(folder: Path, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # it would keep a plan for each length of input
    options.add_session_config_entry("session.force_spinning_stop", "1")  # idle threads rest between calls
    # The fused kernel is several times slower than its two parts.
    return onnxruntime.InferenceSession(
        folder / GRAPH, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
    )
