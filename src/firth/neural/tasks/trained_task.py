"""The task model that fine-tuning gives."""

import os
from collections.abc import Iterator, Mapping, Sized
from copy import deepcopy
from dataclasses import asdict
from itertools import islice
from typing import Any, TypeVar

from firth.base.errors import InvalidValueError, check_choice, warn
from firth.base.files import PathLike, as_path
from firth.base.options import Format
from firth.data.labelled import one_or_two_texts, record_sources
from firth.data.labelled.columns import Columns
from firth.data.labelled.records import Record
from firth.data.scores import Score
from firth.formats import store
from firth.formats.extensions import format_for
from firth.models.encoder import Encoder
from firth.models.task_model import Examples, TaskModel
from firth.neural.engines.hardware import Hardware
from firth.neural.engines.network_pickling import HoldsNetwork
from firth.neural.layers.scalar_mix import ScalarMix
from firth.neural.tasks import published_heads
from firth.neural.tasks.frozen import Frozen
from firth.neural.tasks.problems.problem import Example, Problem, text_key
from firth.neural.tasks.task_network import count_cuts
from firth.neural.tasks.task_parts import TaskParts
from firth.runtime.progress import progress_bar

EXAMPLES_AT_ONCE = 1024

Item = TypeVar("Item")


class TrainedTask(TaskModel, HoldsNetwork):
    def __init__(self, parts: TaskParts, hardware: Hardware) -> None:
        self.parts, self._hardware, self._network = parts, hardware, parts.network.to(hardware.device)

    @property
    def encoders(self) -> list[Encoder]:
        return list(self._network.backbone.encoders)

    def info(self) -> dict[str, Any]:
        parts, backbone = self.parts, self._network.backbone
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
        store.save(as_path(path), self.parts.stored(), overwrite)

    def export(self, path: PathLike, format: Format | None = None, *, overwrite: bool = False) -> None:
        format = format_for(as_path(path), format, "huggingface")
        check_choice("format", format, ("firth", "huggingface", "onnx"))
        if format == "firth":
            return self.save(path, overwrite=overwrite)
        write = published_heads.write_onnx if format == "onnx" else published_heads.write_huggingface
        return write(self.parts, as_path(path), overwrite)

    def iter_predict(
        self, inputs: Examples, *, encoding: str | None = None, progress: bool = False, **columns: Any
    ) -> Iterator[Any]:
        source = [inputs] if isinstance(inputs, str | Mapping) else inputs
        records = record_sources.stream(source, self._columns(False, columns), encoding)
        blocks = (self._network.problem.examples(block, False) for block in _blocks(records))
        return self._results(blocks, len(source) if isinstance(source, Sized) else None, progress)

    def score(self, examples: Examples, progress: bool, **reading: Any) -> Score:
        encoding, problem = reading.pop("encoding", None), self._network.problem
        found = labelled_examples(
            problem, record_sources.read(examples, self._columns(True, reading), encoding), examples
        )
        results = list(self._results(_blocks(iter(found)), len(found), progress))
        return problem.score(name_of_source(examples), found, results)

    def _columns(self, labelled: bool, named: dict[str, Any]) -> Columns:
        problem, asked = self._network.problem, Columns.asked_for(**named)
        if problem.facts.get("reads_pairs"):
            return one_or_two_texts.columns_for(problem.layout.has_numbers, labelled, asked)
        return Columns(problem.layout, labelled, asked, self.parts.columns)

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
