"""The task model that fine-tuning gives."""

import os
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict
from typing import Any

from firth import store
from firth.errors import InvalidValueError, check_choice, warn
from firth.evaluation.score import Score
from firth.files import PathLike, as_path
from firth.formats.extensions import format_for
from firth.language_model import Model
from firth.neural.copying import HoldsNetwork
from firth.neural.hardware import Hardware
from firth.neural.scalar_mix import ScalarMix
from firth.options import Format
from firth.progress import progress_bar
from firth.task_model import Examples, TaskModel
from firth.tasks import exchange
from firth.tasks.data import sources
from firth.tasks.data.columns import Columns
from firth.tasks.data.records import SECOND, Record
from firth.tasks.frozen import Frozen
from firth.tasks.network import count_cuts
from firth.tasks.parts import TaskParts
from firth.tasks.problems.base import Example, Problem, text_key
from firth.tasks.problems.labels import PairClasses

EXAMPLES_AT_ONCE = 1024


class TrainedTask(TaskModel, HoldsNetwork):
    def __init__(self, parts: TaskParts, hardware: Hardware) -> None:
        self._parts, self._hardware, self._network = parts, hardware, parts.network.to(hardware.device)

    @property
    def encoders(self) -> list[Model]:
        return list(self._network.backbone.encoders)

    def predict(
        self,
        inputs: Examples,
        *,
        encoding: str | None = None,
        column: str | None = None,
        second_column: str | None = None,
        option_columns: Sequence[str] | None = None,
        progress: bool = False,
    ) -> list[Any]:
        source = [inputs] if isinstance(inputs, str | Mapping) else inputs
        reading = {"column": column, "second_column": second_column, "option_columns": option_columns}
        problem, records = self._read(source, False, encoding, reading)
        return self._results(problem.examples(records, False), progress)

    def info(self) -> dict[str, Any]:
        parts, backbone = self._parts, self._network.backbone
        described = [model.info() for model in self.encoders]
        encoders = [{"method": facts["method"] or "imported", "dim": facts["dim"]} for facts in described]
        for encoder, mix in zip(encoders, backbone.mixes if isinstance(backbone, Frozen) else (), strict=False):
            encoder |= {"mix": mix.weights.tolist(), "scale": mix.scale.item()} if isinstance(mix, ScalarMix) else {}
        return {
            "task": parts.task.name,
            **deepcopy(self._network.problem.facts),
            "frozen": parts.is_frozen,
            "encoders": encoders,
            "parameters": sum(weight.numel() for weight in self._network.parameters()),
            "settings": asdict(parts.task),
            "history": deepcopy(parts.history),
        }

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        store.save(as_path(path), self._parts.stored(), overwrite)

    def export(self, path: PathLike, format: Format | None = None, *, overwrite: bool = False) -> None:
        format = format_for(as_path(path), format, "huggingface")
        check_choice("format", format, ("firth", "huggingface", "onnx"))
        if format == "firth":
            return self.save(path, overwrite=overwrite)
        write = exchange.write_onnx if format == "onnx" else exchange.write_huggingface
        return write(self._parts, as_path(path), overwrite)

    def _score(self, examples: Examples, progress: bool, **reading: Any) -> Score:
        problem, records = self._read(examples, True, reading.pop("encoding", None), reading)
        found = labelled_examples(problem, records, examples)
        return problem.score(name_of_source(examples), found, self._results(found, progress))

    def _read(
        self, source: Any, labelled: bool, encoding: str | None, reading: dict[str, Any]
    ) -> tuple[Problem, list[Record]]:
        """A published classifier does not say whether it reads pairs. It does if a second text is named or given."""
        problem, asked = self._network.problem, Columns.asked_for(**reading)
        first = source[0] if isinstance(source, list) and source else None
        if problem.facts.get("reads_pairs") and (
            SECOND in asked or (type(first) is tuple and len(first) == 2 + labelled)
        ):
            problem = PairClasses(problem.facts)
        return problem, sources.read(source, Columns(problem.layout, labelled, asked, self._parts.columns), encoding)

    def _results(self, examples: list[Example], progress: bool) -> list[Any]:
        results, cuts = list[Any](), 0

        def report_share(share: float) -> None:
            report(start + share * len(some), "")

        with progress_bar("Predicting", len(examples), progress) as report:
            for start in range(0, len(examples), EXAMPLES_AT_ONCE):
                items = self._network.items_of(some := examples[start : start + EXAMPLES_AT_ONCE])
                results += self._network.results(some, items, self._hardware, report_share)
                cuts += count_cuts(items)
        self._network.warn_of_cuts(cuts)
        return results


def labelled_examples(problem: Problem, records: list[Record], source: Any) -> list[Example]:
    if not (examples := problem.examples(records, True)):
        raise InvalidValueError(f"There are no examples in {name_of_source(source)}.")
    if empty := [number for number, example in enumerate(examples, 1) if not all(text_key(example))]:
        where = f"The first is example {empty[0]:,} of {name_of_source(source)}"
        warn(f"{len(empty):,} example(s) have an empty text. {where}. Remove rows such as totals.")
    return examples


def name_of_source(source: Any) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "the records"
