import json

from eco_llm.benchmark import cache
from eco_llm.benchmark.run import run_benchmark
from eco_llm.formats.labelled import read_labelled
from tests.test_labelled_files import write_eco_bank


def test_the_benchmark_writes_everything_and_then_needs_no_model(trained, labelled, tmp_path, monkeypatch):
    write_eco_bank(tmp_path / "bank" / "ECOB-EN", "test", read_labelled(labelled)[:8])
    seq, paircls = trained("seq-mrc"), trained("paircls-spanr")
    models = [f"joint={trained('joint')}", f"seq-mrc={seq}", f"paircls-spanr={paircls}"]
    tables = run_benchmark(tmp_path / "bank", models, tmp_path / "out")
    assert "| ECOB-EN test | 4 " in tables and "always the whole event" in tables
    assert all((tmp_path / "out" / name).stat().st_size for name in ("tables.md", "by-length.png", "by-cause.png"))

    monkeypatch.setattr(cache, "load_part", None)
    run_benchmark(tmp_path / "bank", [*models, f"seq-spanr={seq}+{paircls}"], tmp_path / "out")
    scores = json.loads((tmp_path / "out" / "scores.json").read_text())["en"]
    assert scores["seq-spanr"]["eoe"] == scores["seq-mrc"]["eoe"]
    assert scores["joint"]["end_to_end"]["segment"]["f1"] == 1
