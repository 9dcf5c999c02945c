"""Predictions kept on disk, step by step, so that no pairing of components computes one twice."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from eco_llm.errors import EcoError
from eco_llm.extractors.checkpoints import Checkpoint, load_part, roles
from eco_llm.extractors.protocols import Prediction, ScoredSegment, Target, Task
from eco_llm.extractors.two_step import TwoStepExtractor
from eco_llm.miner import EcoMiner
from eco_llm.models.batching import regroup
from eco_llm.models.graph.cache import GRAPH_VERSION
from eco_llm.models.manifest import Manifest
from eco_llm.schema import Segment


def cached_miner(name: str, cache: Path, **hardware: Any) -> EcoMiner:
    """A miner that loads its model only if some answer is not in the folder `cache`."""
    checkpoint = Checkpoint.find(name)
    parts = [
        _Remembered(*part, role, cache, hardware)
        for part, role in zip(checkpoint.parts, roles(checkpoint), strict=True)
    ]
    return EcoMiner(
        TwoStepExtractor(*parts) if len(parts) == 2 else parts[0], name=name, languages=checkpoint.languages
    )


class _Remembered:
    def __init__(self, folder: Path, manifest: Manifest, role: type, cache: Path, hardware: dict[str, Any]) -> None:
        self._load = lambda: load_part(folder, manifest, role, hardware)
        self._file = cache / f"{manifest.method}-{_digest(manifest, hardware, version('eco-llm'), GRAPH_VERSION)}.jsonl"
        self._known: dict[str, Any] = {}
        cache.mkdir(parents=True, exist_ok=True)
        self._file.touch()
        for line in self._file.read_bytes().splitlines():
            with suppress(ValueError):  # a line that a kill cut short
                self._known |= json.loads(line)

    @cached_property
    def _model(self) -> Any:
        return self._load()

    def extract(self, tasks: Sequence[Task]) -> list[list[Prediction]]:
        return self._through(list[Prediction], tasks, lambda new: self._model.extract(new))

    def find_opinions(self, tasks: Sequence[Task]) -> list[list[ScoredSegment]]:
        return self._through(list[ScoredSegment], tasks, lambda new: self._model.find_opinions(new))

    def find_arguments(self, tasks: Sequence[Task], segments: Sequence[Sequence[Segment]]) -> list[list[Target]]:
        def compute(new: list[tuple[Task, Segment]]) -> list[Target]:
            rows: dict[Task, list[Segment]] = {}
            for task, segment in new:
                rows.setdefault(task, []).append(segment)
            found = dict(zip(rows, map(iter, self._model.find_arguments(list(rows), list(rows.values()))), strict=True))
            return [next(found[task]) for task, _ in new]

        asked = [(task, segment) for task, row in zip(tasks, segments, strict=True) for segment in row]
        return list(regroup(self._through(Target, asked, compute), map(len, segments)))

    def _through(self, kind: Any, questions: Sequence[Any], compute: Callable[[list[Any]], Sequence[Any]]) -> list[Any]:
        adapter = TypeAdapter(kind)
        keys = [_digest(kind, question) for question in questions]
        if new := {key: question for key, question in zip(keys, questions, strict=True) if key not in self._known}:
            answers = compute(list(new.values()))
            if error := next((answer for answer in answers if isinstance(answer, EcoError)), None):
                raise error
            fresh = dict(zip(new, (adapter.dump_python(answer, mode="json") for answer in answers), strict=True))
            self._known |= fresh
            with self._file.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps(fresh))
        return [adapter.validate_python(self._known[key]) for key in keys]


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:20]
