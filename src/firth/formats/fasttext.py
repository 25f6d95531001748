"""Facebook's fastText `.bin`: settings, a dictionary, the input matrix (words, then buckets) and the output matrix."""

import re
import struct
from collections.abc import Iterable, Iterator
from enum import IntEnum
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from firth.base.arrays import Float32s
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
_FLOAT = np.dtype("<f4")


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


class FastTextFile(NamedTuple):
    arguments: FastTextArguments
    spellings: list[bytes]  # without a supervised model's labels
    counts: list[int]
    inputs: Float32s
    outputs: Float32s | None  # None unless there is a row for each word
    line_end_has_ngrams: bool  # true of the oldest files


def recognizes(start: bytes) -> bool:
    """The oldest files have no magic number, and begin with their settings."""
    if start.startswith(MAGIC):
        return True
    return len(start) >= _ARGUMENTS.size and FastTextArguments(*_ARGUMENTS.unpack_from(start)).is_plausible()


def read(path: Path, blocks: Iterator[bytes]) -> FastTextFile:
    file = _FastTextReader(path, blocks)
    arguments = FastTextArguments(*file.unpack(_ARGUMENTS))
    entries, words, _labels, _tokens = file.unpack(_DICTIONARY_SIZES)
    is_pruned = file.is_pruned()
    if not arguments.is_plausible() or not 0 < words <= entries:
        raise file.damaged("its header makes no sense")
    dictionary = [file.entry() for _ in range(entries)][:words]

    if is_pruned or file.is_quantized():
        cure = "Load the .bin that it was made from; firth's shrink can make that small."
        raise fault(path, None, f"this is a quantized fastText model (.ftz), which firth does not read. {cure}")
    inputs = file.matrix(arguments.dim)
    is_supervised = arguments.model == ModelCode.SUPERVISED
    if not arguments.buckets or (is_supervised and file.version == _VERSION_WITHOUT_SUPERVISED_NGRAMS):
        arguments = arguments._replace(max_n=0)
    ngram_rows = arguments.buckets if arguments.max_n else 0
    if len(inputs) < words + ngram_rows:
        raise file.damaged("its matrix has fewer rows than its words and buckets need")

    file.is_quantized()  # this flag means nothing unless the input matrix is quantized too
    outputs = file.matrix(arguments.dim)
    predicts_words = not is_supervised and arguments.loss in (LossCode.NEGATIVE, LossCode.SOFTMAX)
    return FastTextFile(
        arguments=arguments,
        spellings=[spelling for spelling, _ in dictionary],
        counts=[count for _, count in dictionary],
        inputs=inputs,
        outputs=outputs if predicts_words and len(outputs) == words else None,
        line_end_has_ngrams=file.version == _UNVERSIONED,
    )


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

    def is_pruned(self) -> bool:
        if self.version == _UNVERSIONED:
            return False
        (size,) = self.unpack(_PRUNED_SIZE)
        return size > _NOT_PRUNED

    def is_quantized(self) -> bool:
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
        rows, columns = self.unpack(_SHAPE)
        size = _FLOAT.itemsize * rows * dim
        file_size = plain_size(self._path)
        if columns != dim or size < 0 or (file_size is not None and size > file_size):
            raise self.damaged(f"it claims a matrix of {rows:,} by {columns:,}")
        require_memory(size, f"{self._path}", "Load the .vec file that is published beside it.")
        matrix = np.empty((rows, dim), _FLOAT)
        unfilled = matrix.reshape(-1).view(np.uint8)
        while len(unfilled):
            if not self._unread:
                self._refill()
            count = min(len(unfilled), self._unread)
            unfilled[:count] = np.frombuffer(self._buffer, np.uint8, count, self._at)
            unfilled = unfilled[count:]
            self._at += count
        if rows and not np.isfinite([matrix.min(), matrix.max()]).all():
            raise self.damaged("it holds nan or inf")
        return matrix

    @property
    def _unread(self) -> int:
        return len(self._buffer) - self._at

    def _refill(self) -> None:
        more = next(self._blocks, b"")
        if not more:
            raise self.damaged("it ends too soon")
        self._buffer = self._buffer[self._at :] + more
        self._at = 0
