"""Runs kernels on PyTorch's own threads. They spin after each operation, which slows any other threads."""

import ctypes
from collections.abc import Callable

import torch

from firth.kernels.runner import run_blocks

_Task = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
gomp_parallel = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)  # only Linux has it


def share_out(work: Callable[[int, int], None]) -> None:
    """Call `work(share, shares)` for each share, of as many as PyTorch has threads."""
    shares = torch.get_num_threads()
    if gomp_parallel is None:
        run_blocks([lambda share: work(share, shares)] * shares, range(shares))
        return
    waiting = iter(range(shares))
    failures = []

    def take_shares(_: object) -> None:
        try:
            for share in waiting:
                work(share, shares)
        except BaseException as failure:  # ctypes would print it and go on
            failures.append(failure)

    gomp_parallel(_Task(take_shares), None, shares, 0)
    if failures:
        raise failures[0]
    for share in waiting:  # left by a thread that Ctrl-C met before its `try`
        work(share, shares)
