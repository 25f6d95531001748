"""The cheap probe on frozen features: ridge regression onto the labels, scored by cross-validation."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from firth.base.arrays import Flags, Int64s
from firth.base.options import Layer
from firth.comparison.ridge import FeatureRows, Ridge
from firth.data.text.vocabulary import Text
from firth.models.encoder import Encoder
from firth.models.lookup_tables import one_hot_table
from firth.models.tasks.thresholds import best_thresholds, chosen_labels

FOLDS = 5
LABELS_AT_ONCE = 32


def of_texts(model: Encoder, texts: Sequence[Text], layer: Layer | None) -> FeatureRows:
    one_hot = one_hot_table(model)
    if one_hot:
        return one_hot.bag_of_words(texts)
    return model.embed(texts, layer=layer)


def of_words(model: Encoder, texts: Sequence[list[str]], layer: Layer | None) -> tuple[FeatureRows, Flags]:
    """Of every word of every text, and whether the model knows it."""
    one_hot = one_hot_table(model)
    if one_hot:
        bags = one_hot.bag_of_words([word] for text in texts for word in text)
        return bags, has_values(bags)
    if model.is_contextual:  # static vectors find their own spelling of a token
        texts = [list(map(model.tokenizer.normalize, text)) for text in texts]
    encodings = model.encode(texts, layer=layer)
    rows = np.concatenate([encoding.matrix for encoding in encodings])
    known = np.concatenate([encoding.known for encoding in encodings])
    return rows, known


def of_pairs(first: FeatureRows, second: FeatureRows) -> FeatureRows:
    """As in SentEval (Conneau and Kiela 2018)."""
    first = unit_rows(first)
    second = unit_rows(second)
    parts = [first, second, abs(first - second), first * second]
    return sparse.hstack(parts, "csr") if sparse.issparse(first) else np.hstack(parts)


def has_values(features: FeatureRows) -> Flags:
    return abs(features).sum(axis=1) > 0


def unit_rows(features: FeatureRows) -> FeatureRows:
    norms = np.sqrt((features * features).sum(axis=1)).clip(1e-12)
    return sparse.diags_array(1 / norms) @ features


def predictions(features: FeatureRows, labels: Int64s, folds: Int64s) -> Int64s:
    """Each row's label by a probe that was fitted on the other folds."""
    features = _scaled(features)
    predicted = np.zeros(len(labels), np.int64)
    with _suitable_threads(features):
        for held_out, rest in _splits(folds):
            predicted[held_out] = _best_labels(Ridge(features[rest]), labels[rest], features[held_out])
    return predicted


def label_sets(features: FeatureRows, true: Flags, folds: Int64s) -> Flags:
    """The same for several labels to a row, as rows by labels. The thresholds come from the other folds too."""
    features = _scaled(features)
    scores = np.zeros(true.shape, np.float32)
    with _suitable_threads(features):
        for held_out, rest in _splits(folds):
            ridge = Ridge(features[rest])
            for start in range(0, true.shape[1], LABELS_AT_ONCE):
                some = slice(start, start + LABELS_AT_ONCE)
                weights, biases = ridge.fit(true[rest, some].astype(np.float32))
                scores[held_out, some] = features[held_out] @ weights + biases
    probabilities = scores.clip(0, 1)
    always_one = bool(true.any(axis=1).all())
    predicted = np.zeros_like(true)
    for held_out, rest in _splits(folds):
        thresholds = best_thresholds(probabilities[rest], true[rest], always_one)
        predicted[held_out] = chosen_labels(probabilities[held_out], thresholds, always_one)
    return predicted


def _splits(folds: Int64s) -> list[tuple[Int64s, Int64s]]:
    """The rows of each fold, and those of the others."""
    return [(np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)) for fold in np.unique(folds)]


def _suitable_threads(features: FeatureRows) -> threadpool_limits:
    """Between sparse products, BLAS's threads would only spin."""
    return threadpool_limits(1 if sparse.issparse(features) else None, "blas")


def _best_labels(ridge: Ridge, labels: Int64s, queries: FeatureRows) -> Int64s:
    """A few labels at a time, so that more labels take no more memory, and each takes the same time."""
    best = np.zeros(queries.shape[0], np.int64)
    best_scores = np.full(queries.shape[0], -np.inf)
    seen = np.unique(labels)
    for start in range(0, len(seen), LABELS_AT_ONCE):
        some = seen[start : start + LABELS_AT_ONCE]
        one_hot_targets = (labels[:, None] == some).astype(np.float32)
        weights, biases = ridge.fit(one_hot_targets)
        scores = queries @ weights + biases
        highest = scores.max(axis=1)
        is_better = highest > best_scores
        best[is_better] = some[scores.argmax(axis=1)[is_better]]
        best_scores[is_better] = highest[is_better]
    return best


def _scaled(features: FeatureRows) -> FeatureRows:
    """Rows of about length 1, so that one ridge suits every model. No label has a part in this."""
    if sparse.issparse(features):
        used_columns = np.unique(features.indices)
        return unit_rows(features[:, used_columns]).tocsr().astype(np.float32)
    centred = features - features.mean(axis=0)
    centred /= centred.std(axis=0).clip(1e-6) * np.float32(np.sqrt(features.shape[1]))
    return centred
