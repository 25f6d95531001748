"""Examples to train or to score on: their checks, and the part that is held out."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from firth.base.collector import collector_paused
from firth.base.errors import InvalidValueError, warn
from firth.base.options import InputFormat
from firth.data.labelled import record_sources
from firth.data.labelled.columns import Columns, NamedColumns
from firth.data.labelled.record_sources import name_of_source
from firth.data.labelled.records import Record
from firth.data.text.vocabulary import Text
from firth.models.task_model import Examples
from firth.models.tasks.definition import Example, TaskDefinition, text_key

HELD_OUT_SHARE = 0.1
MOST_HELD_OUT = 2000
HELD_OUT_SLACK = 1.5  # a group stays in train if it would take dev past so many times its wanted size


@dataclass(frozen=True)
class TrainingData:
    definition: TaskDefinition
    examples: list[Example]
    dev: list[Example] | None  # if the user gave them
    columns: NamedColumns  # for the model to remember


@collector_paused()
def read_training_data(
    kind: type[TaskDefinition],
    train: Examples,
    dev: Examples | None,
    encoding: str | None,
    input_format: InputFormat | None,
    rules: int,
    column_keywords: Mapping[str, Any],
) -> TrainingData:
    record_sources.refuse_idle_format(input_format, train, dev)
    read = partial(record_sources.read, encoding=encoding, input_format=input_format)
    columns = kind.columns_class(kind.layout, labelled=True, asked=Columns.asked_for(**column_keywords))
    records = read(train, columns)
    _require_some(records, train)
    remembered = columns.to_remember(records[0])
    definition = kind.learnt_from(records, rules)
    examples = labelled_examples(definition, records, train)
    del records
    if dev is None:
        return TrainingData(definition, examples, None, remembered)
    dev_columns = definition.columns(labelled=True, asked=columns.asked, remembered=remembered)
    return TrainingData(definition, examples, labelled_examples(definition, read(dev, dev_columns), dev), remembered)


def _require_some(found: list[Any], source: Any) -> None:
    if not found:
        raise InvalidValueError(f"There are no examples in {name_of_source(source)}.")


def labelled_examples(definition: TaskDefinition, records: list[Record], source: Any) -> list[Example]:
    examples = definition.examples(records, labelled=True)
    _require_some(examples, source)
    empty = [number for number, example in enumerate(examples, 1) if any(map(_is_blank, example.texts))]
    if empty:
        where = f"The first is example {empty[0]:,} of {name_of_source(source)}"
        warn(f"{len(empty):,} example(s) have an empty text. {where}. Remove rows such as totals.")
    return examples


def _is_blank(text: Text) -> bool:
    return not text or (isinstance(text, str) and text.isspace())


def hold_out(definition: TaskDefinition, examples: list[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """Splits the examples into train and dev. Whole groups are held out, so that no text is on both sides."""
    groups = _groups(definition, examples)
    wanted = min(HELD_OUT_SHARE * len(examples), MOST_HELD_OUT)
    order = np.random.default_rng(seed).permutation(len(groups))
    held: set[int] = set()
    for number in order[1:]:  # one group at least stays in train
        group = groups[number]
        if len(held) < wanted and len(held) + len(group) <= HELD_OUT_SLACK * wanted:
            held.update(group)
    train = [example for number, example in enumerate(examples) if number not in held]
    dev = [examples[number] for number in sorted(held)]
    return train, dev


def count_repeats(train: list[Example], dev: list[Example]) -> int:
    """Counts the dev examples that stand in train too, and warns of them."""
    seen = {text_key(example) for example in train}
    count = len([example for example in dev if text_key(example) in seen])
    if count:
        warn(f"{count:,} of the {len(dev):,} dev examples also stand in train, which flatters the score.")
    return count


def _groups(definition: TaskDefinition, examples: list[Example]) -> list[list[int]]:
    groups: dict[Hashable, list[int]] = {}
    for number, example in enumerate(examples):
        groups.setdefault(definition.group(example), []).append(number)
    return list(groups.values())
