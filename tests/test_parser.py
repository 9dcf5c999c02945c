"""A tiny parser, trained here on one corpus of trees and one of events."""

import json

import pytest

from eco_llm import EcoMiner, InputError, LanguageError, ModelError, train
from eco_llm.parsing import EventParser, Sentence, Token, read_sentences, write_conll
from tests.conftest import QUICK
from tests.test_parsing_files import is_tree
from tests.toy import FIRMS, THINGS

TREE = [(2, "nsubj", "PROPN"), (0, "root", "VERB"), (4, "det", "DET"), (2, "obj", "NOUN"), (2, "punct", "PUNCT")]
SHUT = ("MY_OWN", "PAST", "NONE", "NONE", "_", "POS")
WORDS = ["Norland", "shut", "the", "harbour", "."]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parsed")
    texts = [[firm, "shut", "the", thing, "."] for firm in FIRMS for thing in THINGS] * 2
    layers = {
        "trees": lambda i, word: Token(word, *TREE[i][:2], upos=TREE[i][2]),
        "events": lambda i, word: Token(word, extent="B", attributes=SHUT) if i == 1 else Token(word, extent="O"),
    }
    for name, token in layers.items():
        with (folder / f"{name}.conll").open("wb") as file:
            write_conll([Sentence(tuple(map(token, range(5), words, strict=True))) for words in texts], file)
    return folder


@pytest.fixture(scope="module")
def checkpoint(corpus, tiny_encoder, tmp_path_factory):
    data, options = sorted(corpus.iterdir()), QUICK | {"batch_tokens": 60, "epochs": 3, "languages": ["en"]}
    return train(data, tmp_path_factory.mktemp("parser"), method="parser", base=tiny_encoder, **options)


@pytest.fixture(scope="module")
def parser(checkpoint):
    return EventParser.from_pretrained(checkpoint)


def test_it_learns_both_layers_from_separate_corpora(parser):
    empty, tokens = parser.parse([[], WORDS])
    assert empty == [] and [(t.head, t.deprel, t.upos) for t in tokens] == TREE
    assert [t.event and (t.event["class"], t.event["mood"]) for t in tokens] == [
        None,
        ("MY_OWN", None),
        None,
        None,
        None,
    ]


def test_any_words_give_a_valid_tree(parser):
    for tokens in parser.parse([["."], ["", "😀", "\ud83d", "[SEP]", "x" * 5000], WORDS * 60]):
        assert is_tree([token.head for token in tokens])
        assert all((token.head == 0) == (token.deprel == "root") for token in tokens)


def test_bad_input_is_refused(parser, checkpoint, trained):
    for wrong in ("a sentence", WORDS, None, [[1]], [["a"] * 1001]):
        with pytest.raises(InputError):
            parser.parse(wrong)
    with pytest.raises(LanguageError):
        parser.parse_text("港口关闭了，有人认为这很不明智。")
    with pytest.raises(ModelError, match="EventParser"):
        EcoMiner.from_pretrained(checkpoint)
    with pytest.raises(ModelError, match="not a parser"):
        EventParser.from_pretrained(trained("joint"))


def test_the_protocol_as_commands(run, corpus, checkpoint, tmp_path):
    trees, model = corpus / "trees.conll", ("--model", checkpoint)
    assert run("parse", trees, "--fill", "-o", "silver.conllu", *model)[0] == 0
    filled = read_sentences(tmp_path / "silver.conllu")[0]
    assert filled.is_gold("trees") and filled.has("events") and not filled.is_gold("events")
    assert run("parse", trees, "-o", "silver.conllu", *model)[0] == 2

    scores = json.loads(
        run("parse-score", "--gold", corpus / "events.conll", "--pred", "silver.conllu", "--format", "json")[1]
    )
    assert scores["class"]["f1"] == 1 and "LAS" not in scores
    table = run("parse-runs", "--gold", "silver.conllu", *model)[1]
    assert "parsing, given events" in table and "100.0" in table and "events alone" not in table


@pytest.mark.parametrize("token", [Token("shut", head=0), Token("shut", extent="B")])
def test_filling_never_replaces_a_layer_that_was_begun(checkpoint, token):
    with pytest.raises(InputError, match="some tokens only"):
        EventParser.from_pretrained(checkpoint).fill([Sentence((Token("Tarn"), token))])


def test_raw_text_from_the_command_line(run, checkpoint):
    text = "Tarn shut the mill. Norland shut the harbour. Tarn shut the mill."
    assert run("events", "-", "--model", checkpoint, stdin=text)[1] == "Tarn shut the mill\nNorland shut the harbour\n"
    assert "2\tshut\t_\tVERB\t_\t_\t0\troot\t_\t_\tB\tMY_OWN" in run("parse", "-", "--model", checkpoint, stdin=text)[1]
