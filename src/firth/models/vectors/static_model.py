"""All that static vectors consist of, and how that maps to a stored model."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError, brief
from firth.base.options import TokenizerName
from firth.data.text.ngrams import NGrams
from firth.data.text.tokenizer import Tokenizer
from firth.data.text.vocabulary import Vocabulary, Word, as_words
from firth.formats import store
from firth.formats.saving.checksums import verify
from firth.formats.stored import Arrays, Kind, Section, Stored
from firth.models.vectors.output_layer import OutputLayer
from firth.models.vectors.piece_vectors import PieceVectors
from firth.models.vectors.pooling import Pooler
from firth.models.vectors.storage import Dense, Identity, Storage, in_blocks
from firth.models.vectors.subwords import Subwords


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

    @property
    def speller(self) -> Subwords | PieceVectors | None:
        """What gives a vector to a word outside the vocabulary."""
        return self.subwords or self.pieces

    @staticmethod
    def imported(words: list[str], matrix: Float32s, tokenizer: TokenizerName, lowercase: bool | None) -> "StaticModel":
        """Vectors from elsewhere are cased if any of their words has a capital."""
        if lowercase is None and tokenizer != "whitespace":
            lowercase = (spellings := "".join(words)) == spellings.lower()
        splitter = Tokenizer.create(tokenizer, lowercase)
        if tokenizer == "words":
            splitter = replace(splitter, matching="longest")
        return StaticModel(Vocabulary(words), Dense(matrix), splitter)

    def verify(self) -> None:
        """Check the files that were too large to check when they were opened."""
        verify(*self.stored().every_array())

    def with_storages(self, change: Callable[[Dense], Dense]) -> "StaticModel":
        """Words, n-grams and pieces changed alike, so that unseen words stay in the same space."""
        assert isinstance(self.storage, Dense)
        subwords = self.subwords and replace(self.subwords, storage=change(self.subwords.storage))
        pieces = self.pieces and replace(self.pieces, storage=change(self.pieces.storage))
        return replace(self, storage=change(self.storage), subwords=subwords, pieces=pieces)

    def mapped(self, axes: Float32s, origin: Float32s | float = 0.0) -> "StaticModel":
        """The same model in other coordinates. Output weights are right only after a rotation."""

        def project(storage: Dense) -> Dense:
            rows = np.empty((len(storage), axes.shape[1]), np.float32)
            for block in in_blocks(len(storage), storage.dim):
                rows[block] = (storage.rows(block) - origin) @ axes
            return Dense(rows)

        self.verify()
        output = self.output and replace(self.output, weights=self.output.weights @ axes)
        return replace(self.with_storages(project), output=output)

    def stored(self) -> Stored:
        about = {"method": self.method, "settings": self.settings, "history": self.history}
        settings: dict[str, Any] = {
            "kind": Kind.VECTORS,
            **about,
            "tokenizer": self.tokenizer.settings(),
            "pooling": self.pooler.rule,
        }
        vectors = _present(counts=self.vocabulary.counts, word_weights=self.pooler.weights)
        if isinstance(self.storage, Dense):
            vectors |= _present(matrix=self.storage.values, scales=self.storage.scales)
        else:
            settings["identity"] = True
        if subwords := self.subwords:
            settings["ngrams"] = asdict(subwords.ngrams)
            vectors |= _present(ngram_matrix=subwords.storage.values, ngram_scales=subwords.storage.scales)
            vectors |= _present(ngram_buckets=subwords.buckets, ngram_hashes=subwords.seen)
        if pieces := self.pieces:
            vectors |= _present(piece_matrix=pieces.storage.values, piece_scales=pieces.storage.scales)
            vectors["piece_tokenizer"] = np.frombuffer(pieces.definition.encode(), np.uint8)
        sections = {Section.TRAINING: _present(**vars(self.output))} if self.output else {}
        return Stored(settings, self.vocabulary.words, vectors, sections)

    @staticmethod
    def restore(folder: Path, stored: Stored) -> "StaticModel":
        settings = stored.settings
        words = stored.words
        vectors = stored.arrays
        training = stored.sections.get(Section.TRAINING)
        try:
            storage = Identity.of_size(len(words)) if settings.get("identity") else _dense(vectors, "", len(words))
            subwords = pieces = None
            if (definition := vectors.get("piece_tokenizer")) is not None:
                pieces = PieceVectors(
                    definition.tobytes().decode(), _dense(vectors, "piece_", len(vectors["piece_matrix"]))
                )
            if "ngrams" in settings:
                buckets, seen = vectors["ngram_buckets"], vectors.get("ngram_hashes")
                subwords = Subwords(
                    NGrams(**settings["ngrams"]), buckets, _dense(vectors, "ngram_", len(buckets)), seen
                )
            return StaticModel(
                Vocabulary(words, vectors.get("counts")),
                storage,
                Tokenizer.from_settings(settings["tokenizer"]),
                settings["method"],
                settings["settings"],
                settings["history"],
                OutputLayer(**training) if training else None,
                subwords,
                Pooler(settings["pooling"], vectors.get("word_weights")),
                pieces,
            )
        except (LookupError, TypeError, ValueError) as error:
            raise store.damaged(folder, error) from error


def checked_rows(words: Iterable[Word], matrix: ArrayLike) -> tuple[list[str], Float32s]:
    """A copy of a user's words and vectors."""
    if isinstance(words, str):
        raise InvalidValueError(f"words must be a list of words, not the one string {brief(words)}.")
    spellings, rows = as_words(words), as_floats(matrix)
    if rows.ndim != 2 or len(rows) != len(spellings) or not rows.size:
        raise InvalidValueError(
            f"{len(spellings):,} words need a matrix with a row for each, not one of shape {rows.shape}."
        )
    if len(set(spellings)) < len(spellings):
        raise InvalidValueError(f"The word {brief(Counter(spellings).most_common(1)[0][0])} stands twice. Keep one.")
    return spellings, rows


def as_floats(values: ArrayLike) -> Float32s:
    try:
        with np.errstate(over="ignore"):
            floats = np.array(values, np.float32, order="C")
    except (TypeError, ValueError) as error:
        raise InvalidValueError(f"Vectors must be rows of numbers ({error}).") from None
    if not np.isfinite(floats).all():
        raise InvalidValueError("Vectors must be finite, and these hold nan or inf.")
    return floats


def _present(**arrays: Any) -> Arrays:
    return {name: array for name, array in arrays.items() if array is not None}


def _dense(arrays: Arrays, prefix: str, rows: int) -> Dense:
    matrix = arrays[f"{prefix}matrix"]
    if matrix.ndim != 2 or len(matrix) != rows:
        raise ValueError(f"{rows:,} rows are named, for a matrix of shape {matrix.shape}")
    return Dense(matrix, arrays[f"{prefix}scales"] if matrix.dtype == np.int8 else None)
