"""Maps of words. t-SNE takes seconds, so one thread works it out while the principal plane stands in."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from scipy.linalg import orthogonal_procrustes

from firth.base.arrays import Float32s
from firth.base.options import MapLayout
from firth.models.vectors.vectors import Vectors
from firth.pictures import map_layouts
from firth.server.served_model import ServedModel

MOST_KEPT = 64  # layouts
MOST_WAITING = 4  # an older request that is not begun yet is dropped
MOST_NUMBERS = 1 << 24  # in the vectors of one map
LEAST_REACH = 1e-4  # of points that all lie in one place
DECIMALS = 4


class _MapKey(NamedTuple):
    model: str
    word: str
    size: int


class MapMaker:
    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1)
        self._lock = threading.Lock()
        self._jobs: dict[_MapKey, Future[Float32s]] = {}  # the latest request stands last

    def map_of(self, served: ServedModel, word: str, size: int, layout: MapLayout) -> dict[str, Any]:
        """Of a word and its neighbours, or else of the most frequent words."""
        table = served.table
        words = _mapped_words(table, word, size)
        rows = table[words]
        plane = map_layouts.principal_plane(rows)
        if layout == "tsne":
            job = self._tsne_job(_MapKey(served.name, word, size), rows)
            if job.done() and not job.cancelled():
                return _answer(words, _placed(_turned_to(plane, job.result()), word), "tsne")
        return _answer(words, _placed(plane, word), "pca")

    def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)

    def _tsne_job(self, key: _MapKey, rows: Float32s) -> Future[Float32s]:
        with self._lock:
            job = self._jobs.pop(key, None)
            if job is None:
                job = self._worker.submit(map_layouts.neighbor_plane, rows)
            self._jobs[key] = job
            self._drop_old_jobs()
            return job

    def _drop_old_jobs(self) -> None:
        for age, key in enumerate(reversed(list(self._jobs))):
            is_cancelled = False
            if age >= MOST_WAITING:
                is_cancelled = self._jobs[key].cancel()  # only one that is not begun can be
            if is_cancelled or age >= MOST_KEPT:
                del self._jobs[key]


def _mapped_words(table: Vectors, word: str, size: int) -> list[str]:
    size = max(min(size, MOST_NUMBERS // table.dim), 2)
    if word:
        return [word, *(neighbor.word for neighbor in table.most_similar(word, size - 1))]
    return [table.words[row] for row in table.parts.vocabulary.most_frequent(size).tolist()]


def _turned_to(target: Float32s, points: Float32s) -> Float32s:
    """Rotated or mirrored to lie as near to the target as they can, so that words move little between the two."""
    centred = points - points.mean(axis=0)
    rotation, _ = orthogonal_procrustes(centred, target - target.mean(axis=0))
    return centred @ rotation


def _placed(points: Float32s, word: str) -> Float32s:
    """Within -1 to 1. The word of a map, which is its first, lies at 0."""
    middle = points[0] if word else (points.max(axis=0) + points.min(axis=0)) / 2
    centred = points - middle
    return centred / max(abs(centred).max(), LEAST_REACH)


def _answer(words: list[str], points: Float32s, layout: MapLayout) -> dict[str, Any]:
    return {"words": words, "points": points.astype(float).round(DECIMALS).tolist(), "layout": layout}
