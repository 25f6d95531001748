"""The task model that fine-tuning gives."""

import os
from collections.abc import Iterator, Mapping, Sized
from copy import deepcopy
from dataclasses import asdict
from itertools import islice
from typing import Any, TypeVar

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
from firth.tasks.data import either, sources
from firth.tasks.data.columns import Columns
from firth.tasks.data.records import Record
from firth.tasks.frozen import Frozen
from firth.tasks.network import count_cuts
from firth.tasks.parts import TaskParts
from firth.tasks.problems.base import Example, Problem, text_key

EXAMPLES_AT_ONCE = 1024

Item = TypeVar("Item")


class TrainedTask(TaskModel, HoldsNetwork):
    def __init__(self, parts: TaskParts, hardware: Hardware) -> None:
        self._parts, self._hardware, self._network = parts, hardware, parts.network.to(hardware.device)

    @property
    def encoders(self) -> list[Model]:
        return list(self._network.backbone.encoders)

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

    def _predictions(
        self, inputs: Examples, *, encoding: str | None = None, progress: bool = False, **columns: Any
    ) -> Iterator[Any]:
        source = [inputs] if isinstance(inputs, str | Mapping) else inputs
        records = sources.stream(source, self._columns(False, columns), encoding)
        blocks = (self._network.problem.examples(block, False) for block in _blocks(records))
        return self._results(blocks, len(source) if isinstance(source, Sized) else None, progress)

    def _score(self, examples: Examples, progress: bool, **reading: Any) -> Score:
        encoding, problem = reading.pop("encoding", None), self._network.problem
        found = labelled_examples(problem, sources.read(examples, self._columns(True, reading), encoding), examples)
        results = list(self._results(_blocks(iter(found)), len(found), progress))
        return problem.score(name_of_source(examples), found, results)

    def _columns(self, labelled: bool, named: dict[str, Any]) -> Columns:
        problem, asked = self._network.problem, Columns.asked_for(**named)
        if problem.facts.get("reads_pairs"):
            return either.columns_for(problem.layout.has_numbers, labelled, asked)
        return Columns(problem.layout, labelled, asked, self._parts.columns)

    def _results(self, blocks: Iterator[list[Example]], total: int | None, progress: bool) -> Iterator[Any]:
        network = self._network
        done = cuts = unknown_count = first_unknown = 0

        def report_share(share: float) -> None:
            reached = done + share * len(examples)
            report(reached, "" if total else f"{reached:,.0f} done")

        with progress_bar("Predicting", total, progress) as report:
            for examples in blocks:
                units = network.units_of(examples)
                items = network.items_of(examples, units)
                yield from network.results(examples, items, self._hardware, report_share)
                cuts += count_cuts(items)
                numbered = enumerate(zip(examples, units, strict=True), done + 1)
                guessed = [number for number, (one, texts) in numbered if network.problem.is_unknown(one, texts)]
                unknown_count += len(guessed)
                first_unknown = first_unknown or next(iter(guessed), 0)
                done += len(examples)
        network.warn_of_cuts(cuts)
        if unknown_count:
            warn(
                f"{unknown_count:,} of {done:,} input(s) have a text with no word that the model knows, so their "
                f"results are guesses. The first is input {first_unknown:,}. Check its language and its column."
            )


def _blocks(items: Iterator[Item]) -> Iterator[list[Item]]:
    while block := list(islice(items, EXAMPLES_AT_ONCE)):
        yield block


def labelled_examples(problem: Problem, records: list[Record], source: Any) -> list[Example]:
    if not (examples := problem.examples(records, True)):
        raise InvalidValueError(f"There are no examples in {name_of_source(source)}.")
    if empty := [number for number, example in enumerate(examples, 1) if not all(text_key(example))]:
        where = f"The first is example {empty[0]:,} of {name_of_source(source)}"
        warn(f"{len(empty):,} example(s) have an empty text. {where}. Remove rows such as totals.")
    return examples


def name_of_source(source: Any) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "the records"
