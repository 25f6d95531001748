"""Arguments that several commands take."""

from dataclasses import dataclass
from typing import Annotated, Any, cast

from cyclopts import Parameter

import firth
from firth.base.errors import InvalidValueError, brief, option
from firth.base.options import ComputePrecision
from firth.base.options import Layer as LayerChoice


def _refuse_options(kind: object, value: str | list[str] | None) -> None:
    for name in [value] if isinstance(value, str) else value or ():
        if name.startswith("-") and name != "-":
            raise ValueError(f"There is no option {name}. See --help.")


def words_in(file: str | None) -> list[str] | None:
    """The words of a file that has one to a line."""
    from firth.base.files import as_path, read_lines

    return None if file is None else [word for line in read_lines(as_path(file)) if (word := line.strip(" \t"))]


def layer_named(name: str | None) -> LayerChoice | None:
    if name is None or name in ("mean", "all"):
        return cast(LayerChoice | None, name)
    try:
        numbers = [int(part) for part in name.split(",")]
    except ValueError:
        raise InvalidValueError(
            f"{option('layer')} is a number, several with commas, or mean; not {brief(name)}."
        ) from None
    return numbers if len(numbers) > 1 else numbers[0]


def vectors_in(model: str) -> "firth.Vectors":
    """Static vectors, or a language model's table."""
    from firth.models.lookup_tables import table_of

    return table_of(Loading().load(model))


FILE_OR_STANDARD_INPUT = Parameter(allow_leading_hyphen=True, validator=_refuse_options)

Model = Annotated[
    str,
    FILE_OR_STANDARD_INPUT,
    Parameter(
        help="A firth model, a word2vec, GloVe or fastText file, a Hugging Face id or folder, or an ELMo folder."
    ),
]
Json = Annotated[bool, Parameter(help="Print JSON instead of a table.")]
Overwrite = Annotated[bool, Parameter(help="Replace the output if it exists.")]
K = Annotated[int, Parameter(name=["-k", "--k"], help="How many words to show.")]
Threads = Annotated[int | None, Parameter(help="By default, every core that firth may use.")]
Encoding = Annotated[str | None, Parameter(help="Of text that is not UTF-8: gbk, big5, utf-16, latin-1...")]
Column = Annotated[str | None, Parameter(help="The column of a CSV, TSV or JSON Lines file that holds the text.")]
Device = Annotated[str | None, Parameter(help="Where a network runs: cpu, cuda or mps. By default a GPU, if any.")]
Precision = Annotated[
    ComputePrecision | None,
    Parameter(help="Of a network's arithmetic. float32 is exact; int8, for BERT and GPT, is fastest."),
]
Layer = Annotated[
    str | None,
    Parameter(
        help="Of a language model: a number, with 0 for the input; several with commas; or mean.",
        allow_leading_hyphen=True,
    ),
]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Loading:
    device: Device = None
    precision: Precision = None
    lowercase: Annotated[bool | None, Parameter(negative="--no-lowercase")] = None
    """Whether a published model reads text in lower case. By default as it was published."""

    def load(self, model: str) -> Any:
        """Of a task model, its encoder."""
        from firth.models.task_model import encoder_of

        return encoder_of(firth.load(model, **vars(self)))


@Parameter(name="*", group="Columns")
@dataclass(frozen=True, kw_only=True)
class TextColumns:
    column: str | None = None
    """The name or number of the column with the text, the first of two, the context, or the question."""
    second_column: str | None = None
    """That with the second text, or the passage."""
    option_columns: Annotated[list[str] | None, Parameter(consume_multiple=True, negative_iterable=())] = None
    """Those with the options of a choice."""


@Parameter(name="*", group="Columns")
@dataclass(frozen=True, kw_only=True)
class TaskColumns(TextColumns):
    label_column: str | None = None
    """That with the label, the score, the tags or the answer."""
