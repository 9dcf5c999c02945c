"""From a recipe to a checkpoint folder."""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path

from accelerate import Accelerator, DistributedDataParallelKwargs

from eco_llm.errors import InputError
from eco_llm.extractors.checkpoints import Checkpoint
from eco_llm.extractors.joint.extractor import JointExtractor
from eco_llm.extractors.joint.network import Joint
from eco_llm.extractors.joint.teacher import Teacher
from eco_llm.extractors.methods import network_class
from eco_llm.formats.files import StrPath, blame
from eco_llm.models.catalogue import require_vacant
from eco_llm.models.hardware import choose_device
from eco_llm.models.manifest import MANIFEST, TWO_STEP, Manifest, read_manifest, write_manifest
from eco_llm.training.card import write_card
from eco_llm.training.corpus import Corpus
from eco_llm.training.loop import fit
from eco_llm.training.parsed import ParsedCorpus
from eco_llm.training.recipe import Recipe, build_recipe
from eco_llm.training.starts import starting_network

UNFINISHED = ".training"
"""The folder, inside the output, that holds a run's state until it ends."""


def run_recipe(
    recipe: Recipe, output: Path, device: str | None, corpora: StrPath | None = None, stages: Path | None = None
) -> None:
    """Train into `output`, going on from where an earlier run of the same recipe stopped.

    The recipes that it starts or learns from are built in `stages`, each once however many name it.
    """
    stages = stages or output / UNFINISHED
    _refuse_circles(recipe, corpora)
    corpus = (ParsedCorpus if recipe.method == "parser" else Corpus).read(recipe) if recipe.epochs else Corpus([], [])
    parts = recipe.parts()
    for part in parts.values() or [recipe]:
        with blame(f"The settings of {part.method}"):
            network_class(part.method).settings_class.model_validate(part.settings)
        if part.teacher and {part.method, *(_method(name, corpora) for name in part.teacher)} != {"joint"}:
            raise InputError("A teacher is for the joint method, and is a joint model such as eco-base.")
    distributed = DistributedDataParallelKwargs(find_unused_parameters=True)
    accelerator = Accelerator(device_placement=False, kwargs_handlers=[distributed])
    place = accelerator.device if accelerator.num_processes > 1 else choose_device(device)
    if accelerator.is_main_process:
        _claim(output, recipe.model_dump_json() + corpus.digest())
    accelerator.wait_for_everyone()

    def build(earlier: Recipe, folder: Path) -> str:
        if not (folder / MANIFEST).exists() or (folder / UNFINISHED).exists():
            run_recipe(earlier, folder, device, corpora, stages)
        return str(folder)

    def find(name: str) -> tuple[Path, Manifest]:
        if name.endswith(".toml"):
            key = hashlib.sha256(bytes(Path(name).resolve())).hexdigest()[:8]
            name = build(build_recipe(name, corpora, {}), stages / f"{Path(name).stem}-{key}")
        found = {manifest.method: (folder, manifest) for folder, manifest in Checkpoint.find(name).parts}
        if recipe.method not in found:
            raise InputError(f"{name} holds {'-'.join(found)}: set that as the method, to train it further.")
        return found[recipe.method]

    if parts:
        for step, part in parts.items():
            build(part, output / step)
        if accelerator.is_main_process:
            write_card(output, recipe, corpus, None)
            write_manifest(output, Manifest(method=TWO_STEP, languages=read_manifest(output / "eoe").languages))
    else:
        starts, teachers = (list(map(find, names)) for names in (recipe.start_from, recipe.teacher))
        network = starting_network(starts, recipe, corpus, place)
        if teachers and isinstance(network, Joint):
            network.teacher = Teacher([JointExtractor.load(*teacher, place) for teacher in teachers])
        trial = fit(network, recipe, corpus, accelerator, output / UNFINISHED / "state.pt") if recipe.epochs else None
        if accelerator.is_main_process:
            if trial:
                thresholds = network.manifest.thresholds | trial.thresholds
                network.manifest = network.manifest.model_copy(update={"thresholds": thresholds})
            write_card(output, recipe, corpus, trial)
            network.save(output)
    if accelerator.is_main_process:
        shutil.rmtree(output / UNFINISHED)
    accelerator.wait_for_everyone()


def _method(name: str, corpora: StrPath | None) -> str:
    if name.endswith(".toml"):
        return build_recipe(name, corpora, {}).method
    return "-".join(manifest.method for _, manifest in Checkpoint.find(name).parts)


def _refuse_circles(recipe: Recipe, corpora: StrPath | None, later: tuple[Path, ...] = ()) -> None:
    for part in recipe.parts().values() or [recipe]:
        for file in (Path(name).resolve() for name in (*part.start_from, *part.teacher) if name.endswith(".toml")):
            if file in later:
                raise InputError(f"The recipe {file} needs its own result, through start_from or teacher.")
            _refuse_circles(build_recipe(file, corpora, {}), corpora, (*later, file))


def _claim(output: Path, fingerprint: str) -> None:
    """Refuse a folder that holds anything but an unfinished run of this recipe on this data."""
    record = output / UNFINISHED / "recipe.txt"
    # A run that failed before its first save has nothing to lose.
    if record.exists() and not any(path.suffix in (".pt", ".safetensors") for path in output.rglob("*")):
        for folder in [*output.glob(f"*/{UNFINISHED}"), record.parent]:
            shutil.rmtree(folder)
            with suppress(OSError):
                folder.parent.rmdir()
    if record.exists():
        if record.read_text(encoding="utf-8") != fingerprint:
            raise InputError(f"{output} holds an unfinished run with other options or data. Choose another folder.")
    else:
        require_vacant(output)
        record.parent.mkdir(parents=True)
        record.write_text(fingerprint, encoding="utf-8")
