"""Answers that may be large."""

import asyncio
from collections.abc import Callable, Iterable
from typing import Any

from fastapi import Response
from pydantic_core import to_json

FEW_NUMBERS = 1 << 14  # are written sooner than another thread wakes


def json_list(items: Iterable[Any]) -> bytes:
    """Item by item, so that other threads get the GIL. pydantic writes floats many times as fast as `json`."""
    return b"[" + b",".join(to_json(item, inf_nan_mode="null") for item in items) + b"]"


async def json_answer(write: Callable[[], bytes], numbers: int) -> Response:
    """A large one is written on another thread, since the event loop serves every model."""
    body = write() if numbers <= FEW_NUMBERS else await asyncio.to_thread(write)
    return json_response(body)


def json_response(body: bytes) -> Response:
    return Response(body, media_type="application/json")
