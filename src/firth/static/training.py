"""Trains any static method, from nothing or on from earlier vectors."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any

import numpy as np

from firth.errors import InvalidValueError
from firth.language_model import Model, table_of
from firth.methods.base import Method
from firth.methods.static import PairMethod
from firth.static.cooccurrence import Cooccurrence
from firth.static.run import Run
from firth.static.start import Start
from firth.text.adoption import as_in_run
from firth.text.corpus import as_corpus
from firth.text.vocabulary import Word
from firth.vectors.vectors import Vectors


@dataclass(frozen=True)
class Plan:
    """A run whose settings have been checked, before the text is read."""

    method: Method
    run: Run

    def starting_at(self, start: Model, freeze: bool | Iterable[Word]) -> "Plan":
        return replace(self, run=replace(self.run, start=Start.checked(table_of(start)._model, self.method, freeze)))

    def reading_options(self, **given: Any) -> dict[str, Any]:
        given["run_rules"] = self.run.checkpoints.text_rules
        return self.run.start.reading_options(**given) if self.run.start else given

    def train(self, corpus: Any, dev: None) -> Vectors:
        method, start = self.method, self.run.start
        counted = corpus if isinstance(corpus, Cooccurrence) else None
        if counted and not isinstance(method, PairMethod):
            raise InvalidValueError(f"{type(method).__name__} needs the text. Only GloVe and PPMI fit a Cooccurrence.")
        source = counted._corpus if counted else corpus
        read = as_corpus(source, self.run.progress, threads=self.run.threads, **self.reading_options())
        if counted and read is not source:  # it had to be split by older rules
            counted = Cooccurrence.count(read, window=counted.window, threads=self.run.threads)
        text = read._text
        if start:
            text = start.adopt(text, is_counted=bool(counted))
        text = as_in_run(text, self.run.checkpoints.text_rules)
        run = replace(self.run, counted=counted)
        if method.continues:
            # Machines differ in their cores, and every process must deal the blocks out alike.
            run = replace(run, threads=int(-run.checkpoints.cluster.largest(np.array([-run.threads]))[0]))
            if run.deterministic:
                run.checkpoints.require(threads=run.threads, processes=run.checkpoints.cluster.size)
            run.checkpoints.require(**text.facts(), counts=counted and counted.window)
            run.checkpoints.begin()
        model = resolve_name(method.implementation)(text, method, run)
        return Vectors._of(start.joined(model) if start else model)
