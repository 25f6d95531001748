"""What a save in firth's own format holds, whatever its kind."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from numpy.typing import NDArray


class Kind(StrEnum):
    VECTORS = "vectors"
    LANGUAGE_MODEL = "language-model"
    TRANSFORMER = "transformer"
    WRAPPED = "wrapped-transformer"  # a network that the transformers library runs
    TASK = "task"
    LINEAR = "linear-classifier"
    FASTTEXT_CLASSIFIER = "fasttext-classifier"
    CORPUS = "corpus"
    CHECKPOINT = "checkpoint"


class Section(StrEnum):
    """Arrays that a save can do without. Each section has a file of its own, which a user may delete."""

    TRAINING = "training"  # output weights, which lookups never read
    INDEX = "index"  # the index of approximate neighbours
    TEXT = "text"  # a prepared corpus as it was written


Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Stored:
    settings: dict[str, Any]  # JSON's types, with the `kind` among them
    words: list[str]
    arrays: Arrays
    sections: dict[Section, Arrays] = field(default_factory=dict)

    @property
    def kind(self) -> Kind:
        return self.settings["kind"]

    def every_array(self) -> list[NDArray[Any]]:
        return [array for arrays in (self.arrays, *self.sections.values()) for array in arrays.values()]
