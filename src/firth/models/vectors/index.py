"""Approximate neighbours, by faiss: an inverted file of 4-bit product codes (Jégou, Douze and Schmid 2011).

The codes only name candidates. Those are ranked by their own rows, so every score is the exact cosine.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from firth.base.arrays import Bytes, Float32s, Int64s
from firth.base.errors import InvalidValueError, require_extra, warn
from firth.formats.store import damaged
from firth.formats.stored import Arrays
from firth.models.vectors.search import Space, best_rows
from firth.models.vectors.storage import Dense, in_blocks, unit
from firth.runtime.progress import progress_bar

LEAST_WORDS = 1000
SAMPLE_PER_LIST = 40
TRIALS, K = 300, 10  # queries from which the recall is judged, and neighbours of each
CANDIDATES = (4, 10, 30, 100)  # for each neighbour
CODES_PER_CANDIDATE = 100  # that are scanned in the time that one candidate is ranked


@dataclass(frozen=True)
class NeighborIndex:
    data: Bytes
    probes: int  # lists that a query scans
    candidates: int  # for each neighbour
    recall: float  # as measured on words that did not choose those two

    @staticmethod
    def build(storage: Dense, recall: float, progress: bool) -> "NeighborIndex":
        """With the least work for a query that still reaches `recall`."""
        require_extra("index", "faiss", "An approximate index")
        import faiss

        if (words := len(storage)) < LEAST_WORDS:
            raise InvalidValueError(f"An index needs {LEAST_WORDS:,} words, and {words:,} are searched at once anyway.")
        lists, width = min(round(2 * math.sqrt(words)), words // SAMPLE_PER_LIST), _width(storage.dim)
        library = faiss.index_factory(width, f"IVF{lists},PQ{width // 2}x4fs", faiss.METRIC_L2)
        sample = np.random.default_rng(0).permutation(words)
        with progress_bar("Indexing", words, progress) as report:
            library.train(_codable(storage.rows(np.sort(sample[: max(SAMPLE_PER_LIST * lists, LEAST_WORDS)]))))
            for block in in_blocks(words, storage.dim):
                library.add(_codable(storage.rows(block)))
                report(block.stop, "")
        choosing, judging = (_Trial(library, storage, rows) for rows in np.split(sample[-2 * TRIALS :], 2))
        steps = np.unique(np.geomspace(1, lists, 2 * lists.bit_length()).round().astype(int)).tolist()
        choices = [(probes, candidates) for probes in steps for candidates in CANDIDATES]
        choices.sort(key=lambda choice: choice[0] * words / lists + choice[1] * K * CODES_PER_CANDIDATE)
        chosen = next((choice for choice in choices if choosing.recall(*choice) >= recall), None)
        probes, candidates = chosen or choices[-1]
        index = NeighborIndex(faiss.serialize_index(library), probes, candidates, judging.recall(probes, candidates))
        if chosen is None:
            warn(f"The index finds only {index.recall:.1%} of the neighbours of these vectors, not {recall:.1%}.")
        return index

    @staticmethod
    def restore(folder: Path, arrays: Arrays) -> "NeighborIndex | None":
        if not arrays:
            return None
        try:
            (probes, candidates), (recall,) = arrays["search"].tolist(), arrays["recall"].tolist()
            return NeighborIndex(arrays["faiss"], probes, candidates, round(recall, 4))
        except (LookupError, TypeError, ValueError) as error:
            raise damaged(folder, error) from error

    def stored(self) -> Arrays:
        search, recall = np.array([self.probes, self.candidates], np.int64), np.array([self.recall], np.float32)
        return {"faiss": self.data, "search": search, "recall": recall}

    def info(self) -> dict[str, Any]:
        return {"recall": self.recall, "probes": self.probes, "candidates": self.candidates, "bytes": len(self.data)}

    def near(self, queries: Float32s, k: int) -> list[Int64s] | None:
        """The candidates for each query, in the order of their rows; None if any has too few."""
        if self._library is None or (wanted := self.candidates * max(k, K)) >= self._library.ntotal:
            return None
        found = [np.sort(rows[rows >= 0]) for rows in _search(self._library, queries, self.probes, wanted)]
        return found if min(map(len, found)) >= k else None

    @cached_property
    def _library(self) -> Any:
        try:
            import faiss

            return faiss.deserialize_index(self.data)
        except ImportError:
            warn('The search is exact and slower, because the index needs an extra: pip install "firth[index]"')
        except RuntimeError:
            warn("The search is exact and slower, because the index is damaged. Make it again with firth index.")
        return None


class _Trial:
    """Some words' true neighbours, against which a way to search is scored."""

    def __init__(self, library: Any, storage: Dense, rows: Int64s) -> None:
        space, self._library, self._queries = Space(storage), library, storage.rows(rows)
        batches = np.split(self._queries, range(space.queries_at_once, len(rows), space.queries_at_once))
        cosines = (row for batch in batches for row in space.cosines(batch))
        self._true = [best_rows(scores, K, [row]) for scores, row in zip(cosines, rows.tolist(), strict=True)]

    def recall(self, probes: int, candidates: int) -> float:
        found = _search(self._library, self._queries, probes, candidates * (K + 1))
        return round(float(np.mean([np.isin(true, rows) for true, rows in zip(self._true, found, strict=True)])), 4)


def _search(library: Any, queries: Float32s, probes: int, candidates: int) -> Int64s:
    import faiss

    (settings := faiss.SearchParametersIVF()).nprobe = probes
    return library.search(_codable(queries), candidates, params=settings)[1]


def _width(dim: int) -> int:
    return dim + -dim % 4


def _codable(rows: Float32s) -> Float32s:
    """Among vectors of length 1, the nearest has the highest cosine."""
    return np.pad(unit(rows), ((0, 0), (0, _width(rows.shape[1]) - rows.shape[1])))
