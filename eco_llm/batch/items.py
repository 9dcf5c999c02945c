"""From files to results, one for each document and event."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import tee
from typing import Any

from eco_llm.errors import InputError
from eco_llm.formats.articles import ARTICLE_READERS
from eco_llm.formats.columns import Columns
from eco_llm.formats.files import StrPath
from eco_llm.formats.inputs import InputFile, Item, find_files
from eco_llm.jobs import check_event
from eco_llm.miner import EcoMiner
from eco_llm.schema import MiningResult

_NO_EVENT = "There is no event for this document. Give one with --event, or in a column named event (--event-column)."


@dataclass(frozen=True)
class Workload:
    """Every document of `files` under each of `events`, or else under its own row's event."""

    files: Sequence[InputFile]
    events: Sequence[str]
    columns: Columns

    def __iter__(self) -> Iterator[Item]:
        for file in self.files:
            for item in file.items(self.columns):
                for event in dict.fromkeys(self.events) or [item.event]:
                    yield replace(item, event=event or "", error=item.error or (None if event else _NO_EVENT))

    def survey(self) -> int:
        """Count the items, and raise for a wrong call before any model is loaded."""
        for event in self.events:
            check_event(event)
        total, has_events = 0, bool(self.events)
        for file in self.files:
            if file.format in ARTICLE_READERS and file.format != "txt":  # too slow to read twice
                total += 1
                continue
            for item in file.items(self.columns):
                total += 1
                has_events |= bool(item.event)
        if total and not has_events:
            raise InputError(_NO_EVENT.replace("this document", "these documents"))
        return total * max(1, len(set(self.events)))


def mine_items(miner: EcoMiner, items: Iterable[Item], **options: Any) -> Iterator[MiningResult]:
    """A result for each item, in order; failures are recorded."""
    for_docs, for_events, for_results = tee(items, 3)
    docs = ("" if item.error else item.sentences or item.document for item in for_docs)
    results = miner.mine_iter(docs, (item.event or "" for item in for_events), on_error="record", **options)
    for result, item in zip(results, for_results, strict=True):
        yield replace(result, document=item.document, error=item.error or result.error)


def mine_files(
    miner: EcoMiner,
    paths: StrPath | Iterable[StrPath],
    events: str | Sequence[str] = (),
    *,
    text_column: str | None = None,
    event_column: str | None = None,
    id_column: str | None = None,
    title_column: str | None = None,
    **options: Any,
) -> Iterator[MiningResult]:
    """Mine files and folders lazily, as `eco-llm mine` does. `options` are `mine_iter`'s."""
    files, _ = find_files(paths if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths])
    columns = Columns(text_column, event_column, id_column, title_column)
    workload = Workload(files, [events] if isinstance(events, str) else events, columns)
    workload.survey()
    return mine_items(miner, workload, **options)
