"""Dual coordinate descent for the squared hinge loss (Hsieh et al. 2008), on a vector of problems at once.

Each lane is a problem of its own: one label against the rest, with its own strength `c` for each kind of feature.
It minimizes `Σ_kinds |w - start|² / 2c + Σ_texts max(0, 1 - y w·x)² / 2 slack`, where `slack` is 1 for a text without
the label. A step takes one text:

    gradient = y * (w @ x) - 1 + slack * dual
    change = max(-dual, -gradient / (c @ squares + slack))
    dual += change
    w += change * y * c * x
"""

from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Int32s, Int64s
from firth.kernels.addresses import address, prefetch, prefetch_to_read
from firth.kernels.compiler import inline, kernel
from firth.kernels.reductions import largest
from firth.kernels.simd import LANES, Floats, add_to, load, magnitude, maximum, store, where_positive, zeros

# The rows of the strengths. The first three are the columns of the squares too.
WORDS, CHARACTERS, VECTORS, BIAS = range(4)
AHEAD = 4  # steps, by which a text is fetched before it is needed


class SparseRows(NamedTuple):
    starts: Int64s
    columns: Int32s
    values: Float32s


class Design(NamedTuple):
    """A text's row is `words + characters + tokens @ subwords`, then its vector, and then a 1 for the bias."""

    words: SparseRows
    characters: SparseRows
    tokens: SparseRows
    subwords: SparseRows
    vectors: Float32s
    squares: Float32s  # each text's squared length in each kind of feature
    features: int  # the n-grams


class Lanes(NamedTuple):
    """Each matrix has a column for each problem."""

    strengths: Float32s
    masks: Int32s  # for each text, a bit for each lane whose label it has
    signs: Float32s  # for each mask, 1 where its bit is set, and else -1
    duals: Float32s
    weights: Float32s
    slack: float  # of the texts that have the label


@inline
def _span(rows: SparseRows, row: int) -> range:
    return range(np.uint64(rows.starts[np.uint64(row)]), np.uint64(rows.starts[np.uint64(row + 1)]))


@inline
def _dot(rows: SparseRows, row: int, weights: Float32s) -> Floats:
    total = zeros(0)
    for at in _span(rows, row):
        total += load(address(weights, 0), rows.columns[at] * LANES) * rows.values[at]
    return total


@inline
def _add(rows: SparseRows, row: int, weights: Float32s, change: Floats) -> None:
    for at in _span(rows, row):
        add_to(address(weights, 0), rows.columns[at] * LANES, change * rows.values[at])


@inline
def _score(design: Design, text: int, weights: Float32s) -> Floats:
    total = _dot(design.words, text, weights) + _dot(design.characters, text, weights)
    tokens = design.tokens
    for at in _span(tokens, text):
        total += _dot(design.subwords, tokens.columns[at], weights) * tokens.values[at]
    vector = address(design.vectors, text)
    dense_weights = address(weights, design.features)
    dim = design.vectors.shape[1]
    for d in range(dim):
        total += load(dense_weights, d * LANES) * vector[d]
    return total + load(dense_weights, dim * LANES)


@inline
def _update(design: Design, text: int, lanes: Lanes, change: Floats) -> None:
    strengths = address(lanes.strengths, 0)
    _add(design.words, text, lanes.weights, change * load(strengths, WORDS * LANES))
    of_characters = change * load(strengths, CHARACTERS * LANES)
    _add(design.characters, text, lanes.weights, of_characters)
    tokens = design.tokens
    for at in _span(tokens, text):
        _add(design.subwords, tokens.columns[at], lanes.weights, of_characters * tokens.values[at])
    of_vectors = change * load(strengths, VECTORS * LANES)
    vector = address(design.vectors, text)
    dense_weights = address(lanes.weights, design.features)
    dim = design.vectors.shape[1]
    for d in range(dim):
        add_to(dense_weights, d * LANES, of_vectors * vector[d])
    add_to(dense_weights, dim * LANES, change * load(strengths, BIAS * LANES))


@inline
def _curvature(design: Design, text: int, lanes: Lanes) -> Floats:
    strengths = address(lanes.strengths, 0)
    squares = address(design.squares, text)
    curvature = load(strengths, BIAS * LANES)
    for kind in range(BIAS):
        curvature += load(strengths, kind * LANES) * squares[kind]
    return curvature


@inline
def _prefetch_row(rows: SparseRows, soon: int, later: int) -> None:
    prefetch_to_read(address(rows.starts, later), 0)
    start = rows.starts[np.uint64(soon)]
    prefetch_to_read(address(rows.columns, start), 0)
    prefetch_to_read(address(rows.values, start), 0)


@inline
def _prefetch_text(design: Design, lanes: Lanes, soon: int, later: int) -> None:
    """Where a row begins must be fetched before the row can be."""
    _prefetch_row(design.words, soon, later)
    _prefetch_row(design.characters, soon, later)
    _prefetch_row(design.tokens, soon, later)
    prefetch_to_read(address(design.squares, soon), 0)
    prefetch_to_read(address(lanes.masks, soon), 0)
    prefetch(address(lanes.duals, soon), 0)


@kernel
def take_steps(design: Design, lanes: Lanes, texts: Int64s, gains: Float32s) -> None:
    """A step for each of the texts. What the dual objective of each lane has gained is added to `gains`."""
    gained = zeros(0)
    for step in range(len(texts)):
        if step + 2 * AHEAD < len(texts):
            _prefetch_text(design, lanes, texts[step + AHEAD], texts[step + 2 * AHEAD])
        text = texts[step]
        signs = load(address(lanes.signs, lanes.masks[text]), 0)
        duals = address(lanes.duals, text)
        dual = load(duals, 0)
        slack = where_positive(signs, lanes.slack, 1.0)
        gradient = signs * _score(design, text, lanes.weights) - 1.0 + slack * dual
        curvature = _curvature(design, text, lanes) + slack
        change = maximum(dual - gradient / curvature, 0.0) - dual
        if largest(magnitude(change)) > 0:
            store(duals, 0, dual + change)
            _update(design, text, lanes, change * signs)
            gained = gained - change * (gradient + change * curvature * 0.5)
    add_to(address(gains, 0), 0, gained)


@kernel
def score_texts(design: Design, weights: Float32s, texts: Int64s, scores: Float32s) -> None:
    for row in range(len(texts)):
        store(address(scores, row), 0, _score(design, texts[row], weights))


@kernel
def squared_lengths(design: Design, sums: Float32s) -> None:
    """Fill in the squares. `sums` has a zero for each feature, since tokens of one text share subwords."""
    words = design.words
    characters = design.characters
    tokens = design.tokens
    subwords = design.subwords
    for text in range(len(design.squares)):
        squares = address(design.squares, text)
        for at in _span(words, text):
            squares[WORDS] += words.values[at] * words.values[at]
        for at in _span(characters, text):
            squares[CHARACTERS] += characters.values[at] * characters.values[at]
        vector = address(design.vectors, text)
        for d in range(design.vectors.shape[1]):
            squares[VECTORS] += vector[d] * vector[d]

        for token in _span(tokens, text):
            for at in _span(subwords, tokens.columns[token]):
                sums[np.uint32(subwords.columns[at])] += tokens.values[token] * subwords.values[at]
        of_subwords = 0.0
        for token in _span(tokens, text):
            for at in _span(subwords, tokens.columns[token]):
                feature = np.uint32(subwords.columns[at])
                of_subwords += sums[feature] * sums[feature]
                sums[feature] = 0
        squares[CHARACTERS] += of_subwords
