"""Writing a BERT-like encoder as an ONNX graph that multiplies in 8-bit integers."""

from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from onnx.external_data_helper import set_external_data
from torch import Tensor, nn
from transformers import AutoModel

from eco_llm.models.encoder import Encoder
from eco_llm.models.graph.runtime import GRAPH, WEIGHTS, save_tokenizer
from eco_llm.models.hub import load_model
from eco_llm.models.manifest import Manifest
from eco_llm.models.packed import PLAIN_ATTENTION_MODELS, first_position

_BERT_BLOCK = attrgetter(
    *(f"attention.{name}" for name in ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm")),
    *("intermediate.dense", "output.dense", "output.LayerNorm"),
)
_DISTILBERT_BLOCK = attrgetter(
    *(f"attention.{name}_lin" for name in ("q", "k", "v", "out")),
    *("sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"),
)
_CONTRIB = "com.microsoft"
# GELU is never under -0.17, so its outputs can have nearly all 256 steps above zero.
_GELU_ZERO, _GELU_LEAST = 16, 0.17
_PAGE, _ROWS_AT_ONCE = 2**16, 4096


def can_build(config: Any) -> bool:
    activation = getattr(config, "hidden_act", None) or getattr(config, "activation", None)
    causal = getattr(config, "is_decoder", False)
    return config.model_type in PLAIN_ATTENTION_MODELS and activation == "gelu" and not causal


@torch.no_grad()
def build(checkpoint: Path, manifest: Manifest, folder: Path) -> None:
    graph = _Graph(folder / WEIGHTS)
    # The vocabulary is most of a multilingual model. Done first and let go, it does not add to the rest's memory.
    words = graph.look_up(load_model(AutoModel, *manifest.base(checkpoint), dtype=torch.float32).get_input_embeddings())
    encoder = Encoder.load(checkpoint, manifest, "cpu", "float32")
    model, config = encoder.model, encoder.model.config
    save_tokenizer(encoder.tokenizer, encoder.width, folder)
    graph.samples = encoder.sample_inputs()
    distilled = config.model_type == "distilbert"
    parts = _DISTILBERT_BLOCK if distilled else _BERT_BLOCK
    states = graph.embed(words, model.embeddings, first_position(config), encoder.takes_types)
    for block in model.transformer.layer if distilled else model.encoder.layer:
        query, key, value, mix, first_norm, up, down, last_norm = parts(block)
        attended = graph.attend(graph.linear(states, query, key, value), config.num_attention_heads)
        states = graph.norm(graph.op("Add", graph.linear(attended, mix), states), first_norm)
        states = graph.norm(graph.op("Add", graph.gelu_linear(graph.linear(states, up), down), states), last_norm)
    graph.save(states, folder / GRAPH)


class _Graph:
    """Values are named by strings, and have the shape (inputs, tokens, channels)."""

    def __init__(self, weights: Path) -> None:
        self.samples: dict[nn.Module, Tensor] = {}
        """The usual inputs of each linear layer."""
        self._weights = weights
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(np.asarray(value)) for value in inputs]
        self._nodes.append(helper.make_node(kind, names, [name := f"value{len(self._nodes)}"], **attributes))
        return name

    def look_up(self, vocabulary: nn.Embedding) -> str:
        table = vocabulary.weight
        integers, scales = _quantise(table, torch.maximum(table.amax(1), -table.amin(1)))
        words = self.op("Cast", self.op("Gather", integers, "ids"), to=TensorProto.FLOAT)
        return self.op("Mul", words, self.op("Gather", scales[:, None], "ids"))

    def embed(self, words: str, tables: Any, first_position: int, takes_types: bool) -> str:
        length = self.op("Shape", "ids", start=1)
        positions = self.op("Slice", tables.position_embeddings.weight[first_position:], [0], length)
        states = self.op("Add", words, positions)
        if types := getattr(tables, "token_type_embeddings", None):
            states = self.op(
                "Add", states, self.op("Gather", types.weight, "types") if takes_types else types.weight[0]
            )
        return self.norm(states, tables.LayerNorm)

    def norm(self, states: str, layer: nn.LayerNorm) -> str:
        return self.op("LayerNormalization", states, layer.weight, layer.bias, epsilon=layer.eps)

    def attend(self, projected: str, heads: int) -> str:
        parts = [f"{projected}-{part}" for part in ("query", "key", "value")]
        self._nodes.append(helper.make_node("Split", [projected], parts, axis=-1, num_outputs=3))
        return self.op("MultiHeadAttention", *parts, num_heads=heads, domain=_CONTRIB)

    def linear(self, states: str, *layers: nn.Linear) -> str:
        """The layers' outputs side by side."""
        weight, bias = torch.cat([layer.weight for layer in layers]), torch.cat([layer.bias for layer in layers])
        # Outlying channels are shrunk as in int8.py, but by their peaks: no adapter learns to suit this rounding.
        centre = (sample := self.samples[layers[0]]).median(0).values
        reach = (sample - centre).abs().amax(0)
        reach.clamp_(min=max(float(reach.median()), 1e-4))
        shrink = (weight.square().mean(0).sqrt().clamp(min=1e-4) / reach).sqrt()
        states = self.op("Add", self.op("Mul", states, shrink), -centre * shrink)
        largest = self._largest(self.op("Abs", states), 1e-12)
        return self._multiply(states, largest, 128, weight / shrink, bias + weight @ centre)

    def gelu_linear(self, states: str, layer: nn.Linear) -> str:
        states = self.op("Gelu", states, domain=_CONTRIB)
        largest = self._largest(states, _GELU_LEAST * (255 - _GELU_ZERO) / _GELU_ZERO)
        return self._multiply(states, largest, _GELU_ZERO, layer.weight, layer.bias)

    def save(self, output: str, path: Path) -> None:
        inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, ["n", "length"]) for name in ("ids", "types")]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "encoder", inputs, outputs, self._constants)
        operators = [helper.make_opsetid("", 21), helper.make_opsetid(_CONTRIB, 1)]
        path.write_bytes(helper.make_model(graph, opset_imports=operators, ir_version=10).SerializeToString())

    def _largest(self, states: str, at_least: float) -> str:
        return self.op("Max", self.op("ReduceMax", states, [-1]), np.float32(at_least))

    def _multiply(self, states: str, largest: str, zero: int, weight: Tensor, bias: Tensor) -> str:
        """Each token is scaled by its own largest value, so its result does not depend on its batch."""
        step, zero_point = np.float32(1 / (255 - zero)), np.uint8(zero)
        inputs = self.op("QuantizeLinear", self.op("Div", states, largest), step, zero_point)
        # Without VNNI a CPU adds neighbouring products in 16 bits, so each pair of weights must fit in 8.
        pairs = weight[:, :-1:2] + weight[:, 1::2]
        integers, scales = _quantise(weight, torch.maximum(weight.abs().amax(1), pairs.abs().amax(1)))
        products = self.op("MatMulIntegerToFloat", inputs, integers.T, step, scales, zero_point, domain=_CONTRIB)
        return self.op("Add", self.op("Mul", products, largest), bias)

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant{len(self._constants)}"
        if array.ndim < 2:
            self._constants.append(numpy_helper.from_array(array, name))
            return name
        # On a page boundary of another file, a table is mapped and only the rows in use are read.
        with self._weights.open("ab") as file:
            file.write(bytes(-file.tell() % _PAGE))
            tensor = TensorProto(
                name=name, dims=array.shape, data_type=helper.np_dtype_to_tensor_dtype(array.dtype), raw_data=b""
            )
            set_external_data(tensor, self._weights.name, file.tell(), array.nbytes)
            file.write(np.ascontiguousarray(array).data)
        tensor.ClearField("raw_data")
        self._constants.append(tensor)
        return name


def _quantise(rows: Tensor, largest: Tensor) -> tuple[Tensor, Tensor]:
    """Integers, in which each row's `largest` is 127, and each row's scale."""
    scales = largest.clamp(min=1e-12) / 127
    integers = torch.empty_like(rows, dtype=torch.int8)
    for part, scale, result in zip(*(each.split(_ROWS_AT_ONCE) for each in (rows, scales, integers)), strict=True):
        result.copy_((part / scale[:, None]).round_())
    return integers, scales
