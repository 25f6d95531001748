"""The labels that are learnt together, and which of them need a problem of their own."""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from firth.base.arrays import Float32s, Int64s
from firth.models.linear.linear_parts import of_both_labels
from firth.static.svm import calibration
from firth.static.svm.calibration import Calibration

MOST_EMPHASIS = 10.0


class LabelSet(NamedTuple):
    labels: Int64s  # columns of the truth
    multi_label: bool

    @property
    def is_binary(self) -> bool:
        return len(self.labels) == 2 and not self.multi_label

    @property
    def solved(self) -> list[int]:
        """Of two labels, the first one's score is the negative of the second's."""
        return self.labels[1:].tolist() if self.is_binary else self.labels.tolist()

    @property
    def emphasis(self) -> float:
        """Among many labels, the texts of all others would drown a label's own."""
        return 1.0 if self.multi_label else min(math.sqrt(len(self.labels) - 1), MOST_EMPHASIS)

    def calibrated(self, scores: Float32s, truth: csc_array, texts: Int64s) -> Calibration:
        """For the `solved` labels, from their scores for these held-out texts."""
        flags = truth[:, self.labels][texts].toarray()
        if self.multi_label and len(texts):
            return calibration.of_sigmoids(scores, flags)
        has_label = flags.any(axis=1)  # a dev text may have a label that training lacks
        if not np.any(has_label):
            return Calibration.usual(len(self.solved))
        if not self.is_binary:
            return calibration.of_softmax(scores[has_label], flags[has_label])
        slopes, offsets, loss = calibration.of_softmax(of_both_labels(scores[has_label]), flags[has_label])
        return Calibration(slopes[1:], offsets[1:], loss)
