"""What goes into a miner and what comes out. Offsets are half-open, in code points."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from eco_llm.errors import InputTypeError
from eco_llm.highlight import highlight

RESULT_FORMAT_VERSION = 1

Span = tuple[int, int]
"""Characters from `start` up to, but not including, `end`."""
Segment = tuple[int, int]
"""Sentences from `first` to `last`, inclusive."""
Kind = Literal["event", "subevent", "entity"]
OpinionType = Literal["judgement", "attitude", "sentiment", "belief", "suggestion"]
Stance = Literal["positive", "negative", "neutral"]


@dataclass(frozen=True)
class Document:
    """An article. Only `text` is mined; the rest is carried through to the result."""

    text: str
    id: str | int | None = None
    title: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise InputTypeError(f"A document's text must be a string, not {type(self.text).__name__}.")
        object.__setattr__(self, "metadata", dict(self.metadata or {}))


@dataclass(frozen=True)
class Argument:
    """The span of the event descriptor that an opinion targets."""

    text: str
    start: int
    end: int
    kind: Kind | None = None


@dataclass(frozen=True)
class Holder:
    """The span of the document that names an opinion's source."""

    text: str
    start: int
    end: int


@dataclass(frozen=True)
class Opinion:
    """Consecutive sentences that give somebody's view on `argument`."""

    text: str
    start: int
    end: int
    first_sentence: int
    last_sentence: int
    argument: Argument
    score: float | None = None
    type: OpinionType | None = None
    holder: Holder | None = None
    stance: Stance | None = None

    def notes(self) -> list[str]:
        """What is known about it, for people to read: ["negative attitude", "held by Ada Roe", "score 0.82"]."""
        holder = f"held by {self.holder.text}" if self.holder else self.stance and "author's voice"
        score = None if self.score is None else f"score {self.score:.2f}"
        return list(filter(None, [" ".join(filter(None, [self.stance, self.type])), holder, score]))


@dataclass(frozen=True)
class MiningResult:
    """The opinions that one document holds on one event, or the `error` that prevented mining."""

    document: Document
    event: str
    opinions: tuple[Opinion, ...] = ()
    sentences: tuple[Span, ...] = field(default=(), repr=False)
    model: str | None = None
    error: str | None = None

    def triples(self) -> list[tuple[str, str, str]]:
        """(event, opinion text, argument text) for each opinion."""
        return [(self.event, opinion.text, opinion.argument.text) for opinion in self.opinions]

    def to_dict(self) -> dict[str, Any]:
        """The result as one line of a result file holds it."""
        return {
            "format_version": RESULT_FORMAT_VERSION,
            "id": self.document.id,
            "event": self.event,
            "model": self.model,
            "error": self.error,
            "document": {
                "text": self.document.text,
                "title": self.document.title,
                "metadata": dict(self.document.metadata),
            },
            "sentences": [list(span) for span in self.sentences],
            "opinions": [asdict(opinion) for opinion in self.opinions],
        }

    def _repr_html_(self) -> str:
        return highlight(self)


@dataclass(frozen=True)
class Annotation:
    """A gold or predicted opinion as it is scored: one row of ECO Bank's `.ann.json`."""

    event_id: int | str
    doc_id: int | str
    start_sent_idx: int
    end_sent_idx: int
    argument: str


@dataclass(frozen=True)
class Naming:
    """Where a holder is named: a sentence, and characters counted from its start."""

    sentence: int
    start: int
    end: int


@dataclass(frozen=True)
class Details:
    """What is labelled about an opinion besides its argument. None is unknown."""

    type: OpinionType | None = None
    stance: Stance | None = None
    holder: Naming | None = None
    by_author: bool = False
    holder_is_phrase: bool = False
    """Whether `holder` has titles and clauses around the name, so that any part of it is right."""


@dataclass(frozen=True)
class Label:
    """An opinion in a labelled document. In ECO Bank, a few arguments have no `span`."""

    first: int
    last: int
    argument: str
    span: Span | None = None
    kind: Kind | None = None
    details: Details = Details()


@dataclass(frozen=True)
class Subject:
    """The span of the descriptor that one sentence is about, whether it gives a view or a fact."""

    sentence: int
    span: Span
    is_view: bool


@dataclass(frozen=True)
class LabelledDocument:
    """A document to train or score on. With `arguments_only`, it may hold unlabelled opinions."""

    id: str | int
    event_id: str | int
    event: str
    sentences: tuple[str, ...]
    labels: tuple[Label, ...]
    arguments_only: bool = False
    subjects: tuple[Subject, ...] = ()
    title: str = ""
    teacher_only: bool = False
    """Whether a teacher's answers stand in for its labels."""

    def annotations(self) -> list[Annotation]:
        return [Annotation(self.event_id, self.id, label.first, label.last, label.argument) for label in self.labels]
