"""How a model does on raw text, on mismatched pairs and with other batch neighbours.

python benchmarks/robustness.py ECO_BANK [--model NAME] [--documents 100]
"""

import random
from itertools import accumulate, pairwise
from pathlib import Path

import typer
from articles import raw_text, read, separator, spread

from eco_llm import EcoMiner, MiningResult
from eco_llm.schema import LabelledDocument
from eco_llm.scoring.summary import percent, table


def character_f1(documents: list[LabelledDocument], results: list[MiningResult], gap: int) -> tuple[str, str]:
    """EOE and end to end, over the opinions' characters other than whitespace."""
    gold, predicted = set(), set()
    for number, (document, result) in enumerate(zip(documents, results, strict=True)):
        starts = [0, *accumulate(len(sentence) + gap for sentence in document.sentences)]
        wanted = [(starts[g.first], starts[g.last + 1] - gap, g.argument) for g in document.labels]
        given = [(o.start, o.end, o.argument.text) for o in result.opinions]
        for items, spans in ((gold, wanted), (predicted, given)):
            text = result.document.text
            items |= {(number, at, arg) for start, end, arg in spans for at in range(start, end) if text[at].strip()}

    def f1(size: int) -> str:
        ours, theirs = ({item[:size] for item in items} for items in (predicted, gold))
        return percent(2 * len(ours & theirs) / (len(ours) + len(theirs)))

    return f1(2), f1(3)


def opinions(results: list[MiningResult]) -> set[tuple[int, int, int, str]]:
    return {(n, o.start, o.end, o.argument.text) for n, result in enumerate(results) for o in result.opinions}


def nearest(event: str, events: set[str]) -> str:
    """The other event that shares the largest part of its character pairs with `event`."""
    ours = set(pairwise(event.lower()))
    theirs = {other: set(pairwise(other.lower())) for other in sorted(events - {event})}
    return max(theirs, key=lambda other: len(ours & theirs[other]) / len(ours | theirs[other]))


def main(eco_bank: Path, model: str = "eco-base", split: str = "test", documents: int = 100) -> None:
    miner, rows = EcoMiner.from_pretrained(model), []
    for language in miner.languages or ():
        everything = read(eco_bank, language, split)
        sample, rng = spread(everything, documents), random.Random(0)
        texts, events = list(map(raw_text, sample)), [document.event for document in sample]
        others = [rng.choice(sorted({d.event for d in everything} - {event})) for event in events]
        split_for_it = miner.mine_batch([document.sentences for document in sample], events)
        raw = miner.mine_batch(texts, events)
        mismatched = miner.mine_batch(texts, others)
        similar = miner.mine_batch(texts, [nearest(event, {d.event for d in everything}) for event in events])
        third = documents // 3
        together, alone = opinions(raw[:third]), opinions(miner.mine_batch(texts[:third], events[:third], batch_size=1))
        rows.append(
            [
                language,
                " / ".join(character_f1(sample, split_for_it, 1)),
                " / ".join(character_f1(sample, raw, len(separator(sample[0])))),
                *(f"{sum(bool(r.opinions) for r in results)} of {documents}" for results in (mismatched, similar)),
                f"{len(together & alone)} of {len(together | alone)}",
            ]
        )
    print(table(["", "gold sentences", "raw text", "random event", "nearest event", "same alone as in a batch"], rows))


if __name__ == "__main__":
    typer.run(main)
