"""What `firth.finetune` gives, and what that predicts. This module needs no PyTorch."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from firth.base.files import PathLike
from firth.base.options import Format
from firth.models.encoder import Encoder

Examples = PathLike | Iterable[Any]
"""A file, or records: mappings, or tuples with the label last."""


@dataclass(frozen=True)
class Prediction:
    """Of `Classify`, `Pair` and `Choice`."""

    label: str
    probability: float
    probabilities: dict[str, float]


@dataclass(frozen=True)
class Rating:
    """Of `Similarity`, on the scale of the training data; and of a published model with one output."""

    score: float


@dataclass(frozen=True)
class Ratings:
    """Of a published regression with several outputs, by their names."""

    scores: dict[str, float]


@dataclass(frozen=True)
class Span:
    """Of `Answer`: `text` is `passage[start:end]`."""

    text: str
    start: int
    end: int
    probability: float


@dataclass(frozen=True)
class Entity(Span):
    label: str


@dataclass(frozen=True)
class Tagging:
    """Of `Tag`. Entity tags are always a valid BIO sequence."""

    words: list[str]
    offsets: list[tuple[int, int]]
    tags: list[str]
    probabilities: list[float]
    entities: list[Entity]


class TaskModel(ABC):
    """Get one from `firth.finetune` or `firth.load`."""

    @property
    @abstractmethod
    def encoders(self) -> list[Encoder]:
        """The fine-tuned model, or the frozen ones."""

    def predict(
        self,
        inputs: Examples,
        *,
        encoding: str | None = None,
        column: str | None = None,
        second_column: str | None = None,
        option_columns: Sequence[str] | None = None,
        progress: bool = False,
    ) -> list[Any]:
        """A result for each input, in order: texts, tuples of texts, mappings, or the rows of a `pathlib.Path`."""
        columns = {"column": column, "second_column": second_column, "option_columns": option_columns}
        return list(self.iter_predict(inputs, encoding=encoding, progress=progress, **columns))

    @abstractmethod
    def info(self) -> dict[str, Any]:
        """The task, its labels, the encoders, the learned mix and the training history, as JSON's types."""

    @abstractmethod
    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Save everything, the encoders too, as a folder in firth's own format."""

    @abstractmethod
    def export(self, path: PathLike, format: Format | None = None, *, overwrite: bool = False) -> None:
        """Write a fine-tuned BERT or GPT with its head, as `huggingface`, or `onnx` if the name ends so."""

    @abstractmethod
    def iter_predict(
        self, inputs: Examples, *, encoding: str | None = None, progress: bool = False, **columns: Any
    ) -> Iterator[Any]:
        """The results of `predict`, for which it reads and holds one block of the inputs at a time."""

    @abstractmethod
    def score(self, examples: Examples, progress: bool, **reading: Any) -> Any:
        """What `firth.evaluate` gives."""

    def __repr__(self) -> str:
        facts = self.info()
        return f"<TaskModel: {facts['task']}, on {' and '.join(part['method'] for part in facts['encoders'])}>"


def encoder_of(model: Encoder | TaskModel) -> Encoder:
    return model.encoders[0] if isinstance(model, TaskModel) else model
