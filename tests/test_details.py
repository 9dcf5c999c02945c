"""Type, holder and stance, from labels to the report."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eco_llm import Document, EcoMiner, ExtractionError, InputError, digest, to_records
from eco_llm.extractors.protocols import Prediction, ScoredSegment, Target
from eco_llm.formats.attributions import add_details, read_newsmtsc, read_polnear
from eco_llm.formats.labelled import read_labelled
from eco_llm.formats.results import parse_result
from eco_llm.integrations.langchain import EcoDigestTool, EcoMinerTool
from eco_llm.schema import Details, Label, LabelledDocument, Naming
from tests.toy import ARTICLE, EVENT, SPEECHES, KeywordExtractor

DETAILED = [("attitude", "I", "negative"), ("judgement", None, "neutral")]


def details(result):
    return [(o.type, o.holder and o.holder.text, o.stance) for o in result.opinions]


@pytest.mark.parametrize("further", [False, True])
def test_the_joint_model_learns_them(trained, further):
    start = {"start_from": trained("joint")} if further else {}
    miner = EcoMiner.from_pretrained(trained("joint", settings={"details": True}, **start))
    result = miner.mine("\n  ".join(ARTICLE), EVENT)
    assert details(result) == DETAILED
    assert parse_result(json.loads(json.dumps(result.to_dict()))) == result
    for opinion in miner.mine(["", "I think harbour " * 300, "😀 &amp;", *ARTICLE * 9], EVENT, threshold=0).opinions:
        assert opinion.holder is None or opinion.holder.text.strip()


def test_a_model_without_them_gives_none(trained):
    assert details(EcoMiner.from_pretrained(trained("joint")).mine(ARTICLE, EVENT)) == [(None, None, None)] * 2


class Pointer:
    """Gives the last sentence the holder that a model would see as `name`."""

    def __init__(self, name):
        self.name = name

    def extract(self, tasks):
        (task,) = tasks
        last = len(task.sentences) - 1
        at = task.sentences[last].find(self.name)
        holder = Naming(last, at, at + len(self.name)) if at >= 0 else Naming(last + 1, 0, 1)
        return [[Prediction(ScoredSegment(last, last), Target((0, 1)), holder=holder)]]


debris = st.lists(
    st.sampled_from(["”", "&rdquo;", "&amp;", "&nbsp;", "&#10;", "&x;", " ", "\n", "中", "😀", "\ud83d", "a"])
)


@given(debris, debris, debris)
def test_a_holder_points_into_the_text_as_given(earlier, before, after):
    name = "AT&amp;T \n boss"
    result = EcoMiner(Pointer("AT&T boss")).mine(["".join(earlier), "".join([*before, name, *after])], EVENT)
    holder = result.opinions[0].holder
    assert holder.text == name == result.document.text[holder.start : holder.end]


def test_a_holder_outside_the_document_is_an_error():
    with pytest.raises(ExtractionError, match="holder"):
        EcoMiner(Pointer("Nobody")).mine(ARTICLE, EVENT)


def test_one_persons_mentions_are_grouped(keyword_miner):
    texts = [SPEECHES, "Roe thinks so too.", "She thinks not.", "Tom Vale met Ann Vale. Vale thinks little."]
    (summary,) = digest(keyword_miner.mine_batch(list(map(Document, texts)), EVENT))
    assert [(h.name, len(h.mentions)) for h in summary.holders] == [("Ada Roe", 3), ("Ben Ash", 1), ("Vale", 1)]
    assert summary.holders[0].stances == {"negative": 3}
    assert summary.arguments[0].stances == {"negative": 6}


def test_every_view_shows_them(keyword_miner, run, monkeypatch):
    result, notes = keyword_miner.mine(SPEECHES, EVENT), "negative attitude, held by Roe"
    assert to_records([result])[0].items() >= {"type": "attitude", "holder": "Roe", "stance": "negative"}.items()
    assert "held by Roe" in result._repr_html_()
    assert notes in EcoMinerTool(miner=keyword_miner).invoke({"document": SPEECHES, "event": EVENT})
    assert "Ada Roe (2 negative)" in EcoDigestTool(miner=keyword_miner).invoke(
        {"documents": [SPEECHES], "event": EVENT}
    )
    monkeypatch.setattr(EcoMiner, "from_pretrained", lambda *_: EcoMiner(KeywordExtractor()))
    assert notes in run("mine", "-", "--event", EVENT, stdin=SPEECHES)[1]


def test_results_are_read_back_as_labels(keyword_miner, tmp_path):
    row = keyword_miner.mine(SPEECHES, EVENT).to_dict()
    row["opinions"][1]["holder"] = None
    row["opinions"][2] |= {"holder": None, "type": None, "stance": None}
    (path := tmp_path / "a.jsonl").write_text(json.dumps(row))
    assert [label.details for label in read_labelled(path)[0].labels] == [
        Details("attitude", "negative", Naming(1, 3, 6)),
        Details("attitude", "negative", by_author=True),
        Details(),
    ]
    path.write_text(json.dumps(row).replace("negative", "angry"))
    with pytest.raises(InputError, match="stance"):
        read_labelled(path)


def test_the_corpora_of_holders_and_stances(tmp_path):
    for folder in ("text", "attributions"):
        (tmp_path / folder).mkdir()
    (tmp_path / "text/a.txt").write_text("Mill shuts\n\nThen Ada Roe said it was sad. It is.")
    brat = "T1\tSource 17 24\tAda Roe\nT2\tContent 42 47;30 36\tit was\n"
    brat += "E1\tAttribution:T9 Content:T2 Source:T1\nE2\tContent:T2"
    (tmp_path / "attributions/a_01.ann").write_text(brat)
    (document,) = read_polnear(tmp_path)
    assert document.labels == (Label(1, 2, "", details=Details(holder=Naming(1, 5, 12), holder_is_phrase=True)),)

    targets = [{"mention": "Roe", "polarity": 6.0}, {"mention": "Ash", "polarity": 2.0}]
    (tmp_path / "m.jsonl").write_text(json.dumps({"sentence_normalized": "Roe beat Ash.", "targets": targets}))
    assert [(d.event, d.labels[0].details.stance) for d in read_newsmtsc(tmp_path / "m.jsonl")] == [
        ("Roe", "positive"),
        ("Ash", "negative"),
    ]

    (tmp_path / "d.jsonl").write_text('{"doc_id": 7, "first_sentence": 1, "type": "belief", "holder": null}')
    bare = LabelledDocument(7, 0, "x", ("a", "b"), (Label(0, 0, "x"), Label(1, 1, "x")))
    (detailed,) = add_details([bare], tmp_path / "d.jsonl")
    assert [label.details for label in detailed.labels] == [Details(), Details("belief", by_author=True)]
