"""From which probability a text is given a label, where it may have several.

    micro F1 = 2 · right / (given + true)

One threshold for all labels is set where that is highest. Each label's own then moves from there towards the one that
does most for the same score, by more the more held-out examples the label has.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from firth.base.arrays import Flags, Float64s

USUAL_THRESHOLD = 0.5
HALF_TRUST = 10  # a label with so many held-out examples moves halfway
EDGE = 1e-6  # thresholds stay so far from 0 and 1

Numbers = NDArray[np.floating]


def chosen_labels(probabilities: Numbers, thresholds: Float64s, always_one: bool) -> Flags:
    """Texts by labels, as the probabilities are."""
    chosen = probabilities >= thresholds
    if always_one:
        chosen[np.arange(len(chosen)), probabilities.argmax(axis=1)] = True
    return chosen


def best_thresholds(probabilities: Numbers, true: Flags, always_one: bool) -> Float64s:
    if not true.any():
        return np.full(true.shape[1], USUAL_THRESHOLD)
    settled = chosen_labels(probabilities, np.array(np.inf), always_one)  # whatever the thresholds are

    cuts, right, given = _cuts(probabilities[~settled], true[~settled])
    f1 = 2 * (right + true[settled].sum()) / (given + settled.sum() + true.sum())
    shared = cuts[f1.argmax()]

    own = []
    for label in range(true.shape[1]):
        rows = ~settled[:, label]
        cuts, right, given = _cuts(probabilities[rows, label], true[rows, label])
        gain = right - given * f1.max() / 2  # giving a label pays if it is right more often than half of the F1
        own.append(cuts[gain.argmax()] if true[rows, label].any() else shared)
    examples = (true & ~settled).sum(axis=0)
    trust = examples / (examples + HALF_TRUST)
    return expit(trust * logit(own) + (1 - trust) * logit(shared))


def _cuts(probabilities: Numbers, true: Flags) -> tuple[Float64s, NDArray[np.intp], NDArray[np.intp]]:
    """The thresholds that may be best, highest first; and for each how many labels it gives rightly, and in all.

    Those are the one that gives none, and one below each true label, halfway to the next probability.
    """
    ascending = np.sort(probabilities)
    of_true = np.sort(probabilities[true])
    least_given = np.append(np.inf, np.unique(of_true)[::-1])
    withheld = ascending.searchsorted(least_given.astype(ascending.dtype))
    right = len(of_true) - of_true.searchsorted(least_given.astype(ascending.dtype))
    bounds = np.concatenate([[0], ascending, [1]], dtype=ascending.dtype)
    cuts = (bounds[withheld].astype(float) + bounds[withheld + 1]) / 2
    return cuts.clip(EDGE, 1 - EDGE), right, len(ascending) - withheld
