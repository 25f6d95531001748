"""All that a linear classifier consists of, and how that maps to firth's folder."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from firth.base.arrays import Float32s
from firth.base.options import Precision
from firth.data.labelled.columns import NamedColumns
from firth.data.text.tokenizer import Tokenizer
from firth.formats.stored import Arrays, Kind, Stored
from firth.models.encoder import Encoder
from firth.models.linear.feature_table import FeatureTable
from firth.models.linear.text_blocks import embedding_width
from firth.models.lookup_tables import one_hot_table
from firth.models.tasks.labels import OneLabel, SeveralLabels, label_definition
from firth.models.vectors.storage import Dense, in_blocks
from firth.models.vectors.vectors import Vectors


@dataclass(frozen=True, kw_only=True)
class LinearParts:
    """The weights have a column for each label; but of two labels that exclude each other, only for the second."""

    definition: OneLabel | SeveralLabels
    columns: NamedColumns  # as the user named them in training
    tokenizer: Tokenizer
    table: FeatureTable
    weights: Dense  # a row for each feature
    vector_weights: Float32s  # a row for each number of the encoders' `embed`
    bias: Float32s
    encoders: list[Encoder]
    strengths: dict[str, float]  # that training chose
    history: list[dict[str, Any]]

    @property
    def multi_label(self) -> bool:
        return isinstance(self.definition, SeveralLabels)

    def contrasts(self, scores: Float32s) -> Float32s:
        """How far rows of scores or weights speak for each label. A softmax ignores what all labels share."""
        if self.multi_label:
            return scores
        if len(self.bias) == 1:
            return of_both_labels(scores)
        return scores - scores.mean(axis=1, keepdims=True)

    def with_most_useful(self, most_features: int) -> "LinearParts":
        """With the features that moved the scores of the training texts most."""
        if most_features >= len(self.table):
            return self
        blocks = in_blocks(len(self.table), self.weights.dim)
        squares = np.concatenate([np.square(self.contrasts(self.weights.rows(block))).sum(axis=1) for block in blocks])
        usefulness = squares * self.table.counts * self.table.idf(self.table.counts) ** 2
        kept = np.sort(np.argsort(-usefulness, kind="stable")[:most_features])
        return replace(self, table=self.table.take(kept), weights=self.weights.take(kept))

    def in_precision(self, precision: Precision) -> "LinearParts":
        """Static vectors among the encoders take it too."""
        encoders = [_in_precision(model, precision) for model in self.encoders]
        return replace(self, weights=self.weights.in_precision(precision), encoders=encoders)

    def stored(self) -> Stored:
        arrays: Arrays = {
            "keys": self.table.keys,
            "counts": self.table.counts,
            "weights": self.weights.values,
            "vector_weights": self.vector_weights,
            "bias": self.bias,
        }
        if self.weights.scales is not None:
            arrays["scales"] = self.weights.scales
        settings = {
            "kind": Kind.LINEAR,
            "multi_label": self.multi_label,
            "facts": self.definition.facts(),
            "columns": self.columns,
            "tokenizer": self.tokenizer.settings(),
            "texts": self.table.texts,
            "strengths": self.strengths,
            "history": self.history,
        }
        return Stored.with_encoders(settings, arrays, [model.stored() for model in self.encoders])

    @staticmethod
    def restore(stored: Stored, load_encoder: Callable[[Stored], Encoder]) -> "LinearParts":
        settings = stored.settings
        arrays = stored.arrays
        parts = LinearParts(
            definition=label_definition(settings["multi_label"])(**settings["facts"]),
            columns=settings["columns"],
            tokenizer=Tokenizer.from_settings(settings["tokenizer"]),
            table=FeatureTable(arrays["keys"], arrays["counts"], int(settings["texts"])),
            weights=Dense(arrays["weights"], arrays.get("scales")),
            vector_weights=arrays["vector_weights"],
            bias=arrays["bias"],
            encoders=[load_encoder(encoder) for encoder in stored.encoders()],
            strengths=settings["strengths"],
            history=settings["history"],
        )
        parts._check_shapes()
        return parts

    def _check_shapes(self) -> None:
        labels = len(self.definition.labels)
        outputs = 1 if labels == 2 and not self.multi_label else labels
        expected = [(len(self.table), outputs), (embedding_width(self.encoders), outputs), (outputs,)]
        if [self.weights.values.shape, self.vector_weights.shape, self.bias.shape] != expected:
            raise ValueError("the weights do not fit the labels and the features")


def of_both_labels(scores: Float32s) -> Float32s:
    """From the second label's one column."""
    return np.hstack([-scores, scores])


def probabilities_of(logits: Float32s, multi_label: bool) -> Float32s:
    if multi_label:
        return sigmoid(logits)
    return softmax(of_both_labels(logits) if logits.shape[1] == 1 else logits)


def sigmoid(logits: Float32s) -> Float32s:
    """Importing SciPy's would take longer than a small prediction does."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-logits))


def softmax(logits: Float32s) -> Float32s:
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    exponentials /= exponentials.sum(axis=1, keepdims=True)
    return exponentials


def _in_precision(model: Encoder, precision: Precision) -> Encoder:
    is_table = isinstance(model, Vectors) and one_hot_table(model) is None
    return model.shrink(precision=precision) if isinstance(model, Vectors) and is_table else model
