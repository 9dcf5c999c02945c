"""The parser's formats, scorers and tree decoder, none of which needs a model."""

import io
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eco_llm import InputError
from eco_llm.parsing import Sentence, Token, read_sentences, score_parses, write_conll
from eco_llm.parsing.trees import best_tree
from eco_llm.parsing.words import split_words

CONLL = """# sent_id = a
1	Ada	Ada	PROPN	SP	_	2	nsubj	_	_	O	_	_	_	_	_	_
2	fa	fare	VERB	V	Mood=Ind	0	root	0:root	_	B-EVENT	MY_OWN	PRESENT	NONE	NONE	NONE	POS
3	festa	festa	NOUN	S	_	2	obj	_	_	I-EVENT	MY_OWN	PRESENT	NONE	NONE	NONE	POS
4-5	al	_	_	_	_	_	_	_	_	_	_	_	_	_	_	_
4	a	a	ADP	E	_	6	case	_	_	O	_	_	_	_	_	_
5	il	il	DET	RD	_	6	det	_	_	O	_	_	_	_	_	_
6	caffè	caffè	NOUN	S	_	2	obl:loc	_	SpaceAfter=No	O	O	O	O	O	O	O
6.1	è	_	_	_	_	_	_	2:cop	_	_	_	_	_	_	_	_

1	#	_	_	_	_	_	_	_	_	_	_	_	_	_	_	_

"""


def written(sentences, **options):
    write_conll(sentences, file := io.BytesIO(), **options)
    return file.getvalue()


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_sentences(tmp_path / name)


def events(sentence):
    return [(" ".join(sentence.tokens[i].form for i in e), sentence.tokens[e.start].event) for e in sentence.events()]


def test_conll_is_read_and_written_without_loss(tmp_path):
    sentences = read(tmp_path, "a.conll", CONLL)
    assert [(words, event["class"]) for words, event in events(sentences[0])] == [("fa festa", "MY_OWN")]
    assert written(sentences).decode() == CONLL
    conllu = written(sentences, conllu=True)
    assert {line.count(b"\t") for line in conllu.splitlines()} == {0, 9}
    assert read(tmp_path, "a.conllu", conllu) == sentences


def test_a_comment_that_ends_the_file_is_kept(tmp_path):
    sentences = read(tmp_path, "a.conll", CONLL + "# the end\n")
    assert len(sentences) == 2 and written(sentences).endswith(b"_\n# the end\n\n")
    assert read(tmp_path, "b.conll", written(sentences)) == sentences


@pytest.mark.parametrize(
    "saved",
    [CONLL.replace("\n", "\r\n").encode("utf-16"), CONLL.replace("_\n", "_  \n"), CONLL.replace("\n\n", "\n").rstrip()],
)
def test_conll_as_people_save_it(tmp_path, saved):
    assert read(tmp_path, "a.CONLL", saved) == read(tmp_path, "b.conll", CONLL)


@pytest.mark.parametrize(
    ("old", "new"),
    [("3\tfesta", "4\tfesta"), ("2\tobj", "9\tobj"), ("2\tobj", "x\tobj"), ("I-EVENT", "X"), ("\tobj", "")],
)
def test_errors_name_the_line(tmp_path, old, new):
    with pytest.raises(InputError, match="line 4"):
        read(tmp_path, "a.conll", CONLL.replace(old, new))


@pytest.mark.parametrize("key", ["id", "t_id"])
def test_cat_xml(tmp_path, key):
    tokens = "".join(
        f'<token {key}="{i}" sentence="{i // 3}">{w}</token>' for i, w in enumerate(["Ada", "fa", "festa", "."])
    )
    anchors = f'<token_anchor {key}="1"/><token_anchor {key}="2"/>'
    xml = (
        f'<Document>{tokens}<Markables><EVENT class="STATE" tense="INFINITIVE">{anchors}</EVENT></Markables></Document>'
    )
    first, second = read(tmp_path, "a.xml", xml)
    known = {"class": "STATE", "tense": "NONE", "vform": "INFINITIVE", "aspect": None, "mood": None, "polarity": None}
    assert (events(first), events(second)) == ([("fa festa", known)], [])
    with pytest.raises(InputError, match="line 1"):
        read(tmp_path, "b.xml", xml[:-3])


def test_tempeval_and_classes_laid_over_it(tmp_path):
    (tmp_path / "base-segmentation.tab").write_bytes("d\t0\t0\tLà\nd\t0\t1\tpartì\nd\t1\t2\tGià\n".encode("latin-1"))
    (tmp_path / "event-extents.tab").write_text("d\t0\t1\tevent\te1\t1\n")
    (tmp_path / "event-attributes.tab").write_text(
        "d\t0\t1\tevent\te1\t1\ttense\tPAST\nd\t0\t1\tevent\te1\t1\tmood\t\n"
    )
    (tmp_path / "c.jsonl").write_text('{"sentence": "d:0", "classes": {"2": "OCCURRENCE"}}')
    ((word, event),) = events(read_sentences(tmp_path, tmp_path / "c.jsonl")[0])
    assert (word, event["class"], event["tense"], event["mood"]) == ("partì", "OCCURRENCE", "PAST", None)

    rows = "DCT\tO\tO\tO\tO\tO\tO\n\n-LRB-\tt1\t1\t_\tO\tO\tO\nleft\tt2\t1\t_\te1\tSTATE\tPAST+NONE+NEG\n"
    (sentence,) = read(tmp_path, "a.col", rows)
    assert (sentence.tokens[0].form, sentence.tokens[1].event["polarity"]) == ("(", "NEG")


def sentence(*rows):
    return Sentence(tuple(Token("w", head, deprel, extent, (kind, *"_____")) for head, deprel, extent, kind in rows))


def test_scores_worked_by_hand():
    gold = sentence((2, "nsubj", "O", "_"), (0, "root", "B", "X"), (2, "obj", "I", "X"), (2, "obl:a", "B", "Y"))
    ours = sentence((2, "obj", "B", "X"), (0, "root", "B", "X"), (4, "obj", "O", "_"), (2, "obl:b", "B", "Z"))
    scores = {name: (s["precision"], s["recall"]) for name, s in score_parses([gold], [ours]).items()}
    assert scores == {
        "main task": (1 / 3, 1 / 3),
        "LAS": (0.5, 0.5),
        "UAS": (0.75, 0.75),
        "event relations": (1 / 3, 1 / 3),
        "strict extent": (1 / 3, 1 / 2),
        "relaxed extent": (2 / 3, 1),
        "class": (1 / 3, 1 / 2),
    }
    assert score_parses([gold], [ours], ["root"])["event relations"]["f1"] == 1
    assert "LAS" not in score_parses([Sentence(gold.tokens, ((0, "# silver = trees"),))], [ours])
    with pytest.raises(InputError, match="Sentence 1"):
        score_parses([gold], [Sentence(ours.tokens[1:])])


@given(st.lists(st.tuples(st.sampled_from("BIO"), st.sampled_from("BIO")), min_size=1))
def test_event_scores_are_symmetric_and_ordered(extents):
    a, b = (sentence(*((None, "_", pair[side], "X") for pair in extents)) for side in (0, 1))
    one, other = score_parses([a], [b]), score_parses([b], [a])
    assert one["strict extent"]["f1"] <= one["relaxed extent"]["f1"] == other["relaxed extent"]["f1"] <= 1
    assert score_parses([a], [a])["strict extent"]["f1"] == bool(a.events())


def is_tree(heads):
    def reaches_root(word):
        for _ in heads:
            word = word and heads[word - 1]
        return word == 0

    return list(heads).count(0) == 1 and all(map(reaches_root, range(1, len(heads) + 1)))


@given(st.integers(1, 4), st.integers(0, 10**6))
def test_the_decoder_finds_the_best_single_rooted_tree(words, seed):
    scores = np.random.default_rng(seed).integers(-4, 4, (words + 1, words + 1))
    trees = filter(is_tree, product(range(words + 1), repeat=words))
    total = {heads: scores[range(1, words + 1), heads].sum() for heads in trees}
    assert total[tuple(best_tree(scores))] == max(total.values())


def test_the_decoder_on_a_long_sentence():
    assert is_tree(best_tree(np.random.default_rng(0).normal(size=(200, 200))))


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        (
            "it",
            "Dell'orso della valle, parlo di vederlo: 1.000,50.",
            "Di l' orso di la valle , parlo di veder lo : 1.000,50 .",
        ),
        ("it", "L’ha detto Carlo, dandoglielo ai diversi.", "L’ ha detto Carlo , dando glie lo a i diversi ."),
        ("en", "Mr. O'Neill's U.S. firm can't win, he'd said.", "Mr. O'Neill 's U.S. firm ca n't win , he 'd said ."),
    ],
)
def test_words_are_split_as_in_ud(language, text, words):
    assert [token.form for each in split_words(text, language) for token in each.tokens] == words.split()


@given(st.text(st.sampled_from([*"al dn't.’\n\t1@-中😀\u0301", "\ud83d"])), st.sampled_from(["it", "en"]))
def test_no_character_is_lost_in_splitting(text, language):
    spans = dict.fromkeys(token.span for each in split_words(text, language) for token in each.tokens)
    assert "".join("".join(text[slice(*span)] for span in spans).split()) == "".join(text.split())
