"""Documents a second through each interface, on short, usual, unrelated and book-length texts.

python benchmarks/speed.py ECO_BANK [--model NAME] [--size usual] [--interface python] [--count N]

Each figure is from a process of its own. "Mining" leaves out start-up, which the whole-process figure includes.
"""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import typer
from articles import raw_text, read, seconds, spread

from eco_llm import EcoMiner
from eco_llm.integrations.langchain import EcoMinerTool

COUNTS = {"tweet": 500, "usual": 100, "unrelated": 100, "book": 1}
INTERFACES = ("python", "command", "tool", "ray")


def rows(eco_bank: Path, language: str, size: str, count: int) -> list[dict[str, str]]:
    documents = read(eco_bank, language, "test")
    if size == "book":
        return [{"document": "\n\n".join(map(raw_text, spread(documents, 100))), "event": documents[0].event}] * count
    texts = [
        (d.sentences[i % len(d.sentences)][:280] if size == "tweet" else raw_text(d), d.event)
        for i, d in enumerate(spread(documents, count))
    ]
    if size == "unrelated":
        rng, events = random.Random(0), {document.event for document in documents}
        texts = [(text, rng.choice(sorted(events - {event}))) for text, event in texts]
    return [{"document": text, "event": event} for text, event in texts]


def in_process(interface: str, model: str, corpus: str) -> None:
    """Print the seconds spent mining."""
    inputs = [json.loads(line) for line in Path(corpus).read_text().splitlines()]
    miner = EcoMiner.from_pretrained(model)
    if interface == "tool":
        print(seconds(lambda: EcoMinerTool(miner=miner).batch(inputs)))
    else:
        print(seconds(lambda: miner.mine_batch([r["document"] for r in inputs], [r["event"] for r in inputs])))


def measure(interface: str, model: str, inputs: list[dict[str, str]]) -> str:
    with TemporaryDirectory() as folder:
        (corpus := Path(folder, "in.jsonl")).write_text("".join(json.dumps(row) + "\n" for row in inputs))
        command = [__file__, "--in-process", interface, model, str(corpus)]
        if interface in ("command", "ray"):
            command = ["-m", "eco_llm", "mine", str(corpus), "-m", model, "-o", f"{folder}/out.jsonl"]
            command += ["--ray", "--actors", "2"] if interface == "ray" else []
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        whole, printed = time.perf_counter() - start, process.communicate()[0]
    if status:
        raise SystemExit(f"The {interface} run failed.")
    mining = f", mining {len(inputs) / float(printed):.3g}/s" if printed else ""
    return f"whole process {whole:.1f} s, {len(inputs) / whole:.3g}/s{mining}, peak {usage.ru_maxrss / 2**20:.2f} GiB"


def main(
    eco_bank: Path,
    model: str = "eco-base",
    language: str = "en",
    size: list[str] | None = None,
    interface: list[str] | None = None,
    count: int | None = None,
) -> None:
    for each_size in size or COUNTS:
        inputs = rows(eco_bank, language, each_size, count or COUNTS[each_size])
        characters = sum(len(row["document"]) for row in inputs) // len(inputs)
        for each in interface or INTERFACES:
            print(f"{len(inputs)} x {characters:,} characters, {each}: {measure(each, model, inputs)}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--in-process"]:
        in_process(*sys.argv[2:])
    else:
        typer.run(main)
