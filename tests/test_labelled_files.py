import json

import pytest

from eco_llm import InputError
from eco_llm.formats.labelled import read_labelled
from eco_llm.schema import Label
from tests.toy import ARTICLE, EVENT


def write(tmp_path, row):
    (path := tmp_path / "data.jsonl").write_text("\n" + json.dumps(row))
    return path


def write_eco_bank(folder, split, documents):
    folder.mkdir(parents=True, exist_ok=True)
    rows = [
        {
            "Descriptor": {"event_id": d.event_id, "text": d.event},
            "Doc": {
                "doc_id": d.id,
                "title": "",
                "content": [{"sent_idx": i, "sent_text": s} for i, s in enumerate(d.sentences)],
            },
        }
        for d in documents
    ]
    (folder / f"{split}.doc.json").write_text(json.dumps(rows))
    (folder / f"{split}.ann.json").write_text(json.dumps([vars(a) for d in documents for a in d.annotations()]))


def test_a_result_is_training_data(keyword_miner, tmp_path):
    (document,) = read_labelled(write(tmp_path, keyword_miner.mine(" ".join(ARTICLE), EVENT).to_dict()))
    assert document.sentences == tuple(ARTICLE)
    assert document.labels == (Label(1, 1, "Norland", (0, 7), "entity"),)


@pytest.mark.parametrize(
    "edit",
    [
        {"last_sentence": 2},
        {"text": "Other."},
        {"argument": {"text": "harbour", "start": 0, "end": 7}},
        {"argument": "Tarn"},
    ],
)
def test_a_half_made_correction_is_refused_by_line(keyword_miner, tmp_path, edit):
    row = keyword_miner.mine(ARTICLE, EVENT).to_dict()
    row["opinions"][0] |= edit
    with pytest.raises(InputError, match="line 2"):
        read_labelled(write(tmp_path, row))


def test_an_opinion_may_cut_a_sentence(tmp_path):
    row = {
        "event": EVENT,
        "document": {"text": "It shut; how sad. End."},
        "opinions": [{"text": "how sad.", "argument": EVENT}],
    }
    (document,) = read_labelled(write(tmp_path, row))
    assert document.sentences == ("It shut;", "how sad.", "End.")
    assert document.labels == (Label(1, 1, EVENT, (0, len(EVENT)), "event"),)


def test_eco_bank_json(labelled, tmp_path):
    documents = read_labelled(labelled)
    write_eco_bank(tmp_path, "dev", documents)
    assert [d.annotations() for d in read_labelled(tmp_path / "dev.doc.json")] == [d.annotations() for d in documents]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_tab_format(tmp_path, encoding, newline):
    lines = [
        f"{EVENT}\tNorland",
        "Title",
        "Fact.\tO\tO",
        "Sad.\tB\tNorland",
        "Very.\tI\tNorland",
        "Bad.\tB\t港口",
        "-" * 54,
    ]
    (tmp_path / "dev.txt").write_bytes(newline.join(lines * 2).encode(encoding))
    first, second = read_labelled(tmp_path / "dev.txt")
    assert first.labels == second.labels == (Label(1, 2, "Norland", (0, 7)), Label(3, 3, "港口"))
    assert first.event_id == second.event_id and first.id != second.id
