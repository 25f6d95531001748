"""Refuses requests by their headers alone, before a body is read."""

import ipaddress
from collections.abc import Awaitable, Callable
from contextlib import suppress
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import JSONResponse

MOST_BYTES, LONGEST_QUERY = 1 << 18, 1 << 15
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def refusal(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": message.encode(errors="backslashreplace").decode()}, status)


class Guard:
    def __init__(self, hosts: list[str]) -> None:
        self._hosts = {"localhost", *(host.lower() for host in hosts)}

    async def __call__(self, request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        response = self._refusal(request) or await proceed(request)
        response.headers.update(HEADERS)
        return response

    def _refusal(self, request: Request) -> Response | None:
        headers = request.headers
        if not self._is_ours(headers.get("host", "")):
            return refusal(400, "This Host is not allowed. Name it with --allow-host.")
        if "transfer-encoding" in headers:
            return refusal(411, "Send a Content-Length.")
        if int(headers.get("content-length", 0)) > MOST_BYTES or len(request.scope["query_string"]) > LONGEST_QUERY:
            return refusal(413, f"A request holds up to {MOST_BYTES:,} bytes. Send the texts in parts.")
        if request.method == "POST" and not headers.get("content-type", "").lower().startswith("application/json"):
            return refusal(415, "Send application/json.")  # which another site's page cannot do unasked
        return None

    def _is_ours(self, header: str) -> bool:
        """Another site can point a name of its own at this machine, but not an address."""
        with suppress(ValueError):
            if (name := urlsplit(f"//{header}").hostname or "") in self._hosts:
                return True
            return ipaddress.ip_address(name).is_loopback or bool(self._hosts & {"0.0.0.0", "::"})
        return False
