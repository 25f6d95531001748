"""Maps of words. t-SNE takes seconds, so one thread works it out while the principal plane stands in."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from firth.base.arrays import Float32s
from firth.base.options import MapLayout
from firth.pictures import map_layouts
from firth.server.served import Served

KEPT, WAITING = 64, 4  # layouts, and those of them that are not begun
MOST_NUMBERS = 1 << 24


class Maps:
    def __init__(self) -> None:
        self._worker, self._lock = ThreadPoolExecutor(1), threading.Lock()
        self._layouts: dict[tuple[str, str, int], Future[Float32s]] = {}

    def of(self, served: Served, word: str, size: int, layout: MapLayout) -> dict[str, Any]:
        """Of a word and its neighbours, or else of the most frequent words."""
        key, vectors = (served.name, word, size), served.vectors
        size = max(min(size, MOST_NUMBERS // vectors.dim), 2)
        with served.lock:
            if word:
                words = [word, *(near.word for near in vectors.most_similar(word, size - 1))]
            else:
                words = [vectors.words[row] for row in vectors.parts.vocabulary.most_frequent(size).tolist()]
            rows = vectors[words]
        job = self._job(key, rows) if layout == "tsne" else None
        is_ready = job is not None and job.done() and not job.cancelled()
        points = job.result() if job and is_ready else map_layouts.principal_plane(rows)
        return {
            "words": words,
            "points": points.astype(float).round(4).tolist(),
            "layout": layout if is_ready else "pca",
        }

    def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)

    def _job(self, key: tuple[str, str, int], rows: Float32s) -> Future[Float32s]:
        with self._lock:
            job = self._layouts.pop(key, None) or self._worker.submit(map_layouts.neighbor_plane, rows)
            self._layouts[key] = job
            for age, (old, other) in enumerate(reversed(list(self._layouts.items()))):
                if (age >= WAITING and other.cancel()) or age >= KEPT:
                    del self._layouts[old]
            return job
