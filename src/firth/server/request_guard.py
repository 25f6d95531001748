"""Refuses requests by their headers alone, before a body is read."""

import ipaddress
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import JSONResponse

MOST_BYTES = 1 << 18
LONGEST_QUERY = 1 << 15
EVERY_INTERFACE = {"0.0.0.0", "::"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def refusal(status: int, message: str) -> JSONResponse:
    encodable = message.encode(errors="backslashreplace").decode()  # a user's text may hold half a surrogate pair
    return JSONResponse({"error": encodable}, status)


class RequestGuard:
    def __init__(self, hosts: list[str]) -> None:
        self._hosts = {"localhost", *(host.lower() for host in hosts)}

    async def __call__(self, request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        response = self._refusal(request)
        if response is None:
            response = await proceed(request)
        response.headers.update(HEADERS)
        return response

    def _refusal(self, request: Request) -> Response | None:
        headers = request.headers
        if not self._is_our_host(headers.get("host", "")):
            return refusal(HTTPStatus.BAD_REQUEST, "This Host is not allowed. Name it with --allow-host.")
        if "transfer-encoding" in headers:
            return refusal(HTTPStatus.LENGTH_REQUIRED, "Send a Content-Length.")
        body_bytes = int(headers.get("content-length", 0))
        if body_bytes > MOST_BYTES or len(request.scope["query_string"]) > LONGEST_QUERY:
            message = f"A request holds up to {MOST_BYTES:,} bytes. Send the texts in parts."
            return refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
        is_json = headers.get("content-type", "").lower().startswith("application/json")
        if request.method == "POST" and not is_json:  # another site's page cannot send JSON unasked
            return refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send application/json.")
        return None

    def _is_our_host(self, header: str) -> bool:
        """Another site can point a name of its own at this machine, but not an address."""
        try:
            name = urlsplit(f"//{header}").hostname or ""
            if name in self._hosts:
                return True
            address = ipaddress.ip_address(name)
        except ValueError:
            return False
        return address.is_loopback or bool(self._hosts & EVERY_INTERFACE)
