"""The default engine: transformers in this process, batched, reusing each window's KV cache."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate

import torch
from llguidance import LLMatcher, grammar_from
from llguidance.hf import from_tokenizer
from torch import Tensor

from eco_llm.errors import EcoError, ModelError
from eco_llm.extractors.generative.engines.attention import PACKED, Past
from eco_llm.extractors.generative.engines.protocol import ALTERNATIVES, Reply, Request
from eco_llm.models.causal import CausalModel


@dataclass
class _Decoding:
    request: Request
    matcher: LLMatcher
    new: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    alternatives: dict[str, float] = field(default_factory=dict)


class LocalEngine:
    def __init__(self, backbone: CausalModel) -> None:
        config = backbone.model.config
        kinds = set(getattr(config, "layer_types", None) or ())
        if not backbone.model.is_backend_compatible() or kinds - {"full_attention", "sliding_attention"}:
            raise ModelError(f'The transformers engine cannot run {config.model_type} models. Use engine="vllm".')
        backbone.model.set_attn_implementation(PACKED)
        self.backbone = backbone
        self.max_length = backbone.max_length
        self.in_flight = 64
        self._vocabulary = from_tokenizer(backbone.hub_tokenizer, n_vocab=config.vocab_size, slices=[])
        self._compiled = lru_cache(256)(
            lambda grammar: LLMatcher(self._vocabulary, grammar_from("gbnf", grammar), log_level=0)
        )

    def matcher(self, grammar: str | None) -> LLMatcher:
        return self._compiled(grammar).deep_copy()

    @torch.inference_mode()
    def generate(self, requests: Sequence[Request]) -> list[Reply | EcoError]:
        going = decodings = [_Decoding(request, self.matcher(request.grammar)) for request in requests]
        while going:
            for decoding, logits in zip(going, self._next_logits(going), strict=True):
                self._choose(decoding, logits)
            going = [d for d in going if not d.matcher.is_stopped() and len(d.new) < d.request.max_tokens]
        return [
            Reply(
                self._text(d.new),
                d.matcher.is_accepting(),
                [(self._text([token]), logprob) for token, logprob in zip(d.new, d.logprobs, strict=True)],
                d.alternatives,
            )
            for d in decodings
        ]

    def _choose(self, decoding: _Decoding, logits: Tensor) -> None:
        allowed = torch.frombuffer(bytearray(decoding.matcher.compute_logit_bias()), dtype=torch.uint8).nonzero()[:, 0]
        best = logits[allowed].float().log_softmax(0).topk(min(ALTERNATIVES, len(allowed)))
        tokens, logprobs = allowed[best.indices].tolist(), best.values.tolist()
        if not decoding.new:
            decoding.alternatives = {self._text([token]): p for token, p in zip(tokens, logprobs, strict=True)}
        decoding.new.append(tokens[0])
        decoding.logprobs.append(logprobs[0])
        decoding.matcher.consume_token(tokens[0])

    def _next_logits(self, decodings: Sequence[_Decoding]) -> Iterator[Tensor]:
        group: list[tuple[Past, list[int]]] = []
        for decoding in decodings:
            past, ids = decoding.request.memory.setdefault("past", Past()), decoding.request.ids + decoding.new
            # At least the last token is read again, since its logits are not kept.
            shared = next((i for i, (a, b) in enumerate(zip(past.ids, ids, strict=False)) if a != b), len(past.ids))
            del past.ids[min(shared, len(ids) - 1) :]
            group.append((past, ids[len(past.ids) :]))
            if decoding is decodings[-1] or sum(len(new) for _, new in group) >= self.backbone.batch_tokens:
                yield from self._read(group)
                group = []

    def _read(self, group: list[tuple[Past, list[int]]]) -> Tensor:
        device = self.backbone.device
        places = [torch.arange(len(past.ids) + len(new), device=device) for past, new in group]
        fresh = [place[len(past.ids) :] for place, (past, _) in zip(places, group, strict=True)]
        output = self.backbone(
            input_ids=torch.tensor([[token for _, new in group for token in new]], device=device),
            position_ids=torch.cat(fresh)[None],
            logits_to_keep=torch.tensor(list(accumulate(len(new) for _, new in group)), device=device) - 1,
            use_cache=False,
            packed=[(past, new[:, None] - every) for (past, _), new, every in zip(group, fresh, places, strict=True)],
        )
        for past, new in group:
            past.ids += new
        logits: Tensor = output.logits[0].cpu()
        return logits

    def _text(self, tokens: list[int]) -> str:
        return self._vocabulary.decode_str([token for token in tokens if token != self._vocabulary.eos_token])
