"""Operations on a numpy array or a tensor alike, so that one head trains in torch and mines without it."""

import sys
from collections.abc import Sequence
from itertools import accumulate
from math import pi, sqrt
from typing import Any

import numpy as np

Array = Any


def library(array: Array) -> Any:
    """numpy or torch, for the functions that they spell alike."""
    return np if isinstance(array, np.ndarray | np.generic) else sys.modules["torch"]


def to_numpy(array: Array) -> np.ndarray:
    return np.asarray(array if library(array) is np else array.detach().cpu())


def like(array: Array, values: Any) -> Array:
    """`values` in the type of `array`, and on its device."""
    return library(array).asarray(values, dtype=array.dtype, device=array.device)


def detached(array: Array) -> Array:
    return array if library(array) is np else array.detach()


def split(array: Array, sizes: Sequence[int]) -> Sequence[Array]:
    return np.split(array, list(accumulate(sizes))[:-1]) if library(array) is np else array.split(list(sizes))


def gelu(array: Array) -> Array:
    if library(array) is not np:
        return library(array).nn.functional.gelu(array)
    # numpy has no erf. This is within 0.0005 of it.
    return array / 2 * (1 + np.tanh(sqrt(2 / pi) * array * (1 + 0.044715 * array * array)))


def sigmoid(array: Array) -> Array:
    return (1 + library(array).tanh(array / 2)) / 2


def logsumexp(array: Array, axes: int | tuple[int, ...] = 0) -> Array:
    """The summed axes stay, with a size of one."""
    if library(array) is not np:
        return array.logsumexp(axes, keepdim=True)
    largest = array.max(axes, keepdims=True)
    return largest + np.log(np.exp(array - largest).sum(axes, keepdims=True))


def softmax(array: Array, axis: int = 0) -> Array:
    return library(array).exp(array - logsumexp(array, axis))
