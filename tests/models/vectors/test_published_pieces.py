"""Static models that model2vec and sentence-transformers have written, against those libraries."""

import copy
import json
import pickle
import sys

import numpy as np
import pytest
import torch
from helpers import refused, run, warned
from model2vec import StaticModel
from safetensors.numpy import save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from static_folders import DIM, table, tokenizer_of, write_model2vec, write_sentence_model
from tiny_transformers import HARD_TEXT, TEXTS, assert_close, edit_json

import firth
from firth.data.corpus.kernel_choice import KERNEL_CHOICE

ALL_TEXTS = [*TEXTS, HARD_TEXT, "the [CLS] cat", ""]

pytestmark = pytest.mark.filterwarnings("ignore:.*no known word")


@pytest.fixture
def folder(tmp_path):
    return write_model2vec(tmp_path / "model", normalize=True)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"normalize": True},
        {"kind": "byte pairs"},
        {"kind": "unigram"},
        {"dtype": np.float16},
        {"dtype": np.int8},
        {"is_quantized": True},
    ],
    ids=str,
)
def test_embed_gives_model2vecs_vectors_also_after_a_save(options, tmp_path):
    folder = write_model2vec(tmp_path / "model", **options)
    expected = StaticModel.from_pretrained(folder).encode(ALL_TEXTS)
    firth.load(folder).save(tmp_path / "saved")
    for name in ("model", "saved"):
        vectors = firth.load(tmp_path / name)
        assert isinstance(vectors, firth.Vectors)
        np.testing.assert_allclose(vectors.embed(ALL_TEXTS), expected, rtol=np.finfo(expected.dtype).eps, atol=1e-5)
        assert {"cat", "runs"} <= set(vectors.words)


@pytest.mark.parametrize("truncate_dim", [None, 3])
@pytest.mark.parametrize("after", [[], [modules.Normalize()]], ids=["mean", "unit"])
def test_embed_gives_sentence_transformers_vectors_also_after_a_save(after, truncate_dim, tmp_path):
    prompts = {"prompts": {"query": "the fox ", "document": "dogs "}, "default_prompt_name": "document"}
    folder = write_sentence_model(tmp_path / "model", after, truncate_dim=truncate_dim, **prompts)
    theirs = SentenceTransformer(str(folder), device="cpu")
    firth.load(folder).save(tmp_path / "saved")
    vectors = firth.load(tmp_path / "saved")
    texts = ALL_TEXTS[:-1]
    for prompt in (None, "query"):
        assert_close(vectors.embed(texts, prompt=prompt), theirs.encode(texts, prompt_name=prompt))
    assert vectors.dim == (truncate_dim or DIM)
    assert not vectors.embed([""]).any()
    with refused("Leave out pooling"):
        vectors.embed(texts, prompt="query", pooling="sif")


def test_a_piece_may_span_words(tmp_path):
    tokenizer = tokenizer_of()
    tokenizer.add_tokens(["the cat"])
    theirs = StaticModel(table(tokenizer.get_vocab_size()), tokenizer)
    theirs.save_pretrained(tmp_path)
    assert_close(firth.load(tmp_path).embed(TEXTS), theirs.encode(TEXTS))


def test_a_long_text_is_read_whole(folder):
    text = "cat " * 600 + "dog " * 600
    assert_close(firth.load(folder).embed(text), StaticModel.from_pretrained(folder).encode([text], max_length=None))


@pytest.mark.parametrize("by_kernels", [False, True])
def test_many_texts_keep_their_order(folder, by_kernels, monkeypatch):
    monkeypatch.setattr(KERNEL_CHOICE, "is_worth_it", lambda texts: by_kernels)
    expected = np.tile(StaticModel.from_pretrained(folder).encode(ALL_TEXTS), (2000, 1))
    assert_close(firth.load(folder).embed(iter(ALL_TEXTS * 2000), threads=2), expected)


def test_its_words_answer_as_those_of_any_vectors(tmp_path):
    folder = write_model2vec(tmp_path / "model")
    vectors = firth.load(folder)
    assert_close(vectors[["Cat", "catfox"]], StaticModel.from_pretrained(folder).encode(["cat", "catfox"]))
    assert vectors.most_similar("cat", 1)[0].word in vectors.words
    assert_close(vectors.embed("cat, dog", pooling="mean")[0], vectors[["cat", "dog"]].mean(axis=0))
    with warned("1 text.*no known word"):
        assert not vectors.embed(["🙂"]).any()


def test_copies_and_smaller_copies_still_pool_pieces(folder):
    vectors = firth.load(folder)
    expected = vectors.embed(TEXTS)
    for other in (copy.deepcopy(vectors), pickle.loads(pickle.dumps(vectors)), vectors.shrink(max_words=3)):
        np.testing.assert_array_equal(other.embed(TEXTS), expected)
    np.testing.assert_allclose(vectors.shrink(precision="int8").embed(TEXTS), expected, atol=0.02)


def test_the_oldest_folders_have_no_list_of_modules(folder):
    expected = firth.load(folder).embed(TEXTS)
    (folder / "modules.json").unlink()
    edit_json(folder / "config.json", model_type="model2vec")
    np.testing.assert_array_equal(firth.load(folder).embed(TEXTS), expected)


def test_the_table_may_have_a_folder_of_its_own(tmp_path):
    folder = write_sentence_model(tmp_path / "model")
    expected = firth.load(folder).embed(TEXTS)
    (folder / "0_StaticEmbedding").mkdir()
    for name in ("model.safetensors", "tokenizer.json"):
        (folder / name).rename(folder / "0_StaticEmbedding" / name)
    entry = {"path": "0_StaticEmbedding", "type": "sentence_transformers.models.StaticEmbedding"}
    (folder / "modules.json").write_text(json.dumps([entry]))
    np.testing.assert_array_equal(firth.load(folder).embed(TEXTS), expected)


def test_it_needs_no_pytorch(folder):
    program = "import sys; sys.modules['torch'] = None; import firth, firth.formats.huggingface.hub"
    done = run(sys.executable, "-c", f"{program}; print(firth.load(sys.argv[1]).embed('cat').shape)", folder)
    assert done.stdout == f"(1, {DIM})\n", done.stderr


def test_another_module_is_refused_by_name(tmp_path):
    with refused("module Dense after a StaticEmbedding"):
        firth.load(write_sentence_model(tmp_path, [modules.Dense(DIM, 2, activation_function=torch.nn.Tanh())]))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.safetensors", "version https://git-lfs", "git lfs pull"),
        ("model.safetensors", None, "no model.safetensors"),
        ("model.safetensors", {"other": table(3)}, "no whole table"),
        ("model.safetensors", {"embeddings": table(3)}, "pieces, and the table 3"),
        ("model.safetensors", {"embeddings": table(3), "mapping": np.arange(999)}, "no whole table"),
        ("model.safetensors", {"embeddings": table(999) * np.nan}, "not finite"),
        ("model.safetensors", {"embeddings.indices": np.arange(3)}, "sparse"),
        ("tokenizer.json", "{", "tokenizer is damaged"),
        ("tokenizer.json", None, "no tokenizer.json"),
    ],
    ids=range(9),
)
def test_a_damaged_folder_is_refused(folder, name, content, message):
    (folder / name).unlink()
    if isinstance(content, dict):
        save_file(content, folder / name)
    elif content:
        (folder / name).write_text(content)
    with refused(message):
        firth.load(folder)
