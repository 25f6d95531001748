"""Smaller vectors to ship: fewer words, fewer dimensions, fewer bits."""

from dataclasses import replace
from typing import cast, get_args

import numpy as np

from firth.base.arrays import Float32s, Float64s, Int64s
from firth.base.errors import InvalidValueError, brief, check_choice, check_integer, option, optional_integer, warn
from firth.base.options import Precision
from firth.data.text.vocabulary import Vocabulary
from firth.methods.static import Contrastive
from firth.models.vectors.lookup import Lookup
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Dense, Identity, in_blocks, require_dense


def shrunk(
    model: StaticModel, *, max_words: int | None, words: list[str] | None, dim: int | None, precision: Precision | None
) -> StaticModel:
    if precision is not None:
        check_choice("precision", precision, get_args(Precision))
    if dim is not None:
        dim = check_integer("dim", dim, most=model.storage.dim)
    model = replace(model, output=None)
    model.verify()
    if max_words is not None or words is not None:
        model = _with_rows(model, _chosen_rows(model, max_words, words))
    if precision is None and dim in (None, model.storage.dim):
        return model
    storage = require_dense(model.storage, "to compress")
    new_precision = precision or cast(Precision, storage.precision)
    if dim is not None and dim < storage.dim:
        # Contrastive vectors have their weights in their lengths, which another origin would change.
        origin = np.zeros(storage.dim) if model.method == Contrastive.name else _mean(storage)
        model = model.mapped(_principal_axes(storage, origin, dim), origin.astype(np.float32))
    return model.with_storages(lambda rows: rows.in_precision(new_precision))


def _chosen_rows(model: StaticModel, max_words: int | None, words: list[str] | None) -> Int64s:
    rows = np.arange(len(model.storage)) if words is None else _rows_of(model, words)
    most = optional_integer("max_words", max_words)
    by_frequency = rows[np.argsort(model.vocabulary.ranks()[rows])]
    return np.sort(by_frequency[:most])


def _rows_of(model: StaticModel, words: list[str]) -> Int64s:
    lookup = Lookup(model)
    found = {word: lookup.row(word) for word in words}
    missing = [word for word, row in found.items() if row is None]
    if len(missing) == len(found):
        raise InvalidValueError(f"None of the {len(found):,} {option('words')} to keep is in the vocabulary.")
    if missing:
        warn(f"{len(missing):,} word(s) to keep are not in the vocabulary, such as {brief(missing[0])}.")
    return np.unique([row for row in found.values() if row is not None])


def _with_rows(model: StaticModel, rows: Int64s) -> StaticModel:
    words = [model.vocabulary.words[row] for row in rows.tolist()]
    counts = model.vocabulary.counts
    weights = model.pooler.weights
    return replace(
        model,
        vocabulary=Vocabulary(words, None if counts is None else counts[rows]),
        storage=model.storage.take(rows) if isinstance(model.storage, Dense) else Identity.of_size(len(rows)),
        pooler=replace(model.pooler, weights=None if weights is None else weights[rows]),
        subwords=model.subwords.for_words(words) if model.subwords else None,
    )


def _mean(storage: Dense) -> Float64s:
    mean = np.zeros(storage.dim)
    for block in in_blocks(len(storage), storage.dim):
        mean += storage.rows(block).sum(axis=0, dtype=np.float64) / len(storage)
    return mean


def _principal_axes(storage: Dense, origin: Float64s, dim: int) -> Float32s:
    """PCA: the directions of greatest variance around the origin."""
    covariance = np.zeros((storage.dim, storage.dim))
    for block in in_blocks(len(storage), storage.dim):
        centred = storage.rows(block) - origin
        covariance += centred.T @ centred
    _, by_rising_variance = np.linalg.eigh(covariance)
    return by_rising_variance[:, ::-1][:, :dim].astype(np.float32)
