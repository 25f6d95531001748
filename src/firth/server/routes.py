"""The JSON API, as docs/serving.md lists it."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from firth.base.options import AnalogyRule, MapLayout
from firth.models.encoder import Encoding
from firth.models.vectors.search import Neighbor
from firth.server.answers import json_answer, json_list, json_response
from firth.server.limits import characters_of
from firth.server.maps import MapMaker
from firth.server.refusals import too_much
from firth.server.request_bodies import (
    MOST_STUDIED_CHARACTERS,
    EmbedRequest,
    EncodeRequest,
    FillMaskRequest,
    PredictRequest,
    SearchRequest,
    TraceRequest,
)
from firth.server.served_model import ServedModels
from firth.server.tracing import trace_word
from firth.server.word_lookup import look_up

Word = Annotated[str, Query(max_length=1000)]
K = Annotated[int, Query(ge=1, le=1000)]
MapSize = Annotated[int, Query(ge=2, le=3000)]


class ApiRoutes:
    """FastAPI reads each route's parameters from the signature of its method."""

    def __init__(self, models: ServedModels, maps: MapMaker) -> None:
        self._models = models
        self._limits = models.limits
        self._maps = maps

    def router(self) -> APIRouter:
        router = APIRouter()
        router.get("/models")(self.list_models)
        router.get("/complete")(self.complete)
        router.get("/lookup")(self.lookup)
        router.get("/neighbors")(self.neighbors)
        router.get("/analogy")(self.analogy)
        router.get("/map")(self.word_map)
        router.post("/encode")(self.encode)
        router.post("/embed")(self.embed)
        router.post("/search")(self.search)
        router.post("/trace")(self.trace)
        router.post("/fill-mask")(self.fill_mask)
        router.post("/predict")(self.predict)
        return router

    async def list_models(self) -> Any:
        return [served.facts for served in self._models]

    async def complete(self, prefix: Word = "", model: str | None = None, k: K = 10) -> Any:
        return self._models.named(model).completer.complete(prefix, k)

    async def lookup(self, word: Word, model: str | None = None) -> Any:
        served = self._models.named(model)
        return await served.run(lambda: look_up(served.table, word))

    async def neighbors(self, word: Word, model: str | None = None, k: K = 10) -> Any:
        served = self._models.named(model)
        return _as_records(await served.run(lambda: served.table.most_similar(word, k)))

    async def analogy(
        self, a: Word, b: Word, c: Word, model: str | None = None, k: K = 10, rule: AnalogyRule = "3cosadd"
    ) -> Any:
        served = self._models.named(model)
        return _as_records(await served.run(lambda: served.table.analogy(a, b, c, k, rule=rule)))

    async def word_map(
        self, model: str | None = None, word: Word = "", size: MapSize = 1000, layout: MapLayout = "pca"
    ) -> Any:
        served = self._models.named(model)
        return await served.run(lambda: self._maps.map_of(served, word, size, layout))

    async def encode(self, request: EncodeRequest) -> Response:
        served = self._models.named(request.model)
        widths = served.encoder.layer_widths
        layers = len(widths) if request.layer == "all" else 1
        self._limits.check_texts(request.texts, "texts")
        self._limits.check_answer(_most_words(request.texts) * max(widths) * layers, "texts")

        def answer() -> Response:
            encodings = served.encoder.encode(request.texts, layer=request.layer)
            return json_response(json_list(map(_encoding_record, encodings)))

        return await served.run(answer)

    async def embed(self, request: EmbedRequest) -> Response:
        job = await self._models.named(request.model).embed(request.texts, request, "texts")
        rows = job.results
        return await json_answer(lambda: json_list(row.tolist() for row in rows), numbers=sum(map(len, rows)))

    async def search(self, request: SearchRequest) -> Response:
        hits = await self._models.to_search(request.model).search(request)
        return json_response(json_list(hit._asdict() for hit in hits))

    async def trace(self, request: TraceRequest) -> Any:
        served = self._models.named(request.model)
        if characters_of(request.texts) > MOST_STUDIED_CHARACTERS:
            message = f"A word is traced in up to {MOST_STUDIED_CHARACTERS:,} characters. Send fewer or shorter texts."
            raise too_much(message, MOST_STUDIED_CHARACTERS, "characters", "texts")
        if not served.encoder.is_contextual:  # one-hot rows are as long as the vocabulary
            self._limits.check_answer(_most_words(request.texts) * served.encoder.dim, "texts")
        return await served.run(lambda: trace_word(served.encoder, request.word, request.texts))

    async def fill_mask(self, request: FillMaskRequest) -> Any:
        served = self._models.named(request.model)
        masks = await served.run(lambda: served.fill_mask(request.text, request.k))
        return [_as_records(guesses) for guesses in masks]

    async def predict(self, request: PredictRequest) -> Response:
        served = self._models.named(request.model)
        self._limits.check_texts(request.inputs, "inputs")

        def answer() -> Response:
            return json_response(json_list(map(asdict, served.predict(request.inputs, request.explain))))

        return await served.run(answer)


def _as_records(neighbors: Iterable[Neighbor]) -> list[dict[str, Any]]:
    return [neighbor._asdict() for neighbor in neighbors]


def _encoding_record(encoding: Encoding) -> dict[str, Any]:
    return {
        "words": encoding.words,
        "offsets": encoding.offsets,
        "matrix": encoding.matrix.tolist(),
        "known": encoding.known.tolist(),
    }


def _most_words(texts: list[str]) -> int:
    """An estimate before they are split: a word and its space take two characters at least."""
    return (characters_of(texts) + len(texts)) // 2
