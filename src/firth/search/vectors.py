"""A unit vector for each passage, and the passages that are nearest to a query."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from firth.base.arrays import Flags, Float32s, Int32s, Int64s
from firth.base.errors import MissingExtraError, warn
from firth.base.options import RECALL
from firth.formats.stored import Arrays, Section, Stored
from firth.models.vectors.index import NeighborIndex
from firth.models.vectors.storage import Dense, unit
from firth.runtime.machine import require_memory
from firth.runtime.progress import Report

LARGE = 100_000  # passages, from which vectors are held as int8, and get an approximate index

MOST_GROWTH = 2  # an index that has grown to so many times its first size is made afresh
MOST_REMOVED = 0.25  # and so is one that has lost this share of its passages
REMOVED = -1
SAMPLED_PASSAGES = 4096  # from which the mean vector is judged


@dataclass(frozen=True)
class PassageIndex:
    """A removed passage stays in the index, and is passed over: after faiss's `remove_ids`, new rows get lost."""

    neighbors: NeighborIndex
    passages: Int32s  # of each row of the index, or `REMOVED`
    first_size: int  # the rows that it was made for

    def near(self, query: Float32s, k: int) -> Int64s | None:
        """Candidates, in rising order. None if an exact search must be made instead."""
        found = self.neighbors.near(query[None], k)
        if found is None:
            return None
        passages = self.passages[found[0]].astype(np.int64)
        present = passages[passages != REMOVED]
        return present if len(present) > len(passages) / 2 else None

    def kept(self, keeps: Flags) -> "PassageIndex | None":
        """None if it should be made afresh, and so for `joined`."""
        if keeps.sum() < (1 - MOST_REMOVED) * len(self.passages):
            return None
        passages = self.passages.copy()
        passages[passages != REMOVED] = np.where(keeps, np.cumsum(keeps) - 1, REMOVED)
        return replace(self, passages=passages)

    def joined(self, more: Dense) -> "PassageIndex | None":
        if len(self.passages) + len(more) > MOST_GROWTH * self.first_size:
            return None
        neighbors = self.neighbors.with_rows(more)
        if neighbors is None:
            return None
        new_passages = self.passages.max() + 1 + np.arange(len(more), dtype=np.int32)
        return replace(self, neighbors=neighbors, passages=np.append(self.passages, new_passages))


@dataclass(frozen=True)
class PassageVectors:
    rows: Dense  # zeros for a passage of which the model knows no word
    index: PassageIndex | None = None

    @staticmethod
    def of(blocks: Iterator[Float32s], count: int, report: Report) -> "PassageVectors":
        """From what a model's `iter_embed` gives for so many passages."""
        first = next(blocks)
        dim = first.shape[1]  # a layer may have another width than the model
        dtype = np.dtype(np.int8 if count >= LARGE else np.float32)
        cure = "Choose a model with fewer dimensions."
        require_memory(count * dim * dtype.itemsize, f"The vectors of {count:,} passages", cure)
        values = np.empty((count, dim), dtype)
        scales = np.empty(count, np.float32) if dtype == np.int8 else None
        done = 0
        for block in chain([first], blocks):
            places = slice(done, done + len(block))
            rows = Dense(unit(block))
            if scales is not None:
                rows = rows.in_precision("int8")
                scales[places] = rows.scales
            values[places] = rows.values
            done = places.stop
            report(done, f"{done:,} passages")
        return PassageVectors(Dense(values, scales))

    @staticmethod
    def restore(folder: Path, stored: Stored) -> "PassageVectors":
        rows = Dense(stored.arrays["vectors"], stored.arrays.get("vectors.scales"))
        section = stored.sections.get(Section.INDEX)
        if not section:
            return PassageVectors(rows)
        index = PassageIndex(NeighborIndex.restore(folder, section), section["passages"], section["first_size"].item())
        return PassageVectors(rows, index)

    def stored(self) -> Arrays:
        scales = {} if self.rows.scales is None else {"vectors.scales": self.rows.scales}
        return {"vectors": self.rows.values, **scales}

    def stored_index(self) -> Arrays:
        index = self.index
        if index is None:
            return {}
        first_size = np.array([index.first_size], np.int64)
        return index.neighbors.stored() | {"passages": index.passages, "first_size": first_size}

    def __len__(self) -> int:
        return len(self.rows)

    def cosines(self, query: Float32s, passages: Int64s | None = None) -> Float32s:
        """Of a unit vector with these passages, or with all."""
        rows = self.rows if passages is None else self.rows.take(passages)
        return rows.dots(query[None])[0].clip(-1, 1)

    def mean_cosine(self, query: Float32s) -> float:
        return float(self._mean_row @ query)

    def have_vectors(self, passages: Int64s) -> Flags:
        return np.asarray(self.rows.values[passages].any(axis=1))

    def indexed(self, recall: float, progress: bool) -> "PassageVectors":
        neighbors = NeighborIndex.build(self.rows, recall, progress)
        return PassageVectors(self.rows, PassageIndex(neighbors, np.arange(len(self), dtype=np.int32), len(self)))

    def indexed_if_large(self, progress: bool) -> "PassageVectors":
        if self.index or len(self) < LARGE:
            return self
        try:
            return self.indexed(RECALL, progress)
        except MissingExtraError:
            cure = 'For an approximate index, install it with pip install "firth[index]", and run firth index.'
            warn(f"Each search reads all {len(self):,} vectors, because the index extra is missing. {cure}")
            return self

    def kept(self, keeps: Flags) -> "PassageVectors":
        rows = self.rows.take(np.flatnonzero(keeps))
        return PassageVectors(rows, self.index and self.index.kept(keeps))

    def joined(self, more: "PassageVectors") -> "PassageVectors":
        parts = [self.rows, more.rows]
        scales = None
        if len(self) + len(more) >= LARGE or self.rows.scales is not None:
            parts = [part.in_precision("int8") for part in parts]
            scales = np.concatenate([part.scales for part in parts])
        rows = Dense(np.concatenate([part.values for part in parts]), scales)
        return PassageVectors(rows, self.index and self.index.joined(more.rows))

    @cached_property
    def _mean_row(self) -> Float32s:
        size = min(SAMPLED_PASSAGES, len(self))
        return self.rows.rows(np.sort(np.random.default_rng(0).choice(len(self), size, replace=False))).mean(axis=0)
