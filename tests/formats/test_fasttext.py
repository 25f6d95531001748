import gzip
import struct

import fasttext
import numpy as np
import pytest
from helpers import random_vectors, refused, topic_lines

import firth

UNSEEN = ["greenish", "北京市", "café", "Cats"]
# Each of fastText's threads fills a tenth of the new matrix, rounded down. With under 11, its end is stray memory.
SMALL = {"dim": 8, "bucket": 5000, "minn": 2, "maxn": 4, "epoch": 2, "thread": 11, "verbose": 0}


def assert_same_vectors(vectors, facebook, unseen=UNSEEN):
    words = [*vectors.words, *unseen]
    assert facebook.words == vectors.words
    np.testing.assert_allclose(vectors[words], [facebook[word] for word in words], atol=1e-5)


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp("fasttext") / "text.txt"
    lines = (f"__label__{i % 4} {line} caféine Cat\n" for i, line in enumerate(topic_lines(400)))
    path.write_text("".join(lines), "utf-8")
    return path


@pytest.fixture(scope="module")
def published(text):
    path = text.with_name("model.bin")
    fasttext.train_unsupervised(str(text), **SMALL).save_model(str(path))
    return path


@pytest.mark.parametrize(("loss", "min_n"), [("negative", 2), ("hierarchical", 1), ("softmax", 3)])
def test_the_fasttext_package_loads_ours(text, tmp_path, loss, min_n):
    corpus = firth.Corpus.read(text, tokenizer="whitespace")
    vectors = firth.train(corpus, firth.FastText(dim=8, epochs=2, buckets=5000, loss=loss, min_n=min_n))
    vectors = vectors.shrink(words=[word for word in vectors if not word.startswith("__label__")])
    for model in (vectors, vectors.shrink(precision="int8")):
        model.export(tmp_path / "model.bin", "fasttext", overwrite=True)
        assert_same_vectors(model, fasttext.load_model(str(tmp_path / "model.bin")))


def test_vectors_without_ngrams_can_be_written_too(tmp_path):
    vectors = random_vectors()
    vectors.export(tmp_path / "model.bin", "fasttext")
    assert_same_vectors(vectors, fasttext.load_model(str(tmp_path / "model.bin")), [])


def test_we_load_theirs_and_lose_nothing_on_the_way_back(published, tmp_path, write):
    facebook = fasttext.load_model(str(published))
    vectors = firth.load(published)
    assert_same_vectors(vectors, facebook, [*UNSEEN, "qqq"])
    assert_same_vectors(firth.load(write(gzip.compress(published.read_bytes()), "any.gz")), facebook)
    vectors.save(tmp_path / "saved")
    firth.load(tmp_path / "saved").export(tmp_path / "back.bin", "fasttext")
    back = fasttext.load_model(str(tmp_path / "back.bin"))
    assert_same_vectors(vectors, back)
    np.testing.assert_array_equal(back.get_output_matrix(), facebook.get_output_matrix())


def test_training_goes_on_from_theirs(published):
    old = firth.load(published)
    new = firth.train(topic_lines(), firth.FastText(learning_rate=1e-9, epochs=1), start=old)
    np.testing.assert_allclose(new[["cat", *UNSEEN]], old[["cat", *UNSEEN]], atol=1e-5)


@pytest.mark.parametrize("ngrams", [True, False])
def test_a_supervised_file_gives_its_word_vectors(text, tmp_path, ngrams):
    settings = SMALL | {"wordNgrams": 2, "maxn": 4 if ngrams else 0}
    facebook = fasttext.train_supervised(str(text), **settings)
    path = str(tmp_path / "model.bin")
    facebook.save_model(path)
    for vectors in (firth.load(path, tokenizer="words"), *firth.load(path).encoders):
        assert_same_vectors(vectors, facebook, UNSEEN if ngrams else [])


@pytest.mark.parametrize("kept", [6, 60, 100, 300, 2000, -1])
def test_a_cut_off_file_is_refused(published, write, kept):
    with refused("cut off"):
        firth.load(write(published.read_bytes()[:kept]))


def test_wild_headers_are_refused_at_once(published, write):
    whole = published.read_bytes()
    with refused("version 13"):
        firth.load(write(whole[:4] + struct.pack("<i", 13) + whole[8:]))
    shape = struct.pack("<qq", len(firth.load(published)) + 5000, 8)
    with refused("claims a matrix of 1,000,000,000,000"):
        firth.load(write(whole.replace(shape, struct.pack("<qq", 10**12, 8))))


def test_a_word_with_a_space_is_refused_by_name(tmp_path):
    with refused("'new york'"):
        random_vectors(["new york"]).export(tmp_path / "model.bin", "fasttext")


@pytest.mark.parametrize("name", ["lee_fasttext", "crime-and-punishment", "toy-model"])
def test_files_of_the_original_tool_give_its_vectors(data, name):
    binary, text = (firth.load(data / f"formats/fasttext/{name}.{suffix}") for suffix in ("bin", "vec"))
    np.testing.assert_allclose(binary[text.words], text.matrix, atol=1e-4)


def test_version_11_and_words_that_are_not_utf8(data):
    path = data / "formats/fasttext/lee_fasttext_new.bin"
    assert_same_vectors(firth.load(path), fasttext.load_model(str(path)))
    path = data / "formats/fasttext/cp852_fasttext.bin"
    with refused("--encoding"):
        firth.load(path)
    right = firth.load(path, encoding="cp852")
    assert "který" in right
    np.testing.assert_array_equal(right.matrix, firth.load(path, encoding="latin-1").matrix)
