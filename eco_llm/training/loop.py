"""The training loop: seeded, resumable, on any devices that accelerate is given."""

import random
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor
from tqdm.auto import tqdm

from eco_llm.errors import InputError, ModelError
from eco_llm.extractors.network import Example, Network
from eco_llm.extractors.tags import forbid_impossible_tags
from eco_llm.models.lora import fuse_lora
from eco_llm.models.memory import reuse_freed_memory
from eco_llm.training.corpus import Corpus
from eco_llm.training.recipe import Recipe
from eco_llm.training.selection import Trial

SAVE_EVERY_SECONDS = 30
_WARM_UP = 0.06
_BATCHES_SORTED_TOGETHER = 4
# Adam moves a weight by about its rate a step, and a CRF's transitions have several whole units to go.
_CRF_SPEED_UP = 30


@dataclass
class _Progress:
    """With the weights and the optimiser, all that a killed run needs to go on."""

    step: int = 0
    best_trial: dict[str, Any] | None = None
    best_weights: dict[str, Tensor] = field(default_factory=dict)


def fit(
    network: Network[Any], recipe: Recipe, corpus: Corpus, accelerator: Accelerator, state_file: Path
) -> Trial | None:
    """Leave `network` with its best epoch's weights, and return that epoch's held-out trial."""
    if recipe.only:
        _freeze_others(network, tuple(recipe.only))
    weights = {name: value for name, value in network.named_parameters() if value.requires_grad}
    rates = {
        "backbone": recipe.learning_rate or (2e-5 if recipe.full else 4e-4),
        "head.crf.transitions": _CRF_SPEED_UP * recipe.head_learning_rate,
        "head": recipe.head_learning_rate,
    }
    groups: dict[str, list[Tensor]] = {part: [] for part in rates}
    for name, weight in weights.items():
        groups[next(filter(name.startswith, rates))].append(weight)
    optimizer = torch.optim.AdamW([{"params": group} for group in groups.values()], fused=True)
    _configure(network.backbone, recipe)
    if hasattr(network.head, "crf"):
        forbid_impossible_tags(network.head.crf)
    start, progress = _copy(weights if recipe.average_with_start else {}), _Progress()
    if state_file.exists():
        saved = torch.load(state_file, map_location="cpu", weights_only=True)
        progress = _Progress(**saved["progress"])
        network.load_state_dict(saved["weights"], strict=False)
        optimizer.load_state_dict(saved["optimizer"])

    def save() -> None:
        if accelerator.is_main_process:
            state = {"progress": vars(progress), "weights": _copy(weights), "optimizer": optimizer.state_dict()}
            torch.save(state, unfinished := state_file.with_suffix(".part"))
            unfinished.replace(state_file)

    epochs = [_plan_epoch(network, recipe, corpus, index, accelerator) for index in range(recipe.epochs)]
    steps = [(batch, batch is batches[-1]) for batches in epochs for batch in batches]
    if not steps:
        raise InputError(f"The data holds no examples for the method {recipe.method!r}.")
    parallel = accelerator.prepare(network)
    saved_at = time.monotonic()
    quiet = not accelerator.is_main_process
    with tqdm(
        desc=recipe.method, total=len(steps), initial=progress.step, unit="step", mininterval=1, disable=quiet
    ) as bar:
        for batch, ends_epoch in steps[progress.step :]:
            # Seeded by step, so that a resumed run draws the same dropout.
            torch.manual_seed(recipe.seed * 1_000_003 + progress.step)
            done = (progress.step + 0.5) / len(steps)
            for group, rate in zip(optimizer.param_groups, rates.values(), strict=True):
                group["lr"] = rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
            network.train()
            loss = parallel(batch) / len(batch)
            if not loss.isfinite():
                raise ModelError("Training diverged. Lower the learning rate.")
            accelerator.backward(loss)
            accelerator.clip_grad_norm_(weights.values(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            progress.step += 1
            bar.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
            bar.update()
            if ends_epoch and corpus.held_out and not quiet:
                trial = corpus.try_out(network.eval(), recipe.thresholds)
                scores = ", ".join(f"{language} {score:.3f}" for language, score in trial.scores.items())
                bar.write(f"Step {progress.step}: held-out {trial.metric}: {scores}", file=bar.fp)
                if not progress.best_trial or trial.score >= Trial(**progress.best_trial).score:
                    progress.best_trial, progress.best_weights = asdict(trial), _copy(weights)
            if ends_epoch or time.monotonic() - saved_at > SAVE_EVERY_SECONDS:
                save()
                saved_at = time.monotonic()
    network.load_state_dict(progress.best_weights, strict=False)
    if recipe.average_with_start:
        network.load_state_dict({name: (start[name] + end) / 2 for name, end in _copy(weights).items()}, strict=False)
        return corpus.try_out(network.eval(), recipe.thresholds) if progress.best_trial else None
    return Trial(**progress.best_trial) if progress.best_trial else None


def _freeze_others(network: Network[Any], prefixes: tuple[str, ...]) -> None:
    weights = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
    if unknown := [prefix for prefix in prefixes if not any(name.startswith(prefix) for name in weights)]:
        parts = sorted({".".join(name.split(".")[:2]) for name in weights})
        raise InputError(f"`only` names {unknown[0]!r}, but the trainable parts are {', '.join(parts)}.")
    for name, weight in weights.items():
        weight.requires_grad_(name.startswith(prefixes))


def _configure(backbone: Any, recipe: Recipe) -> None:
    reuse_freed_memory(2**31 - 1)
    fuse_lora(backbone.model)
    if recipe.int8:
        backbone.use_int8(training=True)
    if recipe.gradient_checkpointing:
        backbone.model.activation_checkpointing_enable({"use_reentrant": False})
    if not recipe.dropout:  # slow on a CPU, and a short LoRA run does without
        for module in backbone.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = 0


def _plan_epoch(
    network: Network[Any], recipe: Recipe, corpus: Corpus, index: int, accelerator: Accelerator
) -> list[list[Any]]:
    """This process's batches. Every process gets as many, the first ones being reused to even out."""
    rng = random.Random(f"{recipe.seed}/{index}")
    examples = network.examples(corpus.epoch(index, rng), rng)
    rng.shuffle(examples)
    batches = _fill(examples, recipe)
    if not recipe.batch_size and not network.backbone.packs and len(examples) > 8 * len(batches):
        # Many short examples to a batch: those of like length need less padding.
        size = _BATCHES_SORTED_TOGETHER * len(examples) // len(batches)
        pools = (sorted(examples[at : at + size], key=lambda e: e.tokens) for at in range(0, len(examples), size))
        batches = _fill([example for pool in pools for example in pool], recipe)
        rng.shuffle(batches)
    turns = range(
        accelerator.process_index, len(batches) + -len(batches) % accelerator.num_processes, accelerator.num_processes
    )
    return [list(batches[turn % len(batches)]) for turn in turns]


def _fill(examples: Sequence[Example[Any]], recipe: Recipe) -> list[list[Any]]:
    batches: list[list[Any]] = []
    size = limit = recipe.batch_size or recipe.batch_tokens
    for example in examples:
        if size >= limit:
            batches.append([])
            size = 0
        batches[-1].append(example.item)
        size += 1 if recipe.batch_size else example.tokens
    return batches


def _copy(weights: dict[str, Any]) -> dict[str, Tensor]:
    return {name: value.detach().to("cpu", copy=True) for name, value in weights.items()}
