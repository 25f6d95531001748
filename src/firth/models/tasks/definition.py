"""What a task says, whichever model learns it: how records become examples, and how results are scored."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from copy import copy
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple, Self

from firth.data.labelled import one_or_two_texts
from firth.data.labelled.columns import Columns, NamedColumns
from firth.data.labelled.records import ColumnLayout, Record
from firth.data.scores import Score
from firth.data.text.vocabulary import Text


class Example(NamedTuple):
    """A record as its task reads it. Each definition says what its `target` and its `extra` are.

    A checkpoint holds a digest of its `repr`, so a new name for it or for a field would refuse every resume.
    """

    texts: tuple[Text, ...]
    target: Any = None
    extra: Any = None


@dataclass(frozen=True, kw_only=True)
class TaskDefinition(ABC):
    """Its fields are its facts: all that a model knows beside the weights, as JSON's types.

    They are learnt from the training records or read from a published head, and a save and an export keep them under
    their names. Those with a default are only kept where they differ from it.
    """

    layout: ClassVar[ColumnLayout]
    columns_class: ClassVar[type[Columns]] = Columns

    rules: int  # the version of the tokenizer's rules by which raw text is split
    reads_pairs: bool = False  # as well as single texts, since a published head does not say which it learnt from

    @classmethod
    @abstractmethod
    def learnt_from(cls, records: list[Record], rules: int) -> Self: ...

    @abstractmethod
    def examples(self, records: list[Record], labelled: bool) -> list[Example]: ...

    @abstractmethod
    def score(self, name: str, examples: list[Example], results: list[Any]) -> Score: ...

    def guessing_score(self, examples: list[Example]) -> float:
        """The main score of a model that gives all these examples the same, commonest, result."""
        return 0.0

    @property
    def known_labels(self) -> list[str]:
        return []

    def facts(self) -> dict[str, Any]:
        """The keywords that make this definition again."""
        return self.own_facts() | {"rules": self.rules}

    def own_facts(self) -> dict[str, Any]:
        """All but the rules, which a checkpoint keeps apart. Its digest depends on the order of the fields."""
        facts = {}
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name != "rules" and value != field.default:
                facts[field.name] = copy(value)
        return facts

    def columns(self, *, labelled: bool, asked: NamedColumns, remembered: NamedColumns) -> Columns:
        if self.reads_pairs:
            return one_or_two_texts.columns_for(self.layout, labelled, asked, self.known_labels)
        return self.columns_class(self.layout, labelled, asked, remembered, self.known_labels)

    def group(self, example: Example) -> Hashable:
        """Examples of one group are held out together."""
        return text_key(example)


def text_key(example: Example) -> tuple[str, ...]:
    """Examples whose texts differ only in their spaces have the same key."""
    return tuple(map(_with_single_spaces, example.texts))


def _with_single_spaces(text: Text) -> str:
    return " ".join(text.split() if isinstance(text, str) else map(str, text))
