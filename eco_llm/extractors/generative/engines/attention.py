"""Attention for many sequences packed into one row, each with its own KV cache.

Windows advance by a sentence at a time, and sentences differ in length. In a padded batch about
half of the work would be padding; packed, the linear layers see only real tokens.
"""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface

from eco_llm.errors import ModelError

PACKED = "eco_llm_packed"


@dataclass
class Past:
    """The tokens that a sequence has been through, with their keys and values by layer."""

    ids: list[int] = field(default_factory=list)
    layers: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)


def _attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    _mask: Any,
    *,
    packed: list[tuple[Past, Tensor]],
    **options: Any,
) -> tuple[Tensor, None]:
    """`packed` has each sequence's past, and the distance from each new token to each of its tokens."""
    if options.get("softcap") or options.get("s_aux") is not None:
        raise ModelError('The transformers engine cannot run this kind of attention. Use engine="vllm".')
    sizes = [len(distances) for _, distances in packed]
    query = query * (options.get("scaling") or query.shape[-1] ** -0.5)
    rows = zip(packed, *(states[0].split(sizes, 1) for states in (query, key, value)), strict=True)
    outputs = []
    for (past, distances), queries, keys, values in rows:
        old = [states[:, : len(past.ids)] for states in past.layers.get(module.layer_idx, (keys, values))]
        keys, values = past.layers[module.layer_idx] = torch.cat([old[0], keys], 1), torch.cat([old[1], values], 1)
        # Query heads that share a key head are multiplied with it together.
        scores = queries.reshape(len(keys), -1, keys.shape[-1]) @ keys.mT
        hidden = distances < 0
        if reach := options.get("sliding_window"):
            hidden |= distances >= reach
        scores.view(-1, *hidden.shape).masked_fill_(hidden, -torch.inf)
        outputs.append((scores.softmax(-1) @ values).view(len(queries), -1, values.shape[-1]))
    return torch.cat(outputs, 1).transpose(0, 1)[None].contiguous(), None


AttentionInterface.register(PACKED, _attend)
