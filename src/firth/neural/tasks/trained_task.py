"""The task model that fine-tuning gives."""

from collections import deque
from collections.abc import Iterator, Mapping, Sized
from copy import deepcopy
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from firth.base.batching import batched
from firth.base.errors import check_choice, warn
from firth.base.files import PathLike, as_path
from firth.base.options import Format, InputFormat
from firth.data.labelled import record_sources
from firth.data.labelled.columns import Columns
from firth.data.labelled.records import ID, Record
from firth.data.scores import Score
from firth.formats import store
from firth.formats.extensions import format_for
from firth.models.encoder import Encoder
from firth.models.task_model import Examples, TaskModel
from firth.neural.engines.hardware import Hardware
from firth.neural.engines.network_pickling import HoldsNetwork
from firth.neural.tasks import head_export
from firth.neural.tasks.labelled_examples import labelled_examples
from firth.neural.tasks.problems.problem import Example
from firth.neural.tasks.task_network import count_cuts
from firth.neural.tasks.task_parts import TaskParts
from firth.runtime.progress import Report, progress_bar

EXAMPLES_AT_ONCE = 1024


class TrainedTask(TaskModel, HoldsNetwork):
    def __init__(self, parts: TaskParts, hardware: Hardware) -> None:
        self.parts = parts
        self._hardware = hardware
        self._network = parts.network.to(hardware.device)

    @property
    def encoders(self) -> list[Encoder]:
        return list(self._network.backbone.encoders)

    def info(self) -> dict[str, Any]:
        return {
            "task": self.parts.task.name,
            **self._network.problem.facts(),
            "frozen": self.parts.is_frozen,
            "encoders": self._network.backbone.encoder_info(),
            "parameters": sum(weight.numel() for weight in self._network.parameters()),
            "settings": asdict(self.parts.task),
            "history": deepcopy(self.parts.history),
        }

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        store.save(as_path(path), self.parts.stored(), overwrite)

    def export(self, path: PathLike, format: Format | None = None, *, overwrite: bool = False) -> None:
        target = as_path(path)
        format = format_for(target, format, "huggingface")
        check_choice("format", format, ("firth", "huggingface", "onnx"))
        if format == "firth":
            self.save(target, overwrite=overwrite)
        elif format == "onnx":
            head_export.write_onnx(self.parts, target, overwrite)
        else:
            head_export.write_huggingface(self.parts, target, overwrite)

    def iter_predict(
        self,
        inputs: Examples,
        *,
        encoding: str | None = None,
        input_format: InputFormat | None = None,
        progress: bool = False,
        **keywords: Any,
    ) -> Iterator[Any]:
        problem = self._network.problem
        source = [inputs] if isinstance(inputs, str | Mapping) else inputs
        record_sources.refuse_idle_format(input_format, source)
        columns = self._columns(keywords, labelled=False)
        records = record_sources.stream(source, columns, encoding, input_format)
        ids: deque[Any] = deque()
        if ID in columns.asked:
            records = _noting_ids(records, ids)
        blocks = (problem.examples(block, labelled=False) for block in batched(records, EXAMPLES_AT_ONCE))
        total = len(source) if isinstance(source, Sized) else None
        results = self._results(blocks, total, progress)
        return ((ids.popleft(), result) for result in results) if ID in columns.asked else results

    def score(
        self,
        examples: Examples,
        progress: bool,
        *,
        encoding: str | None = None,
        input_format: InputFormat | None = None,
        **keywords: Any,
    ) -> Score:
        problem = self._network.problem
        record_sources.refuse_idle_format(input_format, examples)
        records = record_sources.read(examples, self._columns(keywords, labelled=True), encoding, input_format)
        labelled = labelled_examples(problem, records, examples)
        results = list(self._results(batched(labelled, EXAMPLES_AT_ONCE), len(labelled), progress))
        return problem.score(record_sources.name_of_source(examples), labelled, results)

    def _columns(self, keywords: dict[str, Any], labelled: bool) -> Columns:
        asked = Columns.asked_for(**keywords)
        return self._network.problem.columns(labelled=labelled, asked=asked, remembered=self.parts.columns)

    def _results(self, blocks: Iterator[list[Example]], total: int | None, progress: bool) -> Iterator[Any]:
        """Only one block is held at a time, so the warnings come at the end."""
        network = self._network
        guesses = _Guesses()
        done = 0
        shortened = 0
        with progress_bar("Predicting", total, progress) as report:
            for examples in blocks:
                units = network.units_of(examples)
                items = network.items_of(examples, units)
                report_share = partial(_report_share, report, done=done, block=len(examples), total=total)
                yield from network.results(examples, items, self._hardware, report_share)
                shortened += count_cuts(items)
                for example, own_units in zip(examples, units, strict=True):
                    done += 1
                    if network.problem.is_guess(example, own_units):
                        guesses.add(done)
        network.warn_of_cuts(shortened)
        guesses.report(done)


@dataclass
class _Guesses:
    """The inputs that have a text in which the model knows no word."""

    count: int = 0
    first: int = 0  # counted from 1

    def add(self, number: int) -> None:
        if self.count == 0:
            self.first = number
        self.count += 1

    def report(self, inputs: int) -> None:
        if self.count:
            warn(
                f"{self.count:,} of {inputs:,} input(s) have a text with no word that the model knows, so their "
                f"results are guesses. The first is input {self.first:,}. Check its language and its column."
            )


def _report_share(report: Report, share: float, *, done: int, block: int, total: int | None) -> None:
    """A bar without a total shows a count."""
    reached = done + share * block
    report(reached, "" if total else f"{reached:,.0f} done")


def _noting_ids(records: Iterator[Record], ids: deque[Any]) -> Iterator[Record]:
    for record in records:
        ids.append(record.id())
        yield record
