"""All that firth asks of faiss, in this process or in one of its own.

On macOS and Windows, faiss and PyTorch each bring an OpenMP, and a process that uses both aborts. The variable that
silences that check leaves the crashes, so there faiss is kept apart.
"""

import sys
from importlib.util import find_spec
from typing import Any

from firth.base.arrays import Bytes, Float32s, Int64s
from firth.base.errors import MissingExtraError
from firth.runtime.object_process import ObjectProcess


class FaissIndex:
    """The constructors raise `ImportError` without faiss, and `RuntimeError` for damaged data."""

    def __init__(self, index: Any) -> None:
        self._index = index

    @staticmethod
    def new(width: int, description: str) -> "FaissIndex":
        import faiss

        return FaissIndex(faiss.index_factory(width, description, faiss.METRIC_L2))

    @staticmethod
    def of_bytes(data: Bytes) -> "FaissIndex":
        import faiss

        return FaissIndex(faiss.deserialize_index(data))

    def as_bytes(self) -> Bytes:
        import faiss

        return faiss.serialize_index(self._index)

    def size(self) -> int:
        return self._index.ntotal

    def train(self, rows: Float32s) -> None:
        self._index.train(rows)

    def add(self, rows: Float32s) -> None:
        self._index.add(rows)

    def search(self, queries: Float32s, probes: int, wanted: int) -> Int64s:
        """The rows nearest to each query, padded with -1 where the lists that were scanned hold too few."""
        import faiss

        parameters = faiss.SearchParametersIVF()
        parameters.nprobe = probes
        _distances, rows = self._index.search(queries, wanted, params=parameters)
        return rows


def require_faiss() -> None:
    """`require_extra` would import it into this process."""
    try:
        new_index(1, "Flat")
    except ImportError as error:
        cure = 'Install it with: pip install "firth[index]"'
        raise MissingExtraError(f"An approximate index needs the index extra ({error}). {cure}") from error


def new_index(width: int, description: str) -> FaissIndex:
    """An empty one, by a description that `faiss.index_factory` takes."""
    return _made_by(FaissIndex.new, width, description)


def opened_index(data: Bytes) -> FaissIndex:
    return _made_by(FaissIndex.of_bytes, data)


def may_meet_another_openmp() -> bool:
    """PyTorch may be imported at any later time. The GNU OpenMP of Linux's wheels bears a second copy."""
    return sys.platform != "linux" and find_spec("torch") is not None


def _made_by(make: Any, *arguments: object) -> Any:
    if may_meet_another_openmp():
        return ObjectProcess(make, *arguments)
    return make(*arguments)
