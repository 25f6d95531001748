"""Who may ask: whoever has the key, or without a key whoever names this machine."""

import hmac
import ipaddress
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from firth.server.refusals import API_PREFIX, OPENAI_PREFIX, Refusal

NEED_THE_KEY = (API_PREFIX, OPENAI_PREFIX)  # the page asks for the key, so its own files cannot need it
EVERY_INTERFACE = {"0.0.0.0", "::"}


def is_loopback(host: str) -> bool:
    """Any other name may lead anywhere."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Access:
    def __init__(self, hosts: list[str], key: str | None = None) -> None:
        self._hosts = {host.lower() for host in hosts}
        self._key = None if key is None else key.encode()

    def check(self, path: str, headers: Headers) -> None:
        if self._key is None:
            if not self._is_our_host(headers.get("host", "")):
                raise Refusal(HTTPStatus.BAD_REQUEST, "This Host is not allowed. Name it with --allow-host.")
        elif path.startswith(NEED_THE_KEY) and not hmac.compare_digest(_offered_key(headers), self._key):
            message = "The key is missing or wrong. Send the server's key as Authorization: Bearer KEY."
            raise Refusal(HTTPStatus.UNAUTHORIZED, message, code="invalid_api_key")

    def _is_our_host(self, header: str) -> bool:
        """Another site can point a name of its own at this machine, but not an address."""
        try:
            name = urlsplit(f"//{header}").hostname or ""
            if name in self._hosts or is_loopback(name):
                return True
            ipaddress.ip_address(name)
        except ValueError:
            return False
        return bool(self._hosts & EVERY_INTERFACE)


def _offered_key(headers: Headers) -> bytes:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    return credentials.strip().encode() if scheme.lower() == "bearer" else b""
