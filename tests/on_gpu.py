"""For `tests/gpu`: runs the same work on the GPU and on the processor, and compares the results."""

import os
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from gpu_paths import as_on_gpu
from grammar import SENTENCES
from scipy.special import softmax

DEVICE = os.environ.get("FIRTH_TEST_DEVICE", "cuda")
PRECISIONS = ["float32", "bfloat16"]
PROCESSOR = {"device": "cpu", "precision": "float32"}
TEXTS = [*SENTENCES[::2], "foxes", "the dog never runs , the cats often run", " ".join(SENTENCES)]
SOME_WORD = 5  # an id that is no special token in any of the models

# The length of the error, over that of the processor's result.
TOLERANCE = {"float32": 1e-4, "bfloat16": 0.03}
TOLERANCE_IN_TRAINING = {"float32": 0.005, "bfloat16": 0.04}  # errors grow with each step, and cuDNN's cells use TF32

needs_card = pytest.mark.skipif(DEVICE == "cpu", reason="the processor cannot stand in for this")


@contextmanager
def on_gpu(precision):
    """Gives the options of a call. Work that has never touched the card fails."""
    options = {"device": DEVICE, "precision": precision}
    if DEVICE == "cpu":
        with as_on_gpu():
            yield options
        return
    before = _allocations()
    yield options
    assert _allocations() > before + 1  # the search for a card that works makes one


def chances_in_generation(model, tokens):
    """Those of every token at each step. The draws are fixed, so that no rounding can lead two runs apart."""
    chances = []

    def draw(sampler, logits):
        chances.append(softmax(logits))
        return SOME_WORD + len(chances) % 3

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("firth.neural.layers.sampling.Sampler.draw", draw)
        model.generate("the cat", max_tokens=tokens)
    assert len(chances) == tokens
    return np.array(chances)


def assert_near(found, expected, tolerance):
    """Arrays, or dictionaries of them."""
    if isinstance(expected, dict):
        errors = {name: _error(found[name], expected[name]) for name in expected}
        assert all(error < tolerance for error in errors.values()), errors
    else:
        assert _error(found, expected) < tolerance


def _error(found, expected):
    assert np.shape(found) == np.shape(expected)
    return float(np.linalg.norm(np.subtract(found, expected)) / np.linalg.norm(expected))


def _allocations():
    return torch.cuda.memory_stats(DEVICE).get("allocation.all.allocated", 0)
