"""Lets a forked child go on using the libraries that keep threads. It inherits their pools, but not the threads."""

import os
import sys

_OMP_PAUSE_SOFT = 1  # ends the threads, and keeps the settings


def guard_forks() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_end_openmp_threads, after_in_child=_keep_tokenizers_serial)


def _end_openmp_threads() -> None:
    """In a child, the GNU OpenMP of PyTorch and faiss would wait for ever. Both processes start new threads later."""
    for path in _openmp_libraries():
        import ctypes  # only a process that has OpenMP waits for this import

        try:
            ctypes.CDLL(path, os.RTLD_NOLOAD).omp_pause_resource_all(_OMP_PAUSE_SOFT)
        except (OSError, AttributeError):  # another package's copy, older than OpenMP 5
            continue


def _openmp_libraries() -> set[str]:
    """Each wheel brings its own copy, and a package may end up using another's."""
    try:
        with open("/proc/self/maps", "rb") as mappings:
            lines = [os.fsdecode(line) for line in mappings if b"/libgomp" in line]
    except OSError:  # other systems have LLVM's OpenMP, which survives a fork
        return set()
    return {line[line.index("/") :].rstrip("\n").removesuffix(" (deleted)") for line in lines}


def _keep_tokenizers_serial() -> None:
    """`tokenizers` sees to this itself, unless the variable is set."""
    if "tokenizers" in sys.modules and "TOKENIZERS_PARALLELISM" in os.environ:
        os.environ["TOKENIZERS_PARALLELISM"] = "false"
