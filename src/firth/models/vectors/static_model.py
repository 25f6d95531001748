"""All that static vectors consist of, and how that maps to a stored model."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from firth.base.arrays import Float32s
from firth.base.options import TokenizerName
from firth.data.text.ngrams import NGrams
from firth.data.text.tokenizer import Tokenizer
from firth.data.text.vocabulary import Vocabulary
from firth.formats import store
from firth.formats.saving.checksums import verify
from firth.formats.stored import Arrays, Kind, Section, Stored
from firth.models.vectors.output_layer import OutputLayer
from firth.models.vectors.piece_means import PieceMeans
from firth.models.vectors.piece_vectors import PieceVectors
from firth.models.vectors.pooling import Pooler
from firth.models.vectors.relatives import Relatives
from firth.models.vectors.storage import Dense, Identity, Storage, in_blocks
from firth.models.vectors.subwords import Subwords
from firth.models.vectors.whitening import Whitening


@dataclass(frozen=True)
class StaticModel:
    vocabulary: Vocabulary
    storage: Storage
    tokenizer: Tokenizer
    method: str | None = None  # None for vectors from elsewhere
    settings: dict[str, Any] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)  # an entry for each training run
    output: OutputLayer | None = None
    subwords: Subwords | None = None
    pooler: Pooler = field(default_factory=Pooler)
    pieces: PieceVectors | None = None
    piece_means: PieceMeans | None = None  # if so, `embed` reads a text as pieces, and not as words
    whitening: Whitening | None = None  # that all rows have been through; further training undoes it
    has_stems: bool = False  # if so, a word outside the vocabulary gets a vector from its `relatives`

    @cached_property
    def relatives(self) -> Relatives:
        return Relatives(self.vocabulary.words)

    @property
    def speller(self) -> Subwords | PieceVectors | None:
        """What gives a vector to a word outside the vocabulary."""
        return self.subwords or self.pieces

    @staticmethod
    def imported(words: list[str], matrix: Float32s, tokenizer: TokenizerName, lowercase: bool | None) -> "StaticModel":
        """Vectors from elsewhere are cased if any of their words has a capital."""
        if lowercase is None and tokenizer != "whitespace":
            letters = "".join(words)
            lowercase = letters == letters.lower()
        splitter = Tokenizer.create(tokenizer, lowercase)
        if tokenizer == "words":
            splitter = replace(splitter, matching="longest")
        return StaticModel(Vocabulary(words), Dense(matrix), splitter)

    def verify(self) -> None:
        """Check the files that were too large to check when they were opened."""
        verify(*self.stored().every_array())

    def size_info(self) -> dict[str, Any]:
        ngrams = None
        if self.subwords:
            ngrams = asdict(self.subwords.ngrams) | {"used": len(self.subwords.buckets)}
        return {
            "method": self.method,
            "words": len(self.vocabulary),
            "dim": self.storage.dim,
            "precision": self.storage.precision,
            "ngrams": ngrams,
            "pieces": len(self.pieces.storage) if self.pieces else None,
        }

    def training_info(self) -> dict[str, Any]:
        return {"settings": dict(self.settings), "tokenizer": self.tokenizer.info(), "history": deepcopy(self.history)}

    def with_storages(self, change: Callable[[Dense], Dense]) -> "StaticModel":
        """The rows of words, n-grams and pieces are changed alike, so that unseen words stay in the same space."""
        assert isinstance(self.storage, Dense)
        subwords = replace(self.subwords, storage=change(self.subwords.storage)) if self.subwords else None
        pieces = replace(self.pieces, storage=change(self.pieces.storage)) if self.pieces else None
        return replace(self, storage=change(self.storage), subwords=subwords, pieces=pieces)

    def mapped(self, axes: Float32s, origin: Float32s | float = 0.0) -> "StaticModel":
        """The same model in other coordinates. Output weights are right only after a rotation."""

        def project(storage: Dense) -> Dense:
            rows = np.empty((len(storage), axes.shape[1]), np.float32)
            for block in in_blocks(len(storage), storage.dim):
                rows[block] = (storage.rows(block) - origin) @ axes
            return Dense(rows)

        self.verify()
        output = replace(self.output, weights=self.output.weights @ axes) if self.output else None
        keeps_dim = axes.shape[0] == axes.shape[1]
        whitening = self.whitening.rotated(axes) if self.whitening and keeps_dim else None
        return replace(self.with_storages(project), output=output, whitening=whitening)

    def stored(self) -> Stored:
        settings: dict[str, Any] = {
            "kind": Kind.VECTORS,
            "method": self.method,
            "settings": self.settings,
            "history": self.history,
            "tokenizer": self.tokenizer.settings(),
            "pooling": self.pooler.rule,
            "identity": isinstance(self.storage, Identity),
            "ngrams": asdict(self.subwords.ngrams) if self.subwords else None,
        }
        arrays = _present(counts=self.vocabulary.counts, word_weights=self.pooler.weights)
        if isinstance(self.storage, Dense):
            arrays |= _present(matrix=self.storage.values, scales=self.storage.scales)
        if self.subwords:
            arrays |= _subword_arrays(self.subwords)
        if self.pieces:
            arrays |= _piece_arrays(self.pieces)
        if self.has_stems:
            settings["stems"] = True
        if self.piece_means:
            settings["piece_means"] = self.piece_means.settings()
            arrays |= _present(piece_cut_columns=self.piece_means.cut_columns)
        if self.whitening:
            arrays |= _present(whitening_axes=self.whitening.axes, whitening_scales=self.whitening.scales)
        sections = {Section.TRAINING: _present(**vars(self.output))} if self.output else {}
        return Stored(settings, self.vocabulary.words, arrays, sections)

    @staticmethod
    def restore(folder: Path, stored: Stored) -> "StaticModel":
        settings = stored.settings
        arrays = stored.arrays
        size = len(stored.words)
        training = stored.sections.get(Section.TRAINING)
        try:
            return StaticModel(
                vocabulary=Vocabulary(stored.words, arrays.get("counts")),
                storage=Identity.of_size(size) if settings["identity"] else _restore_dense(arrays, "", size),
                tokenizer=Tokenizer.from_settings(settings["tokenizer"]),
                method=settings["method"],
                settings=settings["settings"],
                history=settings["history"],
                output=OutputLayer(**training) if training else None,
                subwords=_restore_subwords(arrays, NGrams(**settings["ngrams"])) if settings["ngrams"] else None,
                pooler=Pooler(settings["pooling"], arrays.get("word_weights")),
                pieces=_restore_pieces(arrays) if "piece_tokenizer" in arrays else None,
                piece_means=_restore_piece_means(stored) if "piece_means" in settings else None,
                whitening=_restore_whitening(arrays) if "whitening_axes" in arrays else None,
                has_stems="stems" in settings,
            )
        except (LookupError, TypeError, ValueError) as error:
            raise store.damaged(folder, error) from error


def _present(**arrays: Any) -> Arrays:
    return {name: array for name, array in arrays.items() if array is not None}


def _subword_arrays(subwords: Subwords) -> Arrays:
    return _present(
        ngram_matrix=subwords.storage.values,
        ngram_scales=subwords.storage.scales,
        ngram_buckets=subwords.buckets,
        ngram_hashes=subwords.seen,
    )


def _restore_subwords(arrays: Arrays, ngrams: NGrams) -> Subwords:
    buckets = arrays["ngram_buckets"]
    storage = _restore_dense(arrays, "ngram_", len(buckets))
    return Subwords(ngrams, buckets, storage, seen=arrays.get("ngram_hashes"))


def _piece_arrays(pieces: PieceVectors) -> Arrays:
    return _present(
        piece_matrix=pieces.storage.values,
        piece_scales=pieces.storage.scales,
        piece_tokenizer=np.frombuffer(pieces.definition.encode(), np.uint8),
    )


def _restore_pieces(arrays: Arrays) -> PieceVectors:
    definition = arrays["piece_tokenizer"].tobytes().decode()
    return PieceVectors(definition, _restore_dense(arrays, "piece_", len(arrays["piece_matrix"])))


def _restore_piece_means(stored: Stored) -> PieceMeans:
    return PieceMeans(**stored.settings["piece_means"], cut_columns=stored.arrays.get("piece_cut_columns"))


def _restore_whitening(arrays: Arrays) -> Whitening:
    return Whitening(arrays["whitening_axes"], arrays["whitening_scales"])


def _restore_dense(arrays: Arrays, prefix: str, rows: int) -> Dense:
    matrix = arrays[f"{prefix}matrix"]
    if matrix.ndim != 2 or len(matrix) != rows:
        raise ValueError(f"{rows:,} rows are named, for a matrix of shape {matrix.shape}")
    scales = arrays[f"{prefix}scales"] if matrix.dtype == np.int8 else None
    return Dense(matrix, scales)
