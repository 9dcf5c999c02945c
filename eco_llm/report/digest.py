"""Results by event and argument, with counts, best first."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from eco_llm.report.duplicates import group_copies
from eco_llm.schema import Argument, Document, MiningResult, Opinion


@dataclass(frozen=True)
class Mention:
    opinion: Opinion
    document: Document = field(repr=False)


@dataclass(frozen=True)
class ArgumentDigest:
    argument: Argument
    count: int
    """Opinions, with every copy counted."""
    groups: list[list[Mention]]
    """Near copies together; the best group first, and in each the best mention first."""


@dataclass(frozen=True)
class EventDigest:
    event: str
    documents: int
    failures: list[MiningResult]
    arguments: list[ArgumentDigest]
    """The most discussed first."""


def digest(results: Iterable[MiningResult]) -> list[EventDigest]:
    """One digest for each event, in order of first appearance."""
    documents: Counter[str] = Counter()
    failures = defaultdict(list)
    mentions: dict[str, dict[str, list[Mention]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        documents[result.event] += 1
        if result.error:
            failures[result.event].append(result)
        for opinion in result.opinions:
            mentions[result.event][opinion.argument.text].append(Mention(opinion, result.document))
    return [
        EventDigest(
            event, count, failures[event], sorted(map(_gather, mentions[event].values()), key=lambda a: -a.count)
        )
        for event, count in documents.items()
    ]


def _gather(mentions: list[Mention]) -> ArgumentDigest:
    mentions.sort(key=lambda mention: -(mention.opinion.score or 0))
    groups = group_copies([mention.opinion.text for mention in mentions])
    usual = Counter(mention.opinion.argument for mention in mentions).most_common(1)[0][0]
    return ArgumentDigest(usual, len(mentions), [[mentions[i] for i in group] for group in groups])
