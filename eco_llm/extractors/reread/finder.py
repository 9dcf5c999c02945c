"""Finding each opinion's argument by reading it on its own, as `eco-large` does. It needs no torch."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from safetensors.numpy import load_file

from eco_llm.extractors.joint.head import best_target, score_opinions
from eco_llm.extractors.joint.windows import Reader
from eco_llm.extractors.protocols import Settings, Target, Task
from eco_llm.models.arrays import Array, to_numpy
from eco_llm.models.batching import regroup
from eco_llm.models.cores import turn_on
from eco_llm.models.frozen import freeze_head
from eco_llm.models.loading import load_encoder
from eco_llm.models.manifest import HEAD_WEIGHTS, Manifest, reporting_damage
from eco_llm.models.tokens import PairReader
from eco_llm.schema import Segment


class RereadSettings(Settings):
    window_tokens: Annotated[int, Field(ge=16)] = 288


class Rereader:
    def __init__(self, encoder: PairReader, head_weights: Mapping[str, Array], manifest: Manifest) -> None:
        self.encoder, self.layers = encoder, freeze_head(head_weights)
        self.reader = Reader(encoder.tokenizer, RereadSettings.model_validate(manifest.settings).window_tokens)
        self._turn = turn_on(encoder.device)

    @classmethod
    def load(cls, folder: Path, manifest: Manifest, device: Any = None, dtype: Any = None) -> Rereader:
        encoder = load_encoder(folder, manifest, device, dtype)
        with reporting_damage(folder):
            return cls(encoder, load_file(folder / HEAD_WEIGHTS), manifest)

    def find_arguments(self, tasks: Sequence[Task], segments: Sequence[Sequence[Segment]]) -> list[list[Target]]:
        asked = [
            (task, opinion)
            for task, row in zip(tasks, segments, strict=True)
            for opinion in self.reader.opinions(task.sentences, task.event, row)
        ]
        with self._turn():
            scores = score_opinions(self.layers, self.encoder, [opinion for _, opinion in asked], to_numpy)
        targets = [
            best_target(units, opinion.descriptor, task.candidates)
            for (task, opinion), units in zip(asked, scores, strict=True)
        ]
        return list(regroup(targets, map(len, segments)))
