"""Options that several commands take together. Each field is an option, and its docstring is the help."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from firth.base.options import CHECKPOINT_MINUTES, PHRASE_THRESHOLD, Documents, TokenizerName
from firth.cli.arguments import Column, Encoding


@Parameter(name="*", group="Corpus")
@dataclass(frozen=True, kw_only=True)
class CorpusOptions:
    tokenizer: TokenizerName | None = None
    """words, the default, takes raw English or Chinese; whitespace takes prepared tokens or item ids as they are."""
    lowercase: Annotated[bool | None, Parameter(negative="--no-lowercase")] = None
    """By default on, except with the whitespace tokenizer."""
    dictionary: str | None = None
    """A file of terms to keep whole, one to a line."""
    encoding: Encoding = None
    column: Column = None
    documents: Documents = "blank-lines"
    """What ends a document."""
    min_count: int | None = None
    """Rarer words are left out. By default 5, or as in a prepared corpus."""
    max_words: int | None = None
    """Keep only so many of the most frequent words."""
    phrases: bool = False
    """Join words that mostly stand together, such as new_york."""
    phrase_threshold: float = PHRASE_THRESHOLD
    """The least NPMI of a phrase, up to 1. Higher gives fewer phrases."""
    phrase_rounds: int = 1
    """Each further round joins the phrases into longer ones."""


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


@dataclass(frozen=True, kw_only=True)
class CheckpointOptions:
    checkpoint_minutes: float = CHECKPOINT_MINUTES
    """The time between checkpoints. Ctrl-C and SIGTERM make one too."""
    checkpoint: str | None = None
    """The folder for them, by default the output's name with .checkpoint. A finished run removes it."""
    resume: bool = False
    """Go on from the checkpoint of the same command, if there is one."""


USUAL_READING = CorpusOptions()
USUAL_TEXT_COLUMNS = TextColumns()
USUAL_TASK_COLUMNS = TaskColumns()
USUAL_CHECKPOINTS = CheckpointOptions()
