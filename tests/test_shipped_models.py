"""The checkpoints in adapters/, with their real base models."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from eco_llm import EcoMiner, LanguageError
from eco_llm.extractors.joint.relevance import chance_related
from eco_llm.models.catalogue import shipped_models
from eco_llm.parsing import EventParser
from tests.conftest import EXAMPLES

EXAMPLE = {
    language: json.loads((EXAMPLES / f"strike-{language}.jsonl").read_text("utf-8")) for language in ("en", "zh")
}
OPINION = {"en": "badly managed", "zh": "管理混乱"}


def has_the_opinion(result, language):
    return any(OPINION[language] in opinion.text for opinion in result.opinions)


@pytest.fixture(scope="module", params=["eco-base", "eco-fast"])
def joint(request):
    return EcoMiner.from_pretrained(request.param)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_joint_models_mine_the_example(joint, language):
    result = joint.mine(EXAMPLE[language]["text"], EXAMPLE[language]["event"])
    assert has_the_opinion(result, language)
    assert not any("30" in opinion.text for opinion in result.opinions)
    assert all(opinion.argument.kind and opinion.type and opinion.stance for opinion in result.opinions)
    (opinion,) = (opinion for opinion in result.opinions if OPINION[language] in opinion.text)
    assert opinion.stance == "negative" and opinion.start <= opinion.holder.start < opinion.end


@pytest.mark.parametrize(
    ("language", "event"), [("en", "Kelby United sack their manager"), ("zh", "临江队主教练宣布辞职")]
)
def test_an_unrelated_event_has_no_opinions(joint, language, event):
    assert joint.mine(EXAMPLE[language]["text"], event).opinions == ()


def test_an_unrelated_article_is_not_read_whole_unless_everything_is_asked_for(joint, monkeypatch):
    text, events, tokens = EXAMPLE["en"]["text"] * 8, ["Kelby United sack their manager", EXAMPLE["en"]["event"]], []
    read = joint.extractor.encoder.read

    def counting(pairs, keep):
        tokens.extend(len(pair.ids) for pair in pairs)
        return read(pairs, keep)

    monkeypatch.setattr(joint.extractor.encoder, "read", counting)
    assert joint.mine(text, events[0]).opinions == () and 0 < sum(tokens) < 200
    assert joint.mine(text, events[0], threshold=0).opinions and sum(tokens) > 1000
    results = joint.mine_batch([text] * 4, events * 2)
    assert [has_the_opinion(result, "en") for result in results] == [False, True] * 2


def test_doubt_about_an_article_means_no_unless_it_says_the_event(eco_base):
    event, reader = "Kelby United sack their manager", eco_base.extractor.reader
    saying, silent = (reader.document([text, "Fans hate it."], event) for text in (f"{event} today.", "He is gone."))
    assert chance_related(silent, 0) < 0.1 and chance_related(saying, 0) > 0.9
    assert chance_related(silent, 4) > 0.9 and chance_related(saying, -4) < 0.1


def test_eco_large_gives_eco_bases_opinions_its_own_arguments(eco_base):
    texts, events = ([example[key] for example in EXAMPLE.values()] for key in ("text", "event"))
    large, base = (miner.mine_batch(texts, events) for miner in (EcoMiner.from_pretrained("eco-large"), eco_base))
    for language, airline, ours, theirs in zip(EXAMPLE, ("Norland Air", "北岭航空"), large, base, strict=True):
        assert [(o.text, o.score, o.holder) for o in ours.opinions] == [
            (o.text, o.score, o.holder) for o in theirs.opinions
        ]
        (opinion,) = (opinion for opinion in ours.opinions if OPINION[language] in opinion.text)
        assert (opinion.argument.text, opinion.argument.kind, opinion.stance) == (airline, "entity", "negative")


def test_an_opinion_in_sentence_300_is_found(eco_base):
    filler = " ".join(f"Gate {n} opened at noon." for n in range(300))
    assert has_the_opinion(eco_base.mine(f"{filler}\n\n{EXAMPLE['en']['text']}", EXAMPLE["en"]["event"]), "en")


def test_neighbours_and_threads_change_nothing(eco_base):
    texts, events = ([example[key] for example in EXAMPLE.values()] * 2 for key in ("text", "event"))
    with ThreadPoolExecutor(4) as threads:
        alone = [result.triples() for result in threads.map(eco_base.mine, texts, events)]
    assert [result.triples() for result in eco_base.mine_batch(texts, events)] == alone


@pytest.mark.parametrize("name", [name for name in shipped_models() if name.endswith(("-en", "-zh"))])
def test_single_language_models(name):
    miner, language = EcoMiner.from_pretrained(name), name[-2:]
    assert has_the_opinion(miner.mine(EXAMPLE[language]["text"], EXAMPLE[language]["event"]), language)
    other = EXAMPLE["zh" if language == "en" else "en"]
    with pytest.raises(LanguageError):
        miner.mine(other["text"], other["event"])


def test_the_parser_reads_raw_italian_and_english():
    parser = EventParser.from_pretrained()
    (sentence,) = parser.parse_text("I piloti della compagnia non hanno firmato il contratto.")
    (root,) = (token for token in sentence.tokens if token.head == 0)
    assert (root.form, root.event["polarity"]) == ("firmato", "NEG")
    assert [token.deprel for token in sentence.tokens[:5]] == ["det", "nsubj", "case", "det", "nmod"]
    assert parser.events(EXAMPLE["en"]["text"])[0].startswith("Norland Air cancelled 212 flights")


@pytest.mark.parametrize("name", shipped_models())
def test_each_has_a_card_and_a_recipe_and_is_small(name):
    folder = shipped_models()[name]
    assert "non-commercial" in (folder / "README.md").read_text("utf-8")
    assert (folder.parent / "recipes" / f"{name}.toml").exists()
    assert sum(path.stat().st_size for path in folder.rglob("*")) < (9.1e6 if name == "eco-large" else 9e6)
