"""Inputs that pair a descriptor with a text of any length."""

from collections.abc import Sequence

import torch
from torch import Tensor

from eco_llm.extractors.protocols import Task
from eco_llm.models.batching import regroup
from eco_llm.models.tokens import Pair, PairReader, PairTokenizer
from eco_llm.schema import Segment
from eco_llm.text.windows import split_evenly

Pieces = list[Pair]
"""One text beside a descriptor: one input, or several if the text is too long for one."""


def pair_up(tokenizer: PairTokenizer, descriptor: list[int], text: list[int], *, text_first: bool = False) -> Pieces:
    pieces = split_evenly(text, tokenizer.room_beside(descriptor))
    return [tokenizer.pair(piece, descriptor) if text_first else tokenizer.pair(descriptor, piece) for piece in pieces]


def sentence_pairs(tokenizer: PairTokenizer, task: Task) -> list[Pieces]:
    descriptor, *sentences = tokenizer.encode([task.event, *task.sentences])
    return [pair_up(tokenizer, descriptor, sentence) for sentence in sentences]


def opinion_tokens(tokenizer: PairTokenizer, task: Task, segment: Segment) -> list[int]:
    return tokenizer.encode([" ".join(task.sentences[segment[0] : segment[1] + 1])])[0]


def count_tokens(*texts: Pieces) -> int:
    return sum(len(pair.ids) for pieces in texts for pair in pieces)


def cls_vectors(encoder: PairReader, texts: Sequence[Pieces]) -> Tensor:
    """One [CLS] vector for each text: the mean over its pieces."""
    vectors = encoder.read([pair for pieces in texts for pair in pieces], lambda _, states: states[0].clone())
    return torch.stack([torch.stack(group).mean(0) for group in regroup(vectors, map(len, texts))])
