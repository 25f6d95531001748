import json
import shutil

import numpy as np
import pytest
import torch
from helpers import refused
from sentence_folders import PROMPT, add_modules, dense, layer_norm
from sentence_transformers import SentenceTransformer
from tiny_transformers import DIM, POSITIONS, TEXTS, Oracle, assert_close, edit_json
from toy_tasks import corpus

import firth
from firth.neural.transformer.text_windows import cover

LONG = " ".join(TEXTS * 2)

pytestmark = pytest.mark.filterwarnings("ignore:The model reads")


@pytest.fixture
def sentence_model(tiny_folder, tmp_path):
    def make(kind="bert", after=(), pooling=None, reader=None, model=None, tokenizer=None):
        folder = shutil.copytree(tiny_folder(kind), tmp_path / "model")
        add_modules(folder, after, pooling, reader, model)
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
    "two modes": {"pooling": {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": True}},
    "modes in another order": {"pooling": {"pooling_mode": ["mean", "max", "cls"]}, "after": [dense(3 * DIM, 5)]},
    "dense": {"after": [dense(DIM, 24, "GELU", use_residual=True), "Dropout", dense(24, 8, "Identity", bias=False)]},
    "norms": {"after": ["Normalize", dense(DIM, DIM, use_residual=True), layer_norm(DIM), "Normalize"]},
    "cut": {"after": ["Normalize"], "model": {"truncate_dim": 6, "similarity_fn_name": "dot"}},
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
        model = firth.load(tmp_path / name, precision="float32")
        assert_close(model.embed(texts), theirs.encode(texts))
        assert model.dim == theirs.get_embedding_dimension()
        assert model.embed([]).shape == (0, model.dim)
        assert not model.embed([""]).any()

    exported = SentenceTransformer(str(tmp_path / "export"), device="cpu")
    assert (exported.prompts, exported.similarity_fn_name) == (theirs.prompts, theirs.similarity_fn_name)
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
        ({"after": ["WeightedLayerPooling", "Normalize"]}, "module WeightedLayerPooling"),
        ({"pooling": {"pooling_mode": "median"}}, "pooling_mode 'median'"),
        ({"after": [dense(DIM, 4, module_input_name="token_embeddings")]}, "module_input_name"),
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
    model = firth.train(corpus()[:40], method, start=sentence_model(after=["CNN"]), threads=1, precision="float32")
    np.testing.assert_array_equal(model.embed(TEXTS), model.embed(TEXTS, pooling="mean"))


def test_a_trained_copy_keeps_its_modules_and_prompts(sentence_model, tmp_path):
    start = sentence_model(after=[dense(DIM, 5)], model=PROMPT)
    trained = firth.train(corpus()[:40], firth.BERT(next_sentence=False), start=start, threads=1, precision="float32")
    trained.export(tmp_path / "export")
    theirs = SentenceTransformer(str(tmp_path / "export"), device="cpu")
    assert_close(trained.embed(TEXTS, prompt="other"), theirs.encode(TEXTS, prompt_name="other"))
    assert trained.dim == 5


@pytest.mark.parametrize("includes", [True, False])
def test_each_prompt_is_chosen_by_its_name(sentence_model, includes, cli, write, tmp_path):
    folder = sentence_model(pooling={"include_prompt": includes}, model=PROMPT)
    theirs = SentenceTransformer(str(folder), device="cpu")
    model = firth.load(folder, precision="float32")
    assert model.prompts == PROMPT["prompts"]
    for name in model.prompts:
        assert_close(model.embed(TEXTS, prompt=name), theirs.encode(TEXTS, prompt_name=name))
    assert_close(model.embed(TEXTS, prompt=""), theirs.encode(TEXTS, prompt=""))
    assert_close(model.embed("cats", prompt="query", pooling="cls"), model.embed("The fox, cats", pooling="cls"))
    cli(
        "embed",
        folder,
        write("\n".join(TEXTS)),
        "-o",
        tmp_path / "x.npy",
        "--prompt",
        "other",
        "--precision",
        "float32",
    )
    assert_close(np.load(tmp_path / "x.npy"), model.embed(TEXTS, prompt="other"))


def test_a_prompt_that_would_have_no_effect_is_refused(sentence_model, tiny, trained, language_model):
    model = firth.load(sentence_model(model={"prompts": {"query": "a ", "framed": "[SEP] a "}}))
    with refused("no prompt named 'passage'. Its prompts are 'query'"):
        model.embed(TEXTS, prompt="passage")
    with refused("special piece"):
        model.embed(TEXTS, prompt="framed")
    for other in (tiny("bert"), trained, language_model("nnlm")):
        assert other.prompts == {}
        with refused("no prompt named 'query'. It has none"):
            other.embed(TEXTS, prompt="query")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"after": [dense(DIM + 1, 4)]}, "takes 17 numbers, and gets 16"),
        ({"after": [layer_norm(3)]}, "after its pooling do not fit"),
        ({"model": {"truncate_dim": 0}}, "truncate_dim"),
        ({"model": {"prompts": ["query: "]}}, "prompts must be"),
        ({"model": {"default_prompt_name": "gone"}}, "'gone' is none of its prompts"),
    ],
    ids=range(5),
)
def test_modules_that_do_not_fit_are_refused(sentence_model, changes, message):
    with refused(message):
        firth.load(sentence_model(**changes))


def test_an_activation_of_the_models_own_is_never_imported(sentence_model):
    folder = sentence_model(after=[dense(DIM, 4)])
    edit_json(folder / "2_Dense/config.json", activation_function="own_code.Swish")
    with refused("activation_function 'own_code.Swish'"):
        firth.load(folder).embed(TEXTS)


def test_the_network_may_have_a_folder_of_its_own(sentence_model, tmp_path):
    folder = sentence_model(after=[dense(DIM, 4)], reader={"do_lower_case": True})
    expected = firth.load(folder, precision="float32").embed(TEXTS)
    (folder / "0_Transformer").mkdir()
    for name in ("config.json", "model.safetensors", "vocab.txt", "sentence_bert_config.json"):
        (folder / name).rename(folder / "0_Transformer" / name)
    modules = json.loads((folder / "modules.json").read_text())
    modules[0]["path"] = "0_Transformer"
    (folder / "modules.json").write_text(json.dumps(modules))
    model = firth.load(folder, precision="float32")
    assert model.info()["pooling"]["lowercase"]
    np.testing.assert_array_equal(model.embed(TEXTS), expected)


def test_an_export_removes_the_modules_of_the_one_before(sentence_model, tiny, tmp_path):
    firth.load(sentence_model(after=[dense(DIM, 4)])).export(tmp_path / "export")
    assert (tmp_path / "export/2_Dense/model.safetensors").is_file()
    tiny("bert").export(tmp_path / "export", overwrite=True)
    assert list((tmp_path / "export").glob("2_Dense/*")) == []


@pytest.mark.slow
def test_a_published_model_with_a_dense_module(published):
    name = "sentence-transformers/distiluse-base-multilingual-cased-v2"
    texts = [*TEXTS, "我想退款 🙂"]
    assert_close(
        published(name, precision="float32").embed(texts), SentenceTransformer(name, device="cpu").encode(texts)
    )
