"""The JSON API, as docs/exploring.md lists it."""

from collections.abc import Iterable
from dataclasses import asdict
from http import HTTPStatus
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from firth.base.errors import brief
from firth.base.options import AnalogyRule, MapLayout
from firth.models.encoder import Encoding
from firth.models.vectors.search import Neighbor
from firth.server.maps import MapMaker
from firth.server.request_bodies import MOST_CHARACTERS, FillMaskRequest, PredictRequest, TextsRequest, TraceRequest
from firth.server.served_model import ServedModel
from firth.server.tracing import trace_word

MOST_NUMBERS = 1 << 22  # in an answer

Word = Annotated[str, Query(max_length=1000)]
K = Annotated[int, Query(ge=1, le=1000)]
MapSize = Annotated[int, Query(ge=2, le=3000)]


class ApiRoutes:
    """FastAPI reads each route's parameters from the signature of its method."""

    def __init__(self, models: dict[str, ServedModel], maps: MapMaker) -> None:
        self._models = models
        self._maps = maps

    def router(self) -> APIRouter:
        router = APIRouter()
        router.get("/models")(self.list_models)
        router.get("/complete")(self.complete)
        router.get("/neighbors")(self.neighbors)
        router.get("/analogy")(self.analogy)
        router.get("/map")(self.word_map)
        router.post("/encode")(self.encode)
        router.post("/embed")(self.embed)
        router.post("/trace")(self.trace)
        router.post("/fill-mask")(self.fill_mask)
        router.post("/predict")(self.predict)
        return router

    def list_models(self) -> Any:
        return [served.facts for served in self._models.values()]

    def complete(self, prefix: Word = "", model: str | None = None, k: K = 10) -> Any:
        return self._named(model).completer.complete(prefix, k)

    def neighbors(self, word: Word, model: str | None = None, k: K = 10) -> Any:
        served = self._named(model)
        with served.turn():
            return _as_records(served.table.most_similar(word, k))

    def analogy(
        self, a: Word, b: Word, c: Word, model: str | None = None, k: K = 10, rule: AnalogyRule = "3cosadd"
    ) -> Any:
        served = self._named(model)
        with served.turn():
            return _as_records(served.table.analogy(a, b, c, k, rule=rule))

    def word_map(
        self, model: str | None = None, word: Word = "", size: MapSize = 1000, layout: MapLayout = "pca"
    ) -> Any:
        return self._maps.map_of(self._named(model), word, size, layout)

    def encode(self, request: TextsRequest) -> Response:
        served = self._named(request.model)
        layers = len(served.encoder.layer_widths) if request.layer == "all" else 1
        _limit_answer(_most_words(request.texts) * max(served.encoder.layer_widths) * layers)
        _limit_texts(request.texts)
        with served.turn():
            encodings = served.encoder.encode(request.texts, layer=request.layer)
        return JSONResponse([_encoding_record(encoding) for encoding in encodings])

    def embed(self, request: TextsRequest) -> Response:
        served = self._named(request.model)
        _limit_answer(len(request.texts) * served.encoder.dim)
        _limit_texts(request.texts)
        with served.turn():
            rows = served.encoder.embed(request.texts, layer=request.layer)
        return JSONResponse(rows.tolist())

    def trace(self, request: TraceRequest) -> Any:
        served = self._named(request.model)
        _limit_answer(_most_words(request.texts) * max(served.encoder.layer_widths))
        _limit_texts(request.texts)
        with served.turn():
            return trace_word(served.encoder, request.word, request.texts)

    def fill_mask(self, request: FillMaskRequest) -> Any:
        served = self._named(request.model)
        with served.turn():
            return [_as_records(guesses) for guesses in served.fill_mask(request.text, request.k)]

    def predict(self, request: PredictRequest) -> Any:
        _limit_texts(request.inputs)
        served = self._named(request.model)
        with served.turn():
            return [asdict(result) for result in served.predict(request.inputs, request.explain)]

    def _named(self, name: str | None) -> ServedModel:
        if name is None:
            return next(iter(self._models.values()))
        if name not in self._models:
            message = f"{brief(name)} is not served. The models are: {', '.join(self._models)}."
            raise HTTPException(HTTPStatus.NOT_FOUND, message)
        return self._models[name]


def _as_records(neighbors: Iterable[Neighbor]) -> list[dict[str, Any]]:
    return [neighbor._asdict() for neighbor in neighbors]


def _encoding_record(encoding: Encoding) -> dict[str, Any]:
    return {
        "words": encoding.words,
        "offsets": encoding.offsets,
        "matrix": encoding.matrix.tolist(),
        "known": encoding.known.tolist(),
    }


def _characters(texts: Any) -> int:
    """Of nested lists of texts. Each text counts one more, so that empty ones count too."""
    if isinstance(texts, str):
        return len(texts) + 1
    return sum(map(_characters, texts))


def _most_words(texts: list[str]) -> int:
    """An estimate before they are split: a word and its space take two characters at least."""
    return _characters(texts) // 2


def _limit_texts(texts: Any) -> None:
    if _characters(texts) > MOST_CHARACTERS:
        message = f"A request holds up to {MOST_CHARACTERS:,} characters. Send the texts in parts."
        raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)


def _limit_answer(numbers: int) -> None:
    if numbers > MOST_NUMBERS:
        message = f"An answer holds up to {MOST_NUMBERS:,} numbers. Send fewer or shorter texts."
        raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
