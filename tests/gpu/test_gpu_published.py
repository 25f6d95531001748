"""Published models give on the GPU what they give on the processor."""

from dataclasses import replace

import numpy as np
import pytest
from on_gpu import PRECISIONS, PROCESSOR, TEXTS, TOLERANCE, assert_near, chances_in_generation, on_gpu
from tiny_transformers import KINDS, RELATIVES
from tiny_wrapped import ARCHITECTURES

import firth
from firth.neural.sentence.sentence_network import POOLINGS

pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")  # the models know few words


def vectors(model):
    return {
        "texts": model.embed(TEXTS),
        "first layer": model.embed(TEXTS, layer=1),
        "words": np.concatenate([text.matrix for text in model.encode(TEXTS, layer="all")], axis=1),
    }


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("kind", [*KINDS, *RELATIVES, *ARCHITECTURES])
def test_vectors(kind, precision, folder_of, tmp_path):
    with on_gpu(precision) as options:
        model = firth.load(folder_of(kind), **options)
        found = vectors(model)
    model.save(tmp_path / "saved")
    assert_near(found, vectors(firth.load(tmp_path / "saved", **PROCESSOR)), TOLERANCE[precision])


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("mode", POOLINGS)
def test_each_pooling_of_many_batches(mode, precision, folder_of, monkeypatch):
    def embedded(**options):
        model = firth.load(folder_of("bert"), **options)
        pooling = {"rule": mode, "unit": False, "prompts": {"query": "the fox , "}, "skips_prompt": True}
        model.parts = replace(model.parts, pooling=pooling)
        return model.embed([*TEXTS, "", " "], prompt="query")

    monkeypatch.setattr("firth.neural.engines.torch_engine.GPU_BATCH", 64)
    with on_gpu(precision) as options:
        found = embedded(**options)
    assert_near(found, embedded(**PROCESSOR), TOLERANCE[precision])


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("kind", [*KINDS, *RELATIVES])
def test_probabilities_are_float32_in_any_precision(kind, precision, folder_of):
    def probabilities(**options):
        model = firth.load(folder_of(kind), **options)
        if not model.fills_masks:
            return {"perplexity": model.perplexity(TEXTS).perplexity}
        (guesses,) = model.fill_mask("the [MASK] often runs")
        found = {"mask": [guess.score for guess in guesses]}
        if kind == "bert":
            found["next sentence"] = model.next_sentence(*TEXTS[:2])
        return found

    with on_gpu(precision) as options:
        found = probabilities(**options)
    assert_near(found, probabilities(**PROCESSOR), TOLERANCE["float32"])


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("kind", ["openai-gpt", "gpt2"])
def test_generation_past_the_end_of_the_context(kind, precision, folder_of):
    with on_gpu(precision) as options:
        found = chances_in_generation(firth.load(folder_of(kind), **options), 40)
    assert_near(found, chances_in_generation(firth.load(folder_of(kind), **PROCESSOR), 40), TOLERANCE[precision])
