"""The fast paths give what plain transformers gives."""

import pytest
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer

from eco_llm import EcoMiner, InputError
from eco_llm.extractors.joint.details import holder_starts, type_scores
from eco_llm.extractors.joint.extractor import JointExtractor
from eco_llm.extractors.joint.head import emissions, score_texts, span_scores
from eco_llm.extractors.joint.layers import JointLayers
from eco_llm.extractors.protocols import Task
from eco_llm.models.arrays import to_numpy
from eco_llm.models.encoder import Encoder
from eco_llm.models.graph.build import build, can_build
from eco_llm.models.graph.runtime import GraphEncoder
from eco_llm.models.hardware import cpu_has_avx2
from eco_llm.models.int8 import quantise_layers
from eco_llm.models.manifest import Manifest
from tests.toy import ANSWER, ARTICLE, EVENT, found

needs_int8 = pytest.mark.skipif(not cpu_has_avx2(), reason="needs a CPU with AVX2")


@pytest.fixture(params=["bert", "distilbert", "xlm-roberta", "electra"])
def encoder(tiny_encoder, tmp_path, request):
    (tokenizer := AutoTokenizer.from_pretrained(tiny_encoder)).save_pretrained(tmp_path)
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.2}
    torch.manual_seed(0)
    AutoModel.from_config(AutoConfig.for_model(request.param, vocab_size=len(tokenizer), **shape)).save_pretrained(
        tmp_path
    )
    return Encoder(str(tmp_path), None, layers=None, device=torch.device("cpu"), dtype=torch.float32)


def read(encoder, sentences):
    event, *tokens = encoder.tokenizer.encode([EVENT, *sentences])
    pairs = [encoder.tokenizer.pair(event, sentence) for sentence in tokens]
    return pairs, encoder.read(pairs, lambda _, states: states)


def test_a_batch_gives_each_input_its_own_states(encoder, tmp_path):
    plain = AutoModel.from_pretrained(tmp_path)
    for pair, states in zip(*read(encoder, ARTICLE), strict=True):
        types = {"token_type_ids": torch.tensor([pair.types])} if plain.config.model_type != "distilbert" else {}
        torch.testing.assert_close(states, plain(torch.tensor([pair.ids]), **types)[0][0], atol=1e-3, rtol=1e-3)


def test_a_graph_is_close_to_its_encoder_and_ignores_neighbours(encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")  # alone, a sentence then gets both
    if not can_build(encoder.model.config):
        assert encoder.model.config.model_type == "electra"
        return
    sentences = [*ARTICLE, "I think Tarn is greedy.", "I think Kelby is greedy."]
    exact = torch.cat(read(encoder, sentences)[1])
    (folder := tmp_path / "graph").mkdir()
    build(tmp_path, Manifest(method="mrc", languages=["en"], full_weights=True), folder)
    graph = GraphEncoder(folder, torch.from_numpy)
    together = torch.cat(read(graph, sentences)[1])
    assert (together - exact).norm() < 0.08 * (exact - exact.mean(0)).norm()
    assert torch.equal(together, torch.cat([read(graph, [sentence])[1][0] for sentence in sentences]))


@pytest.mark.parametrize("sentences", [1, 12])
def test_the_head_gives_the_same_scores_in_numpy_as_in_torch(tiny_encoder, sentences):
    encoder = Encoder(str(tiny_encoder), None, layers=None, device=torch.device("cpu"), dtype=torch.float32)
    torch.manual_seed(0)
    layers = JointLayers(encoder.width, details=True).eval()
    layers.details.to_tagger.reset_parameters()
    manifest = Manifest(method="joint", languages=["en"], settings={"details": True, "window_tokens": 16})
    frozen = JointExtractor(encoder, layers.state_dict(), manifest)
    readings, (ours,) = frozen.read([Task(("harbour " * 40, *ARTICLE * 3)[:sentences], EVENT)])
    (theirs,) = score_texts(layers, encoder, readings)

    def everything(layers, scores):
        author, starts = holder_starts(layers.details, scores.voices, (sentences // 2, sentences - 1))
        arrays = emissions(layers, scores), span_scores(scores.units), scores.units, scores.relevance, author
        return map(to_numpy, [*arrays, *starts.values(), type_scores(layers.details, scores.voices, (0, 0))])

    for left, right in zip(everything(frozen.layers, ours), everything(layers, theirs), strict=True):
        assert left == pytest.approx(right, abs=3e-3)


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
    quantise_layers({model[0]: inputs[10:30]}, keep_weights=True)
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
