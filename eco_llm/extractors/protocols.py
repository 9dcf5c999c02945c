"""What a method must offer to stand behind `EcoMiner`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from pydantic import BaseModel, ConfigDict

from eco_llm.errors import EcoError
from eco_llm.schema import Kind, LabelledDocument, Naming, OpinionType, Segment, Span, Stance
from eco_llm.text.cleaning import clean_sentences, encodable
from eco_llm.text.language import main_language


class Settings(BaseModel):
    """What a recipe may set for one method. The checkpoint keeps it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def inherit(cls, earlier: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
        """A recipe's own settings, over those of the checkpoint that it starts from."""
        return earlier | own


@dataclass(frozen=True)
class Task:
    """One document, as at least one sentence, to be mined for one event."""

    sentences: tuple[str, ...]
    event: str
    threshold: float | None = None
    """The lowest score to return; None leaves it to the method."""
    candidates: tuple[Span, ...] | None = None
    """The only spans of `event` that may be arguments; None allows any."""

    @classmethod
    def of(cls, document: LabelledDocument, threshold: float | None = None) -> Task:
        return cls(clean_sentences(document.sentences), encodable(document.event), threshold)

    def threshold_or(self, defaults: Mapping[str, float]) -> float:
        """The caller's threshold, or else the model's for this language."""
        if self.threshold is not None:
            return self.threshold
        return defaults.get(main_language(self.sentences), min(defaults.values(), default=0))

    def keep(self, segments: list[ScoredSegment], defaults: Mapping[str, float]) -> list[ScoredSegment]:
        """Those that reach the threshold."""
        threshold = self.threshold_or(defaults)
        return [segment for segment in segments if segment.score is None or segment.score >= threshold]


@dataclass(frozen=True)
class ScoredSegment:
    first: int
    last: int
    score: float | None = None


@dataclass(frozen=True)
class Target:
    """An argument, as a span of the descriptor."""

    span: Span
    kind: Kind | None = None


@dataclass(frozen=True)
class Prediction:
    segment: ScoredSegment
    target: Target
    type: OpinionType | None = None
    holder: Naming | None = None
    """In the task's sentences."""
    stance: Stance | None = None


@runtime_checkable
class OpinionFinder(Protocol):
    """EOE alone: which runs of sentences are opinions."""

    def find_opinions(self, tasks: Sequence[Task]) -> list[list[ScoredSegment]]: ...


@runtime_checkable
class ArgumentFinder(Protocol):
    """OTE alone: the argument of each given segment of each task."""

    def find_arguments(self, tasks: Sequence[Task], segments: Sequence[Sequence[Segment]]) -> list[list[Target]]: ...


@runtime_checkable
class OpinionDescriber(Protocol):
    """An opinion finder that also gives each opinion's type, holder and stance, whoever finds its argument."""

    def extract_with(self, finder: ArgumentFinder, tasks: Sequence[Task]) -> list[list[Prediction]]: ...


@runtime_checkable
class Extractor(Protocol):
    """The whole job. A document that fails gets an error in its place, never an empty list."""

    def extract(self, tasks: Sequence[Task]) -> Sequence[list[Prediction] | EcoError]: ...
