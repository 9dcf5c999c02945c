"""One name for all of a speaker's mentions: "Ada Roe", "Ms Roe" and "she"."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

import regex

from eco_llm.schema import MiningResult

_PRONOUNS = {"he", "she", "him", "her", "his", "他", "她"}
_NAMELESS = {*_PRONOUNS, "i", "we", "you", "it", "they", "their", "who", "我", "我们", "他们", "她们", "其", "对方"}
_NOT_NAMES = frozenset(
    """mr mrs ms miss dr sir prof professor president minister prime premier chancellor secretary senator sen rep
    governor gov mayor judge general gen chairman chairwoman chief executive ceo director spokesman spokeswoman
    analyst the but and as when while if in on for however meanwhile said says monday tuesday wednesday thursday
    friday saturday sunday""".split()
)
_NAME = r"\p{Lu}[\p{L}'’-]*+(?: \p{Lu}[\p{L}'’-]*+){0,4}"
_SAYS = r"(?:said|says|told|added|wrote|argued|warned)"
_NAMES = regex.compile(rf"\b{_NAME}")
_SPEAKERS = regex.compile(
    rf"\b(?|(?:said|says|according to) (?:\w+\. )?({_NAME})|({_NAME})(?:, [^.\n]{{1,120}},)? {_SAYS}\b)"
)
_PRONOUN_REACH = 700


def name_holders(result: MiningResult) -> list[str | None]:
    """For each opinion, its holder's fullest name in the article.

    None is the author's voice, and "" a pronoun with no speaker shortly before it.
    """
    holders = [opinion.holder for opinion in result.opinions]
    if not any(holders):
        return [None] * len(holders)
    text = result.document.text
    fuller = fuller_names(_bare(name) for name in _NAMES.findall(text))
    speakers = sorted(
        (start, name)
        for start, name in [
            *((match.start(1), match[1]) for match in _SPEAKERS.finditer(text)),
            *((holder.start, holder.text) for holder in holders if holder),
        ]
        if name.lower() not in _NAMELESS
    )

    def resolve(start: int, mention: str) -> str:
        before = bisect_left(speakers, (start, ""))
        if mention.lower() in _PRONOUNS and before and start - speakers[before - 1][0] < _PRONOUN_REACH:
            mention = speakers[before - 1][1]
        return "" if mention.lower() in _NAMELESS else fuller.get(name := _bare(mention), name)

    return [resolve(holder.start, holder.text) if holder else None for holder in holders]


def fuller_names(names: Iterable[str]) -> dict[str, str]:
    """From a surname to the first name and surname, where only one person has it."""
    people: dict[str, set[str]] = defaultdict(set)
    for name in names:
        if len(words := name.split()) > 1 and _NAMES.fullmatch(name):
            people[words[-1]].add(" ".join(words[-2:]))
    return {surname: next(iter(found)) for surname, found in people.items() if len(found) == 1}


def _bare(mention: str) -> str:
    """Without the titles in front of a name."""
    words = mention.split()
    titles = [
        i for i, word in enumerate(words[:-1]) if word.lower().rstrip(".") in _NOT_NAMES and words[i + 1][0].isupper()
    ]
    return " ".join(words[titles[-1] + 1 :] if titles else words)
