"""Encoder attention over each row's own tokens, for CPUs.

It needs no mask, its scores stay in the cache, and a row's result does not depend on how much
its batch is padded. In bfloat16 it is also faster than PyTorch's fused kernel.
"""

from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

UNPADDED = "eco_llm_unpadded"
PLAIN_ATTENTION_MODELS = {"bert", "distilbert", "roberta", "xlm-roberta"}


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _mask: Any, *, lengths: list[int], **options: Any
) -> tuple[Tensor, None]:
    rows, heads, longest, size = query.shape
    output = query.new_zeros(rows, longest, heads, size)
    for row, length in enumerate(lengths):
        queries, keys, values = (states[row, :, :length] for states in (query, key, value))
        scores = torch.bmm(queries * (options.get("scaling") or size**-0.5), keys.contiguous().mT)
        output[row, :length] = torch.bmm(scores.softmax(-1), values.contiguous()).transpose(0, 1)
    return output, None


AttentionInterface.register(UNPADDED, _attend)
