"""The server engine against a loopback mock that can be told to misbehave."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from eco_llm import EcoMiner, ExtractionError, ModelError
from eco_llm.extractors.generative.engines import server as engine
from tests.toy import ARTICLE, EVENT, found

KEY = "sk-secret-key"


def completion(text, finish_reason="stop", logprobs=None):
    return json.dumps({"choices": [{"text": text, "finish_reason": finish_reason, "logprobs": logprobs}]})


class Handler(BaseHTTPRequestHandler):
    """Unless a fault is queued, every sentence is an opinion on Norland."""

    def do_GET(self):
        self.send(200, json.dumps({"data": [{"id": "base"}, {"id": "eco", "parent": self.server.parent}]}))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.keys.append(self.headers["Authorization"])
        if self.server.faults and (fault := self.server.faults.pop(0)):
            return self.server.release.wait(5) if fault == "hang" else self.send(*fault)
        if body["max_tokens"] > 1:
            return self.send(200, completion(" Norland\n"))
        return self.send(200, completion(" yes", "length", {"top_logprobs": [{" yes": -0.1, " no": -2.4}]}))

    def send(self, status, text, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(engine, "FIRST_WAIT_SECONDS", 0.001)
    mock = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    mock.faults, mock.keys, mock.parent, mock.release = [], [], None, threading.Event()
    threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
    yield mock
    mock.release.set()
    mock.shutdown()
    mock.server_close()


@pytest.fixture
def connect(trained, server):
    defaults = {
        "base_url": f"http://127.0.0.1:{server.server_port}/v1",
        "served_model": "eco",
        "api_key": KEY,
        "retries": 2,
    }
    return lambda **options: EcoMiner.from_pretrained(trained("generative"), engine="server", **defaults | options)


FAULTS = [(429, "slow down"), (500, f"bad key {KEY}"), "hang", (200, "<html>"), (200, "{}"), (200, completion("Sure!"))]


@pytest.mark.parametrize("fault", FAULTS, ids=str)
def test_a_passing_fault_is_retried_and_a_lasting_one_is_an_error(connect, server, fault):
    miner = connect(timeout=0.5)
    server.faults = [fault]
    result = miner.mine(ARTICLE[1], EVENT)
    assert found(result) == [(0, 0, "Norland")] and result.opinions[0].score == pytest.approx(0.909, abs=1e-3)
    server.faults = [fault] * 20
    with pytest.raises(ExtractionError) as raised:
        miner.mine(ARTICLE[1], EVENT)
    assert KEY not in str(raised.value) and set(server.keys) == {f"Bearer {KEY}"}


@pytest.mark.parametrize("reply", [completion(" Tarn\n"), completion(" Norland", "length"), completion("")])
def test_an_argument_that_ignores_the_constraint_is_an_error(connect, server, reply):
    server.faults = [None] + [(200, reply)] * 20
    with pytest.raises(ExtractionError):
        connect().mine(ARTICLE[1], EVENT)


def test_retry_after_is_honoured(connect, server, monkeypatch):
    miner, waits = connect(), []
    monkeypatch.setattr(time, "sleep", waits.append)
    server.faults = [(429, "", {"Retry-After": "7"})]
    assert miner.mine(ARTICLE[1], EVENT).opinions and waits == [7]


def test_a_refusal_or_redirect_is_final_and_fails_one_document(connect, server):
    server.faults = [(400, "too long"), (307, "", {"Location": "/elsewhere"})]
    results = connect(concurrency=1).mine_batch([ARTICLE[1]] * 3, EVENT, on_error="record")
    assert "400" in results[0].error and "307" in results[1].error and results[2].opinions


def test_the_server_must_have_and_apply_the_adapter(connect, server):
    with pytest.raises(ModelError, match="only base, eco"):
        connect(served_model="other")
    server.parent = "base"
    with pytest.raises(ModelError, match="ignores the adapter"):
        connect()


def test_the_key_is_not_saved(connect, tmp_path):
    connect().save_pretrained(tmp_path)
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.iterdir())
