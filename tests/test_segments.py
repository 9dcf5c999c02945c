from itertools import product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchcrf import CRF

from eco_llm.extractors.segments import Lattice
from eco_llm.extractors.tags import BEGIN, INSIDE, OUTSIDE, to_segments, to_tags
from eco_llm.models.batching import equal_batches, token_batches
from eco_llm.schema import Label


@pytest.mark.parametrize("length", [1, 2, 4])
def test_the_lattice_agrees_with_enumeration(length):
    torch.manual_seed(length)
    crf, emissions = CRF(3).requires_grad_(False), torch.randn(length, 3)
    crf.transitions.normal_()
    chances = {
        tags: float(crf(emissions[:, None], torch.tensor(tags)[:, None]).exp())
        for tags in product(range(3), repeat=length)
    }
    lattice = Lattice(emissions, crf)
    drawn = lattice.sample(torch.rand(length, 20000).numpy())
    assert [drawn.count(list(tags)) / 20000 for tags in chances] == pytest.approx(list(chances.values()), abs=0.015)
    for first in range(length):
        assert lattice.chance((first, first)) == pytest.approx(sum(p for t, p in chances.items() if t[first]), abs=1e-5)
        for last, chance in enumerate(lattice.probabilities(first), first):
            exact = (p for t, p in chances.items() if t[first] == BEGIN and (first, last) in to_segments(t))
            assert chance == pytest.approx(sum(exact), abs=1e-5)


def test_sure_tags_decode_to_their_segments():
    tags = [OUTSIDE, BEGIN, INSIDE, BEGIN, OUTSIDE] * 200
    lattice = Lattice(20 * torch.eye(3)[tags], CRF(3))
    assert lattice.best_segments(0.15, 0.5) == to_segments(tags)
    assert to_tags([Label(*segment, "a") for segment in to_segments(tags)], len(tags)) == tags


def test_a_lower_break_even_keeps_a_doubtful_sentence():
    crf = CRF(3).requires_grad_(False)
    for weights in crf.parameters():
        weights.zero_()
    lattice = Lattice(torch.tensor([[1e-6, 1, 1e-6], [0.55, 1e-6, 0.45]]).log(), crf)
    assert [lattice.best_segments(0.15, 1, level) for level in (0.5, 0.3)] == [[(0, 0)], [(0, 1)]]


@pytest.mark.parametrize("group", [token_batches, equal_batches])
@given(st.lists(st.integers(1, 300) | st.just(60), max_size=40))
def test_batches_hold_each_input_once_within_budget(group, lengths):
    batches = group(lengths, 256)
    assert group is token_batches or all(len({lengths[i] for i in batch}) == 1 for batch in batches)
    assert sorted(i for batch in batches for i in batch) == list(range(len(lengths)))
    assert all(len(batch) == 1 or len(batch) * max(lengths[i] for i in batch) <= 256 for batch in batches)
