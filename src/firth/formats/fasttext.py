"""Facebook's fastText `.bin`: settings, a dictionary, the input matrix (words, then buckets) and the output matrix.

A `.ftz` is the same, but may have only some of the buckets, and holds its matrices by product quantization.
"""

import math
import re
import struct
from collections.abc import Iterable, Iterator
from enum import IntEnum
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firth.base.arrays import Float32s, Int64s
from firth.base.errors import InvalidValueError
from firth.base.files import fault, plain_size
from firth.formats.saving.outputs import writing
from firth.runtime.machine import require_memory

MAGIC = struct.pack("<i", 793712314)
VERSION = 12

_UNVERSIONED = 0  # the oldest files have no magic number, no version and no quantization
_VERSION_WITHOUT_SUPERVISED_NGRAMS = 11
_NOT_PRUNED = -1
_LONGEST_WORD = 1 << 22  # bytes

_MAGIC_AND_VERSION = struct.Struct("<4si")
_ARGUMENTS = struct.Struct("<12id")
_DICTIONARY_SIZES = struct.Struct("<iiiq")  # entries, words, labels and tokens
_PRUNED_SIZE = struct.Struct("<q")
_ENTRY = re.compile(rb"(?P<word>[^\0]*)\0(?P<count>.{8}).", re.DOTALL)  # the last byte is 0 for a word, 1 for a label
_AFTER_WORD = struct.Struct("<xqx")
_IS_QUANTIZED = struct.Struct("?")
_SHAPE = struct.Struct("<qq")
_CODE_COUNT = struct.Struct("<i")
_QUANTIZER = struct.Struct("<4i")  # dim, parts, the dim of a part, and that of the last one
_CENTROIDS = 256  # of each part
_FLOAT = np.dtype("<f4")
_INT = np.dtype("<i4")
_BYTE = np.dtype("u1")


class LossCode(IntEnum):
    HIERARCHICAL = 1
    NEGATIVE = 2
    SOFTMAX = 3
    ONE_VS_ALL = 4


class ModelCode(IntEnum):
    CBOW = 1
    SKIPGRAM = 2
    SUPERVISED = 3


class FastTextArguments(NamedTuple):
    """The settings of training, in the order in which the file has them."""

    dim: int
    window: int
    epochs: int
    min_count: int
    negatives: int
    word_ngrams: int
    loss: int  # a `LossCode`
    model: int  # a `ModelCode`
    buckets: int
    min_n: int
    max_n: int
    rate_updates: int
    sample: float

    def is_plausible(self) -> bool:
        return self.dim > 0 and self.buckets >= 0 and self.loss in list(LossCode) and self.model in list(ModelCode)

    @property
    def loss_name(self) -> str:
        return LossCode(self.loss).name.lower().replace("_", "-")

    @property
    def model_name(self) -> str:
        return ModelCode(self.model).name.lower()


class FastTextLabels(NamedTuple):
    spellings: list[bytes]
    counts: list[int]
    outputs: Float32s  # a row for each label; with hierarchical softmax, for each branch of their tree


class FastTextFile(NamedTuple):
    arguments: FastTextArguments
    spellings: list[bytes]  # without a supervised model's labels
    counts: list[int]
    inputs: Float32s
    outputs: Float32s | None  # None unless there is a row for each word
    line_end_has_ngrams: bool  # true of the oldest files
    kept_buckets: Int64s | None = None  # of a pruned model: those that have a row, in order
    labels: FastTextLabels | None = None  # of a supervised model


def recognizes(start: bytes) -> bool:
    """The oldest files have no magic number, and begin with their settings."""
    if start.startswith(MAGIC):
        return True
    return len(start) >= _ARGUMENTS.size and FastTextArguments(*_ARGUMENTS.unpack_from(start)).is_plausible()


def read(path: Path, blocks: Iterator[bytes]) -> FastTextFile:
    file = _FastTextReader(path, blocks)
    arguments = FastTextArguments(*file.unpack(_ARGUMENTS))
    entries, words, labels, _tokens = file.unpack(_DICTIONARY_SIZES)
    kept_count = file.kept_bucket_count()
    if not arguments.is_plausible() or not 0 < words <= entries:
        raise file.damaged("its header makes no sense")
    dictionary = [file.entry() for _ in range(entries)]
    places = None if kept_count is None else file.array((kept_count, 2), _INT)

    is_quantized = file.flag()
    inputs = file.quantized_matrix(arguments.dim) if is_quantized else file.matrix(arguments.dim)
    is_supervised = arguments.model == ModelCode.SUPERVISED
    if not arguments.buckets or (is_supervised and file.version == _VERSION_WITHOUT_SUPERVISED_NGRAMS):
        arguments = arguments._replace(max_n=0)
    kept_buckets = None
    has_ngrams = arguments.max_n > 0 or (is_supervised and arguments.word_ngrams > 1)
    if places is not None:
        kept_buckets = _sort_bucket_rows(file, inputs[words:], places)
    elif len(inputs) < words + (arguments.buckets if has_ngrams else 0):
        raise file.damaged("its matrix has fewer rows than its words and buckets need")

    has_quantized_outputs = file.flag() and is_quantized  # alone, this flag means nothing
    outputs = file.quantized_matrix(arguments.dim) if has_quantized_outputs else file.matrix(arguments.dim)
    if len(inputs) < words or (is_supervised and not 0 < labels == entries - words == len(outputs)):
        raise file.damaged("its matrices do not fit its words and labels")
    spellings = [spelling for spelling, _ in dictionary]
    counts = [count for _, count in dictionary]
    predicts_words = not is_supervised and arguments.loss in (LossCode.NEGATIVE, LossCode.SOFTMAX)
    return FastTextFile(
        arguments=arguments,
        spellings=spellings[:words],
        counts=counts[:words],
        inputs=inputs,
        outputs=outputs if predicts_words and len(outputs) == words else None,
        line_end_has_ngrams=file.version == _UNVERSIONED,
        kept_buckets=kept_buckets,
        labels=FastTextLabels(spellings[words:], counts[words:], outputs) if is_supervised else None,
    )


def _sort_bucket_rows(file: "_FastTextReader", rows: Float32s, places: NDArray[np.int32]) -> Int64s:
    """Puts the rows in the order of their buckets, which it returns. A place is a bucket and its row."""
    buckets, row_numbers = places[np.argsort(places[:, 0])].T
    if len(rows) != len(places) or np.any((row_numbers < 0) | (row_numbers >= len(rows))):
        raise file.damaged("its buckets do not fit its matrix")
    rows[:] = rows[row_numbers]
    return buckets.astype(np.int64)


def write(
    path: Path,
    arguments: FastTextArguments,
    *,
    dictionary: list[tuple[bytes, int]],
    inputs: Iterable[Float32s],
    outputs: Iterable[Float32s],
    overwrite: bool,
) -> None:
    """The matrices come in blocks of rows, so that millions of empty buckets are never in memory."""
    words = len(dictionary)
    labels = 0
    tokens = sum(count for _, count in dictionary)
    with writing(path, overwrite) as file:
        file.write(_MAGIC_AND_VERSION.pack(MAGIC, VERSION))
        file.write(_ARGUMENTS.pack(*arguments))
        file.write(_DICTIONARY_SIZES.pack(words + labels, words, labels, tokens))
        file.write(_PRUNED_SIZE.pack(_NOT_PRUNED))
        file.write(b"".join(word + _AFTER_WORD.pack(count) for word, count in dictionary))
        _write_matrix(file, inputs, rows=words + arguments.buckets, dim=arguments.dim)
        _write_matrix(file, outputs, rows=words, dim=arguments.dim)


def _write_matrix(file: IO[bytes], blocks: Iterable[Float32s], rows: int, dim: int) -> None:
    file.write(_IS_QUANTIZED.pack(False))
    file.write(_SHAPE.pack(rows, dim))
    for block in blocks:
        file.write(block.astype(_FLOAT).tobytes())


class _FastTextReader:
    """Takes one field after another from blocks of bytes that end anywhere. It has read the version when it is made."""

    def __init__(self, path: Path, blocks: Iterator[bytes]) -> None:
        self._path = path
        self._blocks = blocks
        self._buffer = next(blocks)
        self._at = 0
        self.version = _UNVERSIONED
        if self._buffer.startswith(MAGIC):
            _, self.version = self.unpack(_MAGIC_AND_VERSION)
        if self.version > VERSION:
            cause = f"this fastText file has version {self.version}, and firth reads up to version {VERSION}."
            raise fault(path, None, cause)

    def damaged(self, cause: str) -> InvalidValueError:
        return fault(self._path, None, f"this fastText file is cut off or damaged: {cause}. Copy or download it again.")

    def unpack(self, layout: struct.Struct) -> tuple[int, ...]:
        while self._unread < layout.size:
            self._refill()
        fields = layout.unpack_from(self._buffer, self._at)
        self._at += layout.size
        return fields

    def kept_bucket_count(self) -> int | None:
        """None unless the model was pruned."""
        if self.version == _UNVERSIONED:
            return None
        (size,) = self.unpack(_PRUNED_SIZE)
        return size if size > _NOT_PRUNED else None

    def flag(self) -> bool:
        """All flags are about quantization, which the oldest files lack."""
        if self.version == _UNVERSIONED:
            return False
        (flag,) = self.unpack(_IS_QUANTIZED)
        return bool(flag)

    def entry(self) -> tuple[bytes, int]:
        """A word or a label, and its count."""
        while True:
            match = _ENTRY.match(self._buffer, self._at)
            if match:
                self._at = match.end()
                return match["word"], int.from_bytes(match["count"], "little", signed=True)
            if self._unread > _LONGEST_WORD:
                raise self.damaged("a word has no end")
            self._refill()

    def matrix(self, dim: int) -> Float32s:
        return self.array(self._shape(dim), _FLOAT)

    def quantized_matrix(self, dim: int) -> Float32s:
        """A row is a centroid for each of its parts, and may have a norm that is coded in the same way."""
        has_norms = self.flag()
        rows, _ = self._shape(dim)
        (code_count,) = self.unpack(_CODE_COUNT)
        matrix = self._decoded(self.array((code_count, 1), _BYTE), rows, dim)
        if has_norms:
            with np.errstate(over="ignore"):
                matrix *= self._decoded(self.array((rows, 1), _BYTE), rows, dim=1)
        return self._finite(matrix)

    def array(self, shape: tuple[int, int], dtype: np.dtype[Any]) -> NDArray[Any]:
        rows, columns = shape
        size = dtype.itemsize * rows * columns
        file_size = plain_size(self._path)
        if size < 0 or (file_size is not None and size > file_size):
            raise self.damaged(f"it claims a matrix of {rows:,} by {columns:,}")
        self._require_room(size)
        array = np.empty(shape, dtype)
        unfilled = array.reshape(-1).view(np.uint8)
        while len(unfilled):
            if not self._unread:
                self._refill()
            count = min(len(unfilled), self._unread)
            unfilled[:count] = np.frombuffer(self._buffer, np.uint8, count, self._at)
            unfilled = unfilled[count:]
            self._at += count
        return self._finite(array)

    def _shape(self, dim: int) -> tuple[int, int]:
        rows, columns = self.unpack(_SHAPE)
        if columns != dim or rows < 0:
            raise self.damaged(f"it claims a matrix of {rows:,} by {columns:,}")
        return rows, columns

    def _decoded(self, codes: NDArray[np.uint8], rows: int, dim: int) -> Float32s:
        """By the quantizer that comes next in the file."""
        own_dim, parts, part_dim, _ = self.unpack(_QUANTIZER)
        if own_dim != dim or part_dim < 1 or parts != math.ceil(dim / part_dim) or codes.size != rows * parts:
            raise self.damaged("its quantizer does not fit its matrix")
        centroids = self.array((dim, _CENTROIDS), _FLOAT)
        self._require_room(_FLOAT.itemsize * rows * dim)
        matrix = np.empty((rows, dim), _FLOAT)
        for part, own_codes in enumerate(codes.reshape(rows, parts).T):
            columns = slice(part * part_dim, (part + 1) * part_dim)
            matrix[:, columns] = centroids[columns].reshape(_CENTROIDS, -1)[own_codes]
        return matrix

    def _require_room(self, size: int) -> None:
        require_memory(size, f"{self._path}", "Load the .vec or .ftz file that is published beside it.")

    def _finite(self, array: NDArray[Any]) -> NDArray[Any]:
        if array.size and not np.isfinite([array.min(), array.max()]).all():
            raise self.damaged("it holds nan or inf")
        return array

    @property
    def _unread(self) -> int:
        return len(self._buffer) - self._at

    def _refill(self) -> None:
        more = next(self._blocks, b"")
        if not more:
            raise self.damaged("it ends too soon")
        self._buffer = self._buffer[self._at :] + more
        self._at = 0
