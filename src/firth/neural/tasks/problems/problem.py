"""What a task says: how records become examples and sequences, what its head must learn, and how it is scored."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from copy import copy
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from firth.base.arrays import Float32s
from firth.data.labelled import one_or_two_texts
from firth.data.labelled.columns import Columns, NamedColumns
from firth.data.labelled.records import ColumnLayout, Record
from firth.data.scores import Score
from firth.data.text.vocabulary import Text
from firth.neural.tasks.backbone import Backbone, InputSequence
from firth.neural.tasks.units import Units

PADDING_SCORE = -1e4


class Example(NamedTuple):
    """A record as its problem reads it. Each problem says what its `target` and its `extra` are.

    A checkpoint holds a digest of its `repr`, so a new name for it or for a field would refuse every resume.
    """

    texts: tuple[Text, ...]
    target: Any = None
    extra: Any = None


class Item(NamedTuple):
    """The sequences behind one term of the loss. A long text has an item for each window."""

    sequences: list[InputSequence]
    target: Any = None
    extra: Any = None

    @property
    def tokens(self) -> int:
        return sum(sequence.length for sequence in self.sequences)

    @property
    def rows(self) -> int:
        return sum(len(sequence.rows) for sequence in self.sequences)


@dataclass(frozen=True, kw_only=True)
class Problem(ABC):
    """A problem's fields are its facts: all that it knows beside the weights, as JSON's types.

    They are learnt from the training records or read from a published head, and a save and an export keep them under
    their names. Those with a default are for published heads, and are only kept where they differ from it.
    """

    layout: ClassVar[ColumnLayout]
    pools: ClassVar[bool] = True  # the head reads each sequence's summary, or else its units
    pairs: ClassVar[bool] = True  # a sequence has two texts

    rules: int  # the version of the tokenizer's rules by which raw text is split
    reads_pairs: bool = False  # as well as single texts, since a published head does not say which it learnt from

    @classmethod
    @abstractmethod
    def learnt_from(cls, records: list[Record], rules: int) -> Self: ...

    @property
    @abstractmethod
    def outputs(self) -> int:
        """How many scores the head gives for each row."""

    @abstractmethod
    def examples(self, records: list[Record], labelled: bool) -> list[Example]: ...

    @abstractmethod
    def items(self, example: Example, units: list[Units], backbone: Backbone) -> list[Item]:
        """`units` are those of the example's texts."""

    @abstractmethod
    def loss(self, scores: Tensor, items: list[Item]) -> Tensor:
        """The mean loss, from the scores of all the items' rows."""

    @abstractmethod
    def result(self, example: Example, items: list[Item], scores: list[Float32s]) -> Any:
        """What `predict` gives for the example. Each of its items has scores, which are rows by outputs."""

    @abstractmethod
    def score(self, name: str, examples: list[Example], results: list[Any]) -> Score: ...

    @property
    def known_labels(self) -> list[str]:
        return []

    def facts(self) -> dict[str, Any]:
        """The keywords that make this problem again."""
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
            return one_or_two_texts.columns_for(self.layout.has_numbers, labelled, asked, self.known_labels)
        return Columns(self.layout, labelled, asked, remembered, self.known_labels)

    def is_guess(self, example: Example, units: list[Units]) -> bool:
        """Whether the result rests on a text in which the model knows no word."""
        return not all(text.has_known_word for text in units)

    def group(self, example: Example) -> Hashable:
        """Examples of one group are held out together."""
        return text_key(example)


def text_key(example: Example) -> tuple[str, ...]:
    """Examples whose texts differ only in their spaces have the same key."""
    return tuple(map(_with_single_spaces, example.texts))


def _with_single_spaces(text: Text) -> str:
    return " ".join(text.split() if isinstance(text, str) else map(str, text))


def sequences_of(items: list[Item]) -> list[InputSequence]:
    return [sequence for item in items for sequence in item.sequences]


def scores_by_item(scores: Tensor, items: list[Item]) -> Tensor:
    """The result is items by rows by outputs. An item with fewer rows is padded with scores that a softmax ignores."""
    by_item = scores.split([item.rows for item in items])
    return pad_sequence(list(by_item), batch_first=True, padding_value=PADDING_SCORE)


def targets_of(items: list[Item], device: torch.device) -> Tensor:
    return torch.tensor([item.target for item in items], device=device)
