"""The cores and memory that this process may use."""

import math
import os
from contextvars import ContextVar
from pathlib import Path

from firth.base.errors import InvalidValueError, check_integer

MOST_THREADS = 1024
CONTAINER_LIMITS = Path("/sys/fs/cgroup")
THREAD_LIMIT: ContextVar[int | None] = ContextVar("threads", default=None)  # what an enclosing call asked for


def thread_count(threads: int | None) -> int:
    """The number asked for, or else every core within the affinity mask and the container's quota.

    The processes that torchrun starts on a machine share them.
    """
    if threads is not None:
        return check_integer("threads", threads, most=MOST_THREADS)
    limit = THREAD_LIMIT.get()
    if limit is not None:
        return limit
    processes = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return max(_usable_cores() // processes, 1)


def memory_limit() -> int:
    """The least of the machine's memory, the container's, and `ulimit -d`."""
    import psutil

    limits = [psutil.virtual_memory().total, *_container_limit("memory.max")]
    if hasattr(psutil, "RLIMIT_DATA"):
        soft_limit, _ = psutil.Process().rlimit(psutil.RLIMIT_DATA)
        limits.append(soft_limit)
    return min(size for size in limits if size > 0)  # "unlimited" is negative


def require_memory(size: float, purpose: str, cure: str) -> None:
    limit = memory_limit()
    if size > limit:
        raise InvalidValueError(
            f"{purpose} would need {in_units(size)} of memory, and this machine has {in_units(limit)}. {cure}"
        )


def in_units(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:,.1f} {unit}"
    return f"{size:.0f} bytes"


def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = _container_limit("cpu.max")
    if not limit:
        return cores
    quota, period = limit
    return min(cores, math.ceil(quota / period))


def _container_limit(name: str) -> list[int]:
    try:
        return [int(field) for field in (CONTAINER_LIMITS / name).read_text().split()]
    except (OSError, ValueError):  # no container, or the limit is "max"
        return []
