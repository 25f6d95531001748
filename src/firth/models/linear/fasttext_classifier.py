"""A supervised model of Facebook's fastText, which predicts as it does there."""

import codecs
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from firth.base.errors import FirthError, InvalidValueError, option
from firth.base.options import RULES, Precision
from firth.data.labelled.records import as_label
from firth.data.records.marked_lines import LABEL_PREFIX
from firth.data.text.ngrams import NGrams
from firth.formats import store
from firth.formats.fasttext import FastTextArguments, FastTextFile, FastTextLabels, LossCode
from firth.formats.stored import Arrays, Kind, Stored
from firth.models.encoder import Encoder
from firth.models.linear.fasttext_inputs import FastTextBlock, FastTextInputs
from firth.models.linear.fasttext_outputs import FastTextOutputs
from firth.models.linear.ngram_classifier import NgramClassifier, texts_of
from firth.models.linear.text_blocks import blocks_of
from firth.models.loaders import LoadOptions
from firth.models.tasks.blockwise import BlockResults
from firth.models.tasks.definition import Example
from firth.models.tasks.labels import OneLabel, SeveralLabels
from firth.models.vectors import peer_files
from firth.models.vectors.storage import Dense
from firth.models.vectors.vectors import Vectors
from firth.runtime.progress import ShareDone


class FastTextClassifier(NgramClassifier):
    def __init__(self, arguments: FastTextArguments, inputs: FastTextInputs, outputs: FastTextOutputs) -> None:
        # The rarest label is first, since in a tie fastText gives that one.
        labels = _label_names(inputs.label_spellings, inputs.subwords.encoding)[::-1]
        self._labels: OneLabel | SeveralLabels = OneLabel(labels=labels, rules=RULES)
        if arguments.loss == LossCode.ONE_VS_ALL:
            self._labels = SeveralLabels(labels=labels, always_one=True, rules=RULES)
        super().__init__(self._labels, columns={})
        self._arguments = arguments
        self._inputs = inputs
        self._outputs = outputs

    @property
    def encoders(self) -> list[Encoder]:
        return [self._word_vectors]

    def info(self) -> dict[str, Any]:
        arguments = self._arguments
        rows = self._inputs.rows
        shown = ("dim", "epochs", "word_ngrams", "min_n", "max_n", "buckets")
        return {
            "task": "classify",
            "head": "fasttext",
            **self._labels.own_facts(),
            "multi_label": isinstance(self._labels, SeveralLabels),
            "frozen": False,
            "encoders": [{"method": "fasttext", "dim": arguments.dim}],
            "features": len(rows),
            "precision": rows.precision,
            "parameters": rows.values.size + self._outputs.rows.size,
            "settings": {name: getattr(arguments, name) for name in shown} | {"loss": arguments.loss_name},
            "history": [],
        }

    def block_results(self, examples: list[Example], report: ShareDone) -> BlockResults:
        texts = texts_of(examples)
        results: list[Any] = []
        guesses = []
        for block in blocks_of(texts):
            rows = FastTextBlock(self._inputs, texts[block])
            results += self._labels.predictions(self._outputs.probabilities(rows.means())[:, ::-1])
            guesses += (block.start + np.flatnonzero(~rows.has_known_word())).tolist()
        report(1)
        return BlockResults(results, guesses)

    def _ngram_weights(self, texts: list[str], labels: list[list[str]]) -> Iterator[list[dict[str, float]]]:
        last = len(self._labels.labels) - 1
        given = {label for own in labels for label in own}
        directions = {label: self._outputs.direction(last - self._labels.label_ids[label]) for label in given}
        for block in blocks_of(texts):
            rows = FastTextBlock(self._inputs, texts[block])
            for text, own_labels in enumerate(labels[block]):
                yield [rows.weights_along(text, directions[label]) for label in own_labels]

    def _shrunk(self, max_features: int | None, precision: Precision | None) -> Self:
        inputs = self._inputs if max_features is None else self._inputs.with_longest_rows(max_features)
        if precision is not None:
            inputs = replace(inputs, rows=inputs.rows.in_precision(precision))
        return type(self)(self._arguments, inputs, self._outputs)

    def _stored(self) -> Stored:
        inputs = self._inputs
        arrays = {
            "inputs": inputs.rows.values,
            "scales": inputs.rows.scales,
            "counts": inputs.counts,
            "kept_buckets": inputs.kept_buckets,
            "outputs": self._outputs.rows,
            "label_counts": self._outputs.counts,
        }
        settings = {
            "kind": Kind.FASTTEXT_CLASSIFIER,
            "arguments": self._arguments._asdict(),
            "encoding": inputs.subwords.encoding,
            "line_end_has_ngrams": inputs.line_end_has_ngrams,
            "labels": _as_strings(inputs.label_spellings),
        }
        present: Arrays = {name: array for name, array in arrays.items() if array is not None}
        return Stored(settings, _as_strings(inputs.spellings), present)

    @cached_property
    def _word_vectors(self) -> Vectors:
        inputs = self._inputs
        file = FastTextFile(
            arguments=self._arguments,
            spellings=inputs.spellings,
            counts=inputs.counts.tolist(),
            inputs=inputs.rows.matrix(),
            outputs=None,
            line_end_has_ngrams=inputs.line_end_has_ngrams,
            kept_buckets=inputs.kept_buckets,
        )
        model = peer_files.imported(Path("The classifier"), file, inputs.subwords.encoding, "words", lowercase=None)
        return Vectors.from_parts(model)


def of_file(file: FastTextFile, encoding: str | None, options: LoadOptions) -> FastTextClassifier:
    if options.lowercase is not None:
        raise InvalidValueError(
            f"A fastText classifier reads a text as it stands. Leave out {option('lowercase')}; or, for its word "
            f"vectors, set {option('tokenizer')} too."
        )
    return _classifier(file, Dense(file.inputs), encoding or "utf-8")


def restore(folder: Path, stored: Stored, options: LoadOptions) -> FastTextClassifier:
    settings = stored.settings
    arrays = stored.arrays
    try:
        file = FastTextFile(
            arguments=FastTextArguments(**settings["arguments"]),
            spellings=_as_bytes(stored.words),
            counts=arrays["counts"].tolist(),
            inputs=arrays["inputs"],
            outputs=None,
            line_end_has_ngrams=settings["line_end_has_ngrams"],
            kept_buckets=arrays.get("kept_buckets"),
            labels=FastTextLabels(_as_bytes(settings["labels"]), arrays["label_counts"].tolist(), arrays["outputs"]),
        )
        return _classifier(file, Dense(arrays["inputs"], arrays.get("scales")), settings["encoding"])
    except FirthError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise store.damaged(folder, error) from error


def _classifier(file: FastTextFile, rows: Dense, encoding: str) -> FastTextClassifier:
    arguments = file.arguments
    assert file.labels is not None
    codec = codecs.lookup(encoding).name.removesuffix("-sig")
    inputs = FastTextInputs(
        spellings=file.spellings,
        counts=np.array(file.counts, np.int64),
        label_spellings=file.labels.spellings,
        subwords=NGrams(arguments.min_n, arguments.max_n, arguments.buckets, codec),
        longest_run=arguments.word_ngrams,
        line_end_has_ngrams=file.line_end_has_ngrams,
        kept_buckets=file.kept_buckets,
        rows=rows,
    )
    outputs = FastTextOutputs(arguments.loss, np.array(file.labels.counts, np.int64), file.labels.outputs)
    return FastTextClassifier(arguments, inputs, outputs)


def _label_names(spellings: list[bytes], encoding: str) -> list[str]:
    """As firth reads them from fastText's lines: without `__label__`, unless two would then be the same."""
    whole = [spelling.decode(encoding, "backslashreplace") for spelling in spellings]
    plain = [as_label(label.removeprefix(LABEL_PREFIX).removesuffix(",")) for label in whole]
    return plain if all(plain) and len(set(plain)) == len(whole) else whole


def _as_strings(spellings: list[bytes]) -> list[str]:
    """Whatever the bytes are, they come back."""
    return [spelling.decode(errors="surrogateescape") for spelling in spellings]


def _as_bytes(strings: list[str]) -> list[bytes]:
    return [string.encode(errors="surrogateescape") for string in strings]
