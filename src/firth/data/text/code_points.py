"""A text as an array of its characters' numbers, and back. Half of a surrogate pair is a character like any other."""

import numpy as np
from numpy.typing import NDArray

CodePoints = NDArray[np.uint32]


def as_codes(text: str) -> CodePoints:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def as_text(codes: CodePoints) -> str:
    return codes.astype("<u4", copy=False).tobytes().decode("utf-32-le", "surrogatepass")
