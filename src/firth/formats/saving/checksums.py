"""Mapped files that know their checksum, so that an array can be checked through any view of it."""

import mmap
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from xxhash import xxh3_64, xxh3_64_hexdigest

from firth.base.errors import InvalidValueError
from firth.base.files import BLOCK_BYTES


class ChecksumError(InvalidValueError):
    """A stored file is not what was saved."""


class MappedFile(mmap.mmap):
    path: Path
    unconfirmed: str | None  # the checksum that it should have, until that has been confirmed

    @staticmethod
    def open(path: Path, expected: str | None = None) -> "MappedFile":
        with path.open("rb") as file:
            mapped = MappedFile(file.fileno(), 0, access=mmap.ACCESS_READ)
        mapped.path = path
        mapped.unconfirmed = expected
        return mapped

    def verify(self) -> None:
        """The first call reads the whole file."""
        expected = self.unconfirmed
        if expected is not None and xxh3_64_hexdigest(self) != expected:
            raise ChecksumError(
                f"{self.path.parent} is damaged: {self.path.name} does not have the checksum that it was saved with. "
                "Copy the whole folder again."
            )
        self.unconfirmed = None


def checksum_of(path: Path) -> str:
    """Read in blocks, since a mapping would add the whole file to the memory of a run that has just made it."""
    hasher = xxh3_64()
    with path.open("rb") as file:
        while block := file.read(BLOCK_BYTES):
            hasher.update(block)
    return hasher.hexdigest()


def verify(*arrays: NDArray[Any] | None) -> None:
    """Check the files that these arrays lie in. An array in memory has none."""
    for array in arrays:
        owner = _owner_of_memory(array)
        if isinstance(owner, MappedFile):
            owner.verify()


def _owner_of_memory(view: Any) -> object:
    while getattr(view, "base", None) is not None:
        view = view.base
    return view
