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
    COSINE_TASK = "cosine-task"  # an encoder whose own vectors have learnt a task
    LINEAR = "linear-classifier"
    FASTTEXT_CLASSIFIER = "fasttext-classifier"
    COLLECTION = "collection"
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
    save_name: str | None = None  # if it was read from a folder

    @property
    def kind(self) -> Kind:
        return self.settings["kind"]

    def every_array(self) -> list[NDArray[Any]]:
        return [array for arrays in (self.arrays, *self.sections.values()) for array in arrays.values()]

    @staticmethod
    def with_encoders(settings: dict[str, Any], arrays: Arrays, encoders: list["Stored"]) -> "Stored":
        """An encoder's arrays have its number before their names, and its words are an item of `words`."""
        for number, encoder in enumerate(encoders):
            arrays = arrays | {f"{number}/{name}": array for name, array in encoder.arrays.items()}
        words: Any = [encoder.words for encoder in encoders]
        return Stored(settings | {"encoders": [encoder.settings for encoder in encoders]}, words, arrays)

    def encoders(self) -> list["Stored"]:
        """Those that `with_encoders` was given."""
        found = []
        for number, (settings, words) in enumerate(zip(self.settings["encoders"], self.words, strict=True)):
            prefix = f"{number}/"
            arrays = {name.removeprefix(prefix): own for name, own in self.arrays.items() if name.startswith(prefix)}
            found.append(Stored(settings, list(words), arrays))
        return found
