import pytest
from helpers import refused
from toy_tasks import corpus, finetune, records

import firth


@pytest.fixture(scope="module")
def deep():
    small = {"dim": 32, "layers": 3, "heads": 2, "window": 48, "epochs": 1}
    methods = {"bert": firth.BERT(**small), "gpt": firth.GPT(**small)}
    return {kind: firth.train(corpus(), method, threads=1, precision="float32") for kind, method in methods.items()}


def after_one_step(model, task, **settings):
    settings |= {"epochs": 1, "batch_size": 64, "weight_decay": 0}
    return finetune(model, task, records(task, 20), settings)


@pytest.mark.parametrize(("kind", "task"), [("bert", "answer"), ("bert", "classify"), ("gpt", "classify")])
def test_each_layer_learns_at_a_share_of_the_rate_above(deep, kind, task):
    """Adam's first step moves a weight by its rate, whatever its gradient."""
    (encoder,) = after_one_step(deep[kind], task, learning_rate=0.008, layer_decay=0.5).encoders
    before, after = (model.parts.network.state_dict() for model in (deep[kind], encoder))
    rates = {"table.weight": 0.001, "positions.weight": 0.001, "blocks.0.expand.weight": 0.002}
    rates |= {"blocks.0.expand.bias": 0.002, "blocks.1.contract.weight": 0.004, "blocks.2.attention_in.weight": 0.008}
    if (kind, task) == ("bert", "classify"):
        rates["pooler.weight"] = 0.008
    assert {name: float((after[name] - before[name]).abs().max()) for name in rates} == pytest.approx(rates, rel=0.01)


@pytest.mark.parametrize(
    ("kind", "task", "given", "expected"),
    [
        ("bert", "answer", {}, (0.0036, 0.522)),
        ("bert", "answer", {"layer_decay": 0.9}, (0.0036, 0.9)),
        ("bert", "answer", {"layer_decay": 1}, (0.0009375, 1)),
        ("bert", "answer", {"learning_rate": 0.0001}, (0.0001, 1)),
        ("bert", "classify", {}, (0.0009375, 1)),
        ("gpt", "answer", {}, (0.0009375, 1)),
    ],
)
def test_only_berts_answers_decay_by_default(deep, kind, task, given, expected):
    settings = after_one_step(deep[kind], task, **{"learning_rate": None} | given).info()["settings"]
    assert (settings["learning_rate"], settings["layer_decay"]) == pytest.approx(expected, rel=0.001)


def test_a_decay_that_cannot_apply_is_refused(base):
    with refused("not frozen"):
        finetune(base("skipgram"), "classify", settings={"layer_decay": 0.9})
    for decay in (0, 1.1, "slow"):
        with refused("layer_decay"):
            firth.Answer(layer_decay=decay)
