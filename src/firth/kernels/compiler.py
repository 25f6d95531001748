"""How firth's functions become machine code: without the GIL, without reference counts, cached on disk."""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit, types
from numba.extending import overload_method, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# Without Numba's runtime a kernel cannot allocate, and pays nothing to pass arrays around.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    # Numba checks only a kernel's own file before it trusts its cache. The name covers what is inlined.
    function.__qualname__ += f"-{_fingerprint(Path(inspect.getfile(function)).parent)}"
    compiled = njit(function, nogil=True, **_OPTIONS)
    with suppress(RuntimeError):  # no folder can be written: compile in each process
        compiled.enable_caching()
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Let kernels call a function, at no cost."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def inline_methods(cls: Class) -> Class:
    """Let kernels call a named tuple's public methods. A kernel is compiled once for each class it is given."""
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            _declare_method(name, inspect.signature(method))
    return cls


@cache
def _declare_method(name: str, signature: inspect.Signature) -> None:
    def find(owner: Any, *arguments: Any) -> Any:
        return vars(owner.instance_class).get(name)

    find.__signature__ = signature  # type: ignore[attr-defined]
    overload_method(types.BaseNamedTuple, name, jit_options={"forceinline": True, **_OPTIONS})(find)


@cache
def _fingerprint(folder: Path) -> str:
    sources = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:8]
