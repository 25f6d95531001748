"""The JSON API, as docs/exploring.md lists it, and the page's own files."""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import asdict
from typing import Annotated, Any, Literal

from fastapi import APIRouter, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from firth.base.errors import FirthError, InvalidValueError, UnknownWordError, brief
from firth.base.options import AnalogyRule, MapLayout
from firth.models.encoder import Encoder
from firth.models.language_model import LanguageModel
from firth.models.task_model import TaskModel
from firth.server.maps import Maps
from firth.server.request_guard import Guard, refusal
from firth.server.served import Served

MOST_TEXTS, MOST_CHARACTERS, MOST_NUMBERS = 256, 20_000, 1 << 22

Word = Annotated[str, Query(max_length=1000)]
K = Annotated[int, Query(ge=1, le=1000)]
Text = Annotated[str, Field(max_length=MOST_CHARACTERS)]


class Asked(BaseModel, extra="forbid"):
    model: Text | None = None


class Texts(Asked):
    texts: Annotated[list[Text], Field(max_length=MOST_TEXTS)]
    layer: int | list[int] | Literal["mean", "all"] | None = None


class Traced(Asked):
    word: Text
    texts: Annotated[list[Text], Field(max_length=16)]


class Masked(Asked):
    text: Text
    k: Annotated[int, Field(ge=1, le=100)] = 10


class Inputs(Asked):
    inputs: Annotated[list[Text | list[Text | list[Text]]], Field(max_length=MOST_TEXTS)]


def create_app(models: Mapping[str, Encoder | TaskModel], hosts: list[str]) -> FastAPI:
    maps = Maps()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        maps.close()

    # FastAPI's own documentation pages load scripts from another host.
    app = FastAPI(title="firth", openapi_url="/api/openapi.json", docs_url=None, redoc_url=None, lifespan=lifespan)
    app.middleware("http")(Guard(hosts))
    for kind in (FirthError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explained)
    app.include_router(_api({name: Served(name, model) for name, model in models.items()}, maps), prefix="/api")
    app.mount("/", StaticFiles(packages=[("firth.server", "page")], html=True))
    return app


def _api(models: dict[str, Served], maps: Maps) -> APIRouter:
    api = APIRouter()

    def named(name: str | None) -> Served:
        if name is not None and name not in models:
            raise HTTPException(404, f"{brief(name)} is not served. The models are: {', '.join(models)}.")
        return models[next(iter(models)) if name is None else name]

    @contextmanager
    def using(name: str | None, texts: object = "") -> Iterator[Served]:
        if _characters(texts) > MOST_CHARACTERS:
            raise HTTPException(413, f"A request holds up to {MOST_CHARACTERS:,} characters. Send the texts in parts.")
        with (served := named(name)).lock:
            yield served

    @api.get("/models")
    def list_models() -> Any:
        return [served.facts for served in models.values()]

    @api.get("/complete")
    def complete(prefix: Word = "", model: str | None = None, k: K = 10) -> Any:
        return named(model).complete(prefix, k)

    @api.get("/neighbors")
    def neighbors(word: Word, model: str | None = None, k: K = 10) -> Any:
        with using(model) as served:
            return [near._asdict() for near in served.vectors.most_similar(word, k)]

    @api.get("/analogy")
    def analogy(a: Word, b: Word, c: Word, model: str | None = None, k: K = 10, rule: AnalogyRule = "3cosadd") -> Any:
        with using(model) as served:
            return [near._asdict() for near in served.vectors.analogy(a, b, c, k, rule=rule)]

    @api.get("/map")
    def word_map(
        model: str | None = None,
        word: Word = "",
        size: Annotated[int, Query(ge=2, le=3000)] = 1000,
        layout: MapLayout = "pca",
    ) -> Any:
        return maps.of(named(model), word, size, layout)

    @api.post("/encode")
    def encode(asked: Texts) -> Response:
        facts, layer = named(asked.model).facts, asked.layer
        _allow(_characters(asked.texts) // 2 * facts["dim"] * (facts["layers"] if layer == "all" else 1))
        with using(asked.model, asked.texts) as served:
            found = served.encoder.encode(asked.texts, layer=layer)
        return JSONResponse(
            [vars(text) | {"matrix": text.matrix.tolist(), "known": text.known.tolist()} for text in found]
        )

    @api.post("/embed")
    def embed(asked: Texts) -> Response:
        _allow(len(asked.texts) * named(asked.model).facts["dim"])
        with using(asked.model, asked.texts) as served:
            return JSONResponse(served.encoder.embed(asked.texts, layer=asked.layer).tolist())

    @api.post("/trace")
    def trace(asked: Traced) -> Any:
        _allow(_characters(asked.texts) // 2 * named(asked.model).facts["dim"])
        with using(asked.model, asked.texts) as served:
            return served.trace(asked.word, asked.texts)

    @api.post("/fill-mask")
    def fill_mask(asked: Masked) -> Any:
        with using(asked.model) as served:
            if not isinstance(served.encoder, LanguageModel):
                raise InvalidValueError("Static vectors fill no masks. Use a BERT.")
            return [[near._asdict() for near in mask] for mask in served.encoder.fill_mask(asked.text, asked.k)]

    @api.post("/predict")
    def predict(asked: Inputs) -> Any:
        with using(asked.model, asked.inputs) as served:
            if not isinstance(served.model, TaskModel):
                raise InvalidValueError(f"{served.name} has no task. Train it on one with firth finetune.")
            return list(map(asdict, served.model.predict(asked.inputs)))

    return api


def _characters(texts: Any) -> int:
    return len(texts) + 1 if isinstance(texts, str) else sum(map(_characters, texts))


def _allow(numbers: int) -> None:
    if numbers > MOST_NUMBERS:
        raise HTTPException(413, f"An answer holds up to {MOST_NUMBERS:,} numbers. Send fewer or shorter texts.")


def _explained(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        faults = error.errors()
        status = 413 if any(fault["type"] in ("too_long", "string_too_long") for fault in faults) else 422
        return refusal(status, f"{'.'.join(map(str, faults[0]['loc']))}: {faults[0]['msg']}.")
    return refusal(404 if isinstance(error, UnknownWordError) else 400, str(error))
