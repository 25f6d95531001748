"""From an SVM's scores to the logits of probabilities, fitted on held-out texts.

One label to a text takes a softmax with one temperature (Guo et al. 2017). Several take a sigmoid each (Platt 1999).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from firth.base.arrays import Flags, Float32s
from firth.models.linear.linear_parts import softmax

USUAL_SLOPE = 4.0
LEAST_SLOPE = 0.1  # scores that say nothing still keep their order
MOST_SLOPE = 64.0
PRIOR = 0.5  # holds a sigmoid near the usual one, where a label has few texts
MOST_NEWTON_STEPS = 30
SETTLED = 1e-2


class Calibration(NamedTuple):
    """A label's logit is `slope * score + offset`."""

    slopes: Float32s
    offsets: Float32s
    loss: float  # by which strengths are compared

    @staticmethod
    def usual(labels: int) -> "Calibration":
        return Calibration(np.full(labels, USUAL_SLOPE, np.float32), np.zeros(labels, np.float32), loss=0.0)


def of_softmax(scores: Float32s, truth: Flags) -> Calibration:
    """As Platt does, it allows for one error more than it saw, or texts that are all right would leave no doubt."""
    scores = scores - scores.max(axis=1, keepdims=True)
    doubt = 1 / (len(scores) + 2)
    true_score = (1 - doubt) * scores[truth].mean(dtype=float) + doubt * scores.mean(dtype=float)
    slope = USUAL_SLOPE
    for _ in range(MOST_NEWTON_STEPS):
        exponentials = np.exp(slope * scores)
        totals = exponentials.sum(axis=1)
        exponentials *= scores
        means = exponentials.sum(axis=1) / totals
        variance = np.mean(np.einsum("ij,ij->i", exponentials, scores) / totals - means**2, dtype=float)
        wanted = slope - (means.mean(dtype=float) - true_score) / max(variance, 1e-12)
        earlier = slope
        slope = float(np.clip(wanted, max(slope / 2, LEAST_SLOPE), min(slope * 2, MOST_SLOPE)))
        if abs(slope - earlier) < SETTLED * slope:
            break
    # Brier's score follows the accuracy. The log loss is ruled by a few wild errors, and favours too great a penalty.
    loss = np.square(softmax(slope * scores) - truth).sum(dtype=float) / len(scores)
    labels = scores.shape[1]
    return Calibration(np.full(labels, slope, np.float32), np.zeros(labels, np.float32), float(loss))


def of_sigmoids(scores: Float32s, truth: Flags) -> Calibration:
    """Newton's method, for all labels at once."""
    slopes, offsets, _ = Calibration.usual(scores.shape[1])
    for _ in range(MOST_NEWTON_STEPS):
        probabilities = expit(scores * slopes + offsets)
        errors = probabilities - truth
        variances = probabilities * (1 - probabilities)
        slope_gradient = _column_sums(errors * scores) + PRIOR * (slopes - USUAL_SLOPE)
        offset_gradient = _column_sums(errors) + PRIOR * offsets
        slope_curvature = _column_sums(variances * scores * scores) + PRIOR
        offset_curvature = _column_sums(variances) + PRIOR
        shared = _column_sums(variances * scores)

        determinant = slope_curvature * offset_curvature - shared**2
        slope_step = (offset_curvature * slope_gradient - shared * offset_gradient) / determinant
        offset_step = (slope_curvature * offset_gradient - shared * slope_gradient) / determinant
        length = np.hypot(slope_step, offset_step)
        damping = 1 / np.sqrt(1 + length**2)  # a long step may overshoot
        slopes = (slopes - damping * slope_step).astype(np.float32)
        offsets = (offsets - damping * offset_step).astype(np.float32)
        if length.max() < SETTLED:
            break

    # A label whose scores ran backwards gets the least slope, and keeps its mean logit.
    raised = np.maximum(slopes, LEAST_SLOPE)
    offsets = offsets - (raised - slopes) * scores.mean(axis=0)
    logits = scores * raised + offsets
    losses = np.log1p(np.exp(-abs(logits))) + np.maximum(np.where(truth, -logits, logits), 0)
    return Calibration(raised, offsets, float(losses.sum(dtype=float) / len(scores)))


def _column_sums(matrix: Float32s) -> np.ndarray:
    return matrix.sum(axis=0, dtype=float)
