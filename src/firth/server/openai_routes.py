"""OpenAI's protocol for embeddings, as docs/serving.md describes it."""

import base64
import json
import time
from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, Response

from firth.base.arrays import Float32s
from firth.base.errors import brief
from firth.server.answers import json_answer, json_list
from firth.server.jobs import EmbedJob
from firth.server.refusals import Refusal
from firth.server.request_bodies import OpenAiRequest
from firth.server.served_model import ServedModel, ServedModels


class OpenAiRoutes:
    def __init__(self, models: ServedModels) -> None:
        self._models = models
        self._started = int(time.time())

    def router(self) -> APIRouter:
        router = APIRouter()
        router.post("/embeddings")(self.embeddings)
        router.get("/models")(self.list_models)
        router.get("/models/{name:path}")(self.one_model)
        return router

    async def embeddings(self, request: OpenAiRequest) -> Response:
        served = self._models.named(request.model)
        texts = _checked_texts(request.input)
        job = await served.embed(texts, request, "input")
        as_base64 = request.encoding_format == "base64"
        return await json_answer(lambda: _body(served.name, job, as_base64), len(texts) * len(job.results[0]))

    async def list_models(self) -> Any:
        return {"object": "list", "data": [self._record(served) for served in self._models]}

    async def one_model(self, name: str) -> Any:
        return self._record(self._models.named(name))

    def _record(self, served: ServedModel) -> dict[str, Any]:
        return {"id": served.name, "object": "model", "created": self._started, "owned_by": "firth"}


def _checked_texts(given: str | list[Any]) -> list[str]:
    texts = [given] if isinstance(given, str) else given
    if not texts:
        raise _bad_input("input is an empty list. Send a text, or a list of texts.")
    for index, text in enumerate(texts):
        if type(text) in (int, list):  # decoded by the wrong vocabulary, they would give another text's vector
            cause = "input holds numbers or lists. Tokens are not taken, since they do not tell their vocabulary."
            cure = "Send the texts themselves: give LangChain's OpenAIEmbeddings check_embedding_ctx_length=False."
            raise _bad_input(f"{cause} {cure}")
        if not isinstance(text, str):
            raise _bad_input(f"input holds {brief(text)} at index {index}, which is no text.")
        if not text:
            raise _bad_input(f"input holds an empty text at index {index}. Leave it out.")
    return texts


def _bad_input(message: str) -> Refusal:
    return Refusal(HTTPStatus.BAD_REQUEST, message, field="input")


def _body(model: str, job: EmbedJob, as_base64: bool) -> bytes:
    items = (
        {"object": "embedding", "index": index, "embedding": _base64(row) if as_base64 else row.tolist()}
        for index, row in enumerate(job.results)
    )
    usage = {"prompt_tokens": job.tokens.total, "total_tokens": job.tokens.total}
    rest = json.dumps({"object": "list", "model": model, "usage": usage, "warnings": job.warnings})
    return b'{"data":' + json_list(items) + b"," + rest.removeprefix("{").encode()


def _base64(row: Float32s) -> str:
    return base64.b64encode(row.astype("<f4").tobytes()).decode()
