import json
import shutil

import numpy as np
import pytest
import torch
from helpers import refused
from sentence_transformers import SentenceTransformer
from tiny_transformers import DIM, POSITIONS, TEXTS, Oracle, assert_close, edit_json
from toy_tasks import corpus

import firth
from firth.neural.transformer.text_windows import cover

LONG = " ".join(TEXTS * 2)
PROMPT = {"prompts": {"query": "The fox, ", "other": "x"}, "default_prompt_name": "query"}

pytestmark = pytest.mark.filterwarnings("ignore:The model reads")


@pytest.fixture
def sentence_model(tiny_folder, tmp_path):
    def make(kind="bert", after=(), pooling=None, reader=None, model=None, tokenizer=None):
        folder = shutil.copytree(tiny_folder(kind), tmp_path / "model")
        paths = {"Transformer": "", "Pooling": "pool", **{name: f"2_{name}" for name in after}}
        modules = [
            {"name": name, "path": paths[name], "type": f"sentence_transformers.models.{name}"} for name in paths
        ]
        (folder / "modules.json").write_text(json.dumps(modules))
        edit_json(folder / "pool/config.json", word_embedding_dimension=DIM, **pooling or {})
        edit_json(folder / "sentence_bert_config.json", **reader or {})
        edit_json(folder / "config_sentence_transformers.json", **model or {})
        pad = {"pad_token": "<|endoftext|>"} if kind == "gpt2" else {}
        edit_json(folder / "tokenizer_config.json", **pad, **tokenizer or {})
        return folder

    return make


CASES = {
    "length": {"reader": {"max_seq_length": 9}, "after": ["Normalize"]},
    "tokenizers-length": {"tokenizer": {"model_max_length": 7, "truncation_side": "left"}},
    "lowercase": {"reader": {"do_lower_case": True}, "tokenizer": {"do_lower_case": False}, "model": PROMPT},
    "max": {"pooling": {"pooling_mode_max_tokens": True, "include_prompt": False}, "model": PROMPT},
    "cls": {"pooling": {"pooling_mode": "cls"}},
    "root": {"pooling": {"pooling_mode": ["mean_sqrt_len_tokens"]}},
    "weighted": {"kind": "gpt2", "pooling": {"pooling_mode": "weightedmean", "include_prompt": False}, "model": PROMPT},
    "last": {"kind": "gpt2", "pooling": {"pooling_mode_lasttoken": True}},
}


@pytest.mark.parametrize("case", CASES)
def test_embed_gives_sentence_transformers_vectors_also_after_a_save_and_an_export(sentence_model, case, tmp_path):
    folder = sentence_model(**CASES[case])
    theirs = SentenceTransformer(str(folder), device="cpu")
    prompt = theirs.prompts.get(theirs.default_prompt_name) or ""
    texts = [
        text
        for text in [*TEXTS, " the cat "]
        if len(theirs.tokenizer(prompt + text).input_ids) <= theirs.max_seq_length
    ]
    assert len(texts) >= 2
    firth.load(folder).save(tmp_path / "saved")
    firth.load(tmp_path / "saved").export(tmp_path / "export")
    for name in ("saved", "export"):
        assert_close(firth.load(tmp_path / name, precision="float32").embed(texts), theirs.encode(texts))

    exported = SentenceTransformer(str(tmp_path / "export"), device="cpu")
    assert exported.max_seq_length == theirs.max_seq_length
    assert_close(exported.encode([*texts, LONG]), theirs.encode([*texts, LONG]))


def window_states(folder, text):
    """transformers' top layer for each window of a BERT's text."""
    oracle = Oracle(folder)
    start, *ids, end = oracle.tokenizer(text).input_ids
    for window in cover(len(ids), POSITIONS - 2, is_causal=False):
        outputs = oracle.model.bert(torch.tensor([[start, *ids[window.read], end]]))
        yield window, outputs.last_hidden_state[0].detach().numpy()


@pytest.mark.parametrize("mode", ["mean", "max", "mean_sqrt_len_tokens", "weightedmean", "cls", "lasttoken"])
def test_every_mode_covers_all_windows_of_a_long_text(sentence_model, mode):
    folder = sentence_model(pooling={"pooling_mode": mode}, reader={"max_seq_length": 9})
    windows = list(window_states(folder, LONG))
    assert len(windows) > 2
    firsts = [states[0] for _, states in windows]
    lasts = [states[-1] for _, states in windows]
    pieces = [states[window.kept_rows(before=1)] for window, states in windows]
    tokens = np.vstack([firsts[0], *pieces, lasts[-1]])
    expected = {
        "mean": tokens.mean(0),
        "max": tokens.max(0),
        "mean_sqrt_len_tokens": tokens.sum(0) / len(tokens) ** 0.5,
        "weightedmean": np.average(tokens, axis=0, weights=1 + np.arange(len(tokens))),
        "cls": np.mean(firsts, axis=0),
        "lasttoken": np.mean(lasts, axis=0),
    }
    long, empty = firth.load(folder, precision="float32").embed([LONG, ""])
    assert_close(long, expected[mode])
    assert not empty.any()


def test_a_named_pooling_leaves_out_the_prompt(tiny, sentence_model):
    model = firth.load(sentence_model(reader={"max_seq_length": 9}, model=PROMPT), precision="float32")
    np.testing.assert_array_equal(model.embed(LONG, pooling="mean"), tiny("bert").embed(LONG))
    assert not model.embed([""]).any()


@pytest.mark.parametrize("kind", ["bert", "gpt2", "openai-gpt"])
def test_a_plain_models_export_serves_sentence_transformers_and_keeps_its_windows(tiny, kind, tmp_path):
    tiny(kind).export(tmp_path)
    assert_close(SentenceTransformer(str(tmp_path), device="cpu").encode(TEXTS), tiny(kind).embed(TEXTS))
    np.testing.assert_array_equal(firth.load(tmp_path, precision="float32").embed(LONG), tiny(kind).embed(LONG))


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"after": ["Dense", "Normalize"]}, "module Dense"),
        ({"pooling": {"pooling_mode_cls_token": True, "pooling_mode_max_tokens": True}}, "cls with max"),
        ({"model": {"truncate_dim": 8}}, "truncate_dim"),
        ({"reader": {"tokenizer_args": {"do_lower_case": False}}}, "tokenizer_args"),
    ],
    ids=range(4),
)
def test_only_the_vectors_that_would_differ_are_refused(tiny, sentence_model, changes, name, tmp_path):
    firth.load(sentence_model(**changes)).save(tmp_path / "saved")
    model = firth.load(tmp_path / "saved", precision="float32")
    with refused(name):
        model.embed(TEXTS)
    with refused(name):
        model.export(tmp_path / "export")
    np.testing.assert_array_equal(model.embed(TEXTS, pooling="mean"), tiny("bert").embed(TEXTS))


def test_a_trained_copy_of_such_a_model_has_the_mean(sentence_model):
    method = firth.BERT(next_sentence=False)
    model = firth.train(corpus()[:40], method, start=sentence_model(after=["Dense"]), threads=1, precision="float32")
    np.testing.assert_array_equal(model.embed(TEXTS), model.embed(TEXTS, pooling="mean"))
