"""LSA and PPMI, against their formulas in NumPy and against the peers' weights."""

import numpy as np
import pytest
from gensim.matutils import corpus2dense
from gensim.models import LogEntropyModel
from helpers import documents_of, knows_topics, refused, topic_lines, zipf_corpus
from sklearn.feature_extraction.text import TfidfTransformer

import firth


def bags_of(corpus):
    rows = {word: row for row, word in enumerate(corpus.words)}
    bags = np.zeros((corpus.documents, len(corpus.words)))
    for bag, document in zip(bags, documents_of(corpus), strict=True):
        np.add.at(bag, [rows[word] for word in document if word is not None], 1)
    return bags


def weighted_by_peer(bags, weighting):
    if weighting == "tf-idf":
        return TfidfTransformer().fit_transform(bags).toarray()
    sparse = [[(word, bag[word]) for word in np.flatnonzero(bag)] for bag in bags]
    return corpus2dense(LogEntropyModel(sparse)[sparse], bags.shape[1], len(bags)).T


def assert_is_truncated_svd(vectors, matrix, exponent):
    record = vectors.info()["history"][0]
    exact = np.linalg.svd(matrix, compute_uv=False)
    values = exact[: vectors.dim]
    np.testing.assert_allclose(record["singular_values"], values, rtol=2e-3)
    assert record["variance_explained"] == pytest.approx((values**2).sum() / (exact**2).sum(), rel=2e-3)
    left = vectors.matrix / values**exponent
    np.testing.assert_allclose(left.T @ left, np.eye(vectors.dim), atol=0.01)
    np.testing.assert_allclose(np.linalg.norm(matrix.T @ left, axis=0), values, rtol=0.01)


@pytest.mark.parametrize("lines", [60, 600, 3000], ids=["solved whole", "fewer documents", "fewer words"])
@pytest.mark.parametrize(("weighting", "exponent"), [("log-entropy", 0), ("tf-idf", 1)])
def test_lsa_is_the_svd_of_the_peers_weights_and_documents_fold_in(lines, weighting, exponent):
    corpus = zipf_corpus(lines)
    vectors = firth.train(corpus, firth.LSA(dim=40, weighting=weighting, exponent=exponent))
    weighted = weighted_by_peer(bags_of(corpus), weighting)
    assert_is_truncated_svd(vectors, weighted.T, exponent)
    texts = [[word or "unknown" for word in document] for document in documents_of(corpus)[:20]]
    np.testing.assert_allclose(vectors.embed(texts), weighted[:20] @ vectors.matrix, atol=1e-4)


@pytest.mark.parametrize(("smoothing", "shift", "exponent"), [(0.75, 1, 0), (1, 3, 0.5)])
def test_ppmi_is_the_svd_of_its_formula(smoothing, shift, exponent):
    counted = firth.Cooccurrence.count(zipf_corpus(), window=3)
    counts = counted.matrix.toarray().astype(float)
    contexts = counts.sum(axis=0) ** smoothing
    ratios = counts / counts.sum(axis=1, keepdims=True) / (contexts / contexts.sum())
    vectors = firth.train(counted, firth.PPMI(dim=40, smoothing=smoothing, shift=shift, exponent=exponent))
    assert_is_truncated_svd(vectors, np.log(np.maximum(ratios / shift, 1)), exponent)


@pytest.mark.parametrize("kind", [firth.LSA, firth.PPMI])
def test_topics_are_found(topics, kind):
    assert knows_topics(firth.train(topics, kind(dim=4)))


@pytest.mark.parametrize("kind", [firth.LSA, firth.PPMI])
def test_too_large_a_dim_is_refused_with_the_largest_that_works(topics, kind):
    with refused("largest .*dim.* that works is 24"):
        firth.train(topics, kind(dim=25))
    assert np.isfinite(firth.train(topics, kind(dim=24)).matrix).all()


def test_too_few_documents_names_the_option(write):
    with refused("1 document.*works is 1.*--documents"):
        firth.train(write("\n".join(topic_lines())), firth.LSA(dim=4))


@pytest.mark.parametrize("documents", [30, 700])
def test_dimensions_past_the_rank_are_zeros(documents):
    texts = [[f"{line % 3}-{word}" for word in range(300)] for line in range(documents)]
    vectors = firth.train(texts, firth.LSA(dim=10))
    assert np.abs(vectors.matrix).max(axis=0).astype(bool).tolist() == [True] * 3 + [False] * 7
    assert vectors.info()["history"][0]["variance_explained"] == pytest.approx(1, abs=1e-4)


def test_a_shift_that_leaves_nothing_is_refused(topics):
    with refused("--shift"):
        firth.train(topics, firth.PPMI(dim=4, shift=1000))
