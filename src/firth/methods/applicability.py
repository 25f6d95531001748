"""The one place where an option is refused that would have no effect."""

from collections.abc import Collection, Mapping
from numbers import Real
from typing import NamedTuple

from firth.base.errors import InvalidValueError, option
from firth.base.options import RESTRICT
from firth.methods.tasks import Task


class Purpose(NamedTuple):
    meant_for: str
    default: object = None  # which, like None, counts as not given


_NEURAL = Purpose("neural methods")
_COLUMN = Purpose("task models")
PURPOSES = {
    # Of training
    "dev": _NEURAL,
    "minutes": _NEURAL,
    "device": _NEURAL,
    "precision": _NEURAL,
    "deterministic": Purpose("static methods", default=False),
    "start": Purpose("methods that learn step by step, and not those that are computed afresh"),
    "freeze": Purpose("methods that go on from a table of words", default=False),
    # Of fine-tuning
    "hidden": Purpose("frozen models", default=Task.hidden),
    "layer_decay": Purpose("a BERT or GPT that is not frozen", default=1),
    "language_weight": Purpose("a GPT that is not frozen", default=0),
    # Of evaluation
    "column": _COLUMN,
    "second_column": _COLUMN,
    "label_column": _COLUMN,
    "option_columns": _COLUMN,
    "layer": Purpose("benchmarks of words"),
    "rule": Purpose("benchmarks of words", default="3cosadd"),
    "restrict": Purpose("benchmarks of words", default=RESTRICT),
    "subwords": Purpose("benchmarks of words", default=True),
}


def refuse_unused(options: Mapping[str, object], taken: Collection[str], subject: str) -> None:
    """Refuse the first of the options that was given, and that `subject` does not take."""
    for name, value in options.items():
        purpose = PURPOSES[name]
        is_default = value is None or (isinstance(value, Real | str) and value == purpose.default)
        if not is_default and name not in taken:
            raise InvalidValueError(f"{option(name)} is for {purpose.meant_for}. Leave it out for {subject}.")
