"""Trains any static method, from nothing or on from earlier vectors.

A method's dataclass names its `implementation`: a function `train(corpus, method, run)` that returns `run.result(...)`.
`one_hot.py` is the shortest example. Nothing here names a method.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any

from firth.base.errors import InvalidValueError
from firth.data.corpus.adoption import as_in_run
from firth.data.corpus.corpus import as_corpus
from firth.data.corpus.indexed import IndexedText
from firth.data.text.vocabulary import Word
from firth.methods.static import PairMethod, StaticMethod
from firth.models.encoder import Encoder
from firth.models.lookup_tables import table_of
from firth.models.vectors.vectors import Vectors
from firth.runtime.checkpoints import Checkpoints
from firth.runtime.run import Run
from firth.static.counts.cooccurrence import Cooccurrence
from firth.static.training.geometry import with_geometry
from firth.static.training.start import Start
from firth.static.training.static_run import StaticRun


@dataclass(frozen=True)
class StaticTraining:
    method: StaticMethod
    run: StaticRun

    @classmethod
    def planned(cls, method: StaticMethod, run: Run) -> "StaticTraining":
        return cls(method, StaticRun(**vars(run)))

    def starting_at(self, start: Encoder, freeze: bool | Iterable[Word]) -> "StaticTraining":
        checked = Start.checked(table_of(start).parts, self.method, freeze)
        return replace(self, run=replace(self.run, start=checked))

    def reading_options(self, **given: Any) -> dict[str, Any]:
        given["run_rules"] = self.run.checkpoints.text_rules
        return self.run.start.reading_options(**given) if self.run.start else given

    def train(self, corpus: Any, dev: None) -> Vectors:
        text, counted = self._read(corpus)
        start = self.run.start
        if start:
            text = start.adopt(text, is_counted=counted is not None)
            start = start.without(text.tokenizer.stop_set)
        text = as_in_run(text, self.run.checkpoints.text_rules)
        run = replace(self.run, start=start, counted=counted)
        method = self.method
        if method.learns_in_steps():
            run = _agreed(run, text)
            method = _as_begun(method, run.checkpoints)
            run.checkpoints.begin()
        train_method = resolve_name(method.implementation)
        model = with_geometry(train_method(text, method, run), method, run)
        return Vectors.from_parts(start.joined(model) if start else model)

    def _read(self, source: Any) -> tuple[IndexedText, Cooccurrence | None]:
        """The text, and its counts if the source is a `Cooccurrence`."""
        run = self.run
        counted = source if isinstance(source, Cooccurrence) else None
        if counted and not isinstance(self.method, PairMethod):
            name = type(self.method).__name__
            raise InvalidValueError(f"{name} needs the text. Only GloVe and PPMI fit a Cooccurrence.")
        text = counted.corpus if counted else source
        corpus = as_corpus(text, run.progress, threads=run.threads, **self.reading_options())
        if counted and corpus is not counted.corpus:  # a checkpoint or the start needs it split by other rules
            counted = Cooccurrence.count(corpus, window=counted.window, threads=run.threads)
        return corpus.indexed, counted


def _agreed(run: StaticRun, text: IndexedText) -> StaticRun:
    """The run, once it agrees with its checkpoint and with the other processes."""
    # Machines differ in their cores, and every process must deal the blocks out alike.
    run = replace(run, threads=run.cluster.smallest(run.threads))
    if run.deterministic:
        run.checkpoints.require(threads=run.threads, processes=run.cluster.size)
    run.checkpoints.require(**text.facts(), counts=run.counted.window if run.counted else None)
    return run


def _as_begun(method: StaticMethod, checkpoints: Checkpoints) -> StaticMethod:
    """A checkpoint pins the settings whose defaults have changed since its run began."""
    pinned = checkpoints.earlier_fact("pinned") or {}
    method = replace(method, **{name: value for name, value in pinned.items() if getattr(method, name) is None})
    checkpoints.require(pinned={name: getattr(method, name) for name in pinned})
    return method
