"""The examples in the docs run as written, on the default model."""

import csv
import json
import re
import shlex
from pathlib import Path

import pytest

from tests.conftest import EXAMPLES

DOCS = Path(__file__).parent.parent / "docs"


@pytest.mark.parametrize("page", ["mining", "files", "corpus-runs", "report", "agents", "parsing"])
def test_examples_run(page, run, tmp_path, request):
    example = json.loads((EXAMPLES / "strike-en.jsonl").read_text("utf-8"))
    (tmp_path / "news").mkdir()
    (tmp_path / "news/strike.txt").write_text(example["text"])
    with (tmp_path / "articles.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["Body", "Event"], [example["text"], example["event"]]])
    blocks = re.findall(r"```(python|sh)\n(.*?)```", (DOCS / f"{page}.md").read_text("utf-8"), re.DOTALL)
    assert blocks
    if page == "corpus-runs":
        request.getfixturevalue("ray_cluster")
    names = {}
    for language, code in blocks:
        if language == "python":
            exec(code, names)
            continue
        for line in code.splitlines():
            status, _, messages = run(*shlex.split(line)[1:])
            assert status == 0, messages
