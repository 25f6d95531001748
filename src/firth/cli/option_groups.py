"""Options that several commands take together. Each field is an option, and its docstring is the help."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter


@Parameter(name="*", group="Columns")
@dataclass(frozen=True, kw_only=True)
class TextColumns:
    column: str | None = None
    """The name or number of the column with the text, the first of two, the context, or the question."""
    second_column: str | None = None
    """That with the second text, or the passage."""
    option_columns: Annotated[list[str] | None, Parameter(consume_multiple=True, negative_iterable=())] = None
    """Those with the options of a choice, or with the wrong answers of a match."""


@Parameter(name="*", group="Columns")
@dataclass(frozen=True, kw_only=True)
class TaskColumns(TextColumns):
    label_column: str | None = None
    """That with the label, the score, the tags or the answer."""
    label_names: Annotated[list[str] | None, Parameter(consume_multiple=True, negative_iterable=())] = None
    """The names of labels or tags that are numbers from 0, or a file with one to a line."""
    label_separator: str | None = None
    """What stands between several labels in a cell. By default it is found from the cells."""


@dataclass(frozen=True, kw_only=True)
class CheckpointOptions:
    checkpoint_minutes: float | None = None
    """The time between checkpoints, by default 10. Ctrl-C and SIGTERM make one too."""
    checkpoint: str | None = None
    """The folder for them, by default the output's name with .checkpoint. A finished run removes it."""
    resume: bool = False
    """Go on from the checkpoint of the same command, if there is one."""


Abstain = Annotated[
    bool | None,
    Parameter(
        negative="--no-abstain", help="Whether a question may get no answer. By default, as the model has learnt."
    ),
]

USUAL_TEXT_COLUMNS = TextColumns()
USUAL_TASK_COLUMNS = TaskColumns()
USUAL_CHECKPOINTS = CheckpointOptions()
