import asyncio
import subprocess
import sys
from itertools import count, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eco_llm import Document, EcoMiner, ExtractionError, InputError, LanguageError, load_results
from eco_llm.extractors.protocols import Prediction, ScoredSegment, Target
from eco_llm.formats.results import result_line
from eco_llm.jobs import MAX_DOCUMENT_CHARACTERS
from tests.test_text import texts
from tests.toy import EVENT, KeywordExtractor, found

FRENCH = "Le gouvernement a annoncé lundi une grève des pilotes qui devrait durer plusieurs jours."


@given(st.lists(texts | st.just(" I think so. "), max_size=5).map("".join), st.sampled_from([EVENT, " 😀 a\tb "]))
def test_offsets_point_into_the_text_as_given(text, event):
    result = EcoMiner(KeywordExtractor()).mine(text, event)
    assert result.document.text == text
    assert sum(opinion.text.count("think") for opinion in result.opinions) == text.count("think")
    assert list(result.opinions) == sorted(result.opinions, key=lambda opinion: opinion.start)
    for opinion in result.opinions:
        assert opinion.text == text[opinion.start : opinion.end]
        assert opinion.argument.text == event[opinion.argument.start : opinion.argument.end]


def test_a_list_of_sentences_is_kept_as_given(keyword_miner):
    result = keyword_miner.mine(["One. Two.", "", " I think so. Yes. "], EVENT)
    assert result.document.text == "One. Two.\n\n I think so. Yes. "
    assert found(result) == [(2, 2, "Norland")]
    assert result.triples() == [(EVENT, " I think so. Yes. ", "Norland")]


@pytest.mark.parametrize("doc", ["", " \r\n", [], ["", " "], Document("")])
def test_a_blank_document_has_no_opinions(keyword_miner, doc):
    result = keyword_miner.mine(doc, EVENT)
    assert result.opinions == () and result.error is None


@pytest.mark.parametrize(
    ("doc", "event", "options", "message"),
    [
        ("Text.", " ", {}, "blank"),
        ("Text.", "word " * 100, {}, "too long"),
        ("Text.", None, {}, "must be a string"),
        (b"Text.", EVENT, {}, "bytes"),
        (["Text.", 3], EVENT, {}, "list of strings"),
        pytest.param("a" * (MAX_DOCUMENT_CHARACTERS + 1), EVENT, {}, "limit", id="overlong"),
        ("Text.", EVENT, {"threshold": 2}, "threshold"),
        ("Text.", EVENT, {"language": "xx-nonsense"}, "language"),
        ("Text.", EVENT, {"arguments": "Norland"}, "list"),
        ("Text.", EVENT, {"arguments": ["Tarn"]}, "not a part"),
    ],
)
def test_bad_input_is_refused(keyword_miner, doc, event, options, message):
    with pytest.raises(InputError, match=message):
        keyword_miner.mine(doc, event, **options)


def test_another_language_is_refused_by_name_unless_it_is_set(keyword_miner):
    with pytest.raises(LanguageError, match="French"):
        keyword_miner.mine(FRENCH, EVENT)
    assert keyword_miner.mine(FRENCH, EVENT, language="fr").error is None


@pytest.mark.parametrize(
    ("docs", "events"), [("Text.", EVENT), (["a", "b"], [EVENT]), (iter("ab"), iter([EVENT])), ({"a": 1}, EVENT)]
)
def test_batches_need_a_list_and_matching_events(keyword_miner, docs, events):
    with pytest.raises(InputError):
        keyword_miner.mine_batch(docs, events)


def test_a_failure_is_raised_or_recorded_and_spares_its_neighbours(keyword_miner):
    docs = ["I think so.", Document("BOOM", id="007"), None, FRENCH, "I think not."]
    results = keyword_miner.mine_batch(docs, EVENT, on_error="record")
    assert [bool(result.error) for result in results] == [False, True, True, True, False]
    assert [len(result.opinions) for result in results] == [1, 0, 0, 0, 1]
    assert results[1].document.id == "007"
    with pytest.raises(ExtractionError, match="boom"):
        keyword_miner.mine_batch(docs, EVENT)


def test_mine_iter_is_lazy(keyword_miner):
    results = keyword_miner.mine_iter((Document("I think so.", id=i) for i in count()), EVENT)
    assert [result.document.id for result in islice(results, 3)] == [0, 1, 2]


@pytest.mark.parametrize(
    ("segment", "span"), [((0, 5, 0.5), (0, 7)), ((0, 0, 0.5), (3, 99)), ((0, 0, float("nan")), (0, 7))]
)
def test_an_impossible_answer_is_an_error(segment, span):
    class Wrong:
        def extract(self, tasks):
            return [[Prediction(ScoredSegment(*segment), Target(span))]]

    with pytest.raises(ExtractionError):
        EcoMiner(Wrong()).mine("Text.", EVENT)


def test_find_arguments_checks_segments(keyword_miner):
    assert keyword_miner.find_arguments("One. Two.", EVENT, [(0, 1)], arguments=[EVENT])[0].kind == "event"
    with pytest.raises(InputError, match="has 2"):
        keyword_miner.find_arguments("One. Two.", EVENT, [(1, 2)])


def test_results_load_back_whole(keyword_miner, tmp_path):
    docs = [Document("我认为\u2028好。\ud83d I think so.", "007", "Title", {"n": 1}), "BOOM"]
    results = keyword_miner.mine_batch(docs, EVENT, on_error="record")
    (tmp_path / "results.jsonl").write_bytes(b"".join(map(result_line, results)))
    assert load_results(tmp_path / "results.jsonl") == results


def test_runnable(keyword_miner):
    runnable, good = keyword_miner.as_runnable(), {"document": "I think so.", "event": EVENT}
    assert (runnable | found).invoke(good) == [(0, 0, "Norland")]
    first, second = asyncio.run(runnable.abatch([good, good | {"document": "BOOM"}], return_exceptions=True))
    assert found(first) == [(0, 0, "Norland")] and isinstance(second, ExtractionError)


def test_importing_the_package_and_its_command_leaves_torch_alone():
    code = "import sys, eco_llm.cli; sys.exit(any(name in sys.modules for name in ('torch', 'transformers')))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
