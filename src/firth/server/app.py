"""The web application: the guard, the routes, and for the explorer its page."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from firth.base.errors import FirthError
from firth.server.access import Access
from firth.server.maps import MapMaker
from firth.server.openai_routes import OpenAiRoutes
from firth.server.page_files import PageFiles
from firth.server.refusals import API_PREFIX, OPENAI_PREFIX, Refusal, error_response
from firth.server.request_guard import RequestGuard
from firth.server.routes import ApiRoutes
from firth.server.served_model import ServedModels


def create_app(models: ServedModels, access: Access, *, page: bool) -> FastAPI:
    maps = MapMaker()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with closing(models), closing(maps):
            yield

    # FastAPI's own documentation pages would load scripts from another host.
    app = FastAPI(title="firth", openapi_url="/api/openapi.json", docs_url=None, redoc_url=None, lifespan=lifespan)
    app.add_middleware(RequestGuard, access=access, limits=models.limits)
    for kind in (Refusal, FirthError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, error_response)
    app.include_router(OpenAiRoutes(models).router(), prefix=OPENAI_PREFIX)
    app.include_router(ApiRoutes(models, maps).router(), prefix=API_PREFIX)
    app.get("/health")(health)
    if page:
        app.mount("/", PageFiles())
    return app


async def health() -> dict[str, str]:
    """It needs no key, so it tells nothing of the models."""
    return {"status": "ok"}
