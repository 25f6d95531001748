"""Short names for large things, to tell whether they have changed."""

import hashlib
from collections.abc import Iterable

import numpy as np

DIGEST_LENGTH = 16  # hexadecimal digits


def digest(parts: Iterable[object]) -> str:
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(np.ascontiguousarray(part).data)
        else:
            state.update(ascii(part).encode())
    return state.hexdigest()[:DIGEST_LENGTH]
