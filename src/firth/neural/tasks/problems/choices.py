"""One pass for each option with the context, and a softmax across them."""

import string
from typing import Any

from torch import Tensor
from torch.nn import functional

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError, brief
from firth.data.labelled.records import LABEL, OPTIONS, TEXT, Layout, Record, as_label, is_list, is_missing
from firth.data.scores import Score, scored
from firth.models.task_model import Prediction
from firth.neural.tasks.backbone import Backbone, Units
from firth.neural.tasks.problems import problem
from firth.neural.tasks.problems.labels import prediction
from firth.neural.tasks.problems.problem import Example, Facts, Item, Problem

QUESTION = "question"
NAMINGS = ("0", "1", "A", "a", "text")  # what the first option is called


class Choices(Problem):
    layout = Layout(
        {
            TEXT: "context premise passage article startphrase text sentence goal question prompt",
            OPTIONS: "options choices endings alternatives candidates",
            LABEL: "label answer answerkey correct gold target",
        },
        {QUESTION: "question"},
    )

    @classmethod
    def facts_of(cls, records: list[Record], rules: int) -> Facts:
        rows = [(record.label(), _options(record)) for record in records]
        fits = {naming: sum(label in _names(naming, options) for label, options in rows) for naming in NAMINGS}
        if fits["0"] == fits["1"] == len(rows):
            raise InvalidValueError(
                "No label names a first or a last option, so they may count from 0 or from 1. Use letters."
            )
        return {"first_option": max(NAMINGS, key=fits.__getitem__)}

    @property
    def outputs(self) -> int:
        return 1

    def examples(self, records: list[Record], labelled: bool) -> list[Example]:
        examples = []
        for record in records:
            names = _names(self.facts["first_option"], options := _options(record))
            if labelled and record.label() not in names:
                raise record.fault(f"the label {brief(record.label())} is none of {brief(names)}.")
            context = " ".join(filter(None, map(record.text, (TEXT, QUESTION))))
            examples.append(Example((context, *options), names.index(record.label()) if labelled else None, names))
        return examples

    def items(self, example: Example, units: list[Units], backbone: Backbone) -> list[Item]:
        return [Item([backbone.joined(units[0].values, option.values) for option in units[1:]], example.target)]

    def loss(self, scores: Tensor, items: list[Item]) -> Tensor:
        across = problem.side_by_side(scores, items, problem.IMPOSSIBLE)[..., 0]
        return functional.cross_entropy(across, problem.targets_of(items, scores))

    def result(self, example: Example, items: list[Item], scores: list[Float32s]) -> Prediction:
        return prediction(example.extra, scores[0][:, 0])

    def is_unknown(self, example: Example, units: list[Units]) -> bool:
        """The options may stand without a context."""
        return super().is_unknown(example, units if example.texts[0] else units[1:])

    def score(self, name: str, examples: list[Example], results: list[Any]) -> Score:
        hits = sum(one.extra[one.target] == result.label for one, result in zip(examples, results, strict=True))
        return scored(name, {"accuracy": hits / len(examples)}, len(examples))


def _options(record: Record) -> list[str]:
    """A row with fewer options than the table has columns leaves the last ones empty."""
    given = record.structure(OPTIONS)
    given = given.get("text") if isinstance(given, dict) else given
    options = ["" if is_missing(text) else as_label(str(text)) for text in (given if is_list(given) else [])]
    while options and not options[-1]:
        options.pop()
    if len(options) < 2:
        raise record.fault(f"expected a list of two or more options, not {brief(record.values.get(OPTIONS))}.")
    return options


def _names(first: str, options: list[str]) -> list[str]:
    if first == "text":
        return options
    letters = {"A": string.ascii_uppercase, "a": string.ascii_lowercase}.get(first, "")
    return [letters[i] if i < len(letters) else str(i + (first != "0")) for i in range(len(options))]
