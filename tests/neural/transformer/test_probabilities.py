import math
from collections import Counter

import numpy as np
import pytest
import torch
from helpers import refused, warned
from tiny_transformers import KINDS, POSITIONS, TEXTS, Oracle

from firth.neural.layers.sampling import Sampler
from firth.neural.transformer.text_windows import cover

each_gpt = pytest.mark.parametrize("kind", KINDS[1:])


def test_fill_mask_equals_transformers(tiny, tiny_folder):
    oracle = Oracle(tiny_folder("bert"))
    text = "The [MASK] often[MASK]."
    inputs, outputs = oracle(text)
    chances = outputs.prediction_logits[inputs["input_ids"] == oracle.tokenizer.mask_token_id].softmax(1)
    for guesses, best in zip(tiny("bert").fill_mask(text, 3), (row.topk(3) for row in chances), strict=True):
        pieces = oracle.tokenizer.convert_ids_to_tokens(best.indices)
        assert dict(guesses) == pytest.approx(dict(zip(pieces, best.values.tolist(), strict=True)), abs=1e-5)
    (everything,) = tiny("bert").fill_mask("the cat " * 50 + "[mask]", 10**6)
    assert sum(guess.score for guess in everything) == pytest.approx(1, abs=1e-5)


def test_a_long_pair_is_read_around_its_joint(tiny):
    with warned("Only the 21"):
        cut = tiny("bert").next_sentence("dog " * 30 + "cat " * 19, "the fox")
    assert cut == tiny("bert").next_sentence("cat " * 19, "the fox")


@each_gpt
@pytest.mark.parametrize("lines", [TEXTS[:1], TEXTS[:3] * 9])
def test_perplexity_scores_every_piece_and_line_end_once(tiny, tiny_folder, write, kind, lines):
    oracle = Oracle(tiny_folder(kind))
    end = tiny(kind).parts.tokenizer.line_end
    loss = 0
    ids = torch.tensor([end, *(id for line in lines for id in [*oracle.tokenizer(line)["input_ids"], end])])
    for window in cover(len(ids) - 1, POSITIONS, True):
        with torch.no_grad():
            logits = oracle.model(ids[None, window.read]).logits[0, window.kept_rows(0)]
        loss += float(torch.nn.functional.cross_entropy(logits, ids[1:][window.kept], reduction="sum"))
    found = tiny(kind).perplexity(lines)
    words = len(" ".join(lines).split()) + len(lines)
    assert (found.tokens, found.words) == (len(ids) - 1, words)
    assert math.log(found.perplexity) * found.tokens == pytest.approx(loss, rel=1e-5)
    assert math.log(found.word_perplexity) * words == pytest.approx(loss, rel=1e-5)
    assert tiny(kind).perplexity(write("\ufeff " + " \r\n\r\n".join(lines))) == found


@each_gpt
def test_greedy_text_equals_transformers(tiny, tiny_folder, kind):
    oracle = Oracle(tiny_folder(kind))
    for prompt in TEXTS[:3]:
        inputs = oracle.tokenizer(prompt, return_tensors="pt")
        (ids,) = oracle.model.generate(**inputs, max_new_tokens=10, do_sample=False)
        expected = oracle.tokenizer.decode(ids[len(inputs["input_ids"][0]) :], skip_special_tokens=kind == "gpt2")
        assert tiny(kind).generate(prompt, max_tokens=10, temperature=0) == expected


@each_gpt
@pytest.mark.parametrize("precision", ["float32", "bfloat16", "int8"])
def test_a_seed_repeats_a_text_of_any_length(tiny, kind, precision):
    for prompt in ("", "the cat " * 40):
        first, again, other = (
            tiny(kind, precision).generate(prompt, max_tokens=70, top_k=9, seed=s) for s in (1, 1, 2)
        )
        assert first == again != other


@pytest.mark.parametrize(
    ("temperature", "top_k", "top_p", "expected"),
    [
        (1, None, 1, [1, 4, 0, 2, 3]),
        (0.5, None, 1, [1, 16, 0, 4, 9]),
        (1, 2, 1, [0, 4, 0, 0, 3]),
        (1, None, 0.75, [0, 4, 0, 2, 3]),
    ],
)
def test_draws_have_the_right_frequencies(temperature, top_k, top_p, expected):
    sampler = Sampler.checked(temperature, top_k, top_p, 0)
    scores = np.log([1, 4, 1e-300, 2, 3])
    counts = Counter(sampler.draw(scores) for _ in range(5000))
    np.testing.assert_allclose([counts[i] / 5000 for i in range(5)], np.divide(expected, sum(expected)), atol=0.02)


@pytest.mark.parametrize(
    ("kind", "call", "message"),
    [
        ("bert", lambda model: model.generate("the"), "Use a GPT"),
        ("bert", lambda model: model.perplexity("the"), "Use a GPT"),
        ("bert", lambda model: model.fill_mask("the cat"), r"no \[MASK\]"),
        ("gpt2", lambda model: model.fill_mask("the [MASK]"), "masked-word head"),
        ("gpt2", lambda model: model.next_sentence("a", "b"), "next-sentence head"),
        ("gpt2", lambda model: model.perplexity([" "]), "empty"),
        ("gpt2", lambda model: model.generate(top_p=0), "top_p"),
    ],
)
def test_mistakes_are_refused(tiny, kind, call, message):
    with refused(message):
        call(tiny(kind))
