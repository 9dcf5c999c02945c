"""A recipe's documents: those to train on in each epoch, and the events held out."""

import hashlib
import random
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from eco_llm.errors import InputError
from eco_llm.formats.attributions import add_details, read_newsmtsc, read_polnear
from eco_llm.formats.ecobank import read_descriptors
from eco_llm.formats.labelled import read_labelled, read_lone_opinions
from eco_llm.schema import LabelledDocument
from eco_llm.text.language import main_language
from eco_llm.training.recipe import Recipe, Source
from eco_llm.training.rewordings import Rewording, read_rewordings, reword
from eco_llm.training.selection import Trial, try_out
from eco_llm.training.subjects import add_subjects


@dataclass(frozen=True)
class Corpus:
    unit: ClassVar[str] = "documents"

    sources: list[tuple[Source, list[Any]]]
    held_out: list[Any]
    rewordings: dict[str, list[Rewording]] = field(default_factory=dict)

    @classmethod
    def read(cls, recipe: Recipe) -> Corpus:
        sources = [(source, _read(source)) for source in recipe.data]
        held_out = []
        for source, documents in sources:
            share = recipe.holdout if source.holdout is None else source.holdout
            events = _choose_events(documents, 0 if source.teacher_only else share)
            held_out += [document for document in documents if document.event in events]
        # Articles on one event repeat each other, so a held-out event leaves every source.
        events = {document.event for document in held_out}
        kept = [(source, [d for d in documents if d.event not in events]) for source, documents in sources]
        kept = [(s, _for_teacher(s, documents) if s.teacher_only else documents) for s, documents in kept]
        if not any(document.labels or document.teacher_only for _, documents in kept for document in documents):
            raise InputError("There are no labelled opinions to train on, outside the held-out events.")
        rewordings: dict[str, list[Rewording]] = {}
        for source, documents in sources:
            if source.rewordings:
                names = read_descriptors(source.events) if source.events else {d.event_id: d.event for d in documents}
                rewordings |= read_rewordings(source.rewordings, names)
        return cls(kept, held_out, rewordings)

    def epoch(self, index: int, rng: random.Random) -> list[Any]:
        chosen: list[Any] = []
        for source, documents in self.sources:
            whole, share = divmod(source.passes[index] if source.passes else 1, 1)
            drawn = documents * int(whole) + rng.sample(documents, round(share * len(documents)))
            chosen += [reword(d, self.rewordings.get(d.event, ()), rng) for d in drawn] if source.rewordings else drawn
        return chosen

    def languages(self) -> list[str]:
        return sorted({main_language(d.sentences) for _, documents in self.sources for d in documents})

    def settings(self) -> dict[str, Any]:
        """Those of a new network that the data decides."""
        return {}

    def try_out(self, network: Any, thresholds: dict[str, float]) -> Trial:
        return try_out(network, self.held_out, thresholds)

    def describe_held_out(self) -> str:
        return f"{len({document.event for document in self.held_out})} held-out events"

    def digest(self) -> str:
        parts = [documents for _, documents in self.sources] + [self.held_out, *self.rewordings.values()]
        return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _read(source: Source) -> list[LabelledDocument]:
    if source.events:
        return read_lone_opinions(source.path, source.events)
    if source.format:
        return {"newsmtsc": read_newsmtsc, "polnear": read_polnear}[source.format](source.path)
    documents = read_labelled(source.path, source.texts)
    if source.details:
        documents = add_details(documents, source.details)
    if source.subjects:
        documents = add_subjects(documents, source.subjects)
    return [document for document in documents if document.sentences]


def _for_teacher(source: Source, documents: list[LabelledDocument]) -> list[LabelledDocument]:
    bare = [replace(d, labels=(), subjects=(), arguments_only=False, teacher_only=True) for d in documents]
    if not source.titles_as_events:
        return bare
    titled = [replace(document, event=document.title.strip()) for document in bare if document.title.strip()]
    if bare and not titled:
        raise InputError(f"{source.path} has no titles to use as events.")
    return titled


def _choose_events(documents: list[LabelledDocument], share: float) -> set[str]:
    """Chosen by a hash of the descriptor, so that runs with any seed or method can be compared."""
    events = {document.event for document in documents if not document.arguments_only}
    count = min(max(1, round(share * len(events))), len(events) - (share < 1)) if share else 0
    return set(sorted(events, key=lambda event: hashlib.sha256(ascii(event).encode()).digest())[:count])
