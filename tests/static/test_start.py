import numpy as np
import pytest
from helpers import TOPICS, knows_topics, random_vectors, read, refused, topic_lines, warned

import firth

ANIMALS, COLOURS = TOPICS[:2]
NEW_LINES = [line.replace("cat", "yak").replace("red", "teal") for line in topic_lines() if line.isascii()]
METHODS = [
    firth.SkipGram(sample=0, epochs=5),
    firth.CBOW(sample=0, epochs=5, loss="hierarchical"),
    firth.FastText(sample=0, epochs=5),
    firth.GloVe(epochs=50),
]
each_method = pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)


@pytest.fixture(scope="module", params=["skipgram", "fasttext", "imported", "int8"])
def old(request, topics, trained):
    if request.param == "fasttext":
        return firth.train(topics, firth.FastText(dim=16, epochs=5, sample=0), threads=1)
    if request.param == "imported":
        return firth.Vectors(trained.words, trained.matrix * 37)
    return trained.shrink(precision="int8") if request.param == "int8" else trained


def nearest(vectors, word):
    """Among the topics of the new text: nothing keeps a new word away from the others."""
    return vectors.most_similar(word, 1, within=[*ANIMALS, *COLOURS, *TOPICS[3]])[0].word


@each_method
def test_new_words_join_and_old_ones_keep_their_rows(old, method, tmp_path):
    before = old.matrix.copy()
    facts = old.info()
    new = firth.train(NEW_LINES, method, start=old, threads=1)
    assert new.words[: len(old)] == old.words
    assert set(new.words[len(old) :]) == {"yak", "teal"}
    assert nearest(new, "yak") in ANIMALS
    assert nearest(new, "teal") in COLOURS
    assert knows_topics(new.shrink(words=old.words))
    np.testing.assert_array_equal(new[["cat", "北京"]], old[["cat", "北京"]])
    assert not np.array_equal(new["dog"], old["dog"])
    np.testing.assert_array_equal(old.matrix, before)
    assert (old.info(), new.info()["history"][:-1]) == (facts, facts["history"])
    new.save(tmp_path)
    np.testing.assert_array_equal(firth.load(tmp_path).matrix, new.matrix)


@each_method
def test_frozen_words_stay_bit_for_bit(old, method):
    new = firth.train(NEW_LINES, method, start=old, freeze=True, threads=3)
    np.testing.assert_array_equal(new.matrix[: len(old)], old.matrix)
    assert nearest(new, "yak") in ANIMALS
    some = firth.train(NEW_LINES, method, start=old, freeze=["Dog", "blue"])
    assert [np.array_equal(some[word], old[word]) for word in ("dog", "blue", "fox")] == [True, True, False]


@pytest.mark.parametrize("kind", [firth.SkipGram, firth.FastText, firth.GloVe])
def test_training_begins_at_the_old_vectors(old, kind):
    new = firth.train(NEW_LINES, kind(learning_rate=1e-9, epochs=1), start=old)
    np.testing.assert_allclose(new.matrix[: len(old)], old.matrix, atol=1e-4 * abs(old.matrix).max())


def test_output_weights_and_ngrams_of_absent_words_are_kept(topics):
    method = firth.FastText(dim=16, epochs=5, sample=0, min_n=2)
    old = firth.train(topics, method)
    new = firth.train(NEW_LINES, method, start=old)
    assert new.predict_word("北京 上海", 1)[0].word in TOPICS[2]
    assert sum(chance for _, chance in new.predict_word("yak", 100)) == pytest.approx(1)
    np.testing.assert_array_equal(new["北京市"], old["北京市"])


def test_a_saved_start_is_untouched_and_its_tokenizer_reads_the_text(tmp_path, write):
    corpus = firth.Corpus.from_texts(["I like C++ and New York"] * 9, dictionary=["C++"], lowercase=False)
    folder = tmp_path / "old"
    firth.train(corpus, firth.SkipGram(dim=4, sample=0)).save(folder)
    files = {file: file.read_bytes() for file in folder.iterdir()}
    new = firth.train(write("Rust and C++\n" * 9 + "York"), firth.SkipGram(sample=0), start=folder)
    counts = dict(zip(new.words, new.counts.tolist(), strict=True))
    assert (counts["C++"], counts["Rust"], counts["York"]) == (18, 9, 10)  # an old word needs no min_count
    assert {file: file.read_bytes() for file in folder.iterdir()} == files


def test_mistakes_are_named(trained, topics, write):
    for method, options, cause in [
        (firth.SkipGram(dim=9), {"start": trained}, "dim 16, not 9"),
        (firth.LSA(), {"start": trained}, "computed afresh"),
        (firth.SkipGram(), {"freeze": True}, "--start"),
        (firth.SkipGram(), {"start": firth.train(topics, firth.OneHot())}, "One-hot"),
    ]:
        with refused(cause):
            firth.train(topics, method, **options)
    with refused("read with the words tokenizer"):
        firth.train(read(write("cat dog"), tokenizer="characters"), firth.SkipGram(), start=trained)
    with warned("1 word.*'zebra'"):
        firth.train(topics, firth.SkipGram(epochs=1), start=trained, freeze=["zebra", "cat"])
    with warned("no word of the start"):
        firth.train(topics, firth.SkipGram(epochs=1), start=random_vectors())
