"""Articles paired with events that they are not about. ECO Bank has none, and users have many."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from eco_llm.schema import LabelledDocument
from eco_llm.text.language import main_language
from eco_llm.text.words import word_spans

_MOST_SENTENCES = 12
_HARD_CANDIDATES = 25
# An event with more of its words than this in the article may be the same story.
_MOST_SHARED = 0.45


def mismatch(documents: Sequence[LabelledDocument], share: float, rng: random.Random) -> Iterator[LabelledDocument]:
    """Excerpts of `share` of the documents, under another event of their language and with no labels.

    Half get a random event, and half the one among several that shares most words with them.
    """
    events: dict[str, list[str]] = {}
    event_ids = {document.event: document.event_id for document in documents}
    for event in event_ids:
        events.setdefault(main_language([event]), []).append(event)

    @cache
    def words(event: str) -> list[str]:
        found = [event[start:end].lower() for start, end in word_spans(event)]
        return [word for word in found if len(word) > (3 if word.isascii() else 1)] or found

    for document in rng.sample(documents, round(share * len(documents))):
        text = " ".join([document.event, *document.sentences]).lower()
        drawn = rng.choices(events[main_language([document.event])], k=rng.choice((2, _HARD_CANDIDATES)))
        drawn = [event for event in drawn if event_ids[event] != document.event_id]  # it may be reworded
        shared = {event: sum(word in text for word in words(event)) / len(words(event)) for event in drawn}
        if others := [event for event in shared if shared[event] <= _MOST_SHARED]:
            size = rng.randint(2, _MOST_SENTENCES)
            start = rng.choice((0, rng.randint(0, max(0, len(document.sentences) - size))))
            excerpt = document.sentences[start : start + size]
            other = max(others, key=shared.__getitem__)
            yield replace(document, event=other, sentences=excerpt, labels=(), subjects=())
