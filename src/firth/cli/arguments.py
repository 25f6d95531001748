"""Single arguments that several commands take."""

from typing import Annotated, cast

from cyclopts import Parameter

from firth.base.errors import InvalidValueError, brief, option
from firth.base.options import ComputePrecision, InputFormat
from firth.base.options import Layer as LayerChoice


def _refuse_mistyped_options(kind: object, value: str | list[str] | None) -> None:
    """Where - stands for standard input, the parser would take a mistyped option for a file."""
    names = [value] if isinstance(value, str) else value
    for name in names or ():
        if name.startswith("-") and name != "-":
            raise ValueError(f"There is no option {name}. See --help.")


FILE_OR_STANDARD_INPUT = Parameter(allow_leading_hyphen=True, validator=_refuse_mistyped_options)
OUTPUT_NAMES = ("-o", "--output")
K_NAMES = ("-k", "--k")

File = Annotated[str, FILE_OR_STANDARD_INPUT]
Files = Annotated[list[str], FILE_OR_STANDARD_INPUT]
Sources = Annotated[Files, Parameter(help="Files, folders, globs or a prepared corpus; - is standard input.")]
Model = Annotated[
    File,
    Parameter(
        help="A firth model, a word2vec, GloVe or fastText file, a Hugging Face id or folder, or an ELMo folder."
    ),
]
Json = Annotated[bool, Parameter(help="Print JSON instead of a table.")]
Overwrite = Annotated[bool, Parameter(help="Replace the output if it exists.")]
K = Annotated[int, Parameter(name=K_NAMES, help="How many words to show.")]
Exact = Annotated[bool, Parameter(help="Pass by the approximate index, if the model has one.")]
Threads = Annotated[int | None, Parameter(help="By default, every core that firth may use.")]
Encoding = Annotated[str | None, Parameter(help="Of text that is not UTF-8: gbk, big5, utf-16, latin-1...")]
Column = Annotated[str | None, Parameter(help="The column of a table that holds the text.")]
IdColumn = Annotated[str | None, Parameter(help="A column of your own ids, which is carried into the output.")]
InputFormatOption = Annotated[
    InputFormat | None, Parameter(help="The kind of the files. By default their extension or their signature tells.")
]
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


def words_in(file: str | None) -> list[str] | None:
    """The words of a file that has one to a line."""
    from firth.base.files import as_path, read_lines

    if file is None:
        return None
    words = (line.strip(" \t") for line in read_lines(as_path(file)))
    return [word for word in words if word]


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
