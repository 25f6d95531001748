import pickle

import numpy as np
import pytest
from helpers import random_vectors, refused, to_gensim, warned

import firth

VECTORS = random_vectors()
PEER = to_gensim(VECTORS)
SMALL = firth.Vectors(["cat", "dog", "café", "北京"], [[1, 0], [0, 1], [2, 2], [4, 0]])


def same(ours, theirs):
    return [(word, pytest.approx(score, abs=1e-5)) for word, score in theirs] == ours


def test_lookup():
    assert (len(SMALL), SMALL.dim, list(SMALL)) == (4, 2, SMALL.words)
    assert SMALL["Cafe\u0301"].tolist() == [2, 2]
    assert SMALL[["dog", "cat"]].tolist() == [[0, 1], [1, 0]]
    assert [word in SMALL for word in ("cat", "CAT", "cow", None, 0)] == [True, True, False, False, False]
    assert SMALL.matrix.dtype == np.float32
    SMALL["cat"][:] = 9
    with pytest.raises(ValueError, match="read-only"):
        SMALL.matrix[0] = 9
    assert SMALL["cat"].tolist() == [1, 0]


def test_queries_agree_with_gensim():
    assert VECTORS.similarity("w1", "w2") == pytest.approx(PEER.similarity("w1", "w2"), abs=1e-6)
    assert same(VECTORS.most_similar("w1", k=7), PEER.most_similar("w1", topn=7))
    assert same(VECTORS.most_similar(VECTORS["w1"]), PEER.similar_by_vector(PEER["w1"]))
    assert same(VECTORS.most_similar(VECTORS["w1"].tolist()), PEER.similar_by_vector(PEER["w1"]))
    assert same(
        VECTORS.most_similar(["w1", "w2"], negative=["w3", "w4"]), PEER.most_similar(["w1", "w2"], ["w3", "w4"])
    )
    assert same(VECTORS.most_similar(negative="w1"), PEER.most_similar(negative=["w1"]))
    assert same(VECTORS.analogy("w1", "w2", "w3"), PEER.most_similar(["w2", "w3"], ["w1"]))
    assert same(VECTORS.analogy("w1", "w2", "w3", rule="3cosmul"), PEER.most_similar_cosmul(["w2", "w3"], ["w1"]))


def test_a_batch_gives_what_single_queries_give(monkeypatch):
    monkeypatch.setattr("firth.models.vectors.search.SCORES_AT_ONCE", 450)
    for queries in (["w1", ["w2", "w3"], VECTORS["w4"], "w5", "w6"], VECTORS.matrix[:5]):
        for found, query in zip(VECTORS.most_similar_batch(queries, k=3), queries, strict=True):
            assert same(found, VECTORS.most_similar(query, k=3))
    assert VECTORS.most_similar_batch([]) == []
    assert len(VECTORS.most_similar_batch("w1")) == 1


def test_neighbours_within_a_set():
    chosen = {"w1", "w5", "w9", "w77", "unknown"}
    expected = [near for near in VECTORS.most_similar("w5", k=200) if near.word in chosen]
    assert same(VECTORS.most_similar("w5", within=chosen), expected)
    assert len(expected) == 3
    assert VECTORS.most_similar("w5", within=[]) == []


def test_a_zero_vector_and_a_large_k_give_all_words_and_no_nan():
    vectors = firth.Vectors(["zero", "a", "b"], [[0, 0], [1, 0], [1e30, 1e30]])
    assert vectors.similarity("zero", "a") == 0
    assert vectors.most_similar("zero", k=100) == [("a", 0), ("b", 0)]
    assert same(vectors.most_similar(np.zeros(2), k=100), [("zero", 0), ("a", 0), ("b", 0)])
    assert same(vectors.most_similar("b", k=100), [("a", 0.5**0.5), ("zero", 0)])
    assert same(vectors.most_similar(np.ones(2), k=1), [("b", 1)])


def test_integers_are_item_ids_and_never_row_numbers():
    vectors = firth.Vectors([30, 0, 7], [[1, 0], [0, 1], [1, 1]])
    assert vectors[0].tolist() == vectors["0"].tolist() == vectors[np.int64(0)].tolist() == [0, 1]
    assert 1 not in vectors
    assert [near.word for near in vectors.most_similar([30, 0])] == ["7"]
    assert vectors.embed([[30, 7]]).tolist() == [[1, 0.5]]
    with pytest.raises(KeyError):
        vectors[1]


@pytest.mark.parametrize(("typed", "meant"), [("caat", "cat"), ("cafe", "café"), ("北京市", "北京")])
def test_an_unknown_word_suggests_near_spellings(typed, meant):
    with refused(f"^'{typed}' is not in the vocabulary. Did you mean '{meant}'") as error:
        SMALL.most_similar(typed)
    assert isinstance(error.value, KeyError)
    assert str(pickle.loads(pickle.dumps(error.value))) == str(error.value)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SMALL.most_similar("cat", k=0), "k.*1 or more"),
        (lambda: SMALL.most_similar(np.ones(3)), "2 numbers"),
        (lambda: SMALL.most_similar(np.array([np.nan, 1])), "finite"),
        (lambda: SMALL.most_similar([]), "at least one"),
        (lambda: SMALL.analogy("cat", "dog", "cat", rule="x"), "3cosadd, 3cosmul"),
        (lambda: SMALL.embed("cat", pooling="max"), "mean, sif"),
        (lambda: SMALL.encode("cat", layer=2), "layer"),
        (lambda: SMALL.export("x", format="csv"), "word2vec-text"),
        (lambda: firth.Vectors(["a"], [[1], [2]]), "shape"),
        (lambda: firth.Vectors(["a", "a"], [[1], [2]]), "'a' stands twice"),
        (lambda: firth.Vectors("ab", [[1], [2]]), "one string"),
    ],
)
def test_bad_calls_are_refused(call, message):
    with refused(message):
        call()


def test_encode_gives_a_row_and_offsets_for_each_word():
    text = "😀 CAFE\u0301, cow 在北京"
    raw, listed, empty = SMALL.encode([text, ["dog", "x y"], ""])
    assert raw.words == [text[start:end] for start, end in raw.offsets] == ["CAFE\u0301", "cow", "在", "北京"]
    assert (raw.matrix.tolist(), raw.known.tolist()) == ([[2, 2], [0, 0], [0, 0], [4, 0]], [True, False, False, True])
    assert (listed.words, listed.offsets, listed.matrix.tolist()) == (
        ["dog", "x y"],
        [(0, 3), (4, 7)],
        [[0, 1], [0, 0]],
    )
    assert empty.matrix.shape == (0, 2)


def test_embed_is_the_mean_of_the_known_words():
    assert SMALL.embed(iter(["Cat, dog and cat; cat", ["北京"], ""])).tolist() == [[0.75, 0.25], [4, 0], [0, 0]]
    assert SMALL.embed("cat dog").tolist() == [[0.5, 0.5]]
    assert SMALL.embed([]).shape == (0, 2)
    with warned("1 text.*no known word"):
        assert SMALL.embed(["cow"]).tolist() == [[0, 0]]


def test_sif_matches_numpy_and_does_not_depend_on_the_batch(trained):
    frequencies = trained.counts / trained.counts.sum()
    weights = 1e-3 / (1e-3 + frequencies)
    common = (weights * frequencies) @ trained.matrix
    rows = [trained.words.index(word) for word in ("cat", "red", "cat")]
    mean = weights[rows] @ trained.matrix[rows] / 3
    alone = trained.embed("cat red cat", pooling="sif")[0]
    np.testing.assert_allclose(alone, mean - common * (mean @ common) / (common @ common), atol=1e-6)
    np.testing.assert_array_equal(trained.embed(["one"] * 5000 + ["cat red cat"], pooling="sif")[-1], alone)


def test_predict_word_needs_a_known_word(trained):
    with refused("'zebra' is not in the vocabulary"):
        trained.predict_word(["zebra"])
    with refused("at least one word"):
        trained.predict_word([])


def test_a_words_row():
    assert [SMALL.row(word) for word in ("cat", "DOG", "北京")] == [0, 1, 3]
    assert firth.Vectors([7, 0], [[1], [2]]).row(0) == 1
    with pytest.raises(KeyError, match="Did you mean 'cat'"):
        SMALL.row("cats")


def test_a_vector_from_ngrams_has_no_row():
    vectors = firth.train([["kitten", "mitten", "bitten"]] * 400, firth.FastText(dim=4, epochs=1), threads=1)
    assert vectors["kittens"].any()
    with pytest.raises(KeyError, match="has no row"):
        vectors.row("kittens")


def test_the_odd_one_out_and_the_similarity_of_texts_agree_with_gensim():
    for start in range(0, 100, 5):
        words = VECTORS.words[start : start + 5]
        assert VECTORS.doesnt_match(words) == PEER.doesnt_match(words)
        expected = pytest.approx(PEER.n_similarity(words[:2], words[2:]), abs=1e-6)
        assert VECTORS.text_similarity(" ".join(words[:2]), words[2:]) == expected
    assert SMALL.doesnt_match(["cat", "DOG", "北京"]) == "DOG"


def test_the_odd_one_out_needs_three_known_words():
    for words in (["cat", "dog"], ["cat", "dog", "cat"], "cat dog 北京", []):
        with refused("three or more"):
            SMALL.doesnt_match(words)
    with refused("'cow' is not in the vocabulary"):
        SMALL.doesnt_match(["cat", "dog", "cow"])


def test_a_text_without_known_words_is_like_no_other():
    with warned("no known word"):
        assert SMALL.text_similarity("cat", "cow") == 0


def test_a_basket_may_skip_unknown_items():
    expected = VECTORS.most_similar(["w1", VECTORS["w2"]], negative="w3")
    basket = ["w1", "new", 17, VECTORS["w2"]]
    assert VECTORS.most_similar(basket, negative=["w3", "old"], skip_unknown=True) == expected
    assert VECTORS.most_similar("new", negative="w3", skip_unknown=True) == []
    assert VECTORS.most_similar(negative=["w3", "old"], skip_unknown=True) == VECTORS.most_similar(negative="w3")
    baskets = [["new"], ["w1", "new"], []]
    assert VECTORS.most_similar_batch(baskets, skip_unknown=True) == [[], VECTORS.most_similar("w1"), []]
    with refused("'new' is not in the vocabulary"):
        VECTORS.most_similar(basket)


def test_the_command_skips_unknown_items(cli, tmp_path):
    SMALL.save(tmp_path / "small")
    alone = cli("similar", tmp_path / "small", "cat")
    assert cli("similar", tmp_path / "small", "cat", "--positive", "cow", "--skip-unknown") == alone
    assert "北京" not in str(cli("similar", tmp_path / "small", "cow", "--skip-unknown"))
