"""A corpus simple enough for a tiny model to learn in seconds, and an extractor that needs no model."""

import random
import re

from eco_llm.extractors.protocols import Prediction, ScoredSegment, Target
from eco_llm.schema import Naming

EVENT = "Norland closes harbour"
FIRMS = ["Norland", "Tarn", "Kelby", "Dunmore", "Vester", "Calder"]
THINGS = ["harbour", "mill", "airport", "clinic"]
FACTS = ["{firm} shut the {thing} on Monday.", "The {thing} has forty staff.", "{firm} owns the {thing}."]
FIRM_VIEW, EVENT_VIEW = "I think {firm} is greedy.", "Shutting the {thing} seems a terrible idea."
ARTICLE = [line.format(firm="Norland", thing="harbour") for line in (FACTS[0], FIRM_VIEW, FACTS[1], EVENT_VIEW)]
SPEECHES = "It shut, said Mayor Ada Roe. Ms Roe thinks it rash. She thinks so. Ben Ash came, Ash said. He thinks not."
ANSWER = [(1, 1, "Norland"), (3, 3, EVENT)]


def rows():
    rng = random.Random(0)
    for firm in FIRMS:
        for thing in THINGS * 2:
            lines = [rng.choice(FACTS), FIRM_VIEW, rng.choice(FACTS), EVENT_VIEW, rng.choice(FACTS)][rng.randrange(2) :]
            if rng.random() < 0.5:
                lines.reverse()
            event, names = f"{firm} closes {thing}", {"firm": firm, "thing": thing}
            opinions = [
                {"text": FIRM_VIEW.format(**names), "argument": {"text": firm, "kind": "entity"}},
                {"text": EVENT_VIEW.format(**names), "argument": event},
            ]
            text = " ".join(lines).format(**names)
            at = text.index("I think")
            opinions[0] |= {"type": "attitude", "stance": "negative", "holder": {"start": at, "end": at + 1}}
            opinions[1] |= {"type": "judgement", "stance": "neutral", "holder": None}
            yield {"event": event, "document": {"text": text}, "opinions": opinions}


def words():
    return sorted(
        {w for row in rows() for w in re.findall(r"\w+|\S", f"{row['event']} {row['document']['text']}".lower())}
    )


def found(result):
    return [(o.first_sentence, o.last_sentence, o.argument.text) for o in result.opinions]


class KeywordExtractor:
    """A sentence with "think" or "认为" is an opinion on the event's first word, and "BOOM" is a crash."""

    def extract(self, tasks):
        if any("BOOM" in sentence for task in tasks for sentence in task.sentences):
            raise RuntimeError("boom")
        return [
            [
                Prediction(ScoredSegment(i, i, 0.75), self._target(task), *self._details(i, sentence))
                for i, sentence in reversed(list(enumerate(task.sentences)))
                if "think" in sentence or "认为" in sentence
            ]
            for task in tasks
        ]

    def find_arguments(self, tasks, segments):
        return [[self._target(task)] * len(row) for task, row in zip(tasks, segments, strict=True)]

    def _details(self, number, sentence):
        holder = re.search(r"\w+(?= thinks)", sentence)
        return ("attitude", Naming(number, *holder.span()), "negative") if holder else ()

    def _target(self, task):
        return Target(task.candidates[0] if task.candidates else re.search(r"\S+", task.event).span(), "entity")
