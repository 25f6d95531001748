"""The models as the server holds them, ready for quick answers."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import Any, TypeVar

import numpy as np

from firth.base.errors import OF_UNKNOWN_WORDS, FirthError, InvalidValueError, brief, ignored_warnings, warn
from firth.models.encoder import Encoder
from firth.models.language_model import LanguageModel
from firth.models.lookup_tables import has_table, table_of
from firth.models.searchable import Searchable
from firth.models.task_model import TaskModel, encoder_of
from firth.models.vectors.search import Neighbor
from firth.models.vectors.vectors import Vectors
from firth.search.collection import Collection, Hit
from firth.server.batches import SharedJob
from firth.server.completion import Completer
from firth.server.jobs import EmbedJob, SearchJob
from firth.server.limits import Limits
from firth.server.model_queue import ModelQueue
from firth.server.refusals import Refusal
from firth.server.request_bodies import EmbedOptions, SearchRequest

# The characters of a batch: enough for a model's full speed, and few enough that the next request has its turn soon.
NETWORK_BATCH = 1 << 14
STATIC_BATCH = 1 << 18

Result = TypeVar("Result")


class ServedModel:
    def __init__(self, name: str, opened: Encoder | TaskModel | Searchable, limits: Limits) -> None:
        self.name = name
        self._limits = limits
        self._collection = opened if isinstance(opened, Collection) else None
        model = opened.model if isinstance(opened, Searchable) else opened
        self._model = model
        self._task_model = model if isinstance(model, TaskModel) else None
        self._has_encoder = self._task_model is None or bool(self._task_model.encoders)
        self._has_table = self._has_encoder and has_table(self.encoder)
        if self._has_table:
            table = self.table
            self.completer = Completer(table.words, table.parts.vocabulary.ranks())
            table.most_similar(table.words[0])  # the first query finds the norms
        else:
            words = self.encoder.words if self._has_encoder else []
            self.completer = Completer(words, ranks=np.arange(len(words)))
        has_network = self._has_encoder and self.encoder.is_contextual
        self._queue = ModelQueue(limits.waiting, NETWORK_BATCH if has_network else STATIC_BATCH)
        self.facts = self._facts()

    async def run(self, work: Callable[[], Result]) -> Result:
        """On the model's own thread, in its turn. All that uses the model goes this way."""
        return await self._queue.run(work)

    async def embed(self, texts: list[str], options: EmbedOptions, field: str) -> EmbedJob:
        """`field` is the request's name for the texts."""
        self._limits.check_texts(texts, field)
        self._limits.check_answer(len(texts) * self.encoder.dim, field)
        job = EmbedJob(self.encoder, texts, options)
        await self._share(job)
        return job

    async def search(self, request: SearchRequest) -> list[Hit]:
        if self._collection is None:
            raise InvalidValueError(f"{self.name} has no documents. Serve a collection, which firth collect makes.")
        self._limits.check_texts([request.query], "query")
        job = SearchJob(self._collection, request)
        await self._share(job)
        return job.results[0]

    def warm_up(self) -> None:
        """A first call loads kernels, quantizes or opens an index. Its warnings are for whoever starts the server."""
        if self._has_encoder:
            self._queue.run_at_start(self._first_call)

    def close(self) -> None:
        self._queue.close()

    @property
    def encoder(self) -> Encoder:
        """For a classifier of n-grams alone, the error names the cure."""
        return encoder_of(self._model)

    @property
    def table(self) -> Vectors:
        """For a model without one, the error names the cure."""
        return table_of(self.encoder)

    def fill_mask(self, text: str, k: int) -> list[list[Neighbor]]:
        if not isinstance(self.encoder, LanguageModel):  # this is no part of `Encoder`
            raise InvalidValueError("Static vectors fill no masks. Use a BERT.")
        return self.encoder.fill_mask(text, k)

    def predict(self, inputs: list[Any], explain: bool) -> list[Any]:
        if self._task_model is None:
            raise InvalidValueError(f"{self.name} has no task. Train it on one with firth finetune.")
        return self._task_model.predict(inputs, explain=explain)

    def _first_call(self) -> None:
        texts = self.completer.complete("", 1)
        with ignored_warnings(OF_UNKNOWN_WORDS), suppress(FirthError):  # a request with other options may succeed
            if self._collection is None:
                self.encoder.embed(texts)
            else:
                self._collection.search_batch(texts)

    async def _share(self, job: SharedJob[Any]) -> None:
        await self._queue.share(job)
        for message in job.warnings:
            warn(message)  # now within its own request

    def _facts(self) -> dict[str, Any]:
        """Its entry in `/api/models`."""
        facts = self._model_facts()
        if facts["task"] == "choice":
            facts["first_option"] = self._model.info()["first_option"]
        if self._collection is not None:
            facts["documents"] = len(self._collection)
            facts["can"].append("search")
        return facts

    def _model_facts(self) -> dict[str, Any]:
        task = None if self._task_model is None else self._task_model.info()["task"]
        if not self._has_encoder:
            sizes = {"words": 0, "dim": 0, "layers": 0}
            return {"name": self.name, "method": "n-grams", **sizes, "task": task, "can": self._task_abilities()}
        method = self.encoder.info().get("method") or "imported"
        abilities = {
            "neighbors": self._has_table,
            "trace": self.encoder.is_contextual,
            "fill-mask": isinstance(self.encoder, LanguageModel) and self.encoder.fills_masks and task is None,
        }
        return {
            "name": self.name,
            "method": method,
            "words": len(self.completer.words),
            "dim": self.encoder.dim,
            "layers": len(self.encoder.layer_widths),
            "task": task,
            "can": [name for name, is_able in abilities.items() if is_able] + self._task_abilities(),
        }

    def _task_abilities(self) -> list[str]:
        if self._task_model is None:
            return []
        return ["predict", "explain"] if self._task_model.can_explain else ["predict"]


class ServedModels:
    def __init__(self, models: Mapping[str, Encoder | TaskModel | Searchable], limits: Limits) -> None:
        self.limits = limits
        self._by_name = {name: ServedModel(name, model, limits) for name, model in models.items()}

    def named(self, name: str | None) -> ServedModel:
        """By default the first."""
        if name is None:
            return next(iter(self))
        if name not in self._by_name:
            message = f"{brief(name)} is not served. The models are: {', '.join(self._by_name)}."
            raise Refusal(HTTPStatus.NOT_FOUND, message, field="model", code="model_not_found")
        return self._by_name[name]

    def to_search(self, name: str | None) -> ServedModel:
        """By default the first collection."""
        collections = [served for served in self if "search" in served.facts["can"]]
        return collections[0] if name is None and collections else self.named(name)

    def warm_up(self) -> None:
        for served in self:
            served.warm_up()

    def close(self) -> None:
        for served in self:
            served.close()

    def __iter__(self) -> Iterator[ServedModel]:
        return iter(self._by_name.values())
