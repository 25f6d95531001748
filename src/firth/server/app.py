"""The web application: the guard, the API, the page's own files, and errors as JSON."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from firth.base.errors import FirthError, UnknownWordError
from firth.models.encoder import Encoder
from firth.models.task_model import TaskModel
from firth.server.maps import MapMaker
from firth.server.request_guard import RequestGuard, refusal
from firth.server.routes import ApiRoutes
from firth.server.served_model import ServedModel


def create_app(models: Mapping[str, Encoder | TaskModel], hosts: list[str]) -> FastAPI:
    maps = MapMaker()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        maps.close()

    # FastAPI's own documentation pages would load scripts from another host.
    app = FastAPI(title="firth", openapi_url="/api/openapi.json", docs_url=None, redoc_url=None, lifespan=lifespan)
    app.middleware("http")(RequestGuard(hosts))
    for kind in (FirthError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _error_response)
    served = {name: ServedModel(name, model) for name, model in models.items()}
    app.include_router(ApiRoutes(served, maps).router(), prefix="/api")
    app.mount("/", StaticFiles(packages=[("firth.server", "page")], html=True))
    return app


def _error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        return _validation_response(error)
    status = HTTPStatus.NOT_FOUND if isinstance(error, UnknownWordError) else HTTPStatus.BAD_REQUEST
    return refusal(status, str(error))


def _validation_response(error: RequestValidationError) -> Response:
    faults = error.errors()
    is_too_long = any(fault["type"] in ("too_long", "string_too_long") for fault in faults)
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE if is_too_long else HTTPStatus.UNPROCESSABLE_ENTITY
    field = ".".join(map(str, faults[0]["loc"]))
    return refusal(status, f"{field}: {faults[0]['msg']}.")
