"""The linear head: a support vector machine for each label, on TF-IDF of n-grams and on any models' `embed`.

    logit = slope * (w · [words, characters, vector] + bias) + offset

Held-out texts choose how freely each kind of feature is weighted, and give the slopes and offsets that make the scores
probabilities. Then they are learnt too. `svm/dual_steps.py` has the step.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from firth.base.arrays import Float32s
from firth.base.batching import batched
from firth.base.errors import option
from firth.data.text.tokenizer import Tokenizer
from firth.methods.tasks import Classify
from firth.models.encoder import Encoder
from firth.models.linear.feature_table import FeatureTable
from firth.models.linear.linear_classifier import LinearClassifier
from firth.models.linear.linear_parts import LinearParts, probabilities_of
from firth.models.linear.ngram_classifier import texts_of
from firth.models.linear.text_blocks import embedded, embedding_width
from firth.models.tasks.definition import Example
from firth.models.tasks.guessing import warn_if_no_better
from firth.models.tasks.labels import OneLabel, SeveralLabels
from firth.models.tasks.training_data import TrainingData, count_repeats
from firth.models.vectors.storage import FLOAT32_BYTES, Dense
from firth.runtime.machine import require_memory
from firth.runtime.progress import ShareDone, progress_bar
from firth.runtime.run import Run
from firth.runtime.threads import limited_threads
from firth.static.svm.design import CountedTexts, Standardization
from firth.static.svm.dual_steps import Design
from firth.static.svm.fitting import fitted
from firth.static.svm.folds import Fold, folds_of, held_out_of
from firth.static.svm.label_set import LabelSet
from firth.static.svm.solver import OneAgainstRest, Solver
from firth.static.svm.tuning import Tuning

MOST_FEATURES = 1 << 20
MOST_WEIGHTS = 1 << 26  # many labels get fewer features
LEAST_FEATURES = 1 << 16  # but so many in any case
TARGETS_AT_ONCE = 1 << 14


@dataclass(frozen=True)
class LinearTraining:
    task: Classify
    run: Run
    models: list[Encoder]

    @classmethod
    def planned(cls, task: Classify, run: Run, models: list[Encoder]) -> "LinearTraining":
        return cls(task, run, models)

    def train(self, data: TrainingData) -> LinearClassifier:
        definition = data.definition
        assert isinstance(definition, OneLabel | SeveralLabels)
        labels = LabelSet(np.arange(len(definition.labels)), multi_label=isinstance(definition, SeveralLabels))
        examples = data.examples + (data.dev or [])
        truth = _truth_of(definition, examples)
        texts = texts_of(examples)
        tokenizer = Tokenizer(rules=definition.rules)
        folds = self._folds(data, texts, tokenizer, truth)
        held_out = held_out_of(folds)
        history: dict[str, Any] = {
            "examples": len(data.examples),
            "dev_examples": len(held_out),
            "dev_in_train": count_repeats(data.examples, data.dev) if data.dev else 0,
            "threads": self.run.threads,
            "seed": self.run.seed,
            "stopped": None,
            "dev_scores": [],
            "dev": None,
        }

        vectors = self._vectors(texts)
        standardization = Standardization.of(vectors[: len(data.examples)])
        standardization.apply(vectors)
        table, design = self._design(texts, len(data.examples), tokenizer, vectors, len(labels.solved))

        solver = Solver(design, truth, self.run.seed, self.run.threads, labels.emphasis)
        solver.compile()
        with self._stage("Tuning") as report:
            strengths = Tuning(solver, labels, folds).best_strengths(report)
        with self._stage("Training") as report:
            problems = [OneAgainstRest(label, strengths) for label in labels.solved]
            weights, scores = fitted(solver, problems, folds, np.arange(len(data.examples)), report)

        slopes, offsets, _ = labels.calibrated(scores, truth, held_out)
        weights *= slopes
        vector_weights = weights[len(table) : -1] / standardization.spread
        bias = weights[-1] + offsets - np.einsum("d,dl->l", standardization.centre, vector_weights)
        if len(held_out):
            probabilities = probabilities_of(scores * slopes + offsets, labels.multi_label)
            held_out_examples = [examples[text] for text in held_out]
            if isinstance(definition, SeveralLabels):
                definition = definition.fitted(probabilities, held_out_examples)
            history["dev"] = self._judged(definition, held_out_examples, probabilities)
            history["dev_scores"] = [history["dev"]["score"]]

        parts = LinearParts(
            definition=definition,
            columns=data.columns,
            tokenizer=tokenizer,
            table=table,
            weights=Dense(weights[: len(table)]),
            vector_weights=vector_weights,
            bias=bias,
            encoders=self.models,
            strengths={kind: strength for kind, strength in strengths._asdict().items() if strength},
            history=[history],
        )
        return LinearClassifier(parts)

    def _folds(self, data: TrainingData, texts: list[str], tokenizer: Tokenizer, truth: sparse.csc_array) -> list[Fold]:
        count = len(data.examples)
        if data.dev is not None:
            return [Fold(np.arange(count), held_out=count + np.arange(len(data.dev)))]
        as_read = (" ".join(tokenizer.normalize(text).split()) for text in texts)
        return folds_of(as_read, _rarest_labels(truth), self.run.seed)

    def _vectors(self, texts: list[str]) -> Float32s:
        size = FLOAT32_BYTES * len(texts) * embedding_width(self.models)
        require_memory(size, f"The vectors of {len(texts):,} texts", "Train without a model, or on fewer texts.")
        with self._stage("Embedding", is_shown=size > 0) as report, limited_threads(self.run.threads):
            return embedded(self.models, texts, report)

    def _design(
        self, texts: list[str], train_count: int, tokenizer: Tokenizer, vectors: Float32s, outputs: int
    ) -> tuple[FeatureTable, Design]:
        with self._stage("Counting") as report:
            counted = CountedTexts(texts[:train_count], texts[train_count:], tokenizer, self.run.threads, report)
            table = counted.feature_table(min(max(MOST_WEIGHTS // outputs, LEAST_FEATURES), MOST_FEATURES))
            return table, counted.design(table, vectors)

    def _judged(
        self, definition: OneLabel | SeveralLabels, held_out: list[Example], probabilities: Float32s
    ) -> dict[str, Any]:
        """The score, without the confusion matrix, which grows with the square of the labels."""
        score = definition.score("dev", held_out, definition.predictions(probabilities))
        remedy = "Add examples" if self.models else "Add examples, or name a published sentence model"
        cure = f"{remedy}, and check the labels and the {option('column')}."
        warn_if_no_better(definition, held_out, score.as_json(), cure)
        return replace(score, confusion=None).as_json()

    @contextmanager
    def _stage(self, title: str, is_shown: bool = True) -> Iterator[ShareDone]:
        with progress_bar(title, 1.0, self.run.progress and is_shown) as report:
            yield lambda share: report(share, "")


def _truth_of(definition: OneLabel | SeveralLabels, examples: list[Example]) -> sparse.csc_array:
    """Texts by labels."""
    if isinstance(definition, SeveralLabels):
        blocks = [sparse.csr_array(definition.targets(block)) for block in batched(examples, TARGETS_AT_ONCE)]
        return sparse.vstack(blocks, "csc")
    targets = definition.targets(examples)
    texts = np.flatnonzero(targets >= 0)
    shape = (len(examples), len(definition.labels))
    return sparse.csc_array((np.ones(len(texts), bool), (texts, targets[texts])), shape)


def _rarest_labels(truth: sparse.csc_array) -> np.ndarray:
    """Of each text. Those without a label get a number of their own."""
    texts, labels = truth.shape
    rarest = np.full(texts, labels)
    for label in np.argsort(-np.diff(truth.indptr), kind="stable"):
        rarest[truth.indices[truth.indptr[label] : truth.indptr[label + 1]]] = label
    return rarest
