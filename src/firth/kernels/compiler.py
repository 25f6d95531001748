"""How firth's functions become machine code: without the GIL, without reference counts, cached on disk."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit, types
from numba.core.caching import FunctionCache
from numba.extending import overload_method, register_jitable

from firth.kernels.optimizer import InlineCompiler, KernelCompiler

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# Without Numba's runtime a kernel cannot allocate, and pays nothing to pass arrays around.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINE_OPTIONS = {**_OPTIONS, "forceinline": True, "pipeline_class": InlineCompiler}


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Numba sets up its whole compiler, SciPy included, before it reads its cache. Kernels need none of that."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    # Numba checks only a kernel's own file before it trusts its cache. The name covers what is inlined.
    function.__qualname__ += f"-{_fingerprint(_package_of(function))}"
    compiled = njit(function, nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)
    with suppress(RuntimeError):  # no folder can be written: compile in each process
        compiled._cache = _QuickCache(function)
    return cast(Function, compiled)


def is_ready(compiled: Any) -> bool:
    """Whether a kernel has been compiled, in this process or into the cache."""
    if compiled.signatures:
        return True
    return isinstance(compiled._cache, _QuickCache) and bool(compiled._cache._cache_file._load_index())


def inline(function: Function) -> Function:
    """Let kernels call a function, at no cost."""
    return cast(Function, register_jitable(**_INLINE_OPTIONS)(function))


def inline_methods(cls: Class) -> Class:
    """Let kernels call a named tuple's public methods. A kernel is compiled once for each class it is given.

    Numba finds a method by its name, so methods of one name must have the same signature in all such classes.
    """
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            _declare_method(name, inspect.signature(method))
    return cls


@cache
def _declare_method(name: str, signature: inspect.Signature) -> None:
    def find(owner: Any, *arguments: Any) -> Any:
        return vars(owner.instance_class).get(name)

    find.__signature__ = signature  # type: ignore[attr-defined]
    overload_method(types.BaseNamedTuple, name, jit_options=_INLINE_OPTIONS)(find)


def _package_of(function: Callable[..., Any]) -> Path:
    """The folder of `static` or `data`, say. A kernel inlines functions from there and from `kernels` alone."""
    file = Path(inspect.getfile(function))
    root = Path(__file__).parents[1]
    if not file.is_relative_to(root):
        return file.parent
    return root / file.relative_to(root).parts[0]


@cache
def _fingerprint(folder: Path) -> str:
    """It changes with any source in the folder or in `kernels`."""
    sources = {*folder.rglob("*.py"), *Path(__file__).parent.glob("*.py")}
    text = b"".join(source.read_bytes() for source in sorted(sources))
    return hashlib.sha256(text).hexdigest()[:8]
