"""The cores and memory that this process may use."""

import math
import os
from pathlib import Path

from firth.base.errors import InvalidValueError, check_integer

MOST_THREADS = 1024
CONTAINER_LIMITS = Path("/sys/fs/cgroup")


def thread_count(threads: int | None) -> int:
    """The number asked for, or else every core within the affinity mask and the container's quota.

    The processes that torchrun starts on a machine share them.
    """
    if threads is not None:
        return check_integer("threads", threads, most=MOST_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if quota := _container_limit("cpu.max"):
        cores = min(cores, math.ceil(quota[0] / quota[1]))
    return max(cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1)


def memory_limit() -> int:
    """The least of the machine's memory, the container's, and `ulimit -d`."""
    import psutil

    heap = psutil.Process().rlimit(psutil.RLIMIT_DATA)[:1] if hasattr(psutil, "RLIMIT_DATA") else ()
    return min(size for size in (psutil.virtual_memory().total, *_container_limit("memory.max"), *heap) if size > 0)


def require_memory(size: float, purpose: str, cure: str) -> None:
    if size > (limit := memory_limit()):
        raise InvalidValueError(
            f"{purpose} would need {in_units(size)} of memory, and this machine has {in_units(limit)}. {cure}"
        )


def in_units(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:,.1f} {unit}"
    return f"{size:.0f} bytes"


def _container_limit(name: str) -> list[int]:
    try:
        return [int(field) for field in (CONTAINER_LIMITS / name).read_text().split()]
    except (OSError, ValueError):  # no container, or the limit is "max"
        return []
