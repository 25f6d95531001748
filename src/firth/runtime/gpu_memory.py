"""A GPU that is full gives an error with the cure, in place of PyTorch's."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from firth.base.errors import DeviceError, option

USUAL_CURE = f"Close other programs on it, use a smaller model, or set {option('device')} to cpu."
# Only PyTorch's own allocator for CUDA raises a class of its own.
_SIGNS = (
    "CUDA error: out of memory",
    "CUBLAS_STATUS_ALLOC_FAILED",
    "CUDNN_STATUS_ALLOC_FAILED",
    "CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
    "MPS backend out of memory",
)


@contextmanager
def full_gpu_explained(cure: str = USUAL_CURE) -> Iterator[None]:
    """It serves as a decorator too. Of two that are nested, the inner one's cure is given."""
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in _SIGNS):
            raise DeviceError(f"The GPU has run out of memory. {cure}") from error
        raise


def smaller_batches(keyword: str) -> str:
    """The cure in training, where that option sets the size of a batch."""
    last_resort = f"read fewer tokens at once, use a smaller model, or set {option('device')} to cpu"
    return f"Lower {option(keyword)}. If the smallest batch does not fit, {last_resort}."
