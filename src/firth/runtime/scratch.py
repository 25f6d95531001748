"""Arrays as long as a corpus: in memory while they are small, and mapped from a temporary file past that."""

import mmap
import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from firth.base.errors import FileError

MOST_IN_MEMORY = 1 << 27  # bytes of one array
ITEMS_AT_ONCE = 1 << 20


def slices_of(size: int) -> Iterator[slice]:
    """Slices that cover a long array, so that work on a whole corpus needs little memory at a time."""
    return (slice(start, min(start + ITEMS_AT_ONCE, size)) for start in range(0, size, ITEMS_AT_ONCE))


def large_zeros(size: int, dtype: DTypeLike) -> NDArray[Any]:
    length = size * np.dtype(dtype).itemsize
    if length <= MOST_IN_MEMORY:
        return np.zeros(size, dtype)
    with scratch_errors(), tempfile.TemporaryFile(prefix="firth-") as file:
        if hasattr(os, "posix_fallocate"):
            # With the room taken now, a full disk is an error here, and not a crash at some later write.
            os.posix_fallocate(file.fileno(), 0, length)
        else:
            file.truncate(length)
        return np.frombuffer(mmap.mmap(file.fileno(), length), dtype)


class Spool:
    """An array that grows at its end."""

    def __init__(self, dtype: DTypeLike, room: int | None = None) -> None:
        """Past `room` bytes, it moves to a file."""
        self._dtype = np.dtype(dtype)
        self._room = MOST_IN_MEMORY if room is None else room
        self._memory = bytearray()
        self._file: IO[bytes] | None = None
        self.size = 0

    def append(self, values: Any) -> None:
        self.append_bytes(np.ascontiguousarray(values, self._dtype).data)

    def append_bytes(self, data: bytes | memoryview) -> None:
        before = len(self._memory)
        self._memory += data
        self.size += (len(self._memory) - before) // self._dtype.itemsize
        if len(self._memory) > self._room:
            self._spill()

    def finish(self) -> NDArray[Any]:
        if self._file is None:
            return np.frombuffer(self._memory, self._dtype)
        self._spill()
        with scratch_errors(), self._file as file:
            return np.frombuffer(mmap.mmap(file.fileno(), 0), self._dtype)

    def _spill(self) -> None:
        with scratch_errors():
            if self._file is None:
                self._file = tempfile.TemporaryFile(prefix="firth-", buffering=0)  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            unwritten = memoryview(self._memory)
            self._memory = bytearray()
            self._room = ITEMS_AT_ONCE  # from now on, the memory is only a buffer for the file
            while unwritten:
                written = self._file.write(unwritten)
                unwritten = unwritten[written:]


@contextmanager
def scratch_errors(other_cure: str = "") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(
            f"What does not fit in memory cannot be kept in a temporary file: {error.strerror or error}. "
            f"Set TMPDIR to a folder with room{other_cure}."
        ) from error
