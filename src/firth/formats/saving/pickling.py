"""What a model takes along when it is pickled or deep-copied.

Left to themselves, pickle and `deepcopy` would take every cache, fail on those that hold native objects, and make
read-only arrays writable. So a model pickles its own attributes, by one set of rules however deep an object lies.
Arrays are handed to the caller's pickler beside the result, so that joblib can still map them.
"""

import io
import pickle
from functools import cached_property
from typing import Any

import numpy as np

from firth.formats.saving.checksums import verify

PROTOCOL = 5


class Packer(pickle.Pickler):
    """Pickles a model's attributes, but leaves arrays and other models to the caller's pickler."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=PROTOCOL)
        self.left_out: list[Any] = []  # the caller's pickler takes what two models share only once

    def persistent_id(self, value: Any) -> tuple[int, bool] | None:
        """Of a value that is left out: its place in `left_out`, and whether it is a read-only array."""
        if not isinstance(value, _LEFT_TO_THE_CALLER):
            return None
        place = len(self.left_out)
        self.left_out.append(value)
        is_read_only = False
        if isinstance(value, np.ndarray):
            verify(value)  # a copy has no checksum that could show damage later
            is_read_only = not value.flags.writeable
        return place, is_read_only

    def reducer_override(self, value: Any) -> Any:
        if not type(value).__module__.startswith("firth."):
            return NotImplemented
        match value.__reduce_ex__(PROTOCOL):
            case (make, arguments, dict(state), *rest):
                return make, arguments, _without_caches(type(value), state), *rest
        return NotImplemented


class Copyable:
    """A copy has no `cached_property` filled, in the object or in anything of firth's that it holds."""

    _packer = Packer

    def __getstate__(self) -> dict[str, Any]:
        return _PackedState(_without_caches(type(self), vars(self)), self._packer)


_LEFT_TO_THE_CALLER = (np.ndarray, Copyable)


class _PackedState(dict[str, Any]):
    """It is unpickled as a plain dict, which Python then puts into the new object."""

    def __init__(self, attributes: dict[str, Any], packer: type[Packer]) -> None:
        super().__init__(attributes)
        self._packer = packer

    def __reduce__(self) -> tuple[Any, ...]:
        file = io.BytesIO()
        packer = self._packer(file)
        packer.dump(dict(self))
        return _unpacked, (file.getvalue(), packer.left_out)


class _Unpacker(pickle.Unpickler):
    def __init__(self, packed: bytes, left_out: list[Any]) -> None:
        super().__init__(io.BytesIO(packed))
        self._left_out = left_out

    def persistent_load(self, key: tuple[int, bool]) -> Any:
        place, is_read_only = key
        value = self._left_out[place]
        if not isinstance(value, np.ndarray):
            return value
        array = value.view(np.ndarray)  # joblib gives a subclass, which every result would inherit
        if is_read_only:
            array.flags.writeable = False
        return array


def _unpacked(packed: bytes, left_out: list[Any]) -> dict[str, Any]:
    return _Unpacker(packed, left_out).load()


def _without_caches(kind: type, state: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in state.items() if not isinstance(getattr(kind, name, None), cached_property)}
