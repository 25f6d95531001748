"""Trains or loads each entrant in turn, and tries it on every benchmark."""

import os
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from typing import Any, cast, get_args

from firth import api
from firth.base.digests import digest
from firth.base.errors import (
    FirthError,
    FirthWarning,
    InvalidValueError,
    check_choice,
    check_integer,
    check_number,
    warn,
)
from firth.base.files import PathLike
from firth.base.options import MAX_EXAMPLES, SEED, ComputePrecision, Layer, ProbeTask
from firth.base.terminal import shown
from firth.comparison import benchmarks, resampling
from firth.comparison.costs import costs_of, timed_texts
from firth.comparison.entrants import Entrant, entrants_of
from firth.comparison.journal import Journal, file_stamps
from firth.comparison.results import ComparedModel, ComparedScore, Comparison
from firth.comparison.trials import Trial
from firth.data.corpus.corpus import Corpus, as_corpus
from firth.data.labelled.columns import Columns
from firth.methods.base import Method
from firth.methods.neural import NeuralMethod
from firth.methods.transformers import TransformerMethod
from firth.models.encoder import Encoder, is_encoder
from firth.models.loading import load_encoder
from firth.models.task_model import TaskModel
from firth.runtime.machine import thread_count
from firth.runtime.progress import announce

SAMPLED_WORDS = 40_000


def compare(
    models: Any = (),
    *,
    corpus: api.Texts | None = None,
    benchmark: Any = None,
    task: ProbeTask | None = None,
    encoding: str | None = None,
    column: str | None = None,
    second_column: str | None = None,
    label_column: str | None = None,
    max_examples: int = MAX_EXAMPLES,
    dim: int | None = None,
    layer: Layer | None = None,
    keep: PathLike | None = None,
    threads: int | None = None,
    seed: int = SEED,
    minutes: float | None = None,
    device: str | None = None,
    precision: ComputePrecision | None = None,
    progress: bool = False,
) -> Comparison:
    """Score methods, which are trained on `corpus`, and models on the same items. By default, every static method.

    `models` lists methods, their names, models, paths and ids; or maps names to them. `benchmark` is a name, a file,
    a list of those, or labelled records; by default the sets of the corpus's language. `minutes` is for each neural
    method. With `keep`, that folder gets the trained models and the finished rows. See docs/comparing.md.
    """
    asked = Columns.asked_for(column=column, second_column=second_column, label_column=label_column)
    reader = benchmark_reader(task, asked, encoding, max_examples, seed)
    read = None if corpus is None else lambda: as_corpus(corpus, progress)
    return Contest(read, Settings(threads, seed, minutes, device, precision, layer), keep, progress).run(
        entrants_of(models, corpus is not None, dim), benchmark, reader
    )


def benchmark_reader(
    task: ProbeTask | None, asked: dict[str, list[str]], encoding: str | None, max_examples: int, seed: int
) -> benchmarks.BenchmarkReader:
    if task is not None:
        check_choice("task", task, get_args(ProbeTask))
    most = check_integer("max_examples", max_examples, least=10)
    return benchmarks.BenchmarkReader(task, asked, encoding, most, check_integer("seed", seed, least=0))


@dataclass(frozen=True)
class Settings:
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
        if self.layer == "all":
            raise InvalidValueError("A word is scored by one vector. Set layer (--layer) to a number or to mean.")


class Contest:
    def __init__(
        self, read: Callable[[], Corpus] | None, settings: Settings, keep: PathLike | None, progress: bool
    ) -> None:
        self._read, self._settings, self._journal, self._progress = read, settings, Journal(keep), progress

    def run(self, entrants: list[Entrant], benchmark: Any, reader: benchmarks.BenchmarkReader) -> Comparison:
        trials = reader.trials(_listed(benchmark))  # their faults show before the corpus is read
        texts = timed_texts(sample := self._sample(entrants))
        trials = trials or reader.trials(benchmarks.for_language(sample))
        entries = []
        for number, entrant in enumerate(entrants, 1):
            if self._progress and sys.stderr.isatty():
                announce(f"[{number}/{len(entrants)}] {shown(entrant.name)}")
            try:
                entries.append(self._entry(entrant, trials, texts))
            except Exception as error:  # whatever it is, it costs only this row
                cause = str(error) if isinstance(error, FirthError) else f"{type(error).__name__}: {error}"
                entries.append({"error": cause})
        failures = [
            f"{one.name}: {entry['error']}" for one, entry in zip(entrants, entries, strict=True) if "error" in entry
        ]
        if len(failures) == len(entrants):
            raise InvalidValueError("\n".join(["Nothing could be compared.", *failures]))
        for failure in failures:
            warn(failure)
        if not failures:
            self._journal.finish()
        return _ranked(entrants, entries, trials)

    @cached_property
    def _corpus(self) -> Corpus:
        assert self._read
        return self._read()

    @cached_property
    def _corpus_key(self) -> str:
        return self._corpus.indexed.digest()

    def _entry(self, entrant: Entrant, trials: list[Trial], texts: list[str]) -> dict[str, Any]:
        entry = self._journal.read(key := self._key(entrant.source))
        if entry and all(trial.key in entry["results"] for trial in trials):
            return entry | {"path": entry["path"] if os.path.isdir(entry["path"] or "") else None}
        model, made = self._model(entrant.source, key, entry)
        layer = self._settings.layer if model.is_contextual else None
        results = {} if made else entry.get("results", {})
        with warnings.catch_warnings():  # the table has the coverage
            warnings.filterwarnings("ignore", ".*(no known word|The model reads)", FirthWarning)
            costs = entry if results else {"path": None} | costs_of(model, texts, layer) | made
            results |= {trial.key: trial.result(model, layer) for trial in trials if trial.key not in results}
        self._journal.write(key, entry := costs | {"results": results})
        return entry

    def _key(self, source: Any) -> str | None:
        if is_encoder(source) or isinstance(source, TaskModel):
            return None
        settings, parts = self._settings, list[object]()
        if not isinstance(source, Method):
            parts += file_stamps(source)
        elif not isinstance(source, NeuralMethod):
            settings = replace(settings, minutes=None, device=None, precision=None, layer=None)
        elif isinstance(source, TransformerMethod):  # it reads the text as written
            parts.append(digest(self._corpus.written_lines()))
        return digest([version("firth"), source, settings, isinstance(source, Method) and self._corpus_key, *parts])

    def _model(self, source: Any, key: str | None, entry: dict[str, Any]) -> tuple[Encoder, dict[str, Any]]:
        """And if it was trained just now, the seconds that took and the place where it is kept."""
        if not isinstance(source, Method):
            return self._loaded(source), {}
        settings = self._settings
        precision = None if settings.precision == "int8" else settings.precision
        if os.path.isdir(entry.get("path") or ""):
            # As when it was trained: a BERT or GPT goes on in that precision, and the others in float32.
            kept_precision = precision if isinstance(source, TransformerMethod) else None
            return load_encoder(entry["path"], settings.device, kept_precision), {}
        started = time.perf_counter()
        neural: Any = {"minutes": settings.minutes, "device": settings.device, "precision": precision}
        run: Any = {"threads": settings.threads, "seed": settings.seed, "progress": self._progress}
        method, neural = cast(Any, source), neural if isinstance(source, NeuralMethod) else {}
        model = api.train(self._corpus, method, **run, **neural)
        made: dict[str, Any] = {"seconds": time.perf_counter() - started}
        if model.info()["history"][-1].get("stopped") == "interrupted":
            raise KeyboardInterrupt
        if self._journal.keeps_models:
            model.save(path := self._journal.folder.absolute() / f"{source.name}-{key}", overwrite=True)
            made["path"] = str(path)
        return model, made

    def _loaded(self, source: Any) -> Encoder:
        return load_encoder(source, self._settings.device, self._settings.precision)

    def _sample(self, entrants: list[Entrant]) -> list[str]:
        """Words from all over the corpus, or else from the first model that has a vocabulary."""
        if self._read:
            text = self._corpus.indexed
            return [text.spellings[id] for id in text.ids[:: len(text.ids) // SAMPLED_WORDS + 1].tolist()]
        for entrant in entrants:
            with suppress(FirthError):
                if words := self._loaded(entrant.source).words:
                    return words[:5000]
        return ["word"]


def _listed(benchmark: Any) -> list[Any]:
    """Records are one benchmark."""
    if benchmark is None or isinstance(benchmark, str | os.PathLike):
        return [] if benchmark is None else [benchmark]
    if hasattr(benchmark, "columns") or isinstance(benchmark, Mapping) or not isinstance(benchmark, Iterable):
        return [benchmark]
    items = list(benchmark)
    return list(dict.fromkeys(items)) if all(isinstance(item, str | os.PathLike) for item in items) else [items]


def _ranked(entrants: list[Entrant], entries: list[dict[str, Any]], trials: list[Trial]) -> Comparison:
    columns = [_column(trial, [entry.get("results", {}).get(trial.key) for entry in entries]) for trial in trials]
    rows = []
    for entrant, entry, *scores in zip(entrants, entries, *columns, strict=True):
        facts = {name: value for name, value in entry.items() if name not in ("results", "losses")}
        losses = tuple(entry.get("losses", ()))
        rows.append(ComparedModel(entrant.name, scores=tuple(filter(None, scores)), losses=losses, **facts))
    return Comparison(tuple(rows))


def _column(trial: Trial, results: list[dict[str, Any] | None]) -> list[ComparedScore | None]:
    scored = {row: result for row, result in enumerate(results) if result and result["score"] is not None}
    best, p_values = max(scored, key=lambda row: scored[row]["score"], default=None), {}
    if best is not None:
        others = {row: result["resampled"] for row, result in scored.items() if row != best}
        p_values = dict(zip(others, resampling.p_values(scored[best]["resampled"], [*others.values()]), strict=True))

    def score(row: int, result: dict[str, Any]) -> ComparedScore:
        low, high = resampling.interval(result["resampled"]) if row in scored else (None, None)
        p = p_values.get(row)
        standing: Any = "best" if row == best else None if p is None else "worse" if p < resampling.LEVEL else "tied"
        sizes = result["covered"], result["total"]
        return ComparedScore(trial.name, trial.metric, result["score"], low, high, *sizes, standing, p)

    return [score(row, result) if result else None for row, result in enumerate(results)]
