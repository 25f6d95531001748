"""A model as the server holds it, ready for quick answers."""

import threading
from bisect import bisect_left
from typing import Any

import numpy as np

from firth.base.errors import FirthError, InvalidValueError
from firth.models.encoder import Encoder
from firth.models.language_model import LanguageModel
from firth.models.lookup_tables import has_table, table_of
from firth.models.task_model import TaskModel, encoder_of
from firth.models.vectors.storage import unit
from firth.models.vectors.vectors import Vectors


class Served:
    def __init__(self, name: str, model: Encoder | TaskModel) -> None:
        self.name, self.model, self.encoder = name, model, encoder_of(model)
        self.lock = threading.Lock()  # one query uses every core, and models fill caches as they go
        self._vectors = table_of(self.encoder) if has_table(self.encoder) else None
        self._words = (self._vectors or self.encoder).words
        self._sorted = np.array(sorted(range(len(self._words)), key=lambda row: self._words[row].casefold()), np.int64)
        self._ranks = self._vectors.parts.vocabulary.ranks()[self._sorted] if self._vectors else self._sorted
        if self._vectors:
            self._vectors.most_similar(self._words[0])  # finds the norms
        self.facts = self._facts()

    @property
    def vectors(self) -> Vectors:
        return self._vectors or table_of(self.encoder)  # which refuses, and names the cure

    def complete(self, prefix: str, k: int) -> list[str]:
        """The most frequent words that begin so, in any letter case."""
        start, end = (
            bisect_left(self._sorted, bound, key=lambda row: self._words[row].casefold())
            for bound in (prefix.casefold(), prefix.casefold() + "\U0010ffff")
        )
        ranks = self._ranks[start:end]
        best = np.argpartition(ranks, k)[:k] if k < len(ranks) else np.arange(len(ranks))
        return [self._words[row] for row in self._sorted[start + best[np.argsort(ranks[best])]]]

    def trace(self, word: str, texts: list[str]) -> dict[str, Any]:
        """Each use of the word in the texts, and on each layer the cosines among them."""
        layers, wanted = range(self.facts["layers"]), word.strip().casefold()
        try:
            found = self.encoder.encode(texts, layer="all")
            matrices = [[text.matrix[layer] for text in found] for layer in layers]
        except FirthError:  # layers of different widths
            matrices = [[text.matrix for text in self.encoder.encode(texts, layer=layer)] for layer in layers]
            found = self.encoder.encode(texts)
        uses = [(n, i) for n, text in enumerate(found) for i, own in enumerate(text.words) if own.casefold() == wanted]
        if not 2 <= len(uses) <= 16:
            raise InvalidValueError(f"The word stands {len(uses)} time(s) in these texts. Use it 2 to 16 times.")
        rows = [unit(np.array([layer[n][i] for n, i in uses])) for layer in matrices]
        return {
            "uses": [dict(zip(("text", "start", "end"), (n, *found[n].offsets[i]), strict=True)) for n, i in uses],
            "cosines": [(layer @ layer.T).astype(float).round(4).tolist() for layer in rows],
        }

    def _facts(self) -> dict[str, Any]:
        facts, is_contextual = self.encoder.info(), isinstance(self.encoder, LanguageModel)
        task = self.model.info()["task"] if isinstance(self.model, TaskModel) else None
        can = {"neighbors": self._vectors, "trace": is_contextual, "predict": task}
        can["fill-mask"] = is_contextual and facts["method"] == "bert" and not task
        return {
            "name": self.name,
            "method": facts["method"] or "imported",
            "words": len(self._words),
            "dim": self.encoder.dim,
            "layers": facts.get("layers", 1),
            "task": task,
            "can": [name for name, is_able in can.items() if is_able],
        }
