"""The fixtures are of a GPT whose tokenizer puts a piece before each text, which the first template did not."""

import json
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from helpers import refused
from toy_tasks import records

import firth

OLD = Path(__file__).parents[2] / "fixtures/templates/v1"
EXPECTED = json.loads((OLD / "expected.json").read_bytes())
PAIRS = list(map(tuple, EXPECTED["inputs"]))

pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")  # of an empty text, and of long ones


def numbers(model):
    return [
        result.score if hasattr(result, "score") else result.probabilities["yes"] for result in model.predict(PAIRS)
    ]


def expected(task):
    found = [result.get("score") or result["probabilities"]["yes"] for result in EXPECTED[task]]
    return pytest.approx(found, abs=1e-4)


def finetune(**options):
    task = firth.Pair(epochs=2, learning_rate=0.02, dropout=0.0)
    return firth.finetune(OLD / "start", task, train=records("pair", 60), threads=1, precision="float32", **options)


@pytest.mark.parametrize(("name", "task"), [("pair", "pair"), ("export", "pair"), ("similarity", "similarity")])
def test_an_old_model_keeps_its_predictions_also_when_it_is_saved_again(name, task, tmp_path):
    firth.load(OLD / name).save(tmp_path)
    assert numbers(firth.load(tmp_path, precision="float32")) == expected(task)


def test_an_old_checkpoint_goes_on_with_its_template_and_a_new_run_has_the_tokenizers(tmp_path):
    assert numbers(finetune(checkpoint=shutil.copytree(OLD / "checkpoint", tmp_path / "c"), resume=True)) == expected(
        "pair"
    )
    assert finetune().encoders[0].parts.template.pair.before == [0]


def test_an_old_models_export_is_exact_or_refused(tmp_path):
    firth.load(OLD / "pair").export(tmp_path / "pair")
    inputs = transformers.AutoTokenizer.from_pretrained(tmp_path / "pair")(*PAIRS[0], return_tensors="pt")
    with torch.no_grad():
        logits = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path / "pair")(**inputs).logits
    assert logits.softmax(1)[0, 1].item() == pytest.approx(EXPECTED["pair"][0]["probabilities"]["yes"], abs=1e-4)
    with refused("no GPT2 for similarity"):
        firth.load(OLD / "similarity").export(tmp_path / "similarity")
