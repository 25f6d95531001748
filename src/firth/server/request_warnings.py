"""Takes each warning to the request that caused it.

`warnings.catch_warnings` changes the whole process, so it cannot tell apart requests that run at the same time.
"""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from firth.base.errors import FirthWarning

HEADER = "Firth-Warnings"
MOST_HEADER_BYTES = 3000  # proxies refuse an answer whose headers pass 4 kB

_COLLECTED: ContextVar[list[str] | None] = ContextVar("collected warnings", default=None)


@contextmanager
def redirected_warnings() -> Iterator[None]:
    """For the server's whole life. A warning outside `collected_warnings` is shown as before."""
    with warnings.catch_warnings(action="always", category=FirthWarning):
        show = warnings.showwarning

        def collect(message: Warning | str, category: type[Warning], *origin: Any, **named_origin: Any) -> None:
            collected = _COLLECTED.get()
            if collected is None or not issubclass(category, FirthWarning):
                show(message, category, *origin, **named_origin)
            elif str(message) not in collected:
                collected.append(str(message))

        warnings.showwarning = collect
        yield


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Those of this task or thread, and of the work to which it hands its context."""
    collected: list[str] = []
    earlier = _COLLECTED.set(collected)
    try:
        yield collected
    finally:
        _COLLECTED.reset(earlier)


def header_of(messages: list[str]) -> str:
    """A JSON list, in ASCII, of as many as fit."""
    kept: list[str] = []
    for message in messages:
        if len(json.dumps([*kept, message])) <= MOST_HEADER_BYTES:
            kept.append(message)
    return json.dumps(kept)
