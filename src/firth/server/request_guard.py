"""What every request passes: its headers are checked, its body is read within the limits, its answer gets headers."""

import asyncio
import json
from collections.abc import Awaitable
from http import HTTPStatus

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from firth.base.errors import collected_warnings
from firth.server.access import Access
from firth.server.json_size import has_more_values
from firth.server.limits import Limits
from firth.server.refusals import Refusal, too_busy, too_much

LONGEST_QUERY = 1 << 15
LARGEST_BODIES_HELD = 8  # at once; a full queue of them would not fit in memory
SMALL_BODY = 1 << 16  # bytes; one of these is taken even so
STALL_SECONDS = 30
LEAST_VALUES = 500_000  # of a body; LangChain sends up to 300,000 tokens, whose refusal names the cure
VALUES_PER_TEXT = 100  # a task's input may be a list
WARNINGS_HEADER = "Firth-Warnings"
MOST_WARNING_BYTES = 3000  # proxies refuse an answer whose headers pass 4 kB
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class RequestGuard:
    def __init__(self, app: ASGIApp, access: Access, limits: Limits) -> None:
        self._app = app
        self._access = access
        self._most_bytes = limits.body_bytes
        self._most_texts = limits.texts
        self._held_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        with collected_warnings() as warnings:
            answer = _Answer(send, warnings)
            try:
                self._check_headers(scope)
                if scope["method"] == "POST":
                    await self._post(scope, receive, answer.send)
                else:
                    await self._app(scope, receive, answer.send)
            except Refusal as refusal:
                await refusal.response(scope["path"])(scope, receive, answer.send)
            except ClientDisconnect:
                pass
            except asyncio.CancelledError:  # the request has outlasted the server's time to stop
                if not answer.is_begun:
                    stopping = Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "The server is stopping.")
                    await stopping.response(scope["path"])(scope, receive, answer.send)

    def _check_headers(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        self._access.check(scope["path"], headers)
        if len(scope["query_string"]) > LONGEST_QUERY:
            raise too_much(f"A query holds up to {LONGEST_QUERY:,} bytes.", LONGEST_QUERY, "bytes")
        self._check_size(int(headers.get("content-length", 0)))
        is_json = headers.get("content-type", "").lower().startswith("application/json")
        if scope["method"] == "POST" and not is_json:  # another site's page cannot send JSON unasked
            raise Refusal(
                HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send the body as JSON, with Content-Type: application/json."
            )

    def _check_size(self, body_bytes: int) -> None:
        if body_bytes > self._most_bytes:
            cure = "Send the texts in parts, or raise --max-megabytes."
            raise too_much(f"A request holds up to {self._most_bytes:,} bytes. {cure}", self._most_bytes, "bytes")

    def _check_values(self, body: bytes) -> None:
        if has_more_values(body, max(LEAST_VALUES, VALUES_PER_TEXT * self._most_texts)):
            message = f"A request holds up to {self._most_texts:,} texts, and this has far more items."
            raise too_much(f"{message} Send them in parts, or raise --max-texts.", self._most_texts, "texts")

    async def _post(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Bytes count as they come, so that a client cannot take room by a Content-Length alone."""
        body = bytearray()

        async def replay() -> Message:
            return {"type": "http.request", "body": bytes(body)}

        try:
            has_more = True
            while has_more:
                part, has_more = await _next_part(receive)
                body += part
                self._held_bytes += len(part)
                self._check_size(len(body))
                if len(body) > SMALL_BODY and self._held_bytes > LARGEST_BODIES_HELD * self._most_bytes:
                    raise too_busy("The server holds too many large requests")
            self._check_values(bytes(body))
            await _unless_client_leaves(self._app(scope, replay, send), receive)
        finally:
            self._held_bytes -= len(body)


class _Answer:
    def __init__(self, send: Send, warnings: list[str]) -> None:
        self._send = send
        self._warnings = warnings
        self.is_begun = False

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.is_begun = True
            headers = MutableHeaders(scope=message)
            headers.update(HEADERS)
            if self._warnings:
                headers[WARNINGS_HEADER] = _as_header(self._warnings)
        await self._send(message)


def _as_header(warnings: list[str]) -> str:
    """A JSON list, in ASCII, of as many as fit."""
    kept: list[str] = []
    for message in warnings:
        if len(json.dumps([*kept, message])) <= MOST_WARNING_BYTES:
            kept.append(message)
    return json.dumps(kept)


async def _next_part(receive: Receive) -> tuple[bytes, bool]:
    """Of the body, and whether more follows."""
    try:
        async with asyncio.timeout(STALL_SECONDS):
            message = await receive()
    except TimeoutError:
        raise Refusal(HTTPStatus.REQUEST_TIMEOUT, f"No more of the body came in {STALL_SECONDS} seconds.") from None
    if message["type"] == "http.disconnect":
        raise ClientDisconnect
    return message.get("body", b""), message.get("more_body", False)


async def _unless_client_leaves(work: Awaitable[None], receive: Receive) -> None:
    """A client that has timed out will ask again, so its first request must not keep the model busy."""
    answering = asyncio.ensure_future(work)
    leaving = asyncio.ensure_future(receive())  # after the body, the only message is that the client has left
    try:
        done, _ = await asyncio.wait([answering, leaving], return_when=asyncio.FIRST_COMPLETED)
        if answering in done:
            answering.result()
    finally:
        answering.cancel()
        leaving.cancel()
