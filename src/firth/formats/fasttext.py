"""Facebook's fastText `.bin`: settings, a dictionary, the input matrix (words, then buckets) and the output matrix."""

import re
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError
from firth.base.files import fault, is_compressed
from firth.formats.saving.outputs import writing
from firth.runtime.machine import require_memory

MAGIC, VERSION = struct.pack("<i", 793712314), 12
LOSSES = {1: "hierarchical", 2: "negative", 3: "softmax", 4: "one-vs-all"}
MODELS = {1: "cbow", 2: "skipgram", 3: "supervised"}
_SETTINGS, _ENTRY = struct.Struct("<12id"), re.compile(rb"([^\0]*)\0(.{8}).", re.DOTALL)


class Settings(NamedTuple):
    dim: int
    window: int
    epochs: int
    min_count: int
    negatives: int
    word_ngrams: int
    loss: int
    model: int
    buckets: int
    min_n: int
    max_n: int
    rate_updates: int
    sample: float

    def is_plausible(self) -> bool:
        return self.dim > 0 and self.buckets >= 0 and self.loss in LOSSES and self.model in MODELS


class Contents(NamedTuple):
    settings: Settings
    spellings: list[bytes]  # without a supervised model's labels
    counts: list[int]
    inputs: Float32s
    outputs: Float32s | None  # None unless there is a row for each word
    line_end_has_ngrams: bool  # in the oldest files


def recognizes(start: bytes) -> bool:
    """The oldest files have no magic number, and begin with their settings."""
    return start.startswith(MAGIC) or (
        len(start) >= _SETTINGS.size and Settings(*_SETTINGS.unpack_from(start)).is_plausible()
    )


def read(path: Path, blocks: Iterator[bytes]) -> Contents:
    file = _Cursor(path, blocks)
    version = file.unpack("<4xi")[0] if file.buffer.startswith(MAGIC) else 0
    if version > VERSION:
        raise fault(path, None, f"this fastText file has version {version}, and firth reads up to version {VERSION}.")
    settings = Settings(*file.unpack(_SETTINGS.format))
    entries, words, _, _ = file.unpack("<iiiq")
    pruned = file.unpack("<q")[0] if version else -1
    if not settings.is_plausible() or not 0 < words <= entries:
        raise file.damaged("its header makes no sense")
    dictionary = [file.entry() for _ in range(entries)][:words]
    if pruned >= 0 or (version and file.unpack("?")[0]):
        cure = "Load the .bin that it was made from; firth's shrink can make that small."
        raise fault(path, None, f"this is a quantized fastText model (.ftz), which firth does not read. {cure}")
    inputs = file.matrix(settings.dim)
    supervised = MODELS[settings.model] == "supervised"
    if not settings.buckets or (supervised and version == 11):
        settings = settings._replace(max_n=0)
    if len(inputs) < words + (settings.buckets if settings.max_n else 0):
        raise file.damaged("its matrix has fewer rows than its words and buckets need")
    if version:
        file.unpack("?")
    outputs = file.matrix(settings.dim)
    per_word = not supervised and LOSSES[settings.loss] in ("negative", "softmax") and len(outputs) == words
    spellings, counts = map(list, zip(*dictionary, strict=True))
    return Contents(settings, spellings, counts, inputs, outputs if per_word else None, not version)


def write(
    path: Path,
    settings: Settings,
    dictionary: list[tuple[bytes, int]],
    inputs: Iterable[Float32s],
    outputs: Iterable[Float32s],
    overwrite: bool,
) -> None:
    """The matrices come in blocks of rows, so that millions of empty buckets are never in memory."""
    words = len(dictionary)
    with writing(path, overwrite) as file:
        file.write(MAGIC + struct.pack("<i", VERSION) + _SETTINGS.pack(*settings))
        file.write(struct.pack("<iiiqq", words, words, 0, sum(count for _, count in dictionary), -1))
        file.write(b"".join(word + struct.pack("<xqx", count) for word, count in dictionary))
        for rows, blocks in ((words + settings.buckets, inputs), (words, outputs)):
            file.write(struct.pack("<?qq", False, rows, settings.dim))
            for block in blocks:
                file.write(block.astype("<f4").tobytes())


class _Cursor:
    def __init__(self, path: Path, blocks: Iterator[bytes]) -> None:
        self._path, self._blocks = path, blocks
        self.buffer, self._at = next(blocks), 0

    def damaged(self, cause: str) -> InvalidValueError:
        return fault(self._path, None, f"this fastText file is cut off or damaged: {cause}. Copy or download it again.")

    def unpack(self, layout: str) -> tuple[int, ...]:
        while len(self.buffer) - self._at < struct.calcsize(layout):
            self._refill()
        self._at += struct.calcsize(layout)
        return struct.unpack_from(layout, self.buffer, self._at - struct.calcsize(layout))

    def entry(self) -> tuple[bytes, int]:
        while not (match := _ENTRY.match(self.buffer, self._at)):
            if len(self.buffer) - self._at > 1 << 22:
                raise self.damaged("a word has no end")
            self._refill()
        self._at = match.end()
        return match[1], int.from_bytes(match[2], "little", signed=True)

    def matrix(self, dim: int) -> Float32s:
        rows, columns = self.unpack("<qq")
        stored = self._path.stat().st_size if self._path.is_file() and not is_compressed(self._path) else np.inf
        if columns != dim or not 0 <= 4 * rows * dim <= stored:
            raise self.damaged(f"it claims a matrix of {rows:,} by {columns:,}")
        require_memory(4 * rows * dim, f"{self._path}", "Load the .vec file that is published beside it.")
        matrix = np.empty((rows, dim), "<f4")
        rest = matrix.reshape(-1).view(np.uint8)
        while len(rest):
            if self._at == len(self.buffer):
                self._refill()
            size = min(len(rest), len(self.buffer) - self._at)
            rest[:size], rest = np.frombuffer(self.buffer, np.uint8, size, self._at), rest[size:]
            self._at += size
        if rows and not np.isfinite([matrix.min(), matrix.max()]).all():
            raise self.damaged("it holds nan or inf")
        return matrix

    def _refill(self) -> None:
        if not (more := next(self._blocks, b"")):
            raise self.damaged("it ends too soon")
        self.buffer, self._at = self.buffer[self._at :] + more, 0
