"""The options by which a command reads its corpus. Each field is an option, and its docstring is the help."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from firth.base.options import PHRASE_THRESHOLD, Documents, TokenizerName
from firth.cli.arguments import Column, Encoding, InputFormatOption


@Parameter(name="*", group="Corpus")
@dataclass(frozen=True, kw_only=True)
class CorpusOptions:
    tokenizer: TokenizerName | None = None
    """words, the default, takes raw English or Chinese; whitespace takes prepared tokens or item ids as they are."""
    lowercase: Annotated[bool | None, Parameter(negative="--no-lowercase")] = None
    """By default on, except with the whitespace tokenizer."""
    dictionary: str | None = None
    """A file of terms to keep whole, one to a line."""
    stop_words: str | None = None
    """A file of words that get no vector, one to a line or between commas. Not for language models."""
    encoding: Encoding = None
    input_format: InputFormatOption = None
    column: Column = None
    group_by: str | None = None
    """For a log with a row for each event: the column, such as the user, whose rows make one sequence of ids."""
    order_by: str | None = None
    """The column of numbers or times that orders each sequence. By default the order of the rows."""
    documents: Documents = "blank-lines"
    """What ends a document."""
    min_count: int | None = None
    """Rarer words are left out. By default 5, or as in a prepared corpus; for contrastive, 1."""
    max_words: int | None = None
    """Keep only so many of the most frequent words."""
    phrases: bool = False
    """Join words that mostly stand together, such as new_york."""
    phrase_threshold: float = PHRASE_THRESHOLD
    """The least NPMI of a phrase, up to 1. Higher gives fewer phrases."""
    phrase_rounds: int = 1
    """Each further round joins the phrases into longer ones."""

    @property
    def files(self) -> list[str | None]:
        """Those that the options name, which no output may replace."""
        return [self.dictionary, self.stop_words]


USUAL_READING = CorpusOptions()
