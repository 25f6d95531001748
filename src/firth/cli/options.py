"""Arguments that several commands take."""

from typing import Annotated

from cyclopts import Parameter


def _refuse_options(kind: object, value: str | list[str]) -> None:
    for name in [value] if isinstance(value, str) else value:
        if name.startswith("-") and name != "-":
            raise ValueError(f"There is no option {name}. See --help.")


def words_in(file: str | None) -> list[str] | None:
    """The words of a file that has one to a line."""
    from firth.files import as_path, read_lines

    return None if file is None else [word for line in read_lines(as_path(file)) if (word := line.strip(" \t"))]


FILE_OR_STANDARD_INPUT = Parameter(allow_leading_hyphen=True, validator=_refuse_options)

Model = Annotated[str, FILE_OR_STANDARD_INPUT, Parameter(help="A firth model, or a word2vec, GloVe or fastText file.")]
Json = Annotated[bool, Parameter(help="Print JSON instead of a table.")]
Overwrite = Annotated[bool, Parameter(help="Replace the output if it exists.")]
K = Annotated[int, Parameter(name=["-k", "--k"], help="How many words to show.")]
Threads = Annotated[int | None, Parameter(help="By default, every core that firth may use.")]
Encoding = Annotated[str | None, Parameter(help="Of text that is not UTF-8: gbk, big5, utf-16, latin-1...")]
Column = Annotated[str | None, Parameter(help="The column of a CSV, TSV or JSON Lines file that holds the text.")]
