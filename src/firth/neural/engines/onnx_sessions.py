"""Sessions of ONNX Runtime, each of which keeps threads of its own."""

import ctypes
import os
import weakref
from typing import Any

import torch

from firth.base.errors import InvalidValueError, option, require_extra
from firth.formats.huggingface.families import Family

_ONLY_ERRORS = 3  # a level of logging
_own_sessions: weakref.WeakSet[Any] = weakref.WeakSet()  # those that this process opened


def require_runtime() -> None:
    # The import would start a thread that reports to Microsoft, and for which a forked child waits as it exits.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    for module in ("onnx", "onnxruntime"):
        require_extra("onnx", module, "int8")


def require_int8(family: Family) -> None:
    if not family.keeps_vectors_in_int8:
        cure = f"Set {option('precision')} to int16, or leave it out."
        raise InvalidValueError(f"int8 changes the vectors of {family.name} too much. {cure}")


def open_session(graph: bytes) -> Any:
    require_runtime()
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.log_severity_level = _ONLY_ERRORS
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    _own_sessions.add(session)
    return session


def is_usable(session: Any) -> bool:
    """A session that a forked child has inherited is not."""
    return session in _own_sessions


def _abandon_inherited() -> None:
    """Freeing a session waits for its threads, which a forked child lacks. So it is never freed, not even at exit."""
    for session in _own_sessions:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))
    _own_sessions.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_inherited)
