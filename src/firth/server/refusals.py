"""Errors as JSON: in firth's own form under /api, and elsewhere in OpenAI's."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Literal

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from firth.base.errors import FirthError, UnknownWordError, brief

API_PREFIX = "/api"
OPENAI_PREFIX = "/v1"
Unit = Literal["bytes", "characters", "numbers", "texts"]

_HEADERS = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.TOO_MANY_REQUESTS: {"Retry-After": "1"},
}


@dataclass(eq=False)
class Refusal(Exception):
    status: HTTPStatus
    message: str
    field: str | None = None  # the key of the body, or the parameter of the query
    code: str | None = None  # as OpenAI names this error
    limit: int | None = None
    unit: Unit | None = None

    def response(self, path: str) -> Response:
        message = self.message.encode(errors="backslashreplace").decode()  # it may quote half a surrogate pair
        if not path.startswith(API_PREFIX):  # or OpenAI's client would show nothing of a wrong address's cure
            return self._openai_response(message)
        details = {"field": self.field, "limit": self.limit, "unit": self.unit}
        body = {"error": message} | {key: value for key, value in details.items() if value is not None}
        return JSONResponse(body, self.status, _HEADERS.get(self.status))

    def _openai_response(self, message: str) -> Response:
        status = HTTPStatus.BAD_REQUEST if self.status == HTTPStatus.UNPROCESSABLE_ENTITY else self.status
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            kind = "server_error"
        elif status == HTTPStatus.TOO_MANY_REQUESTS:
            kind = "rate_limit_error"
        else:
            kind = "invalid_request_error"
        error = {"message": message, "type": kind, "param": self.field, "code": self.code}
        return JSONResponse({"error": error}, status, _HEADERS.get(status))


def too_much(message: str, limit: int, unit: Unit, field: str | None = None) -> Refusal:
    return Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message, field=field, limit=limit, unit=unit)


def too_busy(cause: str) -> Refusal:
    return Refusal(HTTPStatus.TOO_MANY_REQUESTS, f"{cause}. Try again in a moment.", code="rate_limit_exceeded")


async def error_response(request: Request, error: Exception) -> Response:
    path = request.scope["path"]
    if not isinstance(error, HTTPException):
        return _of_error(error).response(path)
    response = Refusal(HTTPStatus(error.status_code), _of_routing(error, request)).response(path)
    response.headers.update(error.headers or {})
    return response


def _of_routing(error: HTTPException, request: Request) -> str:
    path = brief(request.scope["path"])
    if error.status_code == HTTPStatus.NOT_FOUND:
        routes = f"OpenAI's are {OPENAI_PREFIX}/embeddings and {OPENAI_PREFIX}/models"
        cure = f"so its clients need an address that ends in {OPENAI_PREFIX}. {API_PREFIX}/openapi.json lists all."
        return f"There is no route {path}. {routes}, {cure}"
    if error.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
        return f"{path} takes no {request.method}. {API_PREFIX}/openapi.json has each route's method."
    return error.detail


def _of_error(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, RequestValidationError):
        return _of_fault(error.errors()[0])
    if isinstance(error, UnknownWordError):
        return Refusal(HTTPStatus.NOT_FOUND, str(error))
    if isinstance(error, FirthError):
        return Refusal(HTTPStatus.BAD_REQUEST, str(error))
    return Refusal(HTTPStatus.INTERNAL_SERVER_ERROR, "The server has failed. Its standard error has the cause.")


def _of_fault(fault: dict[str, Any]) -> Refusal:
    """pydantic's `loc` is the part of the request, then the field, then the way through its types."""
    _, *within = fault["loc"]
    if fault["type"] == "json_invalid":
        return Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, f"The body is not JSON: {fault['ctx']['error']}.")
    if not within:
        return Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "The body must be a JSON object.")
    field = str(within[0])
    if fault["type"] == "extra_forbidden":
        return Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, f"This route takes no {brief(field)}. Leave it out.")
    if fault["type"] == "missing":
        return Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, f"{field} is missing.", field=field)
    if fault["type"] in ("too_long", "string_too_long"):
        limit = fault["ctx"]["max_length"]
        unit: Unit = "texts" if fault["type"] == "too_long" else "characters"
        return too_much(f"{field} takes up to {limit:,} {unit}.", limit, unit, field)
    return Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, f"{field}: {fault['msg']}.", field=field)
