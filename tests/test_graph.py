"""The cached 8-bit graph: when it is used, when it is rebuilt, and what it leaves behind."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from safetensors.torch import load_file, save_file

from eco_llm import EcoMiner
from eco_llm.models.encoder import Encoder
from eco_llm.models.graph import build, cache
from eco_llm.models.graph.runtime import GraphEncoder
from tests.toy import ANSWER, ARTICLE, EVENT, found


@pytest.fixture
def graphs(tmp_path, monkeypatch):
    monkeypatch.setenv("ECO_LLM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "graphs"


def mine(folder):
    return EcoMiner.from_pretrained(folder, device="cpu").mine(ARTICLE, EVENT)


def test_it_is_the_default_unless_a_dtype_is_named(trained):
    fast, exact = (EcoMiner.from_pretrained(trained("joint"), device="cpu", dtype=t) for t in (None, "float32"))
    assert isinstance(fast.extractor.encoder, GraphEncoder) and isinstance(exact.extractor.encoder, Encoder)
    ours, theirs = ([opinion.score for opinion in miner.mine(ARTICLE, EVENT).opinions] for miner in (fast, exact))
    assert ours == pytest.approx(theirs, abs=0.02)
    classic = EcoMiner.from_pretrained(trained("seq-mrc"), device="cpu").extractor
    assert isinstance(classic.eoe.backbone, GraphEncoder) and isinstance(classic.ote.backbone, GraphEncoder)


def test_once_cached_it_needs_no_torch_and_writes_nothing_at_home(trained, graphs, tmp_path):
    mine(trained("joint"))
    code = (
        "import sys, eco_llm; miner = eco_llm.EcoMiner.from_pretrained(sys.argv[1], device='cpu');"
        f"print(len(miner.mine({ARTICLE}, {EVENT!r}).opinions), 'torch' in sys.modules)"
    )
    (home := tmp_path / "home").mkdir()
    # With telemetry on, ONNX Runtime would store a device id there.
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_"))}
    output = subprocess.check_output([sys.executable, "-c", code, trained("joint")], env=kept | {"HOME": str(home)})
    assert output.split() == [b"2", b"False"]
    assert not list(home.iterdir())


def test_changed_base_weights_get_a_new_graph(trained, tiny_encoder, graphs, tmp_path):
    base = shutil.copytree(tiny_encoder, tmp_path / "base")
    folder = trained("joint", base=base)
    before = mine(folder)
    weights = load_file(base / "model.safetensors")
    save_file({name: -array for name, array in weights.items()}, base / "model.safetensors", {"format": "pt"})
    assert found(before) == ANSWER and mine(folder).opinions != before.opinions


@pytest.mark.parametrize("name", ["encoder.onnx", "encoder.bin", "tokenizer.json", "facts.json"])
def test_a_cut_file_is_rebuilt(trained, graphs, name):
    before = mine(trained("joint"))
    (path,) = graphs.glob(f"*/{name}")
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    assert mine(trained("joint")) == before and path.read_bytes() == whole


def test_an_interrupted_build_leaves_nothing(trained, graphs, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    folder = trained("joint")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(build._Graph, "save", interrupt)
        mine(folder)
    assert not list(graphs.iterdir())


def test_loads_at_once_share_one_graph(trained, graphs, monkeypatch):
    builds, real = [], build.build
    monkeypatch.setattr(build, "build", lambda *arguments: builds.append(real(*arguments)))
    with ThreadPoolExecutor(3) as threads:
        assert [found(result) for result in threads.map(mine, [trained("joint")] * 3)] == [ANSWER] * 3
    assert len(list(graphs.iterdir())) == len(builds) == 1


def test_a_cache_that_cannot_be_written_is_no_obstacle(trained, graphs):
    graphs.parent.write_text("a file, where the folder would be")
    assert found(mine(trained("joint"))) == ANSWER


def test_the_least_recently_used_graph_makes_room(graphs):
    def opened(folder):
        return folder.resolve(strict=True)

    keys = [f"{number:032x}" for number in range(cache.MOST_GRAPHS + 1)]
    for number, key in enumerate(keys[:-1]):
        os.utime(cache.store(key, lambda _: None, opened), (number, number))
    (graphs / "notes").mkdir()
    cache.find(keys[0], opened)
    cache.store(keys[-1], lambda _: None, opened)
    assert {path.name for path in graphs.iterdir()} == {*keys, "notes"} - {keys[1]}
