"""Word in Context (Pilehvar and Camacho-Collados 2019): does a word mean the same in two sentences?

The answer is yes from some cosine up. That threshold is fitted on the training split, and scored on dev. So is the
layer, unless one is named.
"""

from typing import NamedTuple

import numpy as np

from firth.base.arrays import Flags, Float32s
from firth.base.options import Layer
from firth.data.scores import Score
from firth.evaluation.in_context_files import InContextSplits, PairsInContext, WordUse
from firth.models.encoder import Encoder
from firth.models.vectors.storage import NUMBERS_AT_ONCE, unit

USES_AT_ONCE = 1024  # even, so that no pair is parted
COSINE_DECIMALS = 5  # or rounding errors would rank equal vectors
OUTER_MARGIN = 0.01  # past all cosines


class SplitCosines(NamedTuple):
    by_layer: Float32s  # layers by pairs
    covered: Flags  # whether the model knows the word on both sides
    same: Flags  # the labels


class SplitAnswers(NamedTuple):
    right: Flags
    covered: Flags

    def accuracy(self) -> float:
        return float(self.right[self.covered].mean())

    def as_score(self, name: str, metric: str, value: float | None, details: tuple[Score, ...] = ()) -> Score:
        return Score(name, metric, value, covered=int(self.covered.sum()), total=len(self.covered), details=details)


class InContextResult(NamedTuple):
    threshold: float
    layer: int | None  # if there was a choice
    train: SplitAnswers
    dev: SplitAnswers


def score_in_context(name: str, splits: InContextSplits, model: Encoder, layer: Layer | None) -> Score:
    result = answer_in_context(splits, model, layer)
    if not (result.train.covered.any() and result.dev.covered.any()):
        return result.dev.as_score(name, "accuracy", None)
    fitted = {"accuracy/train": result.train.accuracy(), "threshold": result.threshold, "layer": result.layer}
    details = [result.train.as_score(name, metric, value) for metric, value in fitted.items() if value is not None]
    return result.dev.as_score(name, "accuracy", result.dev.accuracy(), tuple(details))


def answer_in_context(splits: InContextSplits, model: Encoder, layer: Layer | None) -> InContextResult:
    """The layer and the threshold that suit the training split, and how both splits fare by them."""
    layers = every_layer(model) if layer is None and model.is_contextual else [layer]
    train = _split_cosines(model, splits.train, layers)
    dev = _split_cosines(model, splits.dev, layers)
    best, threshold = _best_layer_and_threshold(train)

    def answers(split: SplitCosines) -> SplitAnswers:
        return SplitAnswers(right=(split.by_layer[best] > threshold) == split.same, covered=split.covered)

    had_choice = len(train.by_layer) > 1
    return InContextResult(threshold, layer=best if had_choice else None, train=answers(train), dev=answers(dev))


def best_threshold(cosines: Float32s, same: Flags) -> float:
    """Halfway between two neighbouring cosines, or past all of them."""
    values, value_of_pair = np.unique(cosines.astype(np.float64), return_inverse=True)
    # When the threshold rises past a pair, its answer turns to no: a gain if the senses differ, and else a loss.
    gain_at_value = np.bincount(value_of_pair, np.where(same, -1, 1))
    gains = np.append(0, np.cumsum(gain_at_value))
    below_all = min(values[0], -1) - OUTER_MARGIN
    above_all = max(values[-1], 1) + OUTER_MARGIN
    bounds = np.concatenate([[below_all], values, [above_all]])
    best = gains.argmax()
    return float(bounds[best : best + 2].mean())


def every_layer(model: Encoder) -> list[Layer | None]:
    """The `layer` of each call of `encode` that it takes to see them all. `all` needs equal widths."""
    widths = model.layer_widths
    if len(set(widths)) == 1:
        return ["all"]
    return list(range(len(widths)))


def _best_layer_and_threshold(train: SplitCosines) -> tuple[int, float]:
    """Of layers that do equally well, the highest."""
    same = train.same[train.covered]
    candidates = []
    for layer, cosines in enumerate(train.by_layer[:, train.covered]):
        threshold = best_threshold(cosines, same) if len(cosines) else 0.0
        right = int(((cosines > threshold) == same).sum())
        candidates.append((right, layer, threshold))
    _, layer, threshold = max(candidates)
    return layer, threshold


def _split_cosines(model: Encoder, split: PairsInContext, layers: list[Layer | None]) -> SplitCosines:
    uses = split.uses
    step = USES_AT_ONCE
    if not model.is_contextual:  # the rest of a sentence does not count, and one-hot rows are wide
        uses = [WordUse([use.tokens[use.position]], position=0) for use in uses]
        step = 2 * (NUMBERS_AT_ONCE // model.dim + 1)
    cosines = []
    covered = []
    for start in range(0, len(uses), step):
        by_layer = []
        for layer in layers:
            rows, known = _unit_vectors(model, uses[start : start + step], layer)
            by_layer.append((rows[::2] * rows[1::2]).sum(axis=-1).T.round(COSINE_DECIMALS))
        cosines.append(np.vstack(by_layer))
        covered.append(known[::2] & known[1::2])
    return SplitCosines(np.hstack(cosines), np.concatenate(covered), same=np.array(split.labels))


def _unit_vectors(model: Encoder, uses: list[WordUse], layer: Layer | None) -> tuple[Float32s, Flags]:
    """Of the word in each use, and whether the model knows it."""
    rows = []
    known = []
    for use, encoding in zip(uses, model.encode([use.tokens for use in uses], layer=layer), strict=True):
        rows.append(encoding.matrix[..., use.position, :])
        known.append(encoding.known[use.position])
    return unit(np.array(rows)), np.array(known)
