"""Models from other tools' files, and to them.

fastText keeps a row for a word that is only one of the rows it averages. firth keeps the average, so that lookups
are direct, and works the row out again on export.
"""

import codecs
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from firth.base.arrays import Float32s, Int64s
from firth.base.options import Format, TokenizerName
from firth.data.text.ngrams import NGrams
from firth.data.text.vocabulary import Vocabulary
from firth.formats import fasttext, peers
from firth.formats.fasttext import FastTextArguments, FastTextFile, LossCode, ModelCode
from firth.formats.word_table import WordTable, check_words, distinct_words
from firth.methods.static import FastText
from firth.models.vectors.output_layer import OutputLayer
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Dense, Identity, in_blocks
from firth.models.vectors.subwords import Subwords

# fastText's own defaults, for a model that was trained without such settings.
_USUAL_SETTINGS = {"window": 5, "epochs": 5, "negatives": 5, "sample": 1e-4}
_USUAL_RATE_UPDATES = 100


def imported(
    path: Path, file: WordTable | FastTextFile, encoding: str | None, tokenizer: TokenizerName, lowercase: bool | None
) -> StaticModel:
    if isinstance(file, WordTable):
        return StaticModel.imported(file.words, file.matrix, tokenizer, lowercase)
    words, kept = distinct_words(path, file.spellings, encoding)
    subwords = _subwords(file, encoding)
    matrix = _word_vectors(file, subwords)[kept]
    counts = np.maximum(file.counts, 1)[kept]
    output = None
    if file.outputs is not None:
        bias = _log_noise(counts) if file.arguments.loss == LossCode.NEGATIVE else None
        output = OutputLayer(file.outputs[kept], bias)
    return replace(
        StaticModel.imported(words, matrix, tokenizer, lowercase),
        vocabulary=Vocabulary(words, counts),
        settings=_shown_settings(file.arguments),
        output=output,
        subwords=subwords,
    )


def write(model: StaticModel, path: Path, format: Format, overwrite: bool) -> None:
    if format == "fasttext":
        _write_fasttext(model, path, overwrite)
    else:
        peers.write(path, WordTable(model.vocabulary.words, model.storage.matrix()), format, overwrite)


def _subwords(file: FastTextFile, encoding: str | None) -> Subwords | None:
    """Every bucket that is not zeros is kept: the untrained ones are part of fastText's vector for an unseen word."""
    arguments = file.arguments
    if arguments.max_n < max(arguments.min_n, 1):
        return None
    first_bucket = len(file.spellings)
    rows = file.inputs[first_bucket : first_bucket + arguments.buckets]
    used = np.flatnonzero(rows.any(axis=1))
    if not len(used):
        return None
    if len(used) < len(rows):
        rows = rows[used]
    codec = codecs.lookup(encoding or "utf-8").name.removesuffix("-sig")
    ngrams = NGrams(arguments.min_n, arguments.max_n, arguments.buckets, codec)
    buckets = used if file.kept_buckets is None else file.kept_buckets[used]
    return Subwords(ngrams, buckets, Dense(rows), seen=None)


def _word_vectors(file: FastTextFile, subwords: Subwords | None) -> Float32s:
    """The mean of each word's own row and its n-grams' rows."""
    own_rows = file.inputs[: len(file.spellings)]
    if subwords is None:
        return own_rows
    vectors, ngram_counts, _ = subwords.sums(file.spellings, file.line_end_has_ngrams)
    vectors += own_rows
    vectors /= (ngram_counts + 1)[:, None]
    return vectors


def _log_noise(counts: Int64s) -> Float32s:
    """Negative sampling learns each word's score less this, so adding it as a bias gives probabilities."""
    noise = counts**FastText.noise_exponent
    return np.log(noise / noise.sum()).astype(np.float32)


def _shown_settings(arguments: FastTextArguments) -> dict[str, Any]:
    return {
        "dim": arguments.dim,
        "window": arguments.window,
        "epochs": arguments.epochs,
        "negatives": arguments.negatives,
        "sample": arguments.sample,
        "loss": arguments.loss_name,
        "architecture": arguments.model_name,
    }


def _write_fasttext(model: StaticModel, path: Path, overwrite: bool) -> None:
    words = model.vocabulary.words
    check_words(words, "fasttext", " \t\r\n\0")
    if isinstance(model.storage, Identity):  # written in blocks it would fit in memory, but the file would be as large
        model.storage.require_room(len(words))
    ngrams = model.subwords.ngrams if model.subwords else NGrams(min_n=0, max_n=0, buckets=0)
    spellings = ngrams.spell(words)
    counts = model.vocabulary.counts
    if counts is None:
        counts = np.arange(len(words), 0, -1)  # made up, and falling as fastText expects
    fasttext.write(
        path,
        _arguments_for(model, ngrams),
        dictionary=list(zip(spellings, counts.tolist(), strict=True)),
        inputs=chain(_word_rows(model, spellings), _bucket_rows(model.subwords)),
        outputs=_output_rows(model),
        overwrite=overwrite,
    )


def _arguments_for(model: StaticModel, ngrams: NGrams) -> FastTextArguments:
    trained: dict[str, Any] = _USUAL_SETTINGS | model.settings
    is_cbow = trained.get("architecture", model.method) == "cbow"
    return FastTextArguments(
        dim=model.storage.dim,
        window=trained["window"],
        epochs=trained["epochs"],
        min_count=1,
        negatives=trained["negatives"],
        word_ngrams=1,
        # Hierarchical softmax is written as negative sampling, since fastText's Huffman tree is not firth's.
        loss=LossCode.SOFTMAX if trained.get("loss") == "softmax" else LossCode.NEGATIVE,
        model=ModelCode.CBOW if is_cbow else ModelCode.SKIPGRAM,
        buckets=ngrams.buckets,
        min_n=ngrams.min_n,
        max_n=ngrams.max_n,
        rate_updates=_USUAL_RATE_UPDATES,
        sample=trained["sample"],
    )


def _word_rows(model: StaticModel, spellings: list[bytes]) -> Iterator[Float32s]:
    for block in in_blocks(len(spellings), model.storage.dim):
        vectors = model.storage.rows(block)
        yield model.subwords.own_rows(spellings[block], vectors) if model.subwords else vectors


def _bucket_rows(subwords: Subwords | None) -> Iterator[Float32s]:
    """A row for every bucket. Those that are not in use are zeros."""
    if subwords is None:
        return
    buckets = subwords.ngrams.buckets
    dim = subwords.storage.dim
    for block in in_blocks(buckets, dim):
        rows = np.zeros((min(block.stop, buckets) - block.start, dim), np.float32)
        first, last = subwords.buckets.searchsorted([block.start, block.stop])
        used = slice(first, last)
        rows[subwords.buckets[used] - block.start] = subwords.storage.rows(used)
        yield rows


def _output_rows(model: StaticModel) -> Iterator[Float32s]:
    """Zeros, unless the model has an output vector for each word."""
    rows = np.arange(len(model.storage))
    for block in in_blocks(len(rows), model.storage.dim):
        if model.output and model.output.branches is None:
            yield model.output.weights_of(rows[block])
        else:
            yield np.zeros((len(rows[block]), model.storage.dim), np.float32)
