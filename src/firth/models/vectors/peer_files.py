"""Models from other tools' files, and to them.

fastText keeps a row for a word that is only one of the rows it averages. firth keeps the average, so that lookups
are direct, and works the row out again on export.
"""

import codecs
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from firth.base.arrays import Float32s
from firth.base.options import Format, TokenizerName
from firth.data.text.ngrams import NGrams
from firth.data.text.vocabulary import Vocabulary
from firth.formats import fasttext, peers
from firth.formats.word_table import WordTable, check_words, distinct_words
from firth.methods.static import FastText
from firth.models.vectors.output_layer import OutputLayer
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Dense, in_blocks
from firth.models.vectors.subwords import Subwords


def read(path: Path, encoding: str | None, tokenizer: TokenizerName, lowercase: bool | None) -> StaticModel:
    contents = peers.read(path, encoding)
    if isinstance(contents, WordTable):
        return StaticModel.imported(*contents, tokenizer, lowercase)
    settings, spellings, counts, inputs, outputs, line_end_has_ngrams = contents
    words, kept = distinct_words(path, spellings, encoding)
    matrix, subwords = inputs[: len(spellings)], _subwords(contents, encoding)
    if subwords:
        sums, sizes, _ = subwords.sums(spellings, line_end_has_ngrams)
        matrix = np.divide(np.add(sums, matrix, out=sums), (sizes + 1)[:, None], out=sums)
    model = StaticModel.imported(words, matrix[kept], tokenizer, lowercase)
    vocabulary, loss = Vocabulary(words, np.maximum(counts, 1)[kept]), fasttext.LOSSES[settings.loss]
    noise = np.maximum(counts, 1)[kept] ** FastText.noise_exponent
    bias = np.log(noise / noise.sum()).astype(np.float32) if loss == "negative" else None
    shown = {name: getattr(settings, name) for name in ("dim", "window", "epochs", "negatives", "sample")}
    return replace(
        model,
        vocabulary=vocabulary,
        settings=shown | {"loss": loss, "architecture": fasttext.MODELS[settings.model]},
        output=None if outputs is None else OutputLayer(outputs[kept], bias),
        subwords=subwords,
    )


def write(model: StaticModel, path: Path, format: Format, overwrite: bool) -> None:
    if format == "fasttext":
        _write_fasttext(model, path, overwrite)
    else:
        peers.write(path, WordTable(model.vocabulary.words, model.storage.matrix()), format, overwrite)


def _subwords(contents: fasttext.Contents, encoding: str | None) -> Subwords | None:
    """Every bucket that is not zeros is kept: the untrained ones are part of fastText's vector for an unseen word."""
    settings, rows = contents.settings, contents.inputs[len(contents.spellings) :][: contents.settings.buckets]
    if settings.max_n < max(settings.min_n, 1) or not len(used := np.flatnonzero(rows.any(axis=1))):
        return None
    name = codecs.lookup(encoding or "utf-8").name.removesuffix("-sig")
    ngrams = NGrams(settings.min_n, settings.max_n, settings.buckets, name)
    return Subwords(ngrams, used, Dense(rows if len(used) == len(rows) else rows[used]), None)


def _write_fasttext(model: StaticModel, path: Path, overwrite: bool) -> None:
    words, counts, trained = model.vocabulary.words, model.vocabulary.counts, model.settings
    check_words(words, "fasttext", " \t\r\n\0")
    model.storage.allow(len(words) * (model.storage.precision == "identity"))
    ngrams = model.subwords.ngrams if model.subwords else NGrams(0, 0, 0)
    spellings = ngrams.spell(words)
    dictionary = list(zip(spellings, range(len(words), 0, -1) if counts is None else counts.tolist(), strict=True))
    settings = fasttext.Settings(
        dim=model.storage.dim,
        window=trained.get("window", 5),
        epochs=trained.get("epochs", 5),
        min_count=1,
        negatives=trained.get("negatives", 5),
        word_ngrams=1,
        loss=3 if trained.get("loss") == "softmax" else 2,  # fastText's Huffman tree is not firth's
        model=1 if trained.get("architecture", model.method) == "cbow" else 2,
        buckets=ngrams.buckets,
        min_n=ngrams.min_n,
        max_n=ngrams.max_n,
        rate_updates=100,
        sample=trained.get("sample", 1e-4),
    )
    fasttext.write(path, settings, dictionary, _input_rows(model, spellings), _output_rows(model), overwrite)


def _input_rows(model: StaticModel, spellings: list[bytes]) -> Iterator[Float32s]:
    subwords, dim = model.subwords, model.storage.dim
    for block in in_blocks(len(spellings), dim):
        yield subwords.own_rows(spellings[block], model.storage.rows(block)) if subwords else model.storage.rows(block)
    if subwords:
        for block in in_blocks(subwords.ngrams.buckets, dim):
            rows = np.zeros((min(block.stop, subwords.ngrams.buckets) - block.start, dim), np.float32)
            used = slice(*subwords.buckets.searchsorted([block.start, block.stop]))
            rows[subwords.buckets[used] - block.start] = subwords.storage.rows(used)
            yield rows


def _output_rows(model: StaticModel) -> Iterator[Float32s]:
    rows, output = np.arange(len(model.storage)), model.output
    for block in in_blocks(len(rows), model.storage.dim):
        if output and output.branches is None:
            yield output.weights_of(rows[block])
        else:
            yield np.zeros((len(rows[block]), model.storage.dim), np.float32)
