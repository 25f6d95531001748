"""The cheap probe on frozen features: ridge regression onto the labels, scored by cross-validation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from firth.arrays import Flags, Int64s
from firth.language_model import Model
from firth.options import Layer
from firth.text.vocabulary import Text
from firth.vectors.storage import Identity
from firth.vectors.vectors import Vectors

FOLDS, RIDGE = 5, 1.0
TEXTS_AT_ONCE = 512

Features = Any
"""A row for each item: dense, or sparse for one-hot."""


def of_texts(model: Model, texts: Sequence[Text], layer: Layer | None) -> Features:
    if isinstance(model, Vectors) and isinstance(model._model.storage, Identity):
        return model.bag_of_words(texts)
    return model.embed(texts, layer=layer)


def of_words(model: Model, texts: Sequence[list[str]], layer: Layer | None) -> tuple[Features, Flags]:
    """Of every word of every text, and whether the model knows it."""
    if isinstance(model, Vectors) and isinstance(model._model.storage, Identity):
        bags = model.bag_of_words([word] for text in texts for word in text)
        return bags, has_values(bags)
    if not isinstance(model, Vectors):  # the others spell a query's words as their corpus did
        texts = [list(map(model._tokenizer.normalize, text)) for text in texts]
    found = model.encode(texts, layer=layer)
    return np.concatenate([text.matrix for text in found]), np.concatenate([text.known for text in found])


def of_pairs(first: Features, second: Features) -> Features:
    """As in SentEval (Conneau and Kiela 2018)."""
    first, second = unit_rows(first), unit_rows(second)
    parts = [first, second, abs(first - second), first * second]
    return sparse.hstack(parts, "csr") if sparse.issparse(first) else np.hstack(parts)


def has_values(features: Features) -> Flags:
    return abs(features).sum(axis=1) > 0


def unit_rows(features: Features) -> Features:
    return sparse.diags_array(1 / np.sqrt((features * features).sum(axis=1)).clip(1e-12)) @ features


def predictions(features: Features, labels: Int64s, folds: Int64s) -> Int64s:
    """Each row's label by a probe that was fitted on the other folds."""
    features, predicted = _scaled(features), np.zeros(len(labels), np.int64)
    for fold in np.unique(folds):
        held_out, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        weights, biases = ridge(features[rest], np.eye(labels.max() + 1, dtype=np.float32)[labels[rest]])
        predicted[held_out] = (features[held_out] @ weights + biases).argmax(axis=1)
    return predicted


def ridge(features: Features, targets: Any) -> tuple[Any, Any]:
    """Weights and biases. The features are centred within the products, so that sparse ones stay sparse."""
    (count, width), centre, usual = features.shape, features.mean(axis=0), targets.mean(axis=0)
    moments = features.T @ (targets - usual)
    if sparse.issparse(features):

        def product(flat: Any) -> Any:
            given = flat.reshape(width, -1)
            return (features.T @ (features @ given - centre @ given) + RIDGE * given).ravel()

        system = LinearOperator((moments.size,) * 2, product, dtype=float)
        weights = cg(system, moments.ravel(), rtol=1e-5)[0].reshape(width, -1)
    else:
        gram = (features.T @ features).astype(float) - count * np.outer(centre, centre) + RIDGE * np.eye(width)
        weights = np.linalg.solve(gram, moments).astype(np.float32)
    return weights, usual - centre @ weights


def _scaled(features: Features) -> Features:
    """Rows of about length 1, so that one ridge suits every model. No label has a part in this."""
    if sparse.issparse(features):
        return unit_rows(features[:, np.unique(features.indices)]).tocsr()
    centred = features - features.mean(axis=0)
    centred /= centred.std(axis=0).clip(1e-6) * np.float32(np.sqrt(features.shape[1]))
    return centred
