"""Words a second for the event parser, beside spaCy, on the words of a treebank.

python benchmarks/parser.py TREEBANK [--model NAME] [--spacy it_core_news_md]
"""

from pathlib import Path

import typer
from articles import seconds

from eco_llm.parsing import EventParser, read_sentences


def main(treebank: Path, model: str = "eco-parser", spacy: str | None = None) -> None:
    sentences = [[token.form for token in sentence.tokens] for sentence in read_sentences(treebank)]
    systems = {model: EventParser.from_pretrained(model).parse}
    if spacy:
        from spacy import load
        from spacy.tokens import Doc

        nlp = load(spacy, exclude=["ner", "lemmatizer"])
        systems[spacy] = lambda batch: list(nlp.pipe(Doc(nlp.vocab, words) for words in batch))
    for name, parse in systems.items():
        parse(sentences[:5])
        for batch in (sentences[:1], sentences, sentences * 10):
            words = sum(map(len, batch))
            print(f"{name}, {words:,} words: {words / seconds(lambda p=parse, b=batch: p(b)):,.0f} a second")


if __name__ == "__main__":
    typer.run(main)
