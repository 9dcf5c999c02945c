"""`eco-llm mine` as users call it, with a tiny trained model."""

import csv
import io
import json
import subprocess
import sys
import time

import pytest

from eco_llm import load_results
from tests.toy import ANSWER, ARTICLE, EVENT, found


@pytest.fixture
def mine(run, trained):
    model = trained("joint")
    return lambda *arguments, **options: run("mine", "--model", model, *arguments, **options)


def write_corpus(path, count):
    rows = ({"id": f"{n:03}", "text": " ".join(ARTICLE), "event": EVENT, "note": "=1+1 好"} for n in range(count))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def corpus(tmp_path):
    return write_corpus(tmp_path / "corpus.jsonl", 5)


def test_the_terminal_view_shows_text_as_text(mine):
    status, out, _ = mine("--event", f"{EVENT} [bold]\x1b[2J", stdin=" ".join(ARTICLE))
    assert status == 0 and ARTICLE[1] in out and "[bold]" in out and "\x1b" not in out


def test_every_document_is_mined_for_every_event(mine, corpus):
    status, out, _ = mine("-", "-e", EVENT, "-e", "Tarn closes mill", "--format", "jsonl", stdin=corpus.read_text())
    rows = [json.loads(line) for line in out.splitlines()]
    assert status == 0 and len({(row["id"], row["event"]) for row in rows}) == len(rows) == 10


@pytest.mark.parametrize(
    "arguments",
    [
        ["missing.txt", "-e", EVENT],
        ["-"],
        ["-e", " "],
        ["-e", EVENT, "--threshold", "3"],
        ["-e", EVENT, "-o", "x.xyz"],
        ["--nonsense"],
    ],
)
def test_a_wrong_call_exits_with_2(mine, arguments):
    status, out, err = mine(*arguments, stdin="Text.")
    assert (status, out) == (2, "") and err


def test_a_failed_document_exits_with_1_also_when_resumed(mine, corpus):
    corpus.write_text("{broken\n" + corpus.read_text())
    assert [mine(corpus, "-o", "out.jsonl")[0] for _ in range(2)] == [1, 1]
    assert [bool(result.error) for result in load_results("out.jsonl")] == [True] + [False] * 5


@pytest.mark.parametrize("keep", [0, 5, 1500, -1])
def test_a_cut_file_is_completed(mine, corpus, tmp_path, keep):
    mine(corpus, "-o", "out.jsonl")
    (output := tmp_path / "out.jsonl").write_bytes(output.read_bytes()[:keep])
    assert mine(corpus, "-o", "out.jsonl")[0] == 0
    assert [(r.document.id, found(r)) for r in load_results(output)] == [(f"{n:03}", ANSWER) for n in range(5)]


def test_a_killed_run_resumes(mine, trained, tmp_path):
    corpus, output = write_corpus(tmp_path / "corpus.jsonl", 600), tmp_path / "out.jsonl"
    with subprocess.Popen(
        [sys.executable, "-m", "eco_llm", "mine", corpus, "-m", trained("joint"), "-o", output]
    ) as process:
        while process.poll() is None and not (output.exists() and output.stat().st_size):
            time.sleep(0.01)
        process.kill()
    assert 0 < output.read_bytes().count(b"format_version") < 600
    assert mine(corpus, "-o", output)[0] == 0
    assert [result.document.id for result in load_results(output)] == [f"{n:03}" for n in range(600)]


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_other_results_are_not_mixed_in(mine, run, trained, corpus, tmp_path, name):
    assert [mine(corpus, "-o", name)[0] for _ in range(2)] == [0, 0]
    before = (tmp_path / name).read_bytes()
    assert mine(corpus, "-o", name, "-e", "Tarn closes mill")[0] == 2
    assert run("mine", corpus, "-o", name, "-m", trained("seq-mrc"))[0] == 2
    corpus.write_text(corpus.read_text().replace("Monday", "Friday"))
    assert mine(corpus, "-o", name)[0] == 2
    assert (tmp_path / name).read_bytes() == before
    (tmp_path / name).unlink()
    assert mine(corpus, "-o", name)[0] == 0


@pytest.mark.parametrize("name", ["mine.jsonl", "mine.csv", "mine.html"])
def test_a_users_file_is_never_overwritten(mine, run, corpus, tmp_path, name):
    (tmp_path / name).write_text("precious")
    assert mine(corpus, "-o", name)[0] == 2
    mine(corpus, "-o", "out.jsonl")
    assert run("report", "out.jsonl", "-o", name)[0] == 2
    assert (tmp_path / name).read_text() == "precious"


def test_csv_suits_excel(mine, corpus, tmp_path):
    mine(corpus, "-o", "out.csv")
    text = (tmp_path / "out.csv").read_bytes().decode()
    assert text.startswith("\ufeff") and mine(corpus, "--format", "csv")[1] == text
    rows = list(csv.DictReader(io.StringIO(text[1:])))
    assert len(rows) == 10 and (rows[0]["id"], rows[0]["argument"], rows[0]["note"]) == ("000", "Norland", "'=1+1 好")


def test_predictions_can_be_scored(mine, run, corpus):
    mine(corpus, "-o", "out.ann.json")
    status, out, _ = run("evaluate", "--gold", "out.ann.json", "--pred", "out.ann.json", "--format", "json")
    assert status == 0 and json.loads(out)["end_to_end"]["segment"]["f1"] == 1


def test_train_then_evaluate(run, labelled, tiny_encoder, trained):
    assert run("train", labelled, "-o", "mine", "--base", tiny_encoder, "--epochs", 1)[0] == 0
    status, out, _ = run("evaluate", "--gold", labelled, "--model", trained("joint"), "--against", "mine")
    assert status == 0 and "always the whole event" in out and "against the second system" in out


def test_models(run):
    assert "eco-base" in run("models")[1]
