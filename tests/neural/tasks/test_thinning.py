import pytest
import torch
from toy_tasks import TASKS, finetune, records

import firth
from firth.neural.engines import int16
from firth.neural.tasks import task_network
from firth.neural.tasks.thinning import SURE_SIZE, thinned

ROWS = [1, 2, 1, 3]
SLOPES = torch.tensor([[0.9, -0.9], [0.1, 0], [-0.02, 0.1], [0.03, -0.03], [0.01, 0], [0, 0], [0, -0.02]])


def test_the_mean_gradient_stays_and_the_added_variance_is_bounded():
    torch.manual_seed(0)
    draws = torch.stack([thinned(SLOPES, ROWS) for _ in range(4000)])
    torch.testing.assert_close(draws.mean(0), SLOPES, atol=1e-6, rtol=0.15)
    assert 0 < draws.var(0).sum() < SURE_SIZE**2 / 4 * SLOPES.square().sum()
    kept = draws.any(2)
    assert kept[:, 0].all() and kept[:, 3].float().mean() < 0.2
    assert torch.equal(kept[:, 1], kept[:, 2]) and torch.equal(kept[:, 4], kept[:, 6])


@pytest.mark.parametrize("value", [0, 1e-30, 0.5, torch.nan])
def test_items_of_one_size_are_left_as_they_are(value):
    slopes = torch.full((4, 2), value, dtype=torch.float32)
    torch.testing.assert_close(thinned(slopes, [2, 2]), slopes, atol=0, rtol=0, equal_nan=True)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("kind", ["bert", "gpt"])
def test_tasks_on_whole_texts_are_thinned_in_int16_and_learn(base, kind, task, monkeypatch):
    calls = []
    monkeypatch.setattr(int16, "LEAST_SIZE", 8)
    monkeypatch.setattr(task_network, "thinned", lambda slopes, rows: calls.append(rows) or thinned(slopes, rows))
    model = finetune(base(kind), task, precision="int16")
    assert bool(calls) == (task not in ("tag", "answer"))
    assert firth.evaluate(model, records(task, 60, seed=1)).score > 0.9


def test_float32_is_not_thinned(base, monkeypatch):
    monkeypatch.setattr(task_network, "thinned", lambda slopes, rows: pytest.fail("thinned"))
    assert finetune(base("bert"), "classify", settings={"epochs": 1}).info()["history"][0]["precision"] == "float32"
