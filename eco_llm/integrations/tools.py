"""What the agent tools say and do, whichever framework serves them. They read no file and no URL."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import Field

from eco_llm.errors import EcoError, InputError
from eco_llm.integrations.gathering import Gatherer
from eco_llm.jobs import MAX_EVENT_CHARACTERS
from eco_llm.miner import EcoMiner
from eco_llm.report.digest import EventDigest, digest
from eco_llm.schema import Document, MiningResult, Opinion, Stance
from eco_llm.text.cleaning import encodable

MINE_NAME, DIGEST_NAME = "mine_opinions", "digest_opinions"
MINE_DESCRIPTION = (
    "Find the opinions (judgements, attitudes, feelings, beliefs, suggestions) that one English or Chinese news "
    "article holds on an event, each quoted with the part of the event that it targets, its holder and its "
    "stance. Use it to learn what people think about an event, as opposed to the facts. Pass the article's text; "
    "it opens no URL or file."
)
DIGEST_DESCRIPTION = (
    "Summarise the opinions that many English or Chinese news articles hold on one event: for each part of the "
    "event, how many opinions are for and against it, and the best distinct quotations. Use it to compare coverage "
    "or to see who comments on what. Pass the articles' texts; it opens no URL or file."
)
DocumentText = Annotated[str, Field(description="The full text of the article.")]
DocumentTexts = Annotated[list[str], Field(min_length=1, description="The full text of each article.")]
Event = Annotated[
    str,
    Field(
        description=f"The event as a short headline in the article's language, at most {MAX_EVENT_CHARACTERS} "
        """characters, such as "Norland Air cancels flights over pilots' strike"."""
    ),
]

MAX_OPINIONS, PER_ARGUMENT = 30, 3
_MOST_ARGUMENTS, _MOST_HOLDERS, _MOST_FAILURES, _LONGEST_QUOTE = 12, 8, 5, 700


def mine_opinions(
    miner: EcoMiner | Gatherer, document: str, event: str, limit: int = MAX_OPINIONS
) -> tuple[str, MiningResult]:
    _refuse_address(document)
    result = miner.mine(document, event)
    if result.error:
        raise EcoError(result.error)
    if not result.opinions:
        return (
            "No opinions on this event were found. The article may be purely factual, or about something else.",
            result,
        )
    best = sorted(sorted(result.opinions, key=lambda o: -(o.score or 0))[:limit], key=lambda o: o.start)
    lines = [f"Opinions found: {len(result.opinions)}."]
    lines += [f'- On "{_flat(opinion.argument.text)}"{_notes(opinion)}: {_quote(opinion)}' for opinion in best]
    if left := len(result.opinions) - len(best):
        lines.append(f"Left out: {left} with lower scores. Pass a part of the article to see them.")
    return "\n".join(lines), result


def digest_opinions(
    miner: EcoMiner, documents: Sequence[str], event: str, limit: int = PER_ARGUMENT
) -> tuple[str, EventDigest]:
    for document in documents:
        _refuse_address(document)
    numbered = [Document(text, id=number) for number, text in enumerate(documents, 1)]
    (summary,) = digest(miner.mine_iter(numbered, event, on_error="record"))
    if len(summary.failures) == len(documents):
        raise InputError(f"No document could be mined. The first: {summary.failures[0].error}")
    lines = [f"Opinions found: {sum(each.count for each in summary.arguments)}, in {len(documents)} documents."]
    for each in summary.arguments[:_MOST_ARGUMENTS]:
        left = f"; the best {limit} are shown" if len(each.groups) > limit else ""
        lines.append(
            f'On "{_flat(each.argument.text)}": {each.count}{_tally(each.stances)}, {len(each.groups)} distinct{left}.'
        )
        for best, *copies in each.groups[:limit]:
            repeats = f", appears {len(copies) + 1} times" if copies else ""
            lines.append(f"- Document {best.document.id}{repeats}{_notes(best.opinion)}: {_quote(best.opinion)}")
    if rest := summary.arguments[_MOST_ARGUMENTS:]:
        lines.append(f"Left out: {sum(each.count for each in rest)} opinions on {len(rest)} rarer targets.")
    if holders := summary.holders[:_MOST_HOLDERS]:
        named = "; ".join(f"{_flat(each.name)}{_tally(each.stances)}" for each in holders)
        lines.append(f"Most quoted, of {len(summary.holders)} holders: {named}.")
    if summary.failures:
        lines.append(f"Documents that failed and are not counted: {len(summary.failures)}.")
        lines += [f"- Document {failed.document.id}: {failed.error}" for failed in summary.failures[:_MOST_FAILURES]]
    return "\n".join(lines), summary


def _refuse_address(document: str) -> None:
    """Mined as text, an address would read as an article without opinions."""
    text = document.strip().lower()
    looks_like_one = text.startswith(("http://", "https://", "file:", "www.", "/", "~/")) or text.endswith(
        (".txt", ".md", ".html", ".pdf", ".docx")
    )
    if looks_like_one and text.isascii() and len(text.split(maxsplit=1)) == 1:
        raise InputError("That is an address, and this tool opens none. Pass the article's text.")


def _notes(opinion: Opinion) -> str:
    return _bracketed(opinion.notes())


def _tally(stances: Mapping[Stance, int]) -> str:
    return _bracketed([f"{count} {stance}" for stance, count in stances.items()])


def _bracketed(notes: list[str]) -> str:
    return f" ({_flat(', '.join(notes))})" if notes else ""


def _quote(opinion: Opinion) -> str:
    text = _flat(opinion.text)
    return (
        text
        if len(text) <= _LONGEST_QUOTE
        else f"{text[:_LONGEST_QUOTE]} [{len(text) - _LONGEST_QUOTE} more characters]"
    )


def _flat(text: str) -> str:
    return " ".join(encodable(text).split())
