"""The steps that are the same for every method: checking and splitting input, and building results."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate
from numbers import Integral, Real
from typing import Any

from eco_llm.errors import EcoError, ExtractionError, InputError, InputTypeError, LanguageError
from eco_llm.extractors.protocols import Prediction, Target, Task
from eco_llm.schema import Argument, Document, Holder, MiningResult, Naming, Opinion, Segment, Span
from eco_llm.text.cleaning import align, clean_sentences, encodable
from eco_llm.text.language import is_language, language_name, languages_in
from eco_llm.text.sentences import split_sentences
from eco_llm.text.words import locate, strip_span, unit_spans

MAX_DOCUMENT_CHARACTERS = 3_000_000
MAX_EVENT_CHARACTERS = 300

DocumentLike = str | Document | Sequence[str]


@dataclass(frozen=True)
class Options:
    """What a caller may set on any mining call."""

    language: str | None = None
    threshold: float | None = None
    arguments: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.language is not None and not (isinstance(self.language, str) and is_language(self.language)):
            raise InputError(f'language must be a code such as "en" or "zh", not {self.language!r}.')
        if self.threshold is not None and not (isinstance(self.threshold, Real) and 0 <= self.threshold <= 1):
            raise InputError(f"threshold must be a number from 0 to 1, not {self.threshold!r}.")
        if self.arguments is not None and not (self.arguments and is_strings(self.arguments)):
            raise InputTypeError("arguments must be a list of one or more phrases of the event.")


@dataclass(frozen=True)
class Job:
    """One document and one event on their way through a miner."""

    document: Document
    event: str
    sentences: tuple[Span, ...]
    task: Task

    @classmethod
    def prepare(cls, doc: DocumentLike, event: str, options: Options, languages: Collection[str] | None) -> Job:
        check_event(event)
        document = as_document(doc)
        check_length(document.text)
        if languages and options.language is None:
            _check_language(document.text, languages)
        if isinstance(doc, str | Document):
            spans = tuple(split_sentences(document.text))
        else:
            starts = accumulate((len(sentence) + 1 for sentence in doc), initial=0)
            spans = tuple((start, start + len(sentence)) for start, sentence in zip(starts, doc, strict=False))
        sentences = clean_sentences(document.text[start:end] for start, end in spans)
        task = Task(sentences, encodable(event), options.threshold, _candidates(event, options.arguments))
        return cls(document, event, spans, task)

    @property
    def is_blank(self) -> bool:
        return not any(self.task.sentences)

    def check_segment(self, segment: Any) -> Segment:
        if not (isinstance(segment, Sequence) and len(segment) == 2 and all(isinstance(n, Integral) for n in segment)):
            raise InputTypeError(f"A segment is a pair of sentence numbers, (first, last), not {segment!r}.")
        first, last = segment
        if not 0 <= first <= last < len(self.sentences):
            raise InputError(f"There are no sentences {first} to {last}: the document has {len(self.sentences)}.")
        return int(first), int(last)

    def argument(self, target: Target) -> Argument:
        start, end = target.span
        if not (0 <= start < end <= len(self.event) and self.event[start:end].strip()):
            raise ExtractionError(f"The model gave {target.span}, which is not a span of the event.")
        start, end = strip_span(self.event, target.span)
        if self.event[start:end] == self.event.strip():
            return Argument(self.event[start:end], start, end, "event")
        return Argument(self.event[start:end], start, end, None if target.kind == "event" else target.kind)

    def result(self, predictions: Sequence[Prediction], model: str) -> MiningResult:
        opinions = []
        free = 0
        for prediction in sorted(predictions, key=lambda p: p.segment.first):
            first, last, score = prediction.segment.first, prediction.segment.last, prediction.segment.score
            if not free <= first <= last < len(self.sentences):
                raise ExtractionError(f"The model gave sentences {first} to {last}, which are taken or do not exist.")
            if score is not None and not 0 <= score <= 1:
                raise ExtractionError(f"The model gave the score {score}, which is not from 0 to 1.")
            free = last + 1
            # A caller's list of sentences may hold blank ones.
            if filled := [i for i in range(first, free) if self.task.sentences[i]]:
                start, end = self.sentences[filled[0]][0], self.sentences[filled[-1]][1]
                place = self.document.text[start:end], start, end, filled[0], filled[-1]
                details = prediction.type, self._holder(prediction.holder), prediction.stance
                opinions.append(Opinion(*place, self.argument(prediction.target), score, *details))
        return MiningResult(self.document, self.event, tuple(opinions), self.sentences, model)

    def _holder(self, naming: Naming | None) -> Holder | None:
        if naming is None:
            return None
        spans = []
        if 0 <= naming.sentence < len(self.sentences):
            at, end = self.sentences[naming.sentence]
            aligned = align(self.document.text[at:end], self.task.sentences, naming.sentence)
            spans = [span for character, span in aligned if naming.start <= character < naming.end]
        if not spans:
            raise ExtractionError(f"The model gave the holder {naming}, which is not a span of the document.")
        start, end = at + spans[0][0], at + spans[-1][1]
        return Holder(self.document.text[start:end], start, end)


def failure(doc: Any, event: Any, error: EcoError, model: str) -> MiningResult:
    """A result that records `error`, with as much of the input as is usable."""
    document = as_document(doc) if isinstance(doc, str | Document) or is_strings(doc) else Document("")
    return MiningResult(document, event if isinstance(event, str) else "", model=model, error=str(error))


def as_document(doc: DocumentLike) -> Document:
    if isinstance(doc, Document):
        return doc
    if isinstance(doc, str):
        return Document(doc)
    if is_strings(doc):
        return Document("\n".join(doc))
    raise InputTypeError(f"A document is a string, a Document or a list of strings, not this {type(doc).__name__}.")


def check_length(text: str) -> None:
    if len(text) > MAX_DOCUMENT_CHARACTERS:
        raise InputError(
            f"The document has {len(text):,} characters, and the limit is {MAX_DOCUMENT_CHARACTERS:,}. "
            "Split it into parts."
        )


def check_event(event: str) -> None:
    if not isinstance(event, str):
        raise InputTypeError(f"The event must be a string, not {type(event).__name__}.")
    if len(event) > MAX_EVENT_CHARACTERS:
        raise InputError(
            f"The event is too long: {len(event):,} characters, and the limit is {MAX_EVENT_CHARACTERS}. "
            "It should read like a headline; the document comes first, and the event second."
        )
    if not any(event[start:end].isprintable() for start, end in unit_spans(event)):
        raise InputError("The event is blank. Describe it in a few words, like a headline.")


def is_strings(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)


def _check_language(text: str, known: Collection[str]) -> None:
    found = languages_in(text)
    if found and found.isdisjoint(known):
        raise LanguageError(
            f"The document seems to be in {language_name(min(found))}, and this model was trained for "
            f"{' and '.join(map(language_name, known))}. To mine it anyway, set language={min(found)!r} (--language)."
        )


def _candidates(event: str, arguments: Sequence[str] | None) -> tuple[Span, ...] | None:
    if arguments is None:
        return None
    spans = []
    for phrase in arguments:
        if (span := locate(event, phrase)) is None:
            raise InputError(f"The argument {phrase!r} is not a part of the event {event!r}.")
        spans.append(span)
    return tuple(spans)
