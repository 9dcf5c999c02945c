"""Each generative engine against a plain `generate` loop on the same adapter and documents.

python benchmarks/engines.py ECO_BANK [--documents 12] [--vllm OPTIONS_AS_JSON] [--base-url URL]
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import typer
from articles import read, seconds, spread

from eco_llm import EcoMiner
from eco_llm.extractors.generative.engines.local import LocalEngine
from eco_llm.extractors.generative.engines.protocol import Reply, Request
from eco_llm.scoring.summary import table


class PlainLoop:
    """One `model.generate` call for each request, under the same grammar."""

    in_flight = 1

    def __init__(self, engine: LocalEngine) -> None:
        self.engine, self.max_length = engine, engine.max_length
        engine.backbone.model.set_attn_implementation("sdpa")

    def generate(self, requests: Sequence[Request]) -> list[Reply]:
        (request,) = requests
        tokenizer, start = self.engine.backbone.hub_tokenizer, len(request.ids)

        def allowed(_: int, ids: torch.Tensor) -> list[int]:
            matcher = self.engine.matcher(request.grammar)
            matcher.consume_tokens(ids[start:].tolist())
            return torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8).nonzero()[:, 0].tolist()

        output = self.engine.backbone.model.generate(
            torch.tensor([request.ids]),
            attention_mask=torch.ones(1, start),
            max_new_tokens=request.max_tokens,
            do_sample=False,
            prefix_allowed_tokens_fn=allowed,
            output_scores=True,
            return_dict_in_generate=True,
        )
        new, best = output.sequences[0, start:], output.scores[0][0].log_softmax(0).topk(5)
        alternatives = {tokenizer.decode(token): float(p) for p, token in zip(*best, strict=True)}
        tokens = [(tokenizer.decode(token), 0.0) for token in new]
        return [
            Reply(
                tokenizer.decode(new, skip_special_tokens=True), new[-1] == tokenizer.eos_token_id, tokens, alternatives
            )
        ]


class Counted:
    def __init__(self, engine: Any) -> None:
        self.engine, self.max_length, self.in_flight = engine, engine.max_length, engine.in_flight
        self.sent = self.written = 0

    def generate(self, requests: Sequence[Request]) -> list[Any]:
        replies: list[Any] = self.engine.generate(requests)
        self.sent += sum(len(request.ids) for request in requests)
        self.written += sum(len(reply.tokens) for reply in replies)
        return replies


def main(
    eco_bank: Path,
    model: str = "generative-en",
    documents: int = 12,
    vllm: str | None = None,
    base_url: str | None = None,
) -> None:
    sample = spread(read(eco_bank, "en", "test"), documents)
    setups: dict[str, dict[str, Any]] = {"plain loop": {}, "transformers": {}}
    setups |= {"server": {"engine": "server", "base_url": base_url}} if base_url else {}
    setups |= {"vllm": {"engine": "vllm", **json.loads(vllm)}} if vllm else {}
    rows, times = [], []
    for name, options in setups.items():
        miner = EcoMiner.from_pretrained(model, **options)
        extractor: Any = miner.extractor
        extractor.engine = PlainLoop(extractor.engine) if name == "plain loop" else extractor.engine
        miner.mine("It is a warm-up.", "A warm-up")
        counted = extractor.engine = Counted(extractor.engine)
        times.append(seconds(lambda m=miner: m.mine_batch([d.sentences for d in sample], [d.event for d in sample])))
        tokens = (count // documents for count in (counted.sent, counted.written))
        rows.append([name, f"{documents / times[-1]:.2f}", f"{times[0] / times[-1]:.1f}", *tokens])
    print(table(["engine", "documents/s", "times the loop", "tokens sent per document", "tokens written"], rows))


if __name__ == "__main__":
    typer.run(main)
