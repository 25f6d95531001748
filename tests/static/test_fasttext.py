import numpy as np
import pytest
from gradients import WINDOW, WORDS, Experiment
from helpers import TOPICS, knows_topics, ngram_hashes, refused, topic_lines
from hypothesis import given
from hypothesis import strategies as st

import firth
from firth.data.text.ngrams import NGrams
from firth.static.sgd.inputs import ComposedRows, Composition
from firth.static.sgd.ngram_groups import NGramGroups

LOSSES = ["negative", "hierarchical", "nce", "softmax"]


@pytest.fixture(scope="module")
def subwords(topics):
    return firth.train(topics, firth.FastText(dim=16, epochs=5, sample=0, min_n=2), threads=1)


def test_hashes_are_facebooks():
    hashed = NGrams(3, 3, 1).hash([word.encode() for word in ("wh", "中文", "fé")])
    assert hashed.hashes[[0, 2, 5]].tolist() == [1048167652, 3672759167, 3937609697]


@given(st.lists(st.text("a<>é中𠀀", max_size=7), max_size=4), st.integers(1, 4), st.integers(0, 3))
def test_ngrams_match_a_plain_loop(words, min_n, more):
    ngrams = NGrams(min_n, min_n + more, 1)
    starts, hashes = ngrams.hash(ngrams.spell(words))
    for i, word in enumerate(words):
        assert sorted(hashes[starts[i] : starts[i + 1]]) == sorted(ngram_hashes(word, min_n, min_n + more))


class Composed(Experiment):
    """The word2vec experiment, with each word the mean of two to four of the input rows."""

    def rows(self, table):
        self.parts = [np.random.default_rng(word).integers(WORDS, size=2 + word % 3) for word in range(WORDS)]
        sizes = np.array([len(rows) for rows in self.parts])
        shares = np.repeat(1 / sizes, sizes).astype(np.float32)
        composition = Composition(
            starts=np.append(0, sizes.cumsum()),
            rows=np.concatenate(self.parts).astype(np.int32),
            shares=shares,
            gains=np.ones_like(shares),
            frozen=np.zeros(WORDS, bool),
        )
        return ComposedRows.of(table, composition, self.plan, WINDOW)

    def expected(self):
        self.before[0] = [self.before[0][rows].mean(axis=0) for rows in self.parts]
        total, change = super().expected()
        by_word = change[0].copy()
        change[0] = 0
        for rows, gradient in zip(self.parts, by_word, strict=True):
            np.add.at(change[0], rows, gradient)  # fastText does not divide by the number of n-grams
        return total, change


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize("loss", LOSSES)
def test_update_and_loss_match_numpy(architecture, loss):
    experiment = Composed(firth.FastText(architecture=architecture, loss=loss, dim=17))
    total, change = experiment.expected()
    assert experiment.summed_loss == pytest.approx(total, rel=2e-3)
    for found, expected in zip(experiment.change, change, strict=True):
        np.testing.assert_allclose(found, expected, atol=0.01 * abs(expected).max())


def test_no_change_is_lost_when_words_leave_their_slots_and_come_back():
    line = np.random.default_rng(0).choice([0, 0, 0, 0, *range(WORDS)], 70).astype(np.int32)
    experiment = Composed(firth.FastText(dim=17), line)
    _, change = experiment.expected()
    for found, expected in zip(experiment.change, change, strict=True):
        np.testing.assert_allclose(found, expected, atol=0.02 * abs(expected).max())


@pytest.mark.parametrize("buckets", [7, 2_000_000])
def test_merged_rows_are_the_same_as_a_row_for_each_bucket(buckets):
    words = ["govern", "governs", "government", "banana", "a", "nana"]
    groups = NGramGroups(NGrams(2, 4, buckets), words, np.arange(6, 0, -1))
    uses = np.eye(len(words), len(words) + len(groups.buckets))
    for i, word in enumerate(words):
        for hashed in ngram_hashes(word, 2, 4):
            uses[i, len(words) + groups.buckets.searchsorted(hashed % buckets)] += 1
    random = np.random.default_rng(0)
    table = random.normal(size=(groups.size, 3))
    steps = random.normal(size=(len(words), 3))
    plain = table[groups.group_of_row] + uses.T @ steps

    composition = groups.composition(frozen=np.zeros(len(words), bool))
    np.add.at(table, composition.rows, np.repeat(steps, np.diff(composition.starts), axis=0))
    np.testing.assert_allclose(groups.word_vectors(table), uses @ plain / uses.sum(axis=1)[:, None], atol=1e-5)
    assert groups.size < len(plain) or buckets < 10


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize("loss", LOSSES)
def test_every_variant_learns_topics(topics, architecture, loss):
    method = firth.FastText(dim=17, epochs=5, sample=0, architecture=architecture, loss=loss)
    assert knows_topics(firth.train(topics, method, threads=3))


def test_unknown_words_work_in_every_query(subwords, write):
    colours = {"red", "blue", "green", "pink", "grey", "gold"}
    assert "greenish" not in subwords
    assert subwords.similarity("greenish", "red") > subwords.similarity("greenish", "cat") + 0.2
    assert {word for word, _ in subwords.most_similar("Greenish", 6)} == colours
    assert subwords.most_similar("red", 1, within=["cats", "greenish"])[0].word == "greenish"
    for rule in ("3cosadd", "3cosmul"):
        assert subwords.analogy("cats", "dog", "greenish", 1, rule=rule)[0].word in colours
    assert subwords.predict_word("greenish", 1)[0].word in colours
    np.testing.assert_allclose(subwords.embed("greenish cat")[0], subwords[["greenish", "cat"]].mean(axis=0), atol=1e-6)
    np.testing.assert_array_equal(subwords.encode("cat greenish")[0].matrix[1], subwords["greenish"])
    pairs = write("red greenish 9\ncat greenish 1\nred cat 2\n")
    assert [firth.evaluate(subwords, pairs, subwords=on).covered for on in (True, False)] == [3, 1]


@pytest.mark.parametrize("buckets", [5, 2_000_000])
def test_a_word_with_no_known_ngram_is_an_error_even_where_buckets_collide(topics, buckets):
    vectors = firth.train(topics, firth.FastText(dim=4, epochs=1, buckets=buckets))
    with pytest.raises(KeyError, match="none of its n-grams"):
        vectors["qqqzzz"]
    assert vectors.encode("qqqzzz cat")[0].known.tolist() == [False, True]


@pytest.mark.parametrize("threads", [1, 8])
@pytest.mark.parametrize("prefix", ["item_000", "https://shop.example.org/catalogue/items/"])
def test_words_that_share_most_of_their_ngrams_train_at_the_usual_rate(prefix, threads):
    random = np.random.default_rng(0)
    lines = [[f"{prefix}{kind + 7 * i:03}" for i in random.integers(0, 40, 20)] for kind in random.integers(0, 7, 4000)]
    vectors = firth.train(lines, firth.FastText(dim=16, epochs=10), threads=threads)
    assert {int(near.word[-3:]) % 7 for near in vectors.most_similar(f"{prefix}003")} == {3}


def test_only_buckets_in_use_are_stored(subwords, tmp_path):
    used = {hashed % 2_000_000 for word in subwords for hashed in ngram_hashes(word, 2, 6)}
    subwords.save(tmp_path)
    assert firth.load(tmp_path).info()["ngrams"]["used"] == len(used)
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 50_000
    np.testing.assert_array_equal(firth.load(tmp_path)["greenish"], subwords["greenish"])


def test_ngram_lengths_and_the_rate_suit_the_script(topics):
    method = firth.FastText(dim=8, epochs=5, sample=0)
    chinese = firth.train([line for line in topic_lines() if not line.isascii()] + topic_lines(400), method)
    assert chinese.most_similar("东京", 1)[0].word in TOPICS[2]
    assert chinese.info()["settings"].items() >= {"min_n": 1, "learning_rate": 0.05}.items()
    usual = {"min_n": 3, "max_n": 6, "learning_rate": 0.035}
    assert firth.train(topics, method).info()["settings"].items() >= usual.items()


def test_one_thread_and_one_seed_give_identical_vectors(topics, subwords):
    again = firth.train(topics, firth.FastText(dim=16, epochs=5, sample=0, min_n=2), threads=1)
    np.testing.assert_array_equal(again.matrix, subwords.matrix)


def test_wrong_settings_are_refused(topics):
    with refused("max_n"):
        firth.FastText(min_n=4, max_n=3)
    with refused("learning_rate"):
        firth.train(topics, firth.FastText(learning_rate=1000))
