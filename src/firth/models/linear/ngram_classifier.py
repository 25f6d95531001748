"""What the linear head and fastText's classifiers have in common."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Self, get_args

from firth.base.errors import InvalidValueError, check_choice, option, optional_integer
from firth.base.files import PathLike, as_path
from firth.base.options import Format, Precision
from firth.formats import store
from firth.formats.extensions import format_for
from firth.formats.saving.pickling import Copyable
from firth.formats.stored import Stored
from firth.models.task_model import Evidence
from firth.models.tasks.blockwise import BlockwiseTaskModel
from firth.models.tasks.definition import Example

MOST_EVIDENCE = 5  # for a label


class NgramClassifier(BlockwiseTaskModel, Copyable):
    block_size: ClassVar[int] = 8192
    can_explain: ClassVar[bool] = True

    def shrink(self, *, max_features: int | None = None, precision: Precision | None = None) -> Self:
        """A smaller copy.

        Args:
            max_features: Keep only so many n-grams, those that matter most.
            precision: Store the weights as `float32`, `float16` or `int8`. By default they keep their precision.
        """
        if precision is not None:
            check_choice("precision", precision, get_args(Precision))
        return self._shrunk(optional_integer("max_features", max_features), precision)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        store.save(as_path(path), self._stored(), overwrite)

    def export(self, path: PathLike, format: Format | None = None, *, overwrite: bool = False) -> None:
        if format_for(as_path(path), format, "huggingface") != "firth":
            raise InvalidValueError(
                f"A classifier of n-grams is saved only in the firth format. Set {option('format')} to firth; or, for "
                "huggingface and onnx, fine-tune a BERT or GPT with frozen=False (--no-frozen)."
            )
        self.save(path, overwrite=overwrite)

    def evidence(self, examples: list[Example], labels: list[list[str]]) -> list[list[Evidence]]:
        found = []
        for own_labels, weights in zip(labels, self._ngram_weights(texts_of(examples), labels), strict=True):
            by_label = zip(own_labels, weights, strict=True)
            found.append([item for label, added in by_label for item in _weightiest(label, added)])
        return found

    @abstractmethod
    def _ngram_weights(self, texts: list[str], labels: list[list[str]]) -> Iterator[list[dict[str, float]]]:
        """For each text, and each of its labels: what each n-gram adds to that label's score."""

    @abstractmethod
    def _shrunk(self, max_features: int | None, precision: Precision | None) -> Self: ...

    @abstractmethod
    def _stored(self) -> Stored: ...


def texts_of(examples: list[Example]) -> list[str]:
    return [str(example.texts[0]) for example in examples]


def _weightiest(label: str, added: dict[str, float]) -> list[Evidence]:
    heaviest = sorted(added, key=added.__getitem__, reverse=True)[:MOST_EVIDENCE]
    return [Evidence(label, ngram, added[ngram]) for ngram in heaviest if added[ngram] > 0]
