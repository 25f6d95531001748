"""Trains or loads one entrant, and tries it on every benchmark, unless the journal has that row."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from typing import Any, get_args

from firth import api
from firth.base.digests import digest
from firth.base.errors import OF_UNKNOWN_WORDS, check_choice, check_number, ignored_warnings
from firth.base.options import ComputePrecision, Layer
from firth.comparison.costs import costs_of
from firth.comparison.entrants import Entrant, first_encoder, is_contextual
from firth.comparison.journal import Journal, JournalEntry, file_stamps
from firth.comparison.trials import Trial, TrialResult
from firth.data.corpus.corpus import Corpus
from firth.evaluation.words import require_one_layer
from firth.methods.base import Method
from firth.models.encoder import Encoder
from firth.models.loading import load, load_encoder, model_of
from firth.models.task_model import TaskModel
from firth.runtime.machine import thread_count


@dataclass(frozen=True, kw_only=True)
class ComparisonSettings:
    """How each entrant is trained, loaded and read. A fault in them shows at once, and not in every row."""

    threads: int | None
    seed: int
    minutes: float | None
    device: str | None
    precision: ComputePrecision | None
    layer: Layer | None

    def __post_init__(self) -> None:
        thread_count(self.threads)
        if self.minutes is not None:
            check_number("minutes", self.minutes)
        if self.precision is not None:
            check_choice("precision", self.precision, get_args(ComputePrecision))
        require_one_layer(self.layer)

    @property
    def training_precision(self) -> ComputePrecision | None:
        """No network is trained in int8."""
        return None if self.precision == "int8" else self.precision

    def load(self, entrant: Entrant) -> Encoder | TaskModel:
        """Of an entrant that is no method."""
        if entrant.model is not None:
            return entrant.model
        assert entrant.path is not None
        return model_of(load(entrant.path, device=self.device, precision=self.precision))


class DeferredCorpus:
    """A corpus that is read once, and only after the benchmarks, whose faults show sooner."""

    def __init__(self, read: Callable[[], Corpus]) -> None:
        self._read = read

    @cached_property
    def corpus(self) -> Corpus:
        return self._read()

    @cached_property
    def digest(self) -> str:
        return self.corpus.indexed.digest()


@dataclass(frozen=True, kw_only=True)
class Measurer:
    settings: ComparisonSettings
    text: DeferredCorpus | None  # there is one if any entrant is a method
    trials: list[Trial]
    timed_texts: list[str]
    journal: Journal
    progress: bool

    def measure(self, entrant: Entrant) -> JournalEntry:
        if entrant.model is not None:  # nothing names a model in memory, so the journal cannot hold its row
            return self._measured(entrant.model)
        key = self._key(entrant)
        earlier = self.journal.read(key)
        if earlier and all(trial.key in earlier.results for trial in self.trials):
            return earlier
        if entrant.method is None:
            model = self.settings.load(entrant)
            entry = self._completed(earlier, model) if earlier else self._measured(model)
        elif earlier and earlier.path:
            entry = self._completed(earlier, self._load_kept(entrant.method, earlier.path))
        else:
            entry = self._trained_and_measured(entrant.method, key)
        self.journal.write(key, entry)
        return entry

    def _key(self, entrant: Entrant) -> str:
        """A digest of all that the entrant's row depends on."""
        if entrant.path is not None:
            return digest([version("firth"), entrant.path, self.settings, *file_stamps(entrant.path)])
        assert entrant.method is not None and self.text is not None
        taken = entrant.options()
        idle: Any = {name: None for name in ("minutes", "device", "precision", "layer") if name not in taken}
        parts = [version("firth"), entrant.method, replace(self.settings, **idle), self.text.digest]
        if entrant.method.reads_pieces:  # which it takes from the text as it was written
            parts.append(digest(self.text.corpus.written_lines()))
        return digest(parts)

    def _trained_and_measured(self, method: Method, key: str) -> JournalEntry:
        started = time.perf_counter()
        model = self._train(method)
        seconds = time.perf_counter() - started
        if model.info()["history"][-1].get("stopped") == "interrupted":
            raise KeyboardInterrupt
        path = None
        if self.journal.keeps_models:
            path = str(self.journal.folder.absolute() / f"{method.name}-{key}")
            model.save(path, overwrite=True)
        entry = self._measured(model)
        return replace(entry, costs=replace(entry.costs, seconds=seconds), path=path)

    def _train(self, method: Any) -> Encoder:
        assert self.text is not None
        settings = self.settings
        offered = {"minutes": settings.minutes, "device": settings.device, "precision": settings.training_precision}
        taken: Any = {name: value for name, value in offered.items() if name in method.options}
        return api.train(
            self.text.corpus, method, threads=settings.threads, seed=settings.seed, progress=self.progress, **taken
        )

    def _load_kept(self, method: Method, path: str) -> Encoder:
        """As it ran after training: a BERT or GPT in the precision of its training, and the others in float32."""
        precision = self.settings.training_precision if method.reads_pieces else None
        return load_encoder(path, self.settings.device, precision)

    def _measured(self, model: Encoder | TaskModel) -> JournalEntry:
        with ignored_warnings(OF_UNKNOWN_WORDS):  # the table has the coverage
            costs = costs_of(model, self.timed_texts, self._layer_of(model))
        encoder = first_encoder(model)
        method = "n-grams" if encoder is None else encoder.info().get("method") or "imported"
        return self._completed(JournalEntry(method=method, costs=costs, path=None, results={}), model)

    def _completed(self, entry: JournalEntry, model: Encoder | TaskModel) -> JournalEntry:
        """With the trials that it lacks."""
        results: dict[str, TrialResult] = dict(entry.results)
        with ignored_warnings(OF_UNKNOWN_WORDS):  # the table has the coverage
            for trial in self.trials:
                if trial.key not in results:
                    results[trial.key] = trial.result(model, self._layer_of(model))
        return replace(entry, results=results)

    def _layer_of(self, model: Encoder | TaskModel) -> Layer | None:
        return self.settings.layer if is_contextual(model) else None
