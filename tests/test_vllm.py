"""Real vLLM, offline and as a loopback server, with the shipped English adapter. See .ci/vllm-env."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import httpx
import pytest
from safetensors.torch import load_file, save_file

from eco_llm import Document, EcoMiner, ModelError
from eco_llm.batch.ray import mine_items_on_ray
from eco_llm.extractors.generative.engines.protocol import Reply, Request
from eco_llm.formats.inputs import Item
from eco_llm.models.catalogue import bundled, find_checkpoint
from eco_llm.models.manifest import ADAPTER_WEIGHTS, read_manifest, write_manifest

MODEL = "generative-en"
pytestmark = pytest.mark.skipif(not find_spec("vllm"), reason="needs vLLM")

ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "TORCHDYNAMO_DISABLE": "1",
    "OMP_NUM_THREADS": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
}
OPTIONS = {
    "dtype": "float32",
    "max_model_len": 2048,
    "max_num_seqs": 32,
    "max_num_batched_tokens": 2048,
    "kv_cache_memory_bytes": 2**30,
    "distributed_executor_backend": "uni",
}
LAYERS = ["qkv_proj", "o_proj", "gate_up_proj", "down_proj"]


def passages(count):
    lines = (bundled("adapters") / "data/passages/en-society.jsonl").read_text("utf-8").splitlines()
    return list(map(json.loads, lines[:count]))


def triples(miner, count):
    rows = passages(count)
    results = miner.mine_batch([row["document"]["text"] for row in rows], [row["event"] for row in rows])
    return {triple for result in results for triple in result.triples()}


def assert_agrees_with_transformers(miner, count):
    ours, reference = triples(miner, count), triples(EcoMiner.from_pretrained(MODEL, dtype="float32"), count)
    assert len(reference) >= count // 2
    assert len(ours & reference) >= 0.98 * len(ours | reference)


@pytest.fixture(scope="module")
def offline():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (ENVIRONMENT | {"VLLM_ENABLE_V1_MULTIPROCESSING": "0"}).items():
            patch.setenv(name, value)
        yield EcoMiner.from_pretrained(MODEL, engine="vllm", enforce_eager=True, lora_target_modules=LAYERS, **OPTIONS)


def test_offline_agrees_with_transformers(offline):
    assert_agrees_with_transformers(offline, 12)


def test_one_bad_request_fails_alone(offline):
    good, bad = Request([100, 200], 'root ::= "yes"', 4), Request([100] * 5000, None, 1)
    replies = offline.extractor.engine.generate([good, bad, good])
    assert [isinstance(reply, Reply) and reply.text for reply in replies] == ["yes", False, "yes"]


def test_a_users_llm_is_used_and_an_ignored_adapter_is_an_error(offline, tmp_path):
    llm = offline.extractor.engine.llm
    assert triples(EcoMiner.from_pretrained(MODEL, engine="vllm", llm=llm), 1) == triples(offline, 1)
    folder = shutil.copytree(find_checkpoint(MODEL), tmp_path / "copy")
    manifest, weights = read_manifest(folder), load_file(folder / ADAPTER_WEIGHTS)
    save_file({name.replace("layers.", "blocks."): w.clone() for name, w in weights.items()}, folder / ADAPTER_WEIGHTS)
    write_manifest(folder, manifest)
    with pytest.raises(ModelError, match="adapter"):
        EcoMiner.from_pretrained(folder, engine="vllm", llm=llm)


def test_vllm_serve_agrees_with_transformers():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    folder = find_checkpoint(MODEL)
    command = [Path(sys.executable).with_name("vllm"), "serve", read_manifest(folder).base_model]
    command += ["--host", "127.0.0.1", "--port", str(port), "--api-key", "key", "--enforce-eager"]
    command += ["--enable-lora", "--max-loras", "2", "--lora-modules", f"{folder.name}={folder}"]
    command += ["--lora-target-modules", *LAYERS, *(f"--{k.replace('_', '-')}={v}" for k, v in OPTIONS.items())]
    environment = os.environ | ENVIRONMENT | {"VLLM_ENABLE_V1_MULTIPROCESSING": "1"}
    with subprocess.Popen(command, env=environment, start_new_session=True) as server:
        try:
            for _ in range(400):
                assert server.poll() is None
                try:
                    httpx.get(f"http://127.0.0.1:{port}/health").raise_for_status()
                    break
                except httpx.HTTPError:
                    time.sleep(1)
            miner = EcoMiner.from_pretrained(
                MODEL, engine="server", base_url=f"http://127.0.0.1:{port}/v1", api_key="key"
            )
            assert_agrees_with_transformers(miner, 4)
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def test_a_ray_actor_runs_the_offline_engine(monkeypatch, request):
    for name, value in (ENVIRONMENT | {"VLLM_ENABLE_V1_MULTIPROCESSING": "0"}).items():
        monkeypatch.setenv(name, value)
    request.getfixturevalue("ray_cluster")
    items = (Item(Document(row["document"]["text"]), row["event"]) for row in passages(2))
    options = OPTIONS | {"engine": "vllm", "enforce_eager": True, "lora_target_modules": LAYERS}
    mined = {triple for result in mine_items_on_ray(items, MODEL, options, {}, 1) for triple in result.triples()}
    assert mined == triples(EcoMiner.from_pretrained(MODEL, dtype="float32"), 2) != set()
