"""Frozen linear layers in 8-bit integers, which a CPU multiplies twice as fast as its best floats.

Each token has its own scale, so its result does not depend on its batch.
"""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from eco_llm.models.hardware import cpu_has_bfloat16

_LARGEST = 127
# Older CPUs add pairs of products in 16 bits, which larger weights would overflow.
_LARGEST_WEIGHT = _LARGEST if cpu_has_bfloat16() else 64
_SAME_WIDTH = {torch.bfloat16: torch.int16, torch.float32: torch.int32}


@torch.no_grad()
def quantise_layers(samples: dict[Any, Tensor], *, keep_weights: bool) -> None:
    """Each layer comes with some of its usual inputs, which show the channels that are large."""
    for layer, inputs in samples.items():
        layer.forward = _Layer(layer, inputs)
        if not keep_weights:
            layer.weight = nn.Parameter(layer.weight.new_empty(0))  # some models ask for its type


class _Layer:
    def __init__(self, layer: Any, sample: Tensor) -> None:
        self._layer = layer
        weight, self._dtype = layer.weight.float(), layer.weight.dtype
        # A few channels are tens of times the rest, and would leave the others no precision. They are
        # centred and shrunk on the way in, and the weights and bias make up for it (as in SmoothQuant).
        centre = sample.median(0).values
        spread = (sample - centre).square().mean(0).sqrt()
        spread.clamp_(min=max(float(spread.median()), 1e-4))
        shrink = (weight.abs().amax(0).clamp(min=1e-4) / spread).sqrt()
        self._shrink = shrink.to(self._dtype)
        self._shift = (-centre * shrink).to(self._dtype)
        weight = weight / self._shrink
        self._bias = ((0 if layer.bias is None else layer.bias) - weight @ self._shift.float()).to(self._dtype)
        self._matrix = _Matrix(weight)

    @cached_property
    def transposed(self) -> _Matrix:
        return _Matrix(self._layer.weight.float().T)

    def multiply(self, inputs: Tensor) -> Tensor:
        products, scales = self._matrix.times(torch.addcmul(self._shift, inputs, self._shrink))
        return torch.addcmul(self._bias, products, scales, out=products)

    def __call__(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = _Differentiable.apply(inputs.to(self._dtype), self)
        return outputs


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, layer: _Layer) -> Tensor:
        context.layer = layer
        return layer.multiply(inputs)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        products, scales = context.layer.transposed.times(gradients[0])
        return products.mul_(scales), None


class _Matrix:
    def __init__(self, weight: Tensor) -> None:
        self._scales = weight.abs().amax(1).clamp(min=1e-12) / _LARGEST_WEIGHT
        integers = (weight / self._scales[:, None]).round_().to(torch.int8).contiguous()
        self._packed = torch.ops.onednn.qlinear_prepack(integers, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)

    def times(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The products, and the scale by which each row of them is still to be multiplied."""
        # Without its sign bit a float orders as an integer does, and integers are compared much faster.
        integer = _SAME_WIDTH[rows.dtype]
        sizes = rows.view(integer) & torch.iinfo(integer).max
        largest = sizes.amax(-1, keepdim=True).view(rows.dtype)
        scales = largest.clamp_(min=1e-30) / (_LARGEST - 1)  # one to spare, for the scale's own rounding
        # oneDNN is fast only on unsigned inputs.
        scaled = torch.div(rows, scales, out=sizes.view(rows.dtype))
        unsigned = scaled.round_().to(torch.int8).view(torch.uint8).bitwise_xor_(128)
        products = torch.ops.onednn.qlinear_pointwise(
            unsigned, 1.0, 128, self._packed, self._scales, self._zeros, None, 1.0, 0, rows.dtype, "none", [], ""
        )
        return products, scales
