"""What lets a task's checkpoint of the first release go on."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import refused
from toy_tasks import TASKS, records

import firth
from firth.base.digests import digest
from firth.base.options import FIRST_RULES
from firth.data.labelled import record_sources
from firth.data.labelled.columns import Columns
from firth.neural.tasks.task_parts import problem_kind

OLD = Path(__file__).parents[2] / "fixtures/templates/v1"

# What that release kept in a checkpoint as `train`, for 20 toy records.
DIGESTS = {
    "classify": "aa51483c8cc9eff3",
    "pair": "264268f48a060c7a",
    "similarity": "f8e447e757b861da",
    "choice": "60a574379ca0ec4a",
    "tag": "be1f0ea13699f06b",
    "answer": "16dacc07965187fd",
}


@pytest.mark.parametrize("task", TASKS)
def test_examples_keep_the_digest_that_checkpoints_hold(task):
    settings, _ = TASKS[task]
    kind = problem_kind(settings())
    found = record_sources.read(records(task, 20), Columns(kind.layout, labelled=True, asked={}), None)
    problem = kind.learnt_from(found, FIRST_RULES)
    assert digest([*problem.examples(found, labelled=True), problem.own_facts()]) == DIGESTS[task]


@pytest.mark.filterwarnings("ignore:.*longer than the window")
def test_a_fine_tuning_that_was_given_hidden_goes_on_with_it(tmp_path):
    """That release took `hidden` for a model that is not frozen, and only noted it."""
    folder = shutil.copytree(OLD / "checkpoint", tmp_path / "checkpoint")
    manifest = json.loads((folder / "firth.json").read_bytes())
    manifest["facts"]["hidden"] = 16
    (folder / "firth.json").write_text(json.dumps(manifest))

    def resume(hidden):
        task = firth.Pair(epochs=2, learning_rate=0.02, dropout=0.0, hidden=hidden)
        options = {"threads": 1, "precision": "float32", "checkpoint": folder, "resume": True}
        return firth.finetune(OLD / "start", task, train=records("pair", 60), **options)

    with refused("hidden.* is for frozen models"):
        resume(hidden=32)
    expected = json.loads((OLD / "expected.json").read_bytes())
    (result,) = resume(hidden=16).predict([tuple(expected["inputs"][0])])
    assert result.probabilities == pytest.approx(expected["pair"][0]["probabilities"], abs=1e-4)
