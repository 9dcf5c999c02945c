import json
import random

import pytest

from eco_llm import InputError
from eco_llm.extractors.mismatches import mismatch
from eco_llm.schema import LabelledDocument
from eco_llm.training.corpus import Corpus
from eco_llm.training.recipe import Recipe
from eco_llm.training.rewordings import read_rewordings
from tests.toy import EVENT

OTHER = "Port is shut by Norland Ltd"


def corpus(labelled, folder, arguments):
    (file := folder / "rewordings.jsonl").write_text(
        json.dumps({"event_id": EVENT, "event": OTHER, "arguments": arguments})
    )
    return Corpus.read(Recipe(data=[{"path": labelled, "rewordings": file, "passes": [20]}], epochs=1, holdout=0))


def test_arguments_move_with_the_descriptor(labelled, tmp_path):
    documents = corpus(labelled, tmp_path, [[[0, 7], [16, 27]]]).epoch(0, random.Random(0))
    seen = {(d.event, *sorted(label.argument for label in d.labels)) for d in documents if d.event_id == EVENT}
    assert seen == {(EVENT, "Norland", EVENT), (OTHER, "Norland Ltd", OTHER)}
    assert all(d.event[slice(*label.span)] == label.argument for d in documents for label in d.labels)


def test_a_rewording_that_lacks_an_argument_is_not_used(labelled, tmp_path):
    assert OTHER not in {d.event for d in corpus(labelled, tmp_path, []).epoch(0, random.Random(0))}


@pytest.mark.parametrize(
    "arguments", [[[[0, 7], [16, 99]]], [[[0, 7], [5, 5]]], [[0, 7]], None, [[[None, 7], [0, 4]]], [[[0, 99], [0, 4]]]]
)
def test_a_wrong_rewording_names_its_line(labelled, tmp_path, arguments):
    with pytest.raises(InputError, match=r"rewordings\.jsonl.*1"):
        corpus(labelled, tmp_path, arguments)


def test_ids_may_be_text_and_offsets_whole_decimals_but_some_event_must_match(tmp_path):
    line = {"event_id": "3", "event": OTHER, "arguments": [[[0.0, 7.0], [16.0, 23.0]]]}
    (file := tmp_path / "rewordings.jsonl").write_text(json.dumps(line))
    (rewording,) = read_rewordings(file, {3: EVENT})[EVENT]
    assert OTHER[slice(*rewording.spans[0, 7])] == "Norland"
    with pytest.raises(InputError, match="none of its data's events"):
        read_rewordings(file, {4: EVENT})


def test_a_reworded_event_is_never_a_mismatch():
    events = [(1, EVENT), (1, "Quay gets locked"), (2, "Kelby wins final")]
    documents = [LabelledDocument(0, number, event, ("It is so.", "Yes."), ()) for number, event in events] * 20
    pairs = {(d.event_id, d.event) for d in mismatch(documents, 1, random.Random(0))}
    assert (1, "Kelby wins final") in pairs and pairs.isdisjoint(events)
