"""Many sequences in two flat arrays, which are saved and mapped as they are."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.base.arrays import Flags, Int64s, bounds_of
from firth.formats.stored import Arrays


@dataclass(frozen=True)
class Ragged:
    """Sequence `i` is `values[starts[i]:starts[i + 1]]`. A text is the sequence of its bytes in UTF-8."""

    values: NDArray[Any]
    starts: Int64s

    @staticmethod
    def of_texts(texts: Iterable[str]) -> "Ragged":
        data = bytearray()
        starts = [0]
        for text in texts:
            data += text.encode(errors="replace")
            starts.append(len(data))
        return Ragged(np.frombuffer(data, np.uint8), np.array(starts, np.int64))

    @staticmethod
    def restore(arrays: Arrays, name: str) -> "Ragged":
        return Ragged(arrays[name], arrays[f"{name}.starts"])

    def stored(self, name: str) -> Arrays:
        return {name: self.values, f"{name}.starts": self.starts}

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> Int64s:
        return np.diff(self.starts)

    def text(self, first: int, stop: int | None = None) -> str:
        """One text, or those from `first` up to `stop` joined."""
        end = self.starts[first + 1 if stop is None else stop]
        return self.values[self.starts[first] : end].tobytes().decode()

    def texts(self) -> Iterator[str]:
        data = self.values.data
        return (str(data[start:end], "utf-8") for start, end in pairwise(self.starts.tolist()))

    def __iter__(self) -> Iterator[list[int]]:
        return (self.values[start:end].tolist() for start, end in pairwise(self.starts.tolist()))

    def expanded(self, parts: "Ragged") -> "Ragged":
        """With sequence `v` of `parts` in the place of each value `v`."""
        sizes = parts.lengths
        if np.all(sizes == 1):  # as in English, and then far less memory is needed
            return Ragged(parts.values[self.values], self.starts)
        sizes = sizes[self.values]
        new_places = bounds_of(sizes)
        places_in_parts = (parts.starts[self.values] - new_places[:-1]).repeat(sizes)
        places_in_parts += np.arange(len(places_in_parts))
        return Ragged(parts.values[places_in_parts], new_places[self.starts])

    def kept(self, keeps: Flags) -> "Ragged":
        lengths = self.lengths
        return Ragged(self.values[keeps.repeat(lengths)], bounds_of(lengths[keeps]))

    def joined(self, more: "Ragged") -> "Ragged":
        starts = np.concatenate([self.starts, self.starts[-1] + more.starts[1:]])
        return Ragged(np.concatenate([self.values, more.values]), starts)
