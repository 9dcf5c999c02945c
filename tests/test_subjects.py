import json
import random

import pytest

from eco_llm import EcoMiner, InputError, train
from eco_llm.extractors.mismatches import mismatch
from eco_llm.formats.labelled import read_labelled
from eco_llm.schema import Subject
from eco_llm.training.corpus import Corpus
from eco_llm.training.recipe import Recipe
from eco_llm.training.subjects import add_subjects
from tests.conftest import QUICK
from tests.toy import ANSWER, ARTICLE, EVENT, found


def write(file, *rows):
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


@pytest.fixture
def source(labelled, tmp_path):
    """Sentences on the staff are about the descriptor's last word, which no opinion targets."""
    rows = [
        {
            "doc_id": d.id,
            "views": [[label.first, *label.span] for label in d.labels],
            "facts": [[n, d.event.rindex(" ") + 1, len(d.event)] for n, s in enumerate(d.sentences) if "staff" in s],
        }
        for d in read_labelled(labelled)
    ]
    return {"path": labelled, "subjects": write(tmp_path / "subjects.jsonl", *rows)}


def test_a_fact_teaches_its_argument_and_stays_no_opinion(source, tiny_encoder, tmp_path):
    options = QUICK | {"base": tiny_encoder, "epochs": 6, "holdout": 0, "thresholds": {"en": 0.3}}
    miner = EcoMiner.from_pretrained(train([source], tmp_path / "model", **options))
    assert [argument.text for argument in miner.find_arguments(ARTICLE, EVENT, [(2, 2)])] == ["harbour"]
    assert found(miner.mine(ARTICLE, EVENT)) == ANSWER


def test_subjects_move_with_a_rewording_and_leave_a_mismatch(source, tmp_path):
    other = "Port is shut by Norland"
    file = write(tmp_path / "other.jsonl", {"event_id": EVENT, "event": other, "arguments": [[[0, 7], [16, 23]]]})
    recipe = Recipe(data=[source | {"rewordings": file, "passes": [9]}], epochs=1, holdout=0)
    documents = Corpus.read(recipe).epoch(0, random.Random(0))
    assert {other[slice(*s.span)] for d in documents if d.event == other for s in d.subjects} == {"Norland", other}
    assert {d.subjects for d in mismatch(documents, 1, random.Random(0))} == {()}


@pytest.mark.parametrize(
    "fault",
    [
        {"doc_id": 999},
        {"views": [[9, 0, 7]]},
        {"views": [[-1, 0, 7]]},
        {"facts": [[0, 0, 99]]},
        {"facts": [[0, 7, 8]]},
        {"facts": [[0, 7]]},
        {"facts": None},
    ],
)
def test_a_wrong_subject_names_its_line(labelled, tmp_path, fault):
    file = write(tmp_path / "subjects.jsonl", {"doc_id": 0, "views": [], "facts": []} | fault)
    with pytest.raises(InputError, match=r"subjects\.jsonl.*1"):
        Corpus.read(Recipe(data=[{"path": labelled, "subjects": file}]))


def test_ids_may_be_text_and_offsets_whole_decimals_but_the_file_not_empty(labelled, tmp_path):
    file = write(tmp_path / "subjects.jsonl", {"doc_id": "0", "views": [[1.0, 0.0, 7.0]], "facts": []})
    assert add_subjects(read_labelled(labelled), file)[0].subjects == (Subject(1, (0, 7), is_view=True),)
    with pytest.raises(InputError, match="empty"):
        add_subjects(read_labelled(labelled), write(file))
