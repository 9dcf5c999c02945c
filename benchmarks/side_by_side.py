"""Every shipped miner beside the paper's pipeline (A), a plain encoder (B) and the machine's limit.

python benchmarks/side_by_side.py ECO_BANK [--documents 10] [--language en] [--model NAME] [--rounds 5]

The miners get raw text and do everything. A and B get token ids, and run only their encoders.
"""

from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
import typer
from articles import raw_text, read, seconds, spread
from onnx import TensorProto, helper, numpy_helper
from transformers import AutoModel, BertConfig, BertModel

from eco_llm import EcoMiner
from eco_llm.extractors.checkpoints import Checkpoint
from eco_llm.extractors.protocols import Task
from eco_llm.models.catalogue import shipped_models
from eco_llm.models.cores import count_cores, run_on_cores
from eco_llm.models.graph.runtime import onnxruntime
from eco_llm.models.hardware import cpu_has_bfloat16
from eco_llm.models.hub import load_model, load_tokenizer
from eco_llm.schema import LabelledDocument
from eco_llm.scoring.summary import table

PAPER_TOKENIZERS = {"en": "google-bert/bert-base-cased", "zh": "google-bert/bert-base-chinese"}
LARGE = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16, "intermediate_size": 4096}
LAYERS, WIDTH = 12, 768


def seconds_in_turn(works: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each one's median. They take turns, so that a shared machine's slow spells fall on all of them."""
    times = [[seconds(work) for work in works.values()] for _ in range(rounds)]
    return dict(zip(works, np.median(times, 0).tolist(), strict=True))


@torch.inference_mode()
def paper(documents: list[LabelledDocument], language: str) -> float:
    """BERT-base on each (sentence, descriptor), padded to the document's longest; BERT-large on each opinion."""
    tokenizer = load_tokenizer(PAPER_TOKENIZERS[language], None)
    base, large = BertModel(BertConfig()).eval(), BertModel(BertConfig(**LARGE)).eval()
    total = 0.0
    for d in documents:
        options = {"truncation": True, "max_length": 512, "return_tensors": "pt"}
        pairs = tokenizer(list(d.sentences), [d.event] * len(d.sentences), padding=True, **options)
        total += seconds(partial(base, **pairs))
        if opinions := [" ".join(d.sentences[label.first : label.last + 1]) for label in d.labels]:
            questions = tokenizer(opinions, [d.event] * len(opinions), padding="max_length", **options)
            total += seconds(partial(large, **questions))
    return total


def plain(windows: list[list[int]]) -> tuple[str, Callable[[], float]]:
    """With the number type, attention and batch size that are fastest on the first few windows."""
    name, windows = "FacebookAI/xlm-roberta-base", sorted(windows, key=len, reverse=True)
    tokenizer = load_tokenizer(name, None)
    models = [load_model(AutoModel, name, None, dtype=t) for t in ("float32", "bfloat16")[: 1 + cpu_has_bfloat16()]]

    @torch.inference_mode()
    def run(rows: list[list[int]], model: Any, attention: str, size: int) -> float:
        model.set_attn_implementation(attention)
        batches = [
            tokenizer.pad({"input_ids": rows[i : i + size]}, return_tensors="pt") for i in range(0, len(rows), size)
        ]
        return sum(seconds(partial(model, **batch)) for batch in batches)

    for model in models:
        run(windows[:1], model, "sdpa", 1)
    best = min(product(models, ("sdpa", "eager"), (1, 4)), key=lambda setup: run(windows[:4], *setup))
    return str(best[0].dtype).removeprefix("torch."), partial(run, windows, *best)


def peak_operations(rows: int = 512) -> float:
    """8-bit operations a second on all cores, in a bare matrix multiplication."""
    weights = numpy_helper.from_array(np.ones((WIDTH, 4 * WIDTH), np.int8), "weights")
    inputs, outputs = (
        [helper.make_tensor_value_info(*v, None)] for v in (("x", TensorProto.UINT8), ("y", TensorProto.INT32))
    )
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "weights"], ["y"])], "peak", inputs, outputs, [weights]
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    feeds = [{"x": np.ones((rows, WIDTH), np.uint8)}] * 20 * count_cores()
    fastest = min(seconds(lambda: run_on_cores(partial(session.run, None), feeds, count_cores())) for _ in range(5))
    return len(feeds) * 2 * rows * WIDTH * 4 * WIDTH / fastest


def compare(documents: list[LabelledDocument], language: str, names: list[str], rounds: int) -> str:
    reader: Any = EcoMiner.from_pretrained().extractor.reader
    windows = [
        w.pair.ids for task in map(Task.of, documents) for w in reader.document(task.sentences, task.event).windows
    ]
    operations = sum(LAYERS * len(ids) * (24 * WIDTH**2 + 4 * len(ids) * WIDTH) for ids in windows)
    texts, events = list(map(raw_text, documents)), [document.event for document in documents]
    a, (dtype, run_plain), peak = paper(documents, language), plain(windows), peak_operations()
    works: dict[str, Callable[[], object]] = {f"B, {dtype}": run_plain}
    for name in names:
        if language in (checkpoint := Checkpoint.find(name)).languages and checkpoint.parts[0][1].method != "parser":
            miner = EcoMiner.from_pretrained(name)
            miner.mine(texts[0][:200], events[0], language=language)
            works[name] = partial(miner.mine_batch, texts, events)
    timed = seconds_in_turn(works, rounds)
    b, peak = timed[f"B, {dtype}"], max(peak, peak_operations())  # one slow spell must not lower the limit
    times = {"A": a, f"eco-base's limit, at {peak / 1e9:.0f} G operations/s": operations / peak} | timed
    rows = ([name, f"{len(texts) / t:.3g}", f"{a / t:.1f}", f"{b / t:.2f}"] for name, t in times.items())
    return table([language, "articles a second", "times A", "times B"], rows)


def main(
    eco_bank: Path,
    documents: int = 10,
    language: list[str] | None = None,
    model: list[str] | None = None,
    rounds: int = 5,
) -> None:
    for each in language or ("en", "zh"):
        sample = spread(read(eco_bank, each, "test"), documents)
        print(compare(sample, each, model or list(shipped_models()), rounds), end="\n\n", flush=True)


if __name__ == "__main__":
    typer.run(main)
