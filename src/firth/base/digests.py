"""Short names for large things, to tell whether they have changed."""

import hashlib
from collections.abc import Iterable

import numpy as np


def digest(parts: Iterable[object]) -> str:
    state = hashlib.sha256()
    for part in parts:
        state.update(np.ascontiguousarray(part).data if isinstance(part, np.ndarray) else ascii(part).encode())
    return state.hexdigest()[:16]
