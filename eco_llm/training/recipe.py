"""Everything that decides a training run, as one validated value and as a TOML file."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    field_validator,
    model_validator,
)

from eco_llm.errors import InputError
from eco_llm.extractors.checkpoints import STEPS
from eco_llm.extractors.methods import NETWORKS, TWO_STEP_METHODS
from eco_llm.formats.files import StrPath, blame, read_text

Share = Annotated[float, Field(ge=0, le=1)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Source(_Table):
    """A labelled file."""

    path: Path
    texts: Path | None = None
    """The folder of ID.txt files, for labels that are stored apart from their articles."""
    events: Path | None = None
    """The ECO Bank folder with the descriptors, for a file of lone opinions."""
    format: Literal["newsmtsc", "polnear"] | None = None
    """A corpus of stances or of holders; None reads by the file's name."""
    details: Path | None = None
    """A file with the types, holders and stances of its opinions, or the classes of its events."""
    rewordings: Path | None = None
    """A file with other descriptors for its events."""
    subjects: Path | None = None
    """A file with the part of the descriptor that each sentence is about."""
    teacher_only: bool = False
    """Whether the teacher's answers are learnt in place of its labels."""
    titles_as_events: bool = False
    """Whether each document is read under its own title, for which only a teacher has answers."""
    ignore: list[Literal["class", "tense", "aspect", "vform", "mood", "polarity"]] = []
    """For a parser, the event attributes not to learn from it."""
    holdout: Share | None = None
    """The share of its events kept for selection; None takes the recipe's."""
    passes: list[Annotated[float, Field(ge=0)]] | None = None
    """How often it is read in each epoch (0.5 is a random half); None is once."""

    @model_validator(mode="after")
    def _labels_are_needed_or_apply(self) -> Self:
        if self.titles_as_events and not self.teacher_only:
            raise ValueError("titles_as_events needs teacher_only, since the labels are for other events")
        if self.teacher_only and self.holdout:
            raise ValueError("teacher_only data has no labels to hold out")
        return self


def _paths_as_sources(data: Any) -> Any:
    listed = data if isinstance(data, list | tuple) else [data]
    return [{"path": source} if isinstance(source, str | Path) else source for source in listed]


def _names(names: Any) -> list[Any]:
    listed = names if isinstance(names, list | tuple) else [names] if names else []
    return [str(name) if isinstance(name, Path) else name for name in listed]


Sources = Annotated[list[Source], Field(min_length=1), BeforeValidator(_paths_as_sources)]
_SOURCES = TypeAdapter(Sources)
Models = Annotated[list[str], BeforeValidator(_names)]
"""Checkpoints, or recipe files that build them."""


class Recipe(_Table):
    method: str = "joint"
    base: str | None = None
    revision: str | None = None
    start_from: Models = []
    """What to train further; several are averaged. It decides base and rank."""
    restart_adapter: bool = False
    """Whether the start's adapter forgets what it learnt, under the same head."""
    average_with_start: bool = False
    """Whether the result is the mean of the weights before and after training."""
    teacher: Models = []
    """Joint models whose pooled answers are learnt as well as the labels."""
    data: Sources = []
    languages: list[str] | None = None
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0.15
    epochs: NonNegativeInt = 4
    """With 0, the start is saved untrained: averaged, or under other settings."""
    seed: NonNegativeInt = 0
    full: bool = False
    rank: PositiveInt = 16
    frozen_layers: NonNegativeInt = 0
    only: list[str] = []
    """Train only the weights whose names start with one of these."""
    layers: PositiveInt | None = None
    dropout: bool = False
    int8: bool = False
    gradient_checkpointing: bool = False
    learning_rate: PositiveFloat | None = None
    head_learning_rate: PositiveFloat = 1e-3
    batch_tokens: PositiveInt = 1500
    batch_size: PositiveInt | None = None
    thresholds: dict[str, Share] = {}
    settings: dict[str, Any] = {}
    terms: str = "The terms of the base model and of the training data apply."
    eoe: dict[str, Any] = {}
    ote: dict[str, Any] = {}

    @field_validator("method")
    @classmethod
    def _known_method(cls, method: str) -> str:
        if method not in NETWORKS and method not in TWO_STEP_METHODS:
            raise ValueError(f"{method!r} is none of {', '.join([*NETWORKS, *TWO_STEP_METHODS])}")
        return method

    @field_validator("base", mode="before")
    @classmethod
    def _path_as_name(cls, name: Any) -> Any:
        return str(name) if isinstance(name, Path) else name

    @model_validator(mode="after")
    def _int8_is_frozen(self) -> Self:
        if self.int8 and self.full:
            raise ValueError("int8 layers cannot be trained: set int8 or full, not both")
        return self

    @model_validator(mode="after")
    def _has_a_start(self) -> Self:
        if (self.average_with_start or self.restart_adapter) and not self.start_from:
            raise ValueError("average_with_start and restart_adapter need start_from")
        if self.average_with_start and self.restart_adapter:
            raise ValueError("set average_with_start or restart_adapter, not both; a later start_from can average")
        return self

    @model_validator(mode="after")
    def _has_data_to_train_on(self) -> Self:
        if self.epochs and not self.data:
            raise ValueError("data is required")
        if not self.epochs and (self.data or not self.start_from):
            raise ValueError("epochs = 0 needs start_from, and takes no data")
        if not self.teacher and any(source.teacher_only for source in self.data):
            raise ValueError("teacher_only data needs a teacher")
        return self

    @model_validator(mode="after")
    def _passes_fit_epochs(self) -> Self:
        for source in self.data if self.method not in TWO_STEP_METHODS else ():
            if source.passes and len(source.passes) != self.epochs:
                raise ValueError(f"{source.path}: `passes` needs one number for each of the {self.epochs} epochs")
        return self

    def parts(self) -> dict[str, Recipe]:
        """For a two-step method, each step's own recipe by its folder name; otherwise nothing."""
        shared = self.model_dump(exclude=set(STEPS), exclude_unset=True)
        with blame("The recipe"):
            return {
                step: Recipe.model_validate(shared | getattr(self, step) | {"method": method})
                for step, method in zip(STEPS, TWO_STEP_METHODS.get(self.method, ()), strict=False)
            }


def build_recipe(file: StrPath | None, corpora: StrPath | None, overrides: dict[str, Any]) -> Recipe:
    """The recipe in `file`, if any, with `overrides` applied to it and to both of its steps."""
    with blame(file or "Training options"):
        fields = tomllib.loads(read_text(file)) if file else {}
        if file and "data" in fields and "data" not in overrides:
            sources = _SOURCES.validate_python(fields["data"])
            fields["data"] = [_resolve(source, Path(file).parent, corpora) for source in sources]
        for table in (fields, fields.get("eoe", {}), fields.get("ote", {})):
            for key in ("start_from", "teacher"):
                if file and (names := _names(table.get(key))):
                    table[key] = [Path(file).parent / n if str(n).endswith(".toml") else n for n in names]
        for step in fields.keys() & STEPS:
            fields[step] = {key: value for key, value in fields[step].items() if key not in overrides}
        return Recipe.model_validate(fields | overrides)


def _resolve(source: Source, folder: Path, corpora: StrPath | None) -> Source:
    """A recipe's paths are relative to its file, or start with {corpora}."""
    resolved = {}
    for name in ("path", "texts", "events", "details", "rewordings", "subjects"):
        if (path := getattr(source, name)) is None:
            continue
        if path.parts[:1] != ("{corpora}",):
            resolved[name] = folder / path
        elif corpora:
            resolved[name] = Path(corpora, *path.parts[1:])
        else:
            raise InputError(f"it reads {path}: give the folder that holds the corpora, with --corpora.")
    return source.model_copy(update=resolved)
