import json
import random
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file

from eco_llm import EcoError, EcoMiner, InputError, train
from eco_llm.extractors.joint.network import Joint
from eco_llm.extractors.tags import BEGIN, INSIDE, OUTSIDE
from eco_llm.models.catalogue import bundled
from eco_llm.models.encoder import Encoder
from eco_llm.models.manifest import read_manifest
from eco_llm.schema import LabelledDocument
from eco_llm.training.corpus import Corpus
from eco_llm.training.recipe import Recipe, build_recipe
from tests.conftest import QUICK
from tests.toy import ANSWER, ARTICLE, EVENT, found, rows

METHODS = ["joint", "seq-mrc", "paircls-spanr", "generative"]
STILL = {"epochs": 1, "learning_rate": 1e-6, "head_learning_rate": 1e-6}


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns(trained, method):
    miner = EcoMiner.from_pretrained(trained(method))
    assert found(miner.mine(" ".join(ARTICLE), EVENT)) == ANSWER
    assert [a.text for a in miner.find_arguments(ARTICLE, EVENT, [(3, 3), (1, 1)])] == [EVENT, "Norland"]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_takes_awkward_input(trained, method):
    miner = EcoMiner.from_pretrained(trained(method))
    sentences = ["", "harbour " * 700, "😀 [SEP] <|end|> {{ x }}", *ARTICLE * 12]
    assert miner.mine(sentences, EVENT).opinions[-1].first_sentence > 40
    (argument,) = miner.find_arguments(sentences, " 港口 关闭\n", [(0, 9)])
    assert argument.text in "港口 关闭"
    assert {o.argument.text for o in miner.mine(ARTICLE, EVENT, arguments=["harbour"]).opinions} == {"harbour"}
    assert miner.mine(ARTICLE, EVENT, threshold=1).opinions == ()


@pytest.mark.parametrize(("method", "part"), [("joint", ""), ("seq-mrc", "eoe")])
def test_a_crf_learns_its_transitions_and_starts_no_opinion_in_its_middle(trained, method, part):
    moves = load_file(trained(method) / part / "head.safetensors")["crf.transitions"]
    assert moves[OUTSIDE, INSIDE] < -10
    assert moves[BEGIN, OUTSIDE] > moves[BEGIN, INSIDE] + 1


def test_any_two_steps_combine_and_save(trained, tmp_path):
    miner = EcoMiner.from_pretrained(f"{trained('paircls-spanr')}+{trained('seq-mrc') / 'ote'}")
    miner.save_pretrained(tmp_path / "saved")
    assert found(EcoMiner.from_pretrained(tmp_path / "saved").mine(ARTICLE, EVENT)) == ANSWER
    with pytest.raises(EcoError, match=r"FIRST\+SECOND"):
        EcoMiner.from_pretrained(tmp_path / "saved" / "eoe")


def test_full_fine_tuning(trained):
    folder = trained("seq-mrc", full=True, dropout=True, gradient_checkpointing=True, batch_size=4)
    assert (folder / "eoe" / "model.safetensors").exists()
    assert found(EcoMiner.from_pretrained(folder).mine(ARTICLE, EVENT)) == ANSWER


def test_training_further_keeps_what_was_learnt(trained):
    folder = trained("joint", start_from=trained("joint"), epochs=1, learning_rate=1e-6, head_learning_rate=1e-6)
    assert found(EcoMiner.from_pretrained(folder).mine(ARTICLE, EVENT)) == ANSWER


def weights(folder):
    return load_file(folder / "head.safetensors") | load_file(folder / "adapter_model.safetensors")


def test_only_the_named_weights_are_trained(trained):
    before = weights(trained("joint"))
    after = weights(trained("joint", start_from=trained("joint"), epochs=1, only=["head.tags", "head.crf"]))
    assert {name.split(".")[0] for name in before if (before[name] != after[name]).any()} == {"tags", "crf"}
    with pytest.raises(InputError, match=r"head\.tagz.*head\.tags"):
        trained("joint", only=["head.tagz"])


def test_a_trained_model_can_lose_its_top_layers(trained):
    whole = trained("generative")
    cut = trained("generative", start_from=whole, layers=1)
    before, after = (set(load_file(folder / "adapter_model.safetensors")) for folder in (whole, cut))
    assert after == {name for name in before if ".layers.0." in name} != before
    assert found(EcoMiner.from_pretrained(cut).mine(ARTICLE, EVENT)) == ANSWER
    with pytest.raises(InputError, match="only 1"):
        trained("generative", start_from=cut, layers=2)
    with pytest.raises(InputError, match="adapter above"):
        trained("generative", start_from=trained("generative", frozen_layers=1, epochs=1), layers=1)


def test_a_language_has_its_own_segment_cost(trained):
    still = STILL | {"start_from": trained("joint")}
    for language, answer in (("en", []), ("zh", ANSWER)):
        miner = EcoMiner.from_pretrained(trained("joint", **still, settings={"language_costs": {language: 9}}))
        assert found(miner.mine(ARTICLE, EVENT)) == answer


def test_a_segment_cost_replaces_those_that_are_inherited(trained):
    silent = trained("joint", **STILL, start_from=trained("joint"), settings={"language_costs": {"en": 9}})
    for settings, answer in (({}, []), ({"segment_cost": 0.15}, ANSWER)):
        miner = EcoMiner.from_pretrained(trained("joint", **STILL, start_from=silent, settings=settings))
        assert found(miner.mine(ARTICLE, EVENT)) == answer


def test_averaging_stops_half_way(trained):
    further = {"start_from": trained("joint"), "epochs": 1}
    start, end = weights(trained("joint")), weights(trained("joint", **further))
    mean = weights(trained("joint", **further, average_with_start=True))
    assert abs(start["tags.weight"] - end["tags.weight"]).max() > 0.005
    for name in mean.keys() - {"crf.transitions", "crf.start_transitions"}:
        assert mean[name] == pytest.approx((start[name] + end[name]) / 2, abs=1e-3, rel=2e-3)


def updates(folder):
    factors = {name: w.astype("float32") for name, w in load_file(folder / "adapter_model.safetensors").items()}
    return [factors[name.replace("lora_A", "lora_B")] @ factors[name] for name in sorted(factors) if "lora_A" in name]


def test_an_adapter_restarts_under_the_same_head(trained):
    start = trained("joint")
    restarted = trained("joint", start_from=start, restart_adapter=True, **STILL)
    assert max(abs(update).max() for update in updates(start)) > 0.01
    assert max(abs(update).max() for update in updates(restarted)) < 1e-4
    assert weights(restarted)["tags.weight"] == pytest.approx(weights(start)["tags.weight"], abs=1e-3)


def test_several_starts_are_averaged_by_their_updates(trained, tmp_path):
    starts = [trained("joint"), trained("joint", start_from=trained("joint"), restart_adapter=True, seed=1)]
    mean = train(output=tmp_path, start_from=starts, epochs=0)
    for ours, first, second in zip(updates(mean), *map(updates, starts), strict=True):
        left, sizes, right = np.linalg.svd((first + second) / 2)
        assert ours == pytest.approx(left[:, :8] * sizes[:8] @ right[:8], abs=1e-3)
    heads = [weights(start)["tags.weight"] for start in starts]
    assert weights(mean)["tags.weight"] == pytest.approx(sum(heads) / 2, abs=1e-3)
    assert found(EcoMiner.from_pretrained(mean).mine(ARTICLE, EVENT)) == ANSWER


def test_only_a_run_of_no_epochs_goes_without_data(trained, labelled, tmp_path):
    with pytest.raises(InputError, match="data is required"):
        train(output=tmp_path, start_from=trained("joint"))
    with pytest.raises(InputError, match="takes no data"):
        train(labelled, tmp_path, start_from=trained("joint"), epochs=0)
    folder = train(output=tmp_path, method="seq-mrc", start_from=[trained("seq-mrc")] * 2, epochs=0)
    assert found(EcoMiner.from_pretrained(folder).mine(ARTICLE, EVENT)) == ANSWER


def test_starts_that_do_not_fit_are_refused(trained):
    with pytest.raises(InputError, match="differ"):
        trained("joint", start_from=[trained("joint"), trained("joint", rank=4, epochs=1)])
    full = trained("joint", full=True, epochs=1)
    for options in ({"start_from": [full, full]}, {"start_from": full, "restart_adapter": True}):
        with pytest.raises(InputError, match="full weights"):
            trained("joint", **options)


def test_a_teacher_teaches_what_the_labels_lack(trained, tiny_encoder, tmp_path):
    first, *others = rows()
    lines = [json.dumps(row) for row in (first, *(row | {"opinions": []} for row in others))]
    (data := tmp_path / "unlabelled.jsonl").write_text("\n".join(lines))
    options = QUICK | {"base": tiny_encoder, "epochs": 6, "holdout": 0, "thresholds": {"en": 0.3}}
    alone, taught = (
        EcoMiner.from_pretrained(train(data, tmp_path / name, teacher=teacher, **options))
        for name, teacher in (("alone", None), ("taught", trained("joint")))
    )
    assert found(taught.mine(ARTICLE, EVENT)) == ANSWER and not alone.mine(ARTICLE, EVENT).opinions


@pytest.mark.parametrize("titles", [False, True])
def test_teachers_alone_can_teach(trained, tiny_encoder, tmp_path, titles):
    lines = [
        {
            "event": "x" if titles else row["event"],
            "document": row["document"] | {"title": row["event"]},
            "opinions": [],
        }
        for row in rows()
    ]
    (data := tmp_path / "unlabelled.jsonl").write_text("\n".join(map(json.dumps, lines)))
    source = {"path": data, "teacher_only": True, "titles_as_events": titles}
    options = QUICK | {"base": tiny_encoder, "epochs": 10, "thresholds": {"en": 0.3}}
    folder = train([source], tmp_path / "out", teacher=[trained("joint"), trained("joint", seed=1)], **options)
    assert found(EcoMiner.from_pretrained(folder).mine(ARTICLE, EVENT)) == ANSWER


def test_a_held_out_event_is_not_taught_under_its_titles(tmp_path):
    lines = [row | {"document": row["document"] | {"title": f"On {row['event']}"}} for row in rows()]
    (data := tmp_path / "titled.jsonl").write_text("\n".join(map(json.dumps, lines)))
    sources = [data, {"path": data, "teacher_only": True, "titles_as_events": True}]
    corpus = Corpus.read(Recipe(data=sources, teacher="eco-base", holdout=0.5))
    (_, kept), (_, taught) = corpus.sources
    assert len(kept) + len(corpus.held_out) == len(lines) > len(kept)
    assert [(d.event, d.labels) for d in taught] == [(f"On {d.event}", ()) for d in kept]


@pytest.mark.parametrize(
    ("source", "teacher", "message"),
    [
        ({"teacher_only": True}, None, "needs a teacher"),
        ({"titles_as_events": True}, "eco-base", "needs teacher_only"),
        ({"teacher_only": True, "holdout": 0.2}, "eco-base", "no labels to hold out"),
        ({"teacher_only": True, "titles_as_events": True}, "eco-base", "no titles"),
    ],
)
def test_data_that_no_teacher_can_label_is_refused(labelled, tmp_path, source, teacher, message):
    with pytest.raises(InputError, match=message):
        train([{"path": labelled} | source], tmp_path / "out", teacher=teacher)


def test_a_recipe_can_build_its_teacher(labelled, tiny_encoder, tmp_path, capfd):
    common = f'data = ["{labelled}"]\nepochs = 1\nbase = "{tiny_encoder}"\nbatch_size = 1000\n'
    (tmp_path / "teacher.toml").write_text(common)
    (tmp_path / "pupil.toml").write_text(f'{common}teacher = "teacher.toml"')
    assert (train(output=tmp_path / "out", recipe=tmp_path / "pupil.toml") / "eco_llm.json").exists()
    assert capfd.readouterr().err.count(" 0/1 ") == 2


@pytest.mark.parametrize("key", ["start_from", "teacher"])
def test_recipes_that_need_each_other_are_refused(labelled, tmp_path, key):
    for name, other in ("ab", "ba"):
        (tmp_path / f"{name}.toml").write_text(f'data = ["{labelled}"]\n{key} = "{other}.toml"')
    with pytest.raises(InputError, match="its own result"):
        train(output=tmp_path / "out", recipe=tmp_path / "a.toml")


@pytest.mark.parametrize(("method", "teacher"), [("joint", "seq-mrc"), ("mrc", "joint")])
def test_only_joint_models_teach_and_are_taught(trained, method, teacher):
    with pytest.raises(InputError, match="joint"):
        trained(method, teacher=trained(teacher))


def test_a_recipe_can_start_from_another(labelled, tiny_encoder, tmp_path):
    data = f'data = ["{{corpora}}/{labelled.name}"]\nepochs = 1\n'
    (tmp_path / "first.toml").write_text(f'{data}base = "{tiny_encoder}"\nsettings.window_tokens = 40')
    (tmp_path / "second.toml").write_text(f'{data}start_from = "first.toml"\nholdout = 0\nthresholds.en = 0.33')
    folder = train(output=tmp_path / "out", recipe=tmp_path / "second.toml", corpora=labelled.parent)
    manifest = json.loads((folder / "eco_llm.json").read_text())
    assert (manifest["settings"]["window_tokens"], manifest["thresholds"]) == (40, {"en": 0.33})
    assert not (folder / ".training").exists()


def test_a_stage_that_several_start_from_is_built_once(labelled, tiny_encoder, tmp_path, capfd):
    data = f'data = ["{labelled}"]\nepochs = 1\nholdout = 0\n'
    (tmp_path / "first.toml").write_text(f'{data}base = "{tiny_encoder}"\nbatch_size = 1000')
    (tmp_path / "branch.toml").write_text(f'{data}start_from = "first.toml"\nrestart_adapter = true')
    (tmp_path / "mean.toml").write_text(f'{data}start_from = ["first.toml", "branch.toml"]')
    assert (train(output=tmp_path / "out", recipe=tmp_path / "mean.toml") / "eco_llm.json").exists()
    assert capfd.readouterr().err.count(" 0/1 ") == 1


def test_a_saved_model_gives_the_same_results_in_a_new_process(trained, tmp_path):
    miner = EcoMiner.from_pretrained(trained("joint"))
    miner.save_pretrained(tmp_path / "saved")
    command = [
        sys.executable,
        "-m",
        "eco_llm",
        "mine",
        "-",
        "--event",
        EVENT,
        "--model",
        tmp_path / "saved",
        "--format",
        "jsonl",
    ]
    output = subprocess.run(command, input=" ".join(ARTICLE), capture_output=True, text=True, check=True).stdout
    assert json.loads(output)["opinions"] == miner.mine(" ".join(ARTICLE), EVENT).to_dict()["opinions"]


def test_an_interrupted_run_resumes_to_the_same_weights(trained, labelled, tiny_encoder, tmp_path, monkeypatch):
    options, trials, try_out = QUICK | {"base": tiny_encoder, "epochs": 2}, [], Corpus.try_out

    def interrupt_the_second(*arguments):
        trials.append(arguments)
        if len(trials) == 2:
            raise KeyboardInterrupt
        return try_out(*arguments)

    whole = trained("joint", epochs=2)
    monkeypatch.setattr(Corpus, "try_out", interrupt_the_second)
    with pytest.raises(KeyboardInterrupt):
        train(labelled, tmp_path, **options)
    with pytest.raises(InputError, match="other options"):
        train(labelled, tmp_path, **options, seed=1)
    train(labelled, tmp_path, **options)
    assert len(trials) == 3
    assert (tmp_path / "eco_llm.json").read_text() == (whole / "eco_llm.json").read_text()
    with pytest.raises(EcoError, match="not empty"):
        train(labelled, tmp_path, **options)


def test_a_run_that_never_started_does_not_block_the_folder(labelled, tiny_encoder, tmp_path):
    with pytest.raises(EcoError, match="base model"):
        train(labelled, tmp_path / "out", method="seq-mrc", base=tmp_path)
    assert (train(labelled, tmp_path / "out", method="mrc", base=tiny_encoder, epochs=1) / "README.md").exists()


def test_held_out_events_leave_every_source(labelled):
    corpus = Corpus.read(Recipe(data=[{"path": labelled, "holdout": 0.25}, {"path": labelled, "holdout": 0}]))
    events = {document.event for document in corpus.held_out}
    assert len(events) == 6
    assert events.isdisjoint(document.event for _, documents in corpus.sources for document in documents)


@pytest.mark.parametrize(
    "options",
    [
        {"epocs": 1},
        {"method": "crf"},
        {"epochs": 0},
        {"settings": {"size": 1}},
        {"average_with_start": True},
        {"restart_adapter": True},
    ],
)
def test_wrong_options_are_named(labelled, tmp_path, options):
    with pytest.raises(InputError, match=next(iter(options))):
        train(labelled, tmp_path, **options)


@pytest.mark.parametrize("path", sorted(bundled("adapters").glob("recipes/**/*.toml")), ids=lambda path: path.name)
def test_recipes_are_valid(path):
    recipe = build_recipe(path, "corpora", {})
    assert len(recipe.parts()) in (0, 2)
    assert all(source.path.exists() or source.path.parts[0] == "corpora" for source in recipe.data)


def test_masking_hides_only_the_text(trained):
    folder = trained("joint")
    manifest = read_manifest(folder).model_copy(update={"settings": {"masking": 0.5, "mismatches": 0}})
    network = Joint(Encoder.load(folder, manifest, "cpu", trainable=True), manifest)
    document = LabelledDocument(0, 0, EVENT, tuple(ARTICLE * 9), ())
    ((lesson,),) = (example.item for example in network.examples([document], random.Random(0)))
    mask, hidden = network.backbone.hub_tokenizer.mask_token_id, 0
    for window, plain in zip(lesson.reading.windows, network.reader.document(ARTICLE * 9, EVENT).windows, strict=True):
        changed = {at for at, token in enumerate(window.pair.ids) if token != plain.pair.ids[at]}
        assert changed <= set(range(plain.pair.second_at, len(plain.pair.ids) - 1))
        assert {window.pair.ids[at] for at in changed} <= {mask}
        hidden += len(changed)
    assert hidden / sum(sum(window.lengths) for window in lesson.reading.windows) == pytest.approx(0.5, abs=0.1)
