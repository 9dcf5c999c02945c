"""Encoder attention for many inputs packed into one row, for CPUs.

The linear layers see no padding, attention needs no mask and its scores stay in the cache. In
bfloat16 it is also faster than PyTorch's fused kernel.
"""

from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

PACKED = "eco_llm_packed_encoder"
PLAIN_ATTENTION_MODELS = {"bert", "distilbert", "roberta", "xlm-roberta"}


def first_position(config: Any) -> int:
    return int(config.pad_token_id) + 1 if "roberta" in config.model_type else 0


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _mask: Any, *, lengths: list[int], **options: Any
) -> tuple[Tensor, None]:
    query = query * (options.get("scaling") or query.shape[-1] ** -0.5)
    outputs = []
    inputs = (states.squeeze(0).transpose(0, 1).split(lengths) for states in (query, key, value))
    for rows in zip(*inputs, strict=True):
        queries, keys, values = (states.transpose(0, 1).contiguous() for states in rows)
        chances = torch.bmm(queries, keys.mT).softmax(-1)
        if dropout := options.get("dropout"):
            chances = torch.dropout(chances, dropout, train=True)
        outputs.append(torch.bmm(chances, values).transpose(0, 1))
    return torch.cat(outputs)[None], None


AttentionInterface.register(PACKED, _attend)
