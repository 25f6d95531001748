"""Approximate neighbours, by faiss: an inverted file of 4-bit product codes (Jégou, Douze and Schmid 2011).

The codes only name candidates. Those are ranked by their own rows, so every score is the exact cosine.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from firth.base.arrays import Bytes, Float32s, Int64s
from firth.base.errors import InvalidValueError, warn
from firth.formats.store import damaged
from firth.formats.stored import Arrays
from firth.models.vectors.faiss_index import FaissIndex, new_index, opened_index, require_faiss
from firth.models.vectors.search import Space, best_rows
from firth.models.vectors.storage import Dense, in_blocks, unit
from firth.runtime.progress import progress_bar

LEAST_WORDS = 1000
SAMPLE_PER_LIST = 40  # words that the lists' centres are learnt from
TRIALS = 300  # queries from which a recall is judged
K = 10  # true neighbours of each
CANDIDATES = (4, 10, 30, 100)  # for each neighbour
CODES_PER_CANDIDATE = 100  # so many codes are scanned in the time that one candidate is ranked
NUMBERS_PER_CODE = 2
NUMBERS_PER_BYTE = 4  # a byte holds two codes, and a row is padded to whole bytes
RECALL_DECIMALS = 4
ROUNDING = 1e-6  # of a cosine


class _Effort(NamedTuple):
    """How hard a query searches."""

    probes: int  # lists that it scans
    candidates: int  # for each neighbour


@dataclass(frozen=True)
class NeighborIndex:
    data: Bytes
    probes: int  # lists that a query scans
    candidates: int  # for each neighbour
    recall: float  # measured on other words than those by which `probes` and `candidates` were chosen

    @staticmethod
    def build(storage: Dense, recall: float, progress: bool) -> "NeighborIndex":
        """An index whose queries do the least work that still reaches `recall`."""
        require_faiss()
        words = len(storage)
        if words < LEAST_WORDS:
            raise InvalidValueError(f"An index needs {LEAST_WORDS:,} words, and {words:,} are searched at once anyway.")
        lists = min(round(2 * math.sqrt(words)), words // SAMPLE_PER_LIST)
        shuffled = np.random.default_rng(0).permutation(words)
        sample = np.sort(shuffled[: max(SAMPLE_PER_LIST * lists, LEAST_WORDS)])
        faiss_index = _trained_and_filled(storage, lists, sample, progress)

        choosing = _RecallTest(faiss_index, storage, shuffled[-2 * TRIALS : -TRIALS])
        judging = _RecallTest(faiss_index, storage, shuffled[-TRIALS:])
        efforts = _efforts_by_cost(words, lists)
        enough = next((effort for effort in efforts if choosing.recall(effort) >= recall), None)
        effort = enough or efforts[-1]
        reached = judging.recall(effort)
        if enough is None:
            warn(f"The index finds only {reached:.1%} of the neighbours of these vectors, not {recall:.1%}.")
        return NeighborIndex(faiss_index.as_bytes(), effort.probes, effort.candidates, reached)

    @staticmethod
    def restore(folder: Path, arrays: Arrays) -> "NeighborIndex":
        try:
            probes, candidates = arrays["search"].tolist()
            (recall,) = arrays["recall"].tolist()
            return NeighborIndex(arrays["faiss"], probes, candidates, round(recall, RECALL_DECIMALS))
        except (LookupError, TypeError, ValueError) as error:
            raise damaged(folder, error) from error

    def stored(self) -> Arrays:
        return {
            "faiss": self.data,
            "search": np.array([self.probes, self.candidates], np.int64),
            "recall": np.array([self.recall], np.float32),
        }

    def info(self) -> dict[str, Any]:
        return {"recall": self.recall, "probes": self.probes, "candidates": self.candidates, "bytes": len(self.data)}

    def near(self, queries: Float32s, k: int) -> list[Int64s] | None:
        """The candidates for each query, in the order of their rows; None if an exact search must be made instead."""
        wanted = self.candidates * max(k, K)
        if self._faiss_index is None or wanted >= self._faiss_index.size():
            return None
        padded = self._faiss_index.search(_for_faiss(queries), self.probes, wanted)
        found = [np.sort(rows[rows >= 0]) for rows in padded]
        return found if all(len(rows) >= k for rows in found) else None

    def with_rows(self, more: Dense) -> "NeighborIndex | None":
        """A copy that has these rows after its own. None if the index cannot be opened."""
        faiss_index = self._opened()
        if faiss_index is None:
            return None
        for block in in_blocks(len(more), more.dim):
            faiss_index.add(_for_faiss(more.rows(block)))
        return replace(self, data=faiss_index.as_bytes())

    @cached_property
    def _faiss_index(self) -> FaissIndex | None:
        return self._opened()

    def _opened(self) -> FaissIndex | None:
        try:
            return opened_index(self.data)
        except ImportError:
            warn('The search is exact and slower, because the index needs an extra: pip install "firth[index]"')
        except RuntimeError:
            warn("The search is exact and slower, because the index is damaged. Make it again with firth index.")
        return None


class _RecallTest:
    """Some words' true neighbours, against which a search is scored. Of rows that tie, as copies do, any will do."""

    def __init__(self, faiss_index: FaissIndex, storage: Dense, rows: Int64s) -> None:
        self._faiss_index = faiss_index
        self._queries = storage.rows(rows)
        self._near_enough = []  # for each query, a bit for each row: is it as near as the last true neighbour?
        space = Space(storage)
        for start in range(0, len(rows), space.queries_at_once):
            batch = slice(start, start + space.queries_at_once)
            for row, cosines in zip(rows[batch].tolist(), space.cosines(self._queries[batch]), strict=True):
                last = best_rows(cosines, K, excluded=[row])[-1]
                is_near = cosines >= cosines[last] - ROUNDING
                is_near[row] = False
                self._near_enough.append(np.packbits(is_near))

    def recall(self, effort: _Effort) -> float:
        wanted = effort.candidates * (K + 1)  # each word finds itself too
        found = self._faiss_index.search(_for_faiss(self._queries), effort.probes, wanted)
        hits = [np.unpackbits(bits)[rows[rows >= 0]].sum() for bits, rows in zip(self._near_enough, found, strict=True)]
        return round(float(np.minimum(hits, K).mean()) / K, RECALL_DECIMALS)


def _trained_and_filled(storage: Dense, lists: int, sample: Int64s, progress: bool) -> FaissIndex:
    width = _padded_width(storage.dim)
    faiss_index = new_index(width, f"IVF{lists},PQ{width // NUMBERS_PER_CODE}x4fs")
    with progress_bar("Indexing", len(storage), progress) as report:
        faiss_index.train(_for_faiss(storage.rows(sample)))
        for block in in_blocks(len(storage), storage.dim):
            faiss_index.add(_for_faiss(storage.rows(block)))
            report(block.stop, "")
    return faiss_index


def _efforts_by_cost(words: int, lists: int) -> list[_Effort]:
    """The ways to search that are worth trying, the cheapest first."""

    def cost(effort: _Effort) -> float:
        codes_scanned = effort.probes * words / lists
        return codes_scanned + effort.candidates * K * CODES_PER_CANDIDATE

    steps = np.geomspace(1, lists, 2 * lists.bit_length())  # about two for each doubling
    probe_counts = np.unique(steps.round().astype(int)).tolist()
    return sorted((_Effort(probes, candidates) for probes in probe_counts for candidates in CANDIDATES), key=cost)


def _padded_width(dim: int) -> int:
    return math.ceil(dim / NUMBERS_PER_BYTE) * NUMBERS_PER_BYTE


def _for_faiss(rows: Float32s) -> Float32s:
    """Unit vectors, among which the nearest has the highest cosine, padded with zeros."""
    dim = rows.shape[1]
    return np.pad(unit(rows), ((0, 0), (0, _padded_width(dim) - dim)))
