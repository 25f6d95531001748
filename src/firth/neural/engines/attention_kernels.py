"""Keeps attention off cuDNN. PyTorch prefers that on Hopper and later cards, and it plans each new shape at length."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch


class _CudnnSwitch:
    """PyTorch has one setting for all threads. So the first to come turns it off, and the last to go puts it back."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._was_on = True

    def hold_off(self) -> None:
        with self._lock:
            if self._users == 0:
                self._was_on = torch.backends.cuda.cudnn_sdp_enabled()
                torch.backends.cuda.enable_cudnn_sdp(False)
            self._users += 1

    def release(self) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                torch.backends.cuda.enable_cudnn_sdp(self._was_on)


_CUDNN = _CudnnSwitch()


@contextmanager
def ready_kernels() -> Iterator[None]:
    """Within it, attention takes PyTorch's own kernels, which serve any shape at once. The backward pass follows."""
    _CUDNN.hold_off()
    try:
        yield
    finally:
        _CUDNN.release()
