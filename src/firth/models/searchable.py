"""What `load` must know of a `Collection`, which lies in a layer above."""

from abc import ABC, abstractmethod
from typing import Any

from firth.data.text.vocabulary import TextsById
from firth.models.encoder import Encoder


class Searchable(TextsById, ABC):
    """Where a model is wanted, it stands for the model that it holds."""

    @property
    @abstractmethod
    def model(self) -> Encoder: ...

    @abstractmethod
    def info(self) -> dict[str, Any]: ...
