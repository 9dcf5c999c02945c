import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eco_llm import InputError, evaluate
from eco_llm.formats.ecobank import annotation_file
from eco_llm.schema import Annotation
from eco_llm.scoring.calibration import calibration_error, fit_calibration
from eco_llm.scoring.metrics import LEVELS, TASKS, overlap_f1
from eco_llm.scoring.mistakes import errors_by_cause, outcomes_by_length
from eco_llm.scoring.scores import Answers, Gold, score

GOLD = [
    Annotation(0, 0, 0, 1, "a"),
    Annotation(0, 0, 3, 3, "b"),
    Annotation(1, 1, 0, 0, "c"),
    Annotation(1, 1, 5, 5, "c"),
]
GUESS = [
    Annotation(0, 0, 0, 0, "a"),
    Annotation(0, 0, 3, 3, "a"),
    Annotation(1, 1, 0, 0, "c"),
    Annotation(1, 2, 0, 0, "c"),
]

rows = st.builds(
    lambda doc, first, more, argument: Annotation(doc // 2, doc, first, first + more, argument),
    st.integers(0, 5),
    st.integers(0, 4),
    st.integers(0, 2),
    st.sampled_from("ab"),
)


def test_a_worked_example():
    scores = score(Gold(GOLD), Answers(GUESS))
    assert scores["end_to_end"]["segment"]["f1"] == 1 / 4
    assert scores["eoe"]["segment"]["f1"] == 2 / 4
    assert scores["end_to_end"]["sentence"]["precision"] == 2 / 4
    assert scores["eoe"]["sentence"]["recall"] == 3 / 5
    assert set(errors_by_cause(GOLD, GUESS).values()) == {1}
    by_length = outcomes_by_length(GOLD, GUESS)
    assert by_length["1"] == {"correct": 2, "partly correct": 0, "missed": 1}
    assert by_length["2"]["partly correct"] == 1


@given(st.lists(rows, max_size=8), st.lists(rows, max_size=8))
def test_scores_are_over_sets_and_symmetric(gold, guess):
    gold, guess = [GOLD[0], *gold], [GUESS[0], *guess]
    forward, backward = score(Gold(gold), Answers(guess * 2)), score(Gold(guess), Answers(gold))
    for task in TASKS:
        for level in LEVELS:
            assert forward[task][level]["precision"] == backward[task][level]["recall"]
            low, high = forward[task][level]["f1_interval"]
            assert 0 <= low <= forward[task][level]["f1"] <= high <= 1


def test_no_predictions_score_zero():
    assert score(Gold(GOLD), Answers([]))["eoe"]["segment"] == {
        "precision": 0,
        "recall": 0,
        "f1": 0,
        "f1_interval": [0, 0],
    }


def test_the_paired_test_tells_a_real_difference_from_none():
    gold = [Annotation(n, n, 0, 0, "a") for n in range(20)]
    better = score(Gold(gold), Answers(gold), Answers(gold[:5]))["comparison"]["eoe"]["segment"]
    same = score(Gold(gold), Answers(gold[:5]), Answers(gold[:5]))["comparison"]["eoe"]["segment"]
    assert better["difference"] == pytest.approx(0.6) and better["p_value"] < 0.01
    assert same["difference"] == 0 and same["p_value"] == 1


def test_overlap_is_on_words():
    assert overlap_f1("pilots' strike", "strike") == pytest.approx(2 / 3)
    assert overlap_f1("飞行员罢工", "罢工") == pytest.approx(2 / 3)


def test_evaluate_files(tmp_path):
    (tmp_path / "gold.ann.json").write_bytes(annotation_file(GOLD))
    (tmp_path / "pred.ann.json").write_bytes(annotation_file(GUESS))
    assert evaluate(tmp_path / "gold.ann.json", tmp_path / "pred.ann.json")["eoe"]["segment"]["f1"] == 0.5
    (tmp_path / "bad.json").write_text(json.dumps([{"doc_id": 1}]))
    with pytest.raises(InputError, match=r"bad\.json.*event_id"):
        evaluate(tmp_path / "gold.ann.json", tmp_path / "bad.json")


def test_evaluate_a_model(keyword_miner, labelled, tmp_path):
    scores = evaluate(labelled, model=keyword_miner, save_predictions=tmp_path / "saved.json")
    assert scores["end_to_end"]["segment"]["precision"] == 1 and scores["end_to_end"]["segment"]["recall"] == 0.5
    assert scores["ote"]["accuracy"] == scores["ote"]["always_whole_event"]["accuracy"] == 0.5
    assert scores["ote"]["by_kind"]["entity"]["accuracy"] == 1
    assert evaluate(labelled, tmp_path / "saved.json")["eoe"] == scores["eoe"]


def test_calibration_is_measured_and_recovered():
    rng = np.random.default_rng(0)
    odds = rng.normal(0, 1.5, 20_000)
    scores, chances = 1 / (1 + np.exp(-odds)), 1 / (1 + np.exp(-(0.5 * odds + 1)))
    right = rng.random(len(odds)) < chances
    assert fit_calibration(scores, right) == pytest.approx((0.5, 1), abs=0.05)
    assert calibration_error(chances, right) < 0.01 < 0.15 < calibration_error(scores, right)
    assert calibration_error([0.2, 0.25, 1.0], [False, True, True]) == pytest.approx(2 * 0.275 / 3)
