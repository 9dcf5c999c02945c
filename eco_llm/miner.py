"""`EcoMiner`: text in, results out, whatever the method."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set, Sized
from itertools import repeat, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from eco_llm.errors import EcoError, ExtractionError, InputError, InputTypeError, ModelError, explain
from eco_llm.extractors.checkpoints import Checkpoint
from eco_llm.extractors.protocols import ArgumentFinder, Extractor
from eco_llm.jobs import DocumentLike, Job, Options, check_event, failure
from eco_llm.models.catalogue import DEFAULT_MODEL
from eco_llm.schema import Argument, Document, MiningResult, Segment

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.runnables import Runnable

OnError = Literal["raise", "record"]

BATCH_SIZE = 64
_USUAL_CHARACTERS = 6000


class EcoMiner:
    """Finds the opinions on an event in documents. One miner may be shared between threads."""

    def __init__(
        self, extractor: Extractor, *, name: str | None = None, languages: Collection[str] | None = None
    ) -> None:
        """Wrap any extractor. Documents in other languages than `languages` are refused."""
        if not isinstance(extractor, Extractor):
            raise InputTypeError("EcoMiner(...) takes an Extractor. To load a model, use EcoMiner.from_pretrained().")
        self.extractor = extractor
        self.name = name or type(extractor).__name__
        self.languages = languages
        self._checkpoint: Checkpoint | None = None

    @classmethod
    def from_pretrained(
        cls, name: str | os.PathLike[str] = DEFAULT_MODEL, *, device: Any = None, dtype: Any = None, **options: Any
    ) -> EcoMiner:
        """Load a shipped model, a checkpoint folder or a hub repository.

        "A+B" takes opinions from A and arguments from B. `device` and `dtype` suit the machine
        unless they are given. A generative model also takes `prompt`, an `engine` ("transformers",
        "vllm" or "server") and that engine's options.
        """
        if not isinstance(name, str | os.PathLike):
            raise InputTypeError(f"A model's name is a string or a path, not {type(name).__name__}.")
        checkpoint = Checkpoint.find(os.fspath(name))
        options |= {key: value for key, value in (("device", device), ("dtype", dtype)) if value is not None}
        miner = cls(checkpoint.load(**options), name=os.fspath(name), languages=checkpoint.languages)
        miner._checkpoint = checkpoint
        return miner

    @classmethod
    def from_chat_model(
        cls,
        model: BaseChatModel,
        *,
        examples: bool = True,
        prompt: str | os.PathLike[str] = "chat-v2",
        window_tokens: int = 3000,
        concurrency: int = 8,
    ) -> EcoMiner:
        """Mine with a LangChain chat model, few-shot or, without `examples`, zero-shot."""
        from eco_llm.extractors.generative.chat import ChatExtractor
        from eco_llm.extractors.generative.prompts import Prompt

        if not hasattr(model, "batch"):
            raise InputTypeError(f"Expected a LangChain chat model, not {type(model).__name__}.")
        name = getattr(model, "model_name", None) or getattr(model, "model", None)
        extractor = ChatExtractor(model, Prompt.find(prompt), examples, window_tokens, concurrency)
        return cls(extractor, name=name if isinstance(name, str) else type(model).__name__)

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Write the checkpoint to a new or empty folder."""
        if self._checkpoint is None:
            raise ModelError("Only a miner that was loaded with from_pretrained has a checkpoint to save.")
        self._checkpoint.save(Path(folder))

    def mine(
        self,
        doc: DocumentLike,
        event: str,
        *,
        language: str | None = None,
        threshold: float | None = None,
        arguments: Sequence[str] | None = None,
    ) -> MiningResult:
        """The opinions on `event` in `doc`: a string, a `Document` or a list of sentences.

        `language` skips the language check. `threshold` is the lowest score to return. With
        `arguments`, phrases of the event, each opinion gets the one of them that fits best.
        """
        check_event(event)
        return next(self._results([(doc, event)], Options(language, threshold, arguments), "raise", 1))

    def mine_batch(
        self, docs: Iterable[DocumentLike], events: str | Iterable[str], **options: Any
    ) -> list[MiningResult]:
        """`mine_iter`, as a list."""
        return list(self.mine_iter(docs, events, **options))

    def mine_iter(
        self,
        docs: Iterable[DocumentLike],
        events: str | Iterable[str],
        *,
        language: str | None = None,
        threshold: float | None = None,
        arguments: Sequence[str] | None = None,
        on_error: OnError = "raise",
        batch_size: int | None = None,
    ) -> Iterator[MiningResult]:
        """A result for each document, in order, for one event or one event per document.

        Only `batch_size` documents are held at a time. With `on_error="record"`, one that fails
        gives a result whose `error` says why.
        """
        if on_error not in ("raise", "record"):
            raise InputError(f'on_error must be "raise" or "record", not {on_error!r}.')
        if batch_size is None:
            batch_size = getattr(self.extractor, "batch_size", BATCH_SIZE)
        if not isinstance(batch_size, int) or batch_size < 1:
            raise InputError(f"batch_size must be a positive whole number, not {batch_size!r}.")
        return self._results(_pair_up(docs, events), Options(language, threshold, arguments), on_error, batch_size)

    def find_arguments(
        self,
        doc: DocumentLike,
        event: str,
        segments: Iterable[Segment],
        *,
        language: str | None = None,
        arguments: Sequence[str] | None = None,
    ) -> list[Argument]:
        """The argument of each given opinion, as (first sentence, last sentence)."""
        if not isinstance(self.extractor, ArgumentFinder):
            raise ModelError(f"{self.name} cannot find the arguments of given opinions.")
        if not isinstance(segments, Iterable):
            raise InputTypeError("segments must be a list of (first, last) pairs.")
        job = Job.prepare(doc, event, Options(language, None, arguments), self.languages)
        checked = [job.check_segment(segment) for segment in segments]
        targets = self.extractor.find_arguments([job.task], [checked])[0] if checked else []
        return [job.argument(target) for target in targets]

    def as_runnable(self) -> Runnable[Mapping[str, Any], MiningResult]:
        """A LangChain runnable from {"document": ..., "event": ...} to a result."""
        from eco_llm.integrations.runnable import MinerRunnable

        return MinerRunnable(self)

    def _results(
        self, pairs: Iterable[tuple[Any, Any]], options: Options, on_error: OnError, batch_size: int
    ) -> Iterator[MiningResult]:
        for batch in _batches(pairs, batch_size):
            for (doc, event), outcome in zip(batch, self._attempt(batch, options), strict=True):
                if isinstance(outcome, MiningResult):
                    yield outcome
                elif on_error == "record":
                    yield failure(doc, event, outcome, self.name)
                else:
                    raise outcome

    def _attempt(self, pairs: list[tuple[Any, Any]], options: Options) -> list[MiningResult | EcoError]:
        jobs: list[Job | EcoError] = []
        for doc, event in pairs:
            try:
                jobs.append(Job.prepare(doc, event, options, self.languages))
            except EcoError as error:
                jobs.append(error)
        mined = iter(self._extract([job for job in jobs if isinstance(job, Job) and not job.is_blank]))
        return [
            job if isinstance(job, EcoError) else job.result([], self.name) if job.is_blank else next(mined)
            for job in jobs
        ]

    def _extract(self, jobs: list[Job]) -> list[MiningResult | EcoError]:
        try:
            answers = self.extractor.extract([job.task for job in jobs]) if jobs else []
            return [
                answer if isinstance(answer, EcoError) else job.result(answer, self.name)
                for job, answer in zip(jobs, answers, strict=True)
            ]
        except Exception as error:
            if len(jobs) > 1:  # one bad document must not fail its neighbours
                return [outcome for job in jobs for outcome in self._extract([job])]
            if isinstance(error, EcoError):
                return [error]
            wrapped = ExtractionError(f"{self.name} failed: {type(error).__name__}: {explain(error)}")
            wrapped.__cause__ = error
            return [wrapped]


def _pair_up(docs: Any, events: Any) -> Iterator[tuple[Any, Any]]:
    # Iterating over a table or a mapping would mine its column names.
    if isinstance(docs, str | bytes | Mapping | Set) or hasattr(docs, "columns") or not isinstance(docs, Iterable):
        raise InputTypeError(f"docs must be a list of documents, not a {type(docs).__name__}. For one, use mine().")
    if isinstance(events, str):
        check_event(events)
        return zip(docs, repeat(events))
    if isinstance(events, bytes | Mapping | Set) or not isinstance(events, Iterable):
        raise InputTypeError(f"events must be a string or a list of strings, not {type(events).__name__}.")
    uneven = InputError("Give one event as a string, or exactly as many events as documents.")
    if isinstance(docs, Sized) and isinstance(events, Sized) and len(docs) != len(events):
        raise uneven

    def pairs() -> Iterator[tuple[Any, Any]]:
        for pair in zip_longest(docs, events, fillvalue=uneven):
            if pair[0] is uneven or pair[1] is uneven:
                raise uneven
            yield pair

    return pairs()


def _batches(pairs: Iterable[tuple[Any, Any]], size: int) -> Iterator[list[tuple[Any, Any]]]:
    """Up to `size` documents at a time, and fewer when they are long."""
    batch, characters = [], 0
    for doc, event in pairs:
        batch.append((doc, event))
        parts = doc if isinstance(doc, list | tuple) else [doc.text if isinstance(doc, Document) else doc]
        characters += sum(len(part) for part in parts if isinstance(part, str))
        if len(batch) == size or characters > max(size, BATCH_SIZE) * _USUAL_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
