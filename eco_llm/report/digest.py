"""Results by event, argument and holder, with counts, best first."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from eco_llm.report.duplicates import group_copies
from eco_llm.report.holders import fuller_names, name_holders
from eco_llm.schema import Argument, Document, MiningResult, Opinion, Stance


@dataclass(frozen=True)
class Mention:
    opinion: Opinion
    document: Document = field(repr=False)
    holder: str | None = None
    """The holder's fullest name in the article; empty for a pronoun that names nobody."""


@dataclass(frozen=True)
class ArgumentDigest:
    argument: Argument
    count: int
    """Opinions, with every copy counted."""
    groups: list[list[Mention]]
    """Near copies together; the best group first, and in each the best mention first."""
    stances: dict[Stance, int]


@dataclass(frozen=True)
class HolderDigest:
    name: str
    mentions: list[Mention]
    stances: dict[Stance, int]


@dataclass(frozen=True)
class EventDigest:
    event: str
    documents: int
    failures: list[MiningResult]
    arguments: list[ArgumentDigest]
    """The most discussed first."""
    holders: list[HolderDigest]
    """The most quoted first."""


def digest(results: Iterable[MiningResult]) -> list[EventDigest]:
    """One digest for each event, in order of first appearance."""
    documents: Counter[str] = Counter()
    failures = defaultdict(list)
    mentions: dict[str, list[Mention]] = defaultdict(list)
    for result in results:
        documents[result.event] += 1
        if result.error:
            failures[result.event].append(result)
        for opinion, holder in zip(result.opinions, name_holders(result), strict=True):
            mentions[result.event].append(Mention(opinion, result.document, holder))
    for each in mentions.values():
        each.sort(key=lambda mention: -(mention.opinion.score or 0))
    return [
        EventDigest(event, count, failures[event], _by_argument(mentions[event]), _by_holder(mentions[event]))
        for event, count in documents.items()
    ]


def _by_argument(mentions: list[Mention]) -> list[ArgumentDigest]:
    gathered = defaultdict(list)
    for mention in mentions:
        gathered[mention.opinion.argument.text].append(mention)
    digests = []
    for each in sorted(gathered.values(), key=len, reverse=True):
        groups = group_copies([mention.opinion.text for mention in each])
        usual = Counter(mention.opinion.argument for mention in each).most_common(1)[0][0]
        digests.append(ArgumentDigest(usual, len(each), [[each[i] for i in group] for group in groups], _stances(each)))
    return digests


def _by_holder(mentions: list[Mention]) -> list[HolderDigest]:
    fuller = fuller_names(mention.holder or "" for mention in mentions)
    names: dict[str, str] = {}
    gathered = defaultdict(list)
    for mention in mentions:
        if mention.holder:
            name = fuller.get(mention.holder, mention.holder)
            gathered[names.setdefault(name.casefold(), name)].append(mention)
    return sorted(
        (HolderDigest(n, each, _stances(each)) for n, each in gathered.items()), key=lambda h: -len(h.mentions)
    )


def _stances(mentions: list[Mention]) -> dict[Stance, int]:
    return dict(Counter(mention.opinion.stance for mention in mentions if mention.opinion.stance).most_common())
