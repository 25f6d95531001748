"""A task model that reads its inputs as its definition says, and works on a block of them at a time."""

from abc import abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple, TypeGuard

from firth.base.batching import batched
from firth.base.errors import InvalidValueError, check_flag, option, warn
from firth.base.options import InputFormat
from firth.data.labelled import record_sources
from firth.data.labelled.columns import Columns, NamedColumns
from firth.data.labelled.records import ID, TEXT, Record
from firth.data.scores import Score
from firth.models.task_model import (
    Evidence,
    Examples,
    ExplainedLabelling,
    ExplainedPrediction,
    Labelling,
    TaskModel,
    fields_of,
)
from firth.models.tasks.definition import Example, TaskDefinition
from firth.models.tasks.training_data import labelled_examples
from firth.runtime.progress import Report, ShareDone, progress_bar


class BlockResults(NamedTuple):
    results: list[Any]
    guesses: Sequence[int] = ()  # the positions of the examples with a text in which the model knows no word
    shortened: int = 0  # how many examples were too long


class BlockwiseTaskModel(TaskModel):
    block_size: ClassVar[int] = 1024

    def __init__(self, definition: TaskDefinition, columns: NamedColumns) -> None:
        """`columns` are as the user named them in training."""
        self._definition = definition
        self._remembered_columns = columns

    @abstractmethod
    def block_results(self, examples: list[Example], report: ShareDone) -> BlockResults: ...

    def evidence(self, examples: list[Example], labels: list[list[str]]) -> list[list[Evidence]]:
        """For a model that `can_explain`: for each example, what weighed most for each of its labels."""
        raise NotImplementedError

    def warn_of_cuts(self, count: int) -> None:
        """For a model that shortens long texts."""

    def iter_predict(
        self,
        inputs: Examples,
        *,
        encoding: str | None = None,
        input_format: InputFormat | None = None,
        explain: bool = False,
        progress: bool = False,
        **keywords: Any,
    ) -> Iterator[Any]:
        if check_flag("explain", explain) and not self.can_explain:
            raise InvalidValueError(
                f"{option('explain')} shows the n-grams of a linear head, and this model has none. "
                f"Leave it out, or train a classifier with {option('head')} linear."
            )
        source = [inputs] if isinstance(inputs, str | Mapping) else inputs
        record_sources.refuse_idle_format(input_format, source)
        columns = self._columns(keywords, labelled=False)
        ids: deque[Any] = deque()
        if _are_plain_texts(source, columns):
            blocks = ([Example((text,)) for text in block] for block in batched(source, self.block_size))
        else:
            records = record_sources.stream(source, columns, encoding, input_format)
            if ID in columns.asked:
                records = _noting_ids(records, ids)
            blocks = (self._definition.examples(block, labelled=False) for block in batched(records, self.block_size))
        total = len(source) if isinstance(source, Sized) else None
        results = self._results(blocks, total, progress, explain)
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
        labelled = self._labelled(examples, encoding, input_format, keywords)
        results = list(self._results(batched(labelled, self.block_size), len(labelled), progress))
        return self._definition.score(record_sources.name_of_source(examples), labelled, results)

    def _labelled(
        self, examples: Examples, encoding: str | None, input_format: InputFormat | None, keywords: dict[str, Any]
    ) -> list[Example]:
        record_sources.refuse_idle_format(input_format, examples)
        records = record_sources.read(examples, self._columns(keywords, labelled=True), encoding, input_format)
        return labelled_examples(self._definition, records, examples)

    def _columns(self, keywords: dict[str, Any], labelled: bool) -> Columns:
        asked = Columns.asked_for(**keywords)
        return self._definition.columns(labelled=labelled, asked=asked, remembered=self._remembered_columns)

    def _results(
        self, blocks: Iterable[list[Example]], total: int | None, progress: bool, explain: bool = False
    ) -> Iterator[Any]:
        """Only one block is held at a time, so the warnings come at the end."""
        guesses = _Guesses()
        done = 0
        shortened = 0
        with progress_bar("Predicting", total, progress) as report:
            for examples in blocks:
                report_share = partial(_report_share, report, done=done, block=len(examples), total=total)
                block = self.block_results(examples, report_share)
                yield from self._explained(examples, block.results) if explain else block.results
                shortened += block.shortened
                guesses.add(block.guesses, done)
                done += len(examples)
        self.warn_of_cuts(shortened)
        guesses.report(done)

    def _explained(self, examples: list[Example], results: list[Any]) -> Iterator[Any]:
        labels = [result.labels if isinstance(result, Labelling) else [result.label] for result in results]
        for result, evidence in zip(results, self.evidence(examples, labels), strict=True):
            kind = ExplainedLabelling if isinstance(result, Labelling) else ExplainedPrediction
            yield kind(**fields_of(result), evidence=evidence)


@dataclass
class _Guesses:
    """The inputs that have a text in which the model knows no word."""

    count: int = 0
    first: int = 0  # counted from 1

    def add(self, positions: Sequence[int], earlier_inputs: int) -> None:
        if self.count == 0 and len(positions) > 0:
            self.first = earlier_inputs + positions[0] + 1
        self.count += len(positions)

    def report(self, inputs: int) -> None:
        if self.count:
            warn(
                f"{self.count:,} of {inputs:,} input(s) have a text with no word that the model knows, so their "
                f"results are guesses. The first is input {self.first:,}. Check its language and its column."
            )


def _are_plain_texts(source: Any, columns: Columns) -> TypeGuard[Sequence[str]]:
    """A classifier needs no records of those, which would take as long to make as a linear head takes to predict."""
    takes_texts = columns.layout.has_classes and columns.roles == [TEXT] and not columns.asked
    return takes_texts and isinstance(source, list | tuple) and set(map(type, source)) == {str}


def _report_share(report: Report, share: float, *, done: int, block: int, total: int | None) -> None:
    """A bar without a total shows a count."""
    reached = done + share * block
    report(reached, "" if total else f"{reached:,.0f} done")


def _noting_ids(records: Iterator[Record], ids: deque[Any]) -> Iterator[Record]:
    for record in records:
        ids.append(record.id())
        yield record
