"""A model as the server holds it, ready for quick answers."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from firth.base.errors import InvalidValueError
from firth.models.encoder import Encoder
from firth.models.language_model import LanguageModel
from firth.models.lookup_tables import has_table, table_of
from firth.models.task_model import TaskModel, encoder_of
from firth.models.vectors.search import Neighbor
from firth.models.vectors.vectors import Vectors
from firth.runtime.machine import thread_count
from firth.runtime.threads import default_threads
from firth.server.completion import Completer


class ServedModel:
    def __init__(self, name: str, model: Encoder | TaskModel) -> None:
        self.name = name
        self._model = model
        self._lock = threading.Lock()
        self._threads = thread_count(None)  # each request has a thread of its own, to which the limit must be carried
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
        self.facts = self._facts()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """For one query at a time: it uses every core, and models fill caches as they go."""
        with self._lock, default_threads(self._threads):
            yield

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

    def _facts(self) -> dict[str, Any]:
        """Its entry in `/api/models`."""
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
