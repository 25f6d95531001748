"""What a task says to a network: how examples become sequences, what its head must learn, and what that gives."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from firth.base.arrays import Float32s
from firth.models.tasks.definition import Example as Example
from firth.models.tasks.definition import TaskDefinition
from firth.neural.tasks.backbone import Backbone, InputSequence
from firth.neural.tasks.units import Units

PADDING_SCORE = -1e4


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


class Problem(TaskDefinition):
    pools: ClassVar[bool] = True  # the head reads each sequence's summary, or else its units
    pairs: ClassVar[bool] = True  # a sequence has two texts

    @property
    @abstractmethod
    def outputs(self) -> int:
        """How many scores the head gives for each row."""

    @abstractmethod
    def items(self, example: Example, units: list[Units], backbone: Backbone) -> list[Item]:
        """`units` are those of the example's texts."""

    @abstractmethod
    def loss(self, scores: Tensor, items: list[Item]) -> Tensor:
        """The mean loss, from the scores of all the items' rows."""

    @abstractmethod
    def result(self, example: Example, items: list[Item], scores: list[Float32s]) -> Any:
        """What `predict` gives for the example. Each of its items has scores, which are rows by outputs."""

    def first_bias(self, items: list[Item]) -> Tensor | None:
        """The head's bias before it learns from these items, if that is not to be random."""
        return None

    def tuned_on(self, examples: list[Example], results: list[Any]) -> tuple[Self, list[Any]]:
        """The problem with any facts that are fitted on held-out results, and the results that it then gives."""
        return self, results

    def is_guess(self, example: Example, units: list[Units]) -> bool:
        """Whether the result rests on a text in which the model knows no word."""
        return not all(text.has_known_word for text in units)


def sequences_of(items: list[Item]) -> list[InputSequence]:
    return [sequence for item in items for sequence in item.sequences]


def scores_by_item(scores: Tensor, items: list[Item]) -> Tensor:
    """The result is items by rows by outputs. An item with fewer rows is padded with scores that a softmax ignores."""
    by_item = scores.split([item.rows for item in items])
    return pad_sequence(list(by_item), batch_first=True, padding_value=PADDING_SCORE)


def targets_of(items: list[Item], device: torch.device) -> Tensor:
    return torch.tensor([item.target for item in items], device=device)
