import json
from dataclasses import asdict, fields

import numpy as np
import pytest
from helpers import refused

import firth
from firth.methods import METHODS
from firth.methods.tasks import TASKS

KINDS = [*METHODS.values(), *TASKS.values()]


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
@pytest.mark.parametrize("value", [-1, "much", float("nan")])
def test_every_field_is_checked(kind, value):
    for field in fields(kind):
        with refused(f"^{field.name} "):
            kind(**{field.name: value})


@pytest.mark.parametrize(
    ("kind", "name", "inside", "outside"),
    [
        (firth.SkipGram, "window", 10_000, 10_001),
        (firth.SkipGram, "dim", 1, 0),
        (firth.SkipGram, "sample", 0, 1.01),
        (firth.SkipGram, "learning_rate", 1e-9, 0),
        (firth.SkipGram, "negatives", 1, 0),
        (firth.RNNLM, "dropout", 0.95, 0.96),
        (firth.RNNLM, "dim", None, True),
        (firth.ELMo, "filters", (1,) * 16, (1,) * 17),
        (firth.ELMo, "highways", 0, None),
        (firth.BERT, "window", 8, 7),
    ],
)
def test_a_bound_lies_between(kind, name, inside, outside):
    assert getattr(kind(**{name: inside}), name) == inside
    with refused(f"^{name} "):
        kind(**{name: outside})


def test_bounds_that_depend_on_another_field():
    assert firth.SkipGram(loss="hierarchical", negatives=0).negatives == 0
    with refused("max_n.*from 4"):
        firth.FastText(min_n=4, max_n=3)
    with refused("heads.*divide"):
        firth.BERT(dim=10, heads=3)


def test_numpys_numbers_become_plain():
    method = firth.ELMo(dim=np.int64(8), dropout=np.float32(0.5), residual=np.True_, filters=np.array([2, 3]))
    settings = json.loads(json.dumps(asdict(method)))
    assert [settings[name] for name in ("dim", "dropout", "residual", "filters")] == [8, 0.5, True, [2, 3]]


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_each_has_a_public_name(kind):
    assert kind.__name__ in firth.__all__
