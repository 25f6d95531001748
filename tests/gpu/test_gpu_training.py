"""Every method and task learns on the GPU what it learns on the processor.

The runs are short and have no dropout, since the two draw different random numbers, and rounding errors grow.
"""

import pickle
from dataclasses import replace
from functools import cache, partial

import grammar
import numpy as np
import pytest
import toy_pairs
import toy_tasks
from interruptions import in_pieces
from on_gpu import (
    DEVICE,
    PRECISIONS,
    PROCESSOR,
    TEXTS,
    TOLERANCE_IN_TRAINING,
    assert_near,
    chances_in_generation,
    on_gpu,
)

import firth
from firth.neural.transformer.transformer import Transformer

pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")  # the models learn too little

DOCUMENTS = ["\n".join(grammar.sample(10, seed)) for seed in range(30)]
TRANSFORMER = {"dim": 32, "layers": 2, "heads": 2, "window": 40, "batch_tokens": 256, "dropout": 0, "epochs": 1}
SHORT = {"epochs": 1, "dropout": 0, "learning_rate": 0.003}
BRISK = SHORT | {"epochs": 2, "learning_rate": 0.01}  # so that a new head moves well away from chance
METHODS = {name: replace(method, **SHORT) for name, method in grammar.METHODS.items()}
METHODS |= {"gpt": firth.GPT(**TRANSFORMER), "bert": firth.BERT(**TRANSFORMER)}

LEAST_RATING = 100  # of the toy task. Left in, it would hide the errors
TASKS = {name: (kind(**BRISK), toy_tasks.records(name, 100)) for name, (kind, _) in toy_tasks.TASKS.items()}
TASKS["multi-label"] = firth.Classify(multi_label=True, **BRISK), toy_tasks.label_sets(100)
TUNED = [(task, kind) for task in TASKS for kind in ("bert", "gpt2")] + [("pair", "mpnet"), ("tag", "roberta")]
FROZEN = [(task, "bert") for task in TASKS] + [("classify", "modernbert"), ("tag", "llama")]
TASKS["match"] = firth.Match(batch_size=8, **SHORT), toy_pairs.pairs(100)
TASKS["cosine"] = firth.Similarity(cosine=True, **SHORT), toy_tasks.records("similarity", 100)
TUNED += [("match", "bert"), ("match", "mpnet"), ("match", "gpt2"), ("cosine", "bert")]


@pytest.fixture(autouse=True)
def never_the_start(monkeypatch):
    """A rounding error could tip the choice between the trained model and its start."""
    for module in ("firth.models.tasks.cosine_training", "firth.neural.contrastive"):
        monkeypatch.setattr(f"{module}.was_better", lambda before, after: False)


def pretraining(name, **settings):
    return partial(firth.train, DOCUMENTS, replace(METHODS[name], **settings), dev=DOCUMENTS[:3], threads=1)


def fine_tuning(name, folder, frozen, **settings):
    task, records = TASKS[name]
    task = replace(task, **settings, hidden=16 if frozen else None)
    return partial(firth.finetune, folder, task, train=records, frozen=frozen, threads=1)


def outputs(model, task=None):
    found = {"losses": model.info()["history"][-1]["losses"]}
    if task:
        return found | {"scores": scores(model, task)}
    found["vectors"] = model.embed(TEXTS)
    method = model.info()["method"]
    if method != "bert":
        found["perplexity"] = model.perplexity(TEXTS).perplexity
    if method not in ("bert", "elmo"):
        found["generation"] = chances_in_generation(model, 5)
    return found


def scores(model, task):
    """The numbers of each prediction, which change smoothly where its label might jump."""
    _, records = TASKS[task]
    numbers = []
    for result in model.predict(records[:20]):
        if isinstance(result, firth.Rating):
            numbers.append(result.score if task == "match" else result.score - LEAST_RATING)
        elif isinstance(result, firth.Span):
            numbers.append(result.probability)
        elif isinstance(result, firth.Tagging):
            numbers += result.probabilities
        else:
            numbers += result.probabilities.values()
    return np.array(numbers)


@cache
def on_processor(make_run, *arguments, task=None):
    return outputs(make_run(*arguments)(**PROCESSOR), task)


def assert_learns_alike(make_run, *arguments, task=None, precision, folder):
    """And the model stays the same in a pickle, and when it is saved and opened on either device."""
    tolerance = TOLERANCE_IN_TRAINING[precision]
    with on_gpu(precision) as options:
        model = make_run(*arguments)(**options)
        found = outputs(model, task)
        model.save(folder / "saved")
        assert_near(outputs(pickle.loads(pickle.dumps(model)), task), found, tolerance)
        assert_near(outputs(firth.load(folder / "saved", **options), task), found, tolerance)
    assert model.info()["history"][-1]["device"].startswith(DEVICE)
    assert_near(found, on_processor(make_run, *arguments, task=task), tolerance)
    assert_near(found, outputs(firth.load(folder / "saved", **PROCESSOR), task), tolerance)


def assert_resumes(train, *, task=None, precision, folder):
    """With dropout, so the GPU's random numbers must come back too. Its sums may fall in another order."""
    with on_gpu(precision) as options:
        whole = train(**options)
        pieced, stops = in_pieces(partial(train, **options), folder / "checkpoint", every=3)
        assert stops >= 1
        assert_near(outputs(pieced, task), outputs(whole, task), TOLERANCE_IN_TRAINING[precision] / 4)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("name", METHODS)
def test_a_method(name, precision, tmp_path):
    assert_learns_alike(pretraining, name, precision=precision, folder=tmp_path)


def adapting(folder, method):
    return partial(firth.train, DOCUMENTS, method, start=folder, threads=1)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize(
    ("kind", "method"),
    [
        ("mpnet", firth.BERT(batch_tokens=256, **SHORT)),
        ("gpt2", firth.GPT(batch_tokens=256, **SHORT)),
        ("bert", firth.Contrastive(batch_size=8, epochs=1, learning_rate=0.003)),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_a_published_model_is_adapted(kind, method, precision, folder_of, tmp_path, monkeypatch):
    monkeypatch.setattr(Transformer, "set_dropout", lambda network, rate: None)  # Contrastive has no such setting
    assert_learns_alike(adapting, folder_of(kind), method, precision=precision, folder=tmp_path)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize(("task", "kind"), TUNED)
def test_a_task_by_fine_tuning(task, kind, precision, folder_of, tmp_path):
    assert_learns_alike(fine_tuning, task, folder_of(kind), False, task=task, precision=precision, folder=tmp_path)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize(("task", "kind"), FROZEN)
def test_a_task_on_a_frozen_model(task, kind, precision, folder_of, tmp_path):
    assert_learns_alike(fine_tuning, task, folder_of(kind), True, task=task, precision=precision, folder=tmp_path)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("name", ["nnlm", "lstm", "gru", "elmo", "gpt", "bert"])
def test_a_method_resumes(name, precision, tmp_path):
    assert_resumes(pretraining(name, dropout=0.3), precision=precision, folder=tmp_path)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize(("task", "frozen"), [("classify", False), ("classify", True), ("match", False)])
def test_a_task_resumes(task, frozen, precision, folder_of, tmp_path):
    train = fine_tuning(task, folder_of("bert"), frozen, dropout=0.3)
    assert_resumes(train, task=task, precision=precision, folder=tmp_path)
