"""Arguments from a second model, beside a joint model's opinions."""

from dataclasses import replace

import pytest

from eco_llm import EcoError, EcoMiner
from eco_llm.extractors import checkpoints
from tests.toy import ANSWER, ARTICLE, EVENT, found


@pytest.fixture(scope="module")
def miner(trained):
    return EcoMiner.from_pretrained(f"{trained('joint')}+{trained('reread')}")


def test_it_learns_and_is_chosen_by_its_accuracy(miner, trained):
    assert found(miner.mine(ARTICLE, EVENT)) == ANSWER
    assert "OTE accuracy on the" in (trained("reread") / "README.md").read_text("utf-8")


def test_it_reads_only_the_opinions(miner, monkeypatch):
    encoder, tokens = miner.extractor.ote.encoder, []
    read = encoder.read

    def counting(pairs, keep):
        tokens.append(sum(len(pair.ids) for pair in pairs))
        return read(pairs, keep)

    monkeypatch.setattr(encoder, "read", counting)
    for article in (ARTICLE, ARTICLE * 20):
        assert [a.text for a in miner.find_arguments(article, EVENT, [(3, 3), (1, 1)])] == [EVENT, "Norland"]
    assert tokens[0] == tokens[1] > 0


def test_awkward_input(miner):
    sentences = ["", "harbour " * 700, "😀 [SEP] {{ x }}", *ARTICLE]
    assert all(a.text in "港口 关闭" for a in miner.find_arguments(sentences, " 港口 关闭\n", [(0, 0), (0, 5)]))
    assert {o.argument.text for o in miner.mine(ARTICLE, EVENT, arguments=["harbour"]).opinions} == {"harbour"}
    assert miner.mine(ARTICLE, EVENT, threshold=1).opinions == ()
    assert list(map(found, miner.mine_batch([ARTICLE, ARTICLE[:1], ARTICLE], EVENT))) == [ANSWER, [], ANSWER]


def test_alone_it_takes_the_default_models_opinions_and_is_saved_with_them(trained, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "DEFAULT_MODEL", str(trained("joint")))
        EcoMiner.from_pretrained(trained("reread")).save_pretrained(tmp_path / "saved")
    saved = EcoMiner.from_pretrained(tmp_path / "saved")
    assert found(saved.mine(ARTICLE, EVENT)) == ANSWER
    assert saved.extractor.eoe.encoder.width == saved.extractor.ote.encoder.width


def test_it_cannot_find_opinions(trained):
    with pytest.raises(EcoError, match=r"FIRST\+SECOND"):
        EcoMiner.from_pretrained(f"{trained('reread')}+{trained('joint')}")


def test_a_joint_model_keeps_its_details_under_anothers_arguments(trained):
    joint = trained("joint", settings={"details": True})
    own = EcoMiner.from_pretrained(joint).mine(ARTICLE, EVENT).opinions
    assert own and all(opinion.type and opinion.stance for opinion in own)
    for other in ("reread", "seq-mrc"):
        paired = EcoMiner.from_pretrained(f"{joint}+{trained(other)}").mine(ARTICLE, EVENT).opinions
        assert all(opinion.stance for opinion in paired)
        assert [replace(o, argument=None, stance=None) for o in paired] == [
            replace(o, argument=None, stance=None) for o in own
        ]
