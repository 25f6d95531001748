"""What a task says: how records become examples and passes, what its head must learn, and how it is scored."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from firth.base.arrays import Float32s
from firth.base.options import FIRST_RULES
from firth.data.labelled.records import Layout, Record
from firth.data.scores import Score
from firth.data.text.vocabulary import Text
from firth.neural.tasks.backbone import Backbone, Pass, Units

IMPOSSIBLE = -1e4  # the score of padding

Facts = dict[str, Any]
"""What a problem learnt from its training records, as JSON's types."""


class Example(NamedTuple):
    texts: tuple[Text, ...]
    target: Any = None
    extra: Any = None


class Item(NamedTuple):
    """The passes behind one term of the loss. A long text has an item for each window."""

    passes: list[Pass]
    target: Any = None
    extra: Any = None

    @property
    def tokens(self) -> int:
        return sum(one.length for one in self.passes)

    @property
    def rows(self) -> int:
        return sum(len(one.rows) for one in self.passes)


class Problem(ABC):
    layout: ClassVar[Layout]
    pools: ClassVar[bool] = True  # the head reads each sequence's summary, or else its tokens
    pairs: ClassVar[bool] = True

    def __init__(self, facts: Facts) -> None:
        self.facts = facts

    @property
    def rules(self) -> int:
        """The version of the tokenizer's rules by which raw text is split."""
        return self.facts.get("rules", FIRST_RULES)

    @classmethod
    @abstractmethod
    def facts_of(cls, records: list[Record], rules: int) -> Facts: ...

    @property
    @abstractmethod
    def outputs(self) -> int:
        """Of the head, for each row."""

    @abstractmethod
    def examples(self, records: list[Record], labelled: bool) -> list[Example]: ...

    @abstractmethod
    def items(self, example: Example, units: list[Units], backbone: Backbone) -> list[Item]:
        """`units` are those of the example's texts."""

    @abstractmethod
    def loss(self, scores: Tensor, items: list[Item]) -> Tensor:
        """The mean, from the scores of all the items' rows."""

    @abstractmethod
    def result(self, example: Example, items: list[Item], scores: list[Float32s]) -> Any: ...

    @abstractmethod
    def score(self, name: str, examples: list[Example], results: list[Any]) -> Score: ...

    def is_unknown(self, example: Example, units: list[Units]) -> bool:
        """Whether the result rests on a text in which the model knows no word."""
        return not all(text.has_known_word for text in units)

    def group(self, example: Example) -> Any:
        """Examples of one group are held out together."""
        return text_key(example)


def text_key(example: Example) -> tuple[str, ...]:
    return tuple(" ".join(text.split() if isinstance(text, str) else map(str, text)) for text in example.texts)


def side_by_side(scores: Tensor, items: list[Item], padding: float) -> Tensor:
    """Items by rows by outputs."""
    return pad_sequence(list(scores.split([item.rows for item in items])), True, padding)


def targets_of(items: list[Item], like: Tensor) -> Tensor:
    return torch.tensor([item.target for item in items], device=like.device)
