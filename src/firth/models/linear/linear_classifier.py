"""The task model that the linear head gives."""

from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any, Self

import numpy as np

from firth.base.errors import FirthError
from firth.base.options import Precision
from firth.formats import store
from firth.formats.stored import Stored
from firth.models import loaders
from firth.models.encoder import Encoder
from firth.models.linear.linear_parts import LinearParts, probabilities_of
from firth.models.linear.ngram_block import NgramBlock
from firth.models.linear.ngram_classifier import NgramClassifier, texts_of
from firth.models.linear.text_blocks import blocks_of, embedded
from firth.models.linear.tokens import tokens_of
from firth.models.loaders import LoadOptions
from firth.models.tasks.blockwise import BlockResults
from firth.models.tasks.definition import Example
from firth.runtime.progress import ShareDone

WHOLE_TEXT = "(the text's vector)"  # stands among the n-grams for all that the encoders add


class LinearClassifier(NgramClassifier):
    def __init__(self, parts: LinearParts) -> None:
        super().__init__(parts.definition, parts.columns)
        self.parts = parts

    @property
    def encoders(self) -> list[Encoder]:
        return list(self.parts.encoders)

    def info(self) -> dict[str, Any]:
        parts = self.parts
        return {
            "task": "classify",
            "head": "linear",
            **parts.definition.facts(),
            "multi_label": parts.multi_label,
            "frozen": True,
            "encoders": [_described(model) for model in parts.encoders],
            "features": len(parts.table),
            "precision": parts.weights.precision,
            "parameters": parts.weights.values.size + parts.vector_weights.size + parts.bias.size,
            "settings": {"multi_label": parts.multi_label},
            "strengths": dict(parts.strengths),
            "history": deepcopy(parts.history),
        }

    def block_results(self, examples: list[Example], report: ShareDone) -> BlockResults:
        parts = self.parts
        texts = texts_of(examples)
        vectors = embedded(parts.encoders, texts, report)
        logits = vectors @ parts.vector_weights + parts.bias
        is_known = np.asarray(vectors.any(axis=1))
        for block in blocks_of(texts):
            ngrams = self._ngrams_of(texts[block])
            logits[block] += ngrams.scores()
            is_known[block] |= ngrams.has_known_word()
        report(1)
        results = parts.definition.predictions(probabilities_of(logits, parts.multi_label))
        return BlockResults(results, guesses=np.flatnonzero(~is_known).tolist())

    def _ngram_weights(self, texts: list[str], labels: list[list[str]]) -> Iterator[list[dict[str, float]]]:
        parts = self.parts
        of_vectors = parts.contrasts(embedded(parts.encoders, texts) @ parts.vector_weights)
        for block in blocks_of(texts):
            ngrams = self._ngrams_of(texts[block])
            for text, own_labels in enumerate(labels[block]):
                numbers = [parts.definition.label_ids[label] for label in own_labels]
                weights = [ngrams.weights_for(text, number) for number in numbers]
                for number, added in zip(numbers, weights, strict=True):
                    added[WHOLE_TEXT] = float(of_vectors[block][text, number])
                yield weights

    def _ngrams_of(self, texts: list[str]) -> NgramBlock:
        return NgramBlock(self.parts, tokens_of(texts, self.parts.tokenizer))

    def _shrunk(self, max_features: int | None, precision: Precision | None) -> Self:
        parts = self.parts if max_features is None else self.parts.with_most_useful(max_features)
        return type(self)(parts if precision is None else parts.in_precision(precision))

    def _stored(self) -> Stored:
        return self.parts.stored()


def restore(folder: Path, stored: Stored, options: LoadOptions) -> LinearClassifier:
    try:
        parts = LinearParts.restore(stored, lambda encoder: loaders.restore(folder, encoder, options))
    except FirthError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise store.damaged(folder, error) from error
    return LinearClassifier(parts)


def _described(model: Encoder) -> dict[str, Any]:
    return {"method": model.info().get("method") or "imported", "dim": model.dim}
