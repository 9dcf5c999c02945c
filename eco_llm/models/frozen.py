"""A trained head's layers in numpy, told apart by their weights."""

from collections.abc import Callable, Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from eco_llm.models.arrays import Array, gelu, sigmoid, to_numpy

Weights = Mapping[str, np.ndarray]


def freeze_head(state: Mapping[str, Array]) -> Any:
    """Dropout has no weights, and does nothing after training."""
    return SimpleNamespace(**vars(freeze(state)), dropout=lambda values: values)


def freeze(state: Mapping[str, Array]) -> Any:
    """What stands for the torch module with this `state_dict`, with its layers under the same names."""
    weights = {name: to_numpy(array).astype(np.float32) for name, array in state.items()}
    if "weight_ih_l0" in weights:
        return partial(_bidirectional_lstm, weights)
    if "weight" in weights:
        return _Layer(weights["weight"], weights.get("bias", np.float32(0)))
    parts: dict[str, Any] = {
        part: weights[part]
        if part in weights
        else freeze({name.partition(".")[2]: array for name, array in weights.items() if name.startswith(f"{part}.")})
        for part in {name.partition(".")[0] for name in weights}
    }
    return partial(_two_layers, parts["0"], parts["2"]) if "0" in parts else SimpleNamespace(**parts)


class _Layer:
    """Linear or, with a third axis of weights, a padded convolution."""

    def __init__(self, weight: np.ndarray, bias: Array) -> None:
        self.weight, self._bias = weight, bias
        self._matrix = np.ascontiguousarray(weight.reshape(len(weight), -1).T)

    def __call__(self, inputs: np.ndarray) -> Array:
        if self.weight.ndim == 2:
            return self._linear(inputs)
        size = self.weight.shape[2]
        padded = np.pad(inputs, [(0, 0), (0, 0), (size // 2, size // 2)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, size, axis=2).swapaxes(1, 2)
        return self._linear(windows.reshape(*windows.shape[:2], -1)).mT

    def _linear(self, inputs: np.ndarray) -> Array:
        return (inputs.reshape(-1, inputs.shape[-1]) @ self._matrix + self._bias).reshape(*inputs.shape[:-1], -1)


def _two_layers(first: Callable[[Array], Array], second: Callable[[Array], Array], inputs: Array) -> Array:
    return second(gelu(first(inputs)))


def _bidirectional_lstm(weights: Weights, inputs: np.ndarray) -> tuple[np.ndarray, None]:
    """Over one sequence of vectors."""
    return np.concat([_lstm(weights, "l0", inputs), _lstm(weights, "l0_reverse", inputs[::-1])[::-1]], 1), None


def _lstm(weights: Weights, name: str, inputs: np.ndarray) -> np.ndarray:
    recurrent = weights[f"weight_hh_{name}"]
    hidden = cell = np.zeros_like(recurrent[0])
    outputs = []
    for fed in inputs @ weights[f"weight_ih_{name}"].T + weights[f"bias_ih_{name}"] + weights[f"bias_hh_{name}"]:
        gates = (fed + recurrent @ hidden).reshape(4, -1)
        admit, remember, _, emit = sigmoid(gates)
        cell = remember * cell + admit * np.tanh(gates[2])
        outputs.append(hidden := emit * np.tanh(cell))
    return np.stack(outputs)
