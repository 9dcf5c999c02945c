import json
import os
import shutil
import subprocess
import sys

import pytest
from safetensors.torch import load_file, save_file
from transformers import AutoModel

from eco_llm import EcoError, EcoMiner, ModelError
from eco_llm.models.hub import load_model
from eco_llm.models.manifest import ADAPTER_WEIGHTS, MANIFEST, read_manifest, write_manifest


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained("joint"), tmp_path / "copy")


@pytest.mark.parametrize("name", [MANIFEST, ADAPTER_WEIGHTS, "adapter_config.json", "head.safetensors"])
@pytest.mark.parametrize("damage", ["cut", "removed"])
def test_damage_is_reported(folder, name, damage):
    if damage == "cut":
        (folder / name).write_bytes((folder / name).read_bytes()[:-20])
    else:
        (folder / name).unlink()
    with pytest.raises(ModelError, match=r"damaged|not an eco-llm checkpoint"):
        EcoMiner.from_pretrained(folder)


def test_an_adapter_that_does_not_fit_is_refused(folder):
    manifest, weights = read_manifest(folder), load_file(folder / ADAPTER_WEIGHTS)
    save_file({name.replace("layer.0", "layer.7"): w.clone() for name, w in weights.items()}, folder / ADAPTER_WEIGHTS)
    write_manifest(folder, manifest)
    with pytest.raises(ModelError, match="does not fit"):
        EcoMiner.from_pretrained(folder)


def test_a_later_format_asks_for_an_upgrade(folder):
    (folder / MANIFEST).write_text(json.dumps({"format_version": 99}))
    with pytest.raises(ModelError, match="Upgrade"):
        EcoMiner.from_pretrained(folder)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "eco-bass"}, "Unknown model"),
        ({"device": "abacus"}, "abacus"),
        ({"dtype": "int3"}, "dtype"),
        ({"engine": "vllm"}, "engine"),
    ],
)
def test_wrong_names(folder, options, message):
    with pytest.raises(EcoError, match=message):
        EcoMiner.from_pretrained(**{"name": folder} | options)


def test_saving_overwrites_nothing(folder, tmp_path):
    with pytest.raises(ModelError, match="not empty"):
        EcoMiner.from_pretrained(folder).save_pretrained(tmp_path)


def test_no_network_on_first_use(folder, tmp_path):
    write_manifest(folder, read_manifest(folder).model_copy(update={"base_model": "FacebookAI/xlm-roberta-base"}))
    command = [sys.executable, "-m", "eco_llm", "mine", "--example", "en", "--model", folder]
    offline = os.environ | {"HF_HUB_CACHE": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"}
    run = subprocess.run(command, env=offline, capture_output=True, text=True)
    assert run.returncode == 2 and "network" in run.stderr and "Traceback" not in run.stderr


def test_a_cached_base_model_asks_the_hub_nothing(tiny_encoder, tmp_path, monkeypatch):
    revision = "a" * 40
    shutil.copytree(tiny_encoder, tmp_path / "models--eco--tiny" / "snapshots" / revision)
    monkeypatch.setattr("huggingface_hub.file_download.get_hf_file_metadata", lambda *_, **__: pytest.fail("It asked."))
    assert load_model(AutoModel, "eco/tiny", revision, cache_dir=tmp_path).config.hidden_size == 32
