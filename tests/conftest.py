"""Tiny models with random weights, built and trained here, so that most tests need no download."""

import io
import json
import os
import string
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from eco_llm import EcoMiner, train
from eco_llm.cli import main
from tests import toy

os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
os.environ.setdefault("RAY_worker_niceness", "0")  # or its workers starve on a busy machine
torch.set_num_threads(1)  # tiny models gain nothing from more, and another process is testing too
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=80, database=None)
settings.load_profile("seeded")

EXAMPLES = Path(__file__).parent.parent / "examples"
QUICK = {"learning_rate": 5e-3, "head_learning_rate": 5e-3, "batch_tokens": 200, "rank": 8}


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Tiny models must not push the user's graphs out of theirs, nor the shipped ones out of this."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ECO_LLM_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setattr("eco_llm.models.graph.cache.MOST_GRAPHS", 60)
        yield


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("encoder")
    letters = [*string.ascii_lowercase, *(f"##{letter}" for letter in string.ascii_lowercase)]
    vocabulary = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *toy.words(), *letters])
    BertTokenizer({token: i for i, token in enumerate(vocabulary)}).save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(vocabulary), max_position_embeddings=96, initializer_range=0.1, **shape)
    BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_language_model(tmp_path_factory):
    from tokenizers import ByteLevelBPETokenizer
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    folder = tmp_path_factory.mktemp("language-model")
    bpe = ByteLevelBPETokenizer()
    text = [f"{row['event']} {row['document']['text']} => no yes same *\nend" for row in toy.rows()]
    bpe.train_from_iterator(text, special_tokens=["<|start|>", "<|end|>"], show_progress=False)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=bpe._tokenizer, eos_token="<|end|>")
    tokenizer.chat_template = "{% for m in messages %}<|start|>{{ m.content }}<|end|>{% endfor %}<|start|>"
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = LlamaConfig(vocab_size=len(tokenizer), num_key_value_heads=2, initializer_range=0.1, **shape)
    LlamaForCausalLM(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "labelled.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in toy.rows()))
    return path


@pytest.fixture(scope="session")
def trained(tmp_path_factory, labelled, tiny_encoder, tiny_language_model):
    """trained(method, **options) is a checkpoint folder, trained once for each set of options."""
    folders = {}

    def build(method, **options):
        if (key := repr((method, options))) not in folders:
            base = tiny_language_model if method == "generative" else tiny_encoder
            output = tmp_path_factory.mktemp(method)
            folders[key] = train(labelled, output, **QUICK | {"method": method, "base": base, "epochs": 6} | options)
        return folders[key]

    return build


@pytest.fixture(scope="session")
def eco_base():
    return EcoMiner.from_pretrained()


@pytest.fixture
def run(monkeypatch, capfd, tmp_path):
    """run(*arguments) calls the command, and gives its status, output and messages."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, stdin=""):
        monkeypatch.setattr(sys, "argv", ["eco-llm", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        capfd.readouterr()
        with pytest.raises(SystemExit) as exited:
            main()
        return exited.value.code, *capfd.readouterr()

    return call


@pytest.fixture
def ray_cluster():
    import ray

    from eco_llm.batch.ray import start_ray

    start_ray(num_cpus=2, object_store_memory=2**28)
    yield
    ray.shutdown()


@pytest.fixture
def keyword_miner():
    return EcoMiner(toy.KeywordExtractor(), languages=["en", "zh"])
