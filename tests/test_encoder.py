"""The fast paths give what plain transformers gives."""

import pytest
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer

from eco_llm import EcoMiner, InputError
from eco_llm.models.encoder import Encoder
from eco_llm.models.hardware import cpu_has_bfloat16
from eco_llm.models.int8 import quantise_layers
from tests.toy import ANSWER, ARTICLE, EVENT, found

needs_int8 = pytest.mark.skipif(not cpu_has_bfloat16(), reason="needs a CPU with bfloat16")


@pytest.mark.parametrize("kind", ["bert", "distilbert", "xlm-roberta", "electra"])
def test_a_batch_gives_each_input_its_own_states(tiny_encoder, tmp_path, kind):
    (tokenizer := AutoTokenizer.from_pretrained(tiny_encoder)).save_pretrained(tmp_path)
    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "initializer_range": 0.3}
    torch.manual_seed(0)
    plain = AutoModel.from_config(AutoConfig.for_model(kind, vocab_size=len(tokenizer), **shape)).eval()
    plain.save_pretrained(tmp_path)
    encoder = Encoder(str(tmp_path), None, layers=None, device=torch.device("cpu"), dtype=torch.float32)
    event, *sentences = encoder.tokenizer.encode([EVENT, *ARTICLE])
    pairs = [encoder.tokenizer.pair(event, sentence) for sentence in sentences]
    for pair, states in zip(pairs, encoder.read(pairs, lambda _, states: states), strict=True):
        types = {} if kind == "distilbert" else {"token_type_ids": torch.tensor([pair.types])}
        torch.testing.assert_close(states, plain(torch.tensor([pair.ids]), **types)[0][0], atol=1e-3, rtol=1e-3)


@needs_int8
def test_int8_is_close_in_both_directions_despite_outliers_and_ignores_neighbours():
    torch.manual_seed(0)
    model, inputs, gradients = torch.nn.Sequential(torch.nn.Linear(256, 64)), torch.randn(50, 256), torch.randn(50, 64)
    inputs[:, 7] += 60
    inputs[3] = gradients[3] = 0

    def both_ways():
        outputs = model(inputs.requires_grad_())
        return outputs.float(), torch.autograd.grad(outputs, inputs, gradients.to(outputs.dtype))[0]

    exact = both_ways()
    quantise_layers(model, lambda: model(inputs[10:30]), keep_weights=True)
    for ours, theirs in zip(both_ways(), exact, strict=True):
        assert (ours - theirs).norm() < 0.03 * (theirs - theirs.mean(0)).norm()
    assert torch.equal(model(inputs[:1]), model(inputs)[:1])


@pytest.mark.parametrize("method", ["joint", "generative"])
def test_a_model_trained_in_int8_runs_with_and_without_it(trained, method):
    for dtype in (None, "float32"):
        miner = EcoMiner.from_pretrained(trained(method, int8=True), dtype=dtype)
        assert found(miner.mine(ARTICLE, EVENT)) == ANSWER


def test_int8_cannot_be_fully_fine_tuned(trained):
    with pytest.raises(InputError, match="int8"):
        trained("joint", int8=True, full=True)
