import math

import numpy as np
import pytest
import torch
from grammar import BEST_PERPLEXITY, CAUSAL, CHINESE, FAMILIES, METHODS, SENTENCES, sample
from helpers import refused

import firth
from firth.neural.elmo import ProjectedLSTM
from firth.neural.layers.padding import PADDING
from firth.neural.layers.softmax import Softmax, cluster_starts
from firth.neural.word_level.streams import MARK, UNKNOWN


@pytest.mark.parametrize("name", METHODS)
def test_each_model_learns_the_grammar_and_no_more(language_model, name):
    """Under the language's own perplexity, a model would be seeing the words that it predicts."""
    model = language_model(name)
    assert BEST_PERPLEXITY * 0.99 < model.perplexity(sample(300, seed=1)).perplexity < BEST_PERPLEXITY * 1.1
    assert model.perplexity("the cat often run").perplexity > 1.5 * model.perplexity("the cat often runs").perplexity


@pytest.mark.parametrize("name", FAMILIES)
def test_each_model_learns_unsegmented_chinese(name):
    model = firth.train(sample(sentences=CHINESE), METHODS[name], threads=1)
    assert model.encode("我们喜欢北京")[0].words == ["我们", "喜欢", "北京"]
    assert model.perplexity(sample(100, 1, CHINESE)).perplexity < 1.1 * 4 ** (1 / 4)
    if name in CAUSAL:
        assert model.generate("他们学习", temperature=0) == "历史"


@pytest.mark.parametrize("name", METHODS)
def test_a_later_word_leaves_earlier_outputs_alone(language_model, name):
    model = language_model(name)
    first, second = (model.encode(f"the cat {word} runs", layer=-1)[0].matrix for word in ("often", "never"))
    half = model.dim // 2 if name.startswith("elmo") else model.dim
    np.testing.assert_array_equal(first[:2, :half], second[:2, :half])
    np.testing.assert_array_equal(first[3:, half:], second[3:, half:])
    assert not np.array_equal(first[3, :half], second[3, :half])
    if name not in CAUSAL:
        assert not np.array_equal(first[0, half:], second[0, half:])


@pytest.mark.parametrize("name", CAUSAL)
def test_perplexity_is_the_product_of_normalised_probabilities(language_model, name):
    model = language_model(name)
    network = model.parts.network
    lines = ["the cat zebra runs", "dogs the"]
    ids = [MARK]
    for line in lines:
        ids += [model.parts.lexicon.id_of(word) or UNKNOWN for word in line.split()]
        ids.append(MARK)
    total = 0
    for end in range(1, len(ids)):
        with torch.no_grad():
            scores = network.next_word(torch.tensor(ids[:end]), None)[0]
        assert scores.exp().sum() == pytest.approx(1, abs=1e-5)
        total -= float(scores[ids[end]])
    result = model.perplexity(lines)
    assert result.perplexity == pytest.approx(math.exp(total / 8), rel=1e-4)
    assert result.tokens == 8
    assert result.unknown_rate == pytest.approx(1 / 6)


@pytest.mark.parametrize("kind", ["full", "adaptive"])
def test_the_output_layers_loss_and_gradient_are_those_of_its_probabilities(kind):
    torch.manual_seed(0)
    softmax = Softmax(50, 6, cluster_starts(50, kind))
    for weight in softmax.parameters():
        torch.nn.init.normal_(weight)
    features = torch.randn(51, 6, requires_grad=True)
    targets = torch.tensor([*range(50), PADDING])
    scores = softmax.log_probabilities(features)
    inputs = (features, softmax.weight)
    torch.testing.assert_close(scores.exp().sum(1), torch.ones(51))
    plain = -scores.diagonal().sum()
    quick = softmax.loss(features, targets)
    torch.testing.assert_close(quick, plain)
    torch.testing.assert_close(torch.autograd.grad(quick, inputs), torch.autograd.grad(plain, inputs))


def test_the_output_layer_suits_the_vocabulary():
    assert cluster_starts(3000, None) == []
    assert len(cluster_starts(70_000, None)) == 6


@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_elmos_lstm_equals_pytorchs():
    torch.manual_seed(0)
    ours = ProjectedLSTM(3, 5, cell_clip=0, projection_clip=0)
    values = torch.randn(2, 70, 4, 3)
    order = torch.arange(20).view(4, 5)[[0, 1, 3, 2]].flatten()
    for direction in range(2):
        theirs = torch.nn.LSTM(3, 5, proj_size=3)
        weights = {
            "weight_ih_l0": ours.inputs[direction].T[order],
            "weight_hh_l0": ours.recurrent[direction].T[order],
            "bias_ih_l0": ours.bias.view(2, -1)[direction][order],
            "bias_hh_l0": torch.zeros(20),
            "weight_hr_l0": ours.projection[direction].T,
        }
        theirs.load_state_dict(weights)
        torch.testing.assert_close(ours(values)[0][direction], theirs(values[direction])[0])


@pytest.mark.parametrize("name", CAUSAL)
def test_generated_text_follows_the_grammar_and_the_seed(language_model, name):
    model = language_model(name)
    texts = [model.generate(seed=seed, top_p=0.9) for seed in range(20)]
    assert set(texts) <= set(SENTENCES)
    assert len(set(texts)) > 3
    assert model.generate(seed=3, top_p=0.9) == texts[3]
    assert model.generate("The dogs never", temperature=0) == model.generate("the dogs never", top_k=1) == "run"
    assert model.generate(max_tokens=1, temperature=0) == "the"


def test_elmo_does_not_generate(language_model):
    with refused("rnnlm"):
        language_model("elmo").generate("the")


def test_a_scalar_mix_starts_as_the_mean_and_learns_a_layer(language_model):
    model = language_model("elmo")
    mix = firth.ScalarMix(3)
    layers = torch.from_numpy(model.encode(SENTENCES[0], layer="all")[0].matrix)
    np.testing.assert_allclose(mix(layers).detach(), model.encode(SENTENCES[0])[0].matrix, atol=1e-5)
    optimizer = torch.optim.Adam(mix.parameters(), 0.1)
    for _ in range(300):
        optimizer.zero_grad()
        (mix(layers) - 2 * layers[1]).square().mean().backward()
        optimizer.step()
    assert mix.weights[1].item() == pytest.approx(1, abs=0.1)
    assert mix.scale.item() == pytest.approx(2, abs=0.1)
