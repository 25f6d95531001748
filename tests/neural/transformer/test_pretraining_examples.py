from dataclasses import replace

import numpy as np
import pytest
import torch
from tiny_transformers import Oracle

import firth
from firth.data.text.tokenizer import Tokenizer
from firth.neural.layers.padding import PADDING
from firth.neural.transformer.pretraining import weights
from firth.neural.transformer.pretraining.masked_words import MaskedWords
from firth.neural.transformer.pretraining.next_piece import NextPiece, sampled_softmax
from firth.neural.transformer.pretraining.packing import cut
from firth.neural.transformer.pretraining.piece_text import PieceText
from firth.neural.transformer.pretraining.sentence_pairs import FOLLOWS, draw_pairs

LINES = ["the cat often runs. dogs never run", "我们喜欢北京 catdog é¤ foxes"]
SETTINGS = {"window": 20, "batch_tokens": 100}


def text_of(model, documents=400, words=None):
    lines = [(number, line) for number in range(documents) for line in LINES * (1 + number % 3)]
    ending = [model.parts.tokenizer.line_end] if model.parts.architecture.is_causal else []
    return PieceText.of(lines, model.parts.tokenizer, line_end=ending, words=words)


def epoch(objective, text, seed=0):
    return list(objective.batches(text, np.random.default_rng(seed), lambda: 1))


def restored(batch):
    ids = batch["ids"].clone()
    real = batch["targets"] != PADDING
    ids[batch["chosen"][real]] = batch["targets"][real]
    return ids, batch["chosen"][real]


def trainable(model, kind, method):
    parts = model.parts
    network = weights.continued(parts.network, parts.architecture.outputs, len(parts.tokenizer), []).eval()
    return kind(replace(parts, network=network), method, is_new=False)


pytestmark = pytest.mark.filterwarnings("ignore:The model reads")


@pytest.mark.parametrize("whole_words", [False, True])
def test_masking_rates(tiny, whole_words):
    model = tiny("bert")
    tokenizer = model.parts.tokenizer
    text = text_of(model, 3000, Tokenizer() if whole_words else None)
    batches = epoch(MaskedWords(model.parts, firth.BERT(window=20, batch_tokens=4000), is_new=False), text)
    ordinary = sum((~tokenizer.is_special[restored(batch)[0]]).sum() for batch in batches)
    shown = torch.cat([batch["ids"][restored(batch)[1]] for batch in batches]).numpy()
    targets = torch.cat([batch["targets"][batch["targets"] != PADDING] for batch in batches]).numpy()
    is_mask = shown == tokenizer.id_of("[MASK]")
    by_chance = 0.1 / (~tokenizer.is_special).sum()
    assert len(targets) / ordinary == pytest.approx(0.15, abs=0.006)
    assert is_mask.mean() == pytest.approx(0.8, abs=0.015)
    assert (shown == targets).mean() == pytest.approx(0.1 + by_chance, abs=0.012)
    assert not tokenizer.is_special[targets].any()
    assert not tokenizer.is_special[shown[~is_mask]].any()


def test_masks_are_drawn_afresh_in_each_epoch(tiny):
    objective = MaskedWords(
        tiny("bert").parts, firth.BERT(window=24, batch_tokens=24, next_sentence=False), is_new=False
    )
    text = PieceText.of([(0, LINES[0])], objective.parts.tokenizer, line_end=[], words=None)
    assert len({tuple(restored(epoch(objective, text, seed)[0])[1].tolist()) for seed in range(20)}) > 8


def test_whole_words_are_masked_together(tiny):
    parts = tiny("bert").parts
    tokenizer = parts.tokenizer
    lines = [(number, "我们喜欢北京 catab") for number in range(200)]
    text = PieceText.of(lines, tokenizer, line_end=[], words=Tokenizer())
    method = firth.BERT(window=24, batch_tokens=9999, next_sentence=False)
    (batch,) = epoch(MaskedWords(parts, method, is_new=False), text)
    chosen = np.isin(np.arange(200 * 11), restored(batch)[1]).reshape(200, 11)
    for word in ([1, 2], [3, 4], [5, 6], [7, 8, 9]):
        assert (chosen[:, word].all(axis=1) == chosen[:, word].any(axis=1)).all()
    assert (chosen[:, 2] != chosen[:, 3]).sum() > 20


def test_half_of_the_pairs_follow_and_half_are_from_different_documents(tiny):
    text = text_of(tiny("bert"), 3000)
    random = np.random.default_rng(0)
    starts = text.document_starts
    spans = cut(np.stack([starts[:-1], starts[1:]], axis=1), 17, random)
    assert np.array_equal(spans.ravel()[1:-1:2], spans.ravel()[2::2])
    sentences = np.append(np.flatnonzero(text.begins_sentence), len(text.ids))
    segments, labels = draw_pairs(spans, pool=spans, sentence_starts=sentences, document_starts=starts, random=random)
    documents = starts.searchsorted(segments - [0, 1], "right")
    follows = labels == FOLLOWS
    assert follows.mean() == pytest.approx(0.5, abs=0.02)
    assert (documents[..., 0] == documents[..., 1]).all()
    assert np.array_equal(documents[:, 0, 0] == documents[:, 1, 0], follows)
    assert (segments[follows, 0, 1] == segments[follows, 1, 0]).all()
    assert np.diff(segments).min() == 1
    assert np.diff(segments).sum(axis=1).max() == 17


def test_gpt_predicts_every_piece_once(tiny):
    text = text_of(tiny("gpt2"), 20)
    objective = NextPiece(tiny("gpt2").parts, firth.GPT(**SETTINGS), is_new=False)
    targets = torch.cat([batch["targets"] for batch in epoch(objective, text)])
    assert sorted(targets[targets != PADDING].tolist()) == sorted(text.ids.tolist())


@pytest.mark.parametrize(
    ("kind", "objective", "method"), [("bert", MaskedWords, firth.BERT), ("gpt2", NextPiece, firth.GPT)]
)
def test_no_attention_crosses_between_packed_examples(tiny, kind, objective, method):
    objective = objective(tiny(kind).parts, method(**SETTINGS), is_new=False)
    batch = epoch(objective, text_of(tiny(kind)))[0]
    second = torch.arange(batch.lengths[0], sum(batch.lengths[:2]))
    before, after = (
        objective.parts.network(ids, objective.attention(batch), [2])[0]
        for ids in (batch["ids"], batch["ids"].index_fill(0, second, 7))
    )
    assert (before != after).any(1).nonzero()[:, 0].tolist() == second.tolist()


@pytest.mark.parametrize("kind", ["bert", "gpt2", "openai-gpt"])
def test_a_step_has_the_loss_and_gradients_of_transformers(tiny, tiny_folder, kind, tmp_path):
    is_bert = kind == "bert"
    peer = Oracle(tiny_folder(kind)).model
    settings = {"window": 20, "batch_tokens": 400}
    if is_bert:
        objective = trainable(tiny(kind), MaskedWords, firth.BERT(**settings))
    else:
        objective = trainable(tiny(kind), NextPiece, firth.GPT(**settings))
    batch = max(epoch(objective, text_of(tiny(kind), 10)), key=lambda batch: len(set(batch.lengths)))
    loss = objective.loss(batch, None)[0] / batch.tokens
    loss.backward()

    def padded(values, filler=0):
        rows = values.split(batch.lengths)[: int((batch["labels"] != PADDING).sum()) if is_bert else None]
        return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=filler)

    inputs = {"input_ids": padded(batch["ids"]), "attention_mask": padded(torch.ones_like(batch["ids"]))}
    if is_bert:
        ids, chosen = restored(batch)
        labels = padded(torch.full_like(ids, -100).index_copy(0, chosen, ids[chosen]), -100)
        pairing = {"token_type_ids": padded(batch["segments"]), "next_sentence_label": batch["labels"][: len(labels)]}
        expected = peer(**inputs, **pairing, labels=labels).loss
    else:
        labels = padded(batch["targets"].masked_fill(batch["targets"] == PADDING, -100), -100)
        expected = peer(**inputs, labels=labels, shift_labels=labels).loss
    expected.backward()
    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)

    for weight in peer.parameters():  # as weights, the peer's gradients get firth's names
        weight.data = weight.grad
    Oracle(tiny_folder(kind)).tokenizer.save_pretrained(tmp_path)
    peer.save_pretrained(tmp_path)
    gradients = firth.load(tmp_path).parts.network.state_dict()
    for name, weight in objective.parts.network.named_parameters():
        torch.testing.assert_close(weight.grad, gradients[name], atol=1e-5, rtol=1e-3)


def test_the_sampled_softmax_estimates_the_whole_sum():
    random = np.random.default_rng(0)
    logits = random.normal(size=6000)
    weights = 1 / np.sqrt(np.arange(1, 6001))
    targets = np.array([5999, 3, 3, 4000])
    draws = [sampled_softmax(targets, weights, random) for _ in range(300)]
    sums = [np.exp(logits[draw["pieces"]] + draw["offsets"].numpy()).sum() for draw in draws]
    assert np.mean(sums) == pytest.approx(np.exp(logits).sum(), rel=0.01)
    assert all(draw["pieces"][draw["targets"][:4]].tolist() == targets.tolist() for draw in draws)
    assert max(len(draw["pieces"]) for draw in draws) < 1200
