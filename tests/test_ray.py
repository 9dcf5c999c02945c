"""A real local Ray, with two actors."""

import json
import os

import psutil
import pytest
import ray

from eco_llm import Document, EcoMiner
from eco_llm.batch.ray import mine_dataset, mine_items_on_ray
from eco_llm.formats.inputs import Item
from tests.toy import ANSWER, ARTICLE, EVENT, found

pytestmark = pytest.mark.usefixtures("ray_cluster")


def test_a_killed_actor_loses_nothing(trained):
    documents = [Document(" ".join(ARTICLE[n % 4 :] * 3), n) for n in range(800)]
    items, options = (Item(document, EVENT) for document in documents), {"batch_size": 8}
    results = mine_items_on_ray(items, str(trained("joint")), {"dtype": "float32"}, options, actors=2)
    mined = [next(results)]
    actors = [p for p in psutil.Process(os.getpid()).children(recursive=True) if "_ItemStage" in " ".join(p.cmdline())]
    assert len(actors) == 2
    actors[0].kill()
    mined += results
    local = EcoMiner.from_pretrained(trained("joint"), dtype="float32").mine_batch(documents, EVENT)
    assert [(r.document, found(r)) for r in mined] == [(r.document, found(r)) for r in local]


def test_a_dataset_gains_a_result_column(trained):
    dataset = ray.data.from_items(
        [{"id": "007", "Body": " ".join(ARTICLE)}, {"id": "8", "Body": None}], override_num_blocks=1
    )
    good, bad = mine_dataset(dataset, EVENT, model=trained("generative"), actors=1).take_all()
    assert good["id"] == "007" and [o["argument"]["text"] for o in json.loads(good["result"])["opinions"]] == [
        a for *_, a in ANSWER
    ]
    assert json.loads(bad["result"])["error"]
