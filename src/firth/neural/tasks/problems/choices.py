"""One sequence for each option with the context, and a softmax across them."""

import string
from dataclasses import dataclass
from typing import Any, Self

from torch import Tensor
from torch.nn import functional

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError, brief
from firth.data.labelled.records import LABEL, OPTIONS, TEXT, ColumnLayout, Record, as_label, is_list, is_missing
from firth.data.scores import Score, scored
from firth.models.task_model import Prediction
from firth.models.tasks.labels import share_of_commonest
from firth.neural.tasks.backbone import Backbone
from firth.neural.tasks.problems.labels import prediction
from firth.neural.tasks.problems.problem import Example, Item, Problem, scores_by_item, targets_of
from firth.neural.tasks.units import Units

QUESTION = "question"  # the role of a column that follows the context
NAMINGS = ("0", "1", "A", "a", "text")  # what the first option may be called
_LETTERS = {"A": string.ascii_uppercase, "a": string.ascii_lowercase}


@dataclass(frozen=True, kw_only=True)
class Choices(Problem):
    """An example's texts are the context and the options. Its target is an index, and `extra` names the options."""

    layout = ColumnLayout(
        {
            TEXT: "context premise passage article startphrase text sentence goal question prompt",
            OPTIONS: "options choices endings alternatives candidates",
            LABEL: "label answer answerkey correct gold target",
        },
        optional={QUESTION: "question"},
    )

    first_option: str  # one of NAMINGS

    @classmethod
    def learnt_from(cls, records: list[Record], rules: int) -> Self:
        """The naming that fits most labels is taken."""
        fits = dict.fromkeys(NAMINGS, 0)
        for record in records:
            label = record.label()
            options = _options(record)
            for naming in NAMINGS:
                if label in _option_names(naming, options):
                    fits[naming] += 1
        if fits["0"] == fits["1"] == len(records):
            raise InvalidValueError(
                "No label names a first or a last option, so they may count from 0 or from 1. Use letters."
            )
        return cls(first_option=max(NAMINGS, key=fits.__getitem__), rules=rules)

    @property
    def outputs(self) -> int:
        return 1

    def examples(self, records: list[Record], labelled: bool) -> list[Example]:
        examples = []
        for record in records:
            options = [] if record.is_empty() and not labelled else _options(record)
            names = _option_names(self.first_option, options)
            target = _right_option(record, names) if labelled else None
            examples.append(Example((_context(record), *options), target, names))
        return examples

    def items(self, example: Example, units: list[Units], backbone: Backbone) -> list[Item]:
        context, *options = units
        if not options:
            return []
        return [Item([backbone.joined(context.values, option.values) for option in options], example.target)]

    def loss(self, scores: Tensor, items: list[Item]) -> Tensor:
        by_option = scores_by_item(scores, items)[..., 0]
        return functional.cross_entropy(by_option, targets_of(items, scores.device))

    def result(self, example: Example, items: list[Item], scores: list[Float32s]) -> Prediction:
        if not scores:  # of an empty row
            return Prediction("", 0.0, {})
        (rows,) = scores
        return prediction(example.extra, rows[:, 0])

    def is_guess(self, example: Example, units: list[Units]) -> bool:
        """The options may stand without a context."""
        has_context = bool(example.texts[0])
        return super().is_guess(example, units if has_context else units[1:])

    def score(self, name: str, examples: list[Example], results: list[Any]) -> Score:
        hits = 0
        for example, result in zip(examples, results, strict=True):
            if example.extra[example.target] == result.label:
                hits += 1
        return scored(name, {"accuracy": hits / len(examples)}, len(examples))

    def guessing_score(self, examples: list[Example]) -> float:
        return share_of_commonest(example.target for example in examples)


def _context(record: Record) -> str:
    parts = [record.text(TEXT), record.text(QUESTION)]
    return " ".join(part for part in parts if part)


def _options(record: Record) -> list[str]:
    """A row with fewer options than the table has columns leaves the last ones empty."""
    given = record.structure(OPTIONS)
    if isinstance(given, dict):
        given = given.get("text")
    if not is_list(given):
        given = []
    options = ["" if is_missing(text) else as_label(str(text)) for text in given]
    while options and not options[-1]:
        options.pop()
    if len(options) < 2:
        raise record.fault(f"expected a list of two or more options, not {brief(record.values.get(OPTIONS))}.")
    return options


def _option_names(naming: str, options: list[str]) -> list[str]:
    """Past the last letter, options are numbered."""
    if naming == "text":
        return options
    letters = _LETTERS.get(naming, "")
    first_number = 0 if naming == "0" else 1
    return [letters[index] if index < len(letters) else str(first_number + index) for index in range(len(options))]


def _right_option(record: Record, names: list[str]) -> int:
    label = record.label()
    if label not in names:
        raise record.fault(f"the label {brief(label)} is none of {brief(names)}.")
    return names.index(label)
