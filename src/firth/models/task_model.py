"""What `firth.finetune` gives, and what that predicts. This module needs no PyTorch."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError, option
from firth.base.files import PathLike
from firth.base.options import Format, InputFormat, Layer, Pooling, Precision
from firth.data.text.vocabulary import Text
from firth.models.encoder import Encoder
from firth.runtime.threads import limited_threads

if TYPE_CHECKING:
    from firth.data.scores import Score

Examples = PathLike | Iterable[Any]
"""A file, a data frame, a data set of Hugging Face, or records: mappings, or tuples with the label last."""


class _ByLabel:
    """A result whose `probabilities` may wait until they are read.

    With many labels, that mapping takes longer than a linear head's prediction, and ten times the memory of its row.
    """

    _source: tuple[list[str], Any, int]  # the labels, a matrix of probabilities, and the row

    @classmethod
    def of_row(cls, source: tuple[list[str], Any, int], **others: Any) -> Self:
        """For firth's own use."""
        result = cls.__new__(cls)
        result.__dict__.update(others, _source=source)
        return result

    @cached_property
    def probabilities(self) -> dict[str, float]:
        labels, matrix, row = self._source
        return dict(zip(labels, matrix[row].tolist(), strict=True))

    def __getstate__(self) -> dict[str, Any]:
        return fields_of(self)


def fields_of(result: Any) -> dict[str, Any]:
    """Unlike `dataclasses.asdict`, it copies nothing."""
    return {name: getattr(result, name) for name in result.__dataclass_fields__}


@dataclass(frozen=True)
class Prediction(_ByLabel):
    """The result of `Classify`, `Pair` and `Choice`."""

    label: str
    """The likeliest label."""
    probability: float
    """That label's probability."""
    probabilities: dict[str, float] = field()
    """The probability of every label. They add up to 1."""


@dataclass(frozen=True)
class Labelling(_ByLabel):
    """The result of `Classify` with `multi_label`."""

    labels: list[str]
    """Those that the text is given, the likeliest first. There may be none."""
    probabilities: dict[str, float] = field()
    """The probability of every label. Each stands on its own, so they do not add up to 1."""


@dataclass(frozen=True)
class Evidence:
    """An n-gram of a text, and how much it added to a label's score."""

    label: str
    """The label that it speaks for."""
    ngram: str
    """One or more words of the text, or a run of its characters."""
    weight: float
    """What it added to that label's logit."""


@dataclass(frozen=True)
class ExplainedPrediction(Prediction):
    """A `Prediction` with the n-grams that weighed most for its label, the heaviest first."""

    evidence: list[Evidence]
    """Up to five n-grams."""


@dataclass(frozen=True)
class ExplainedLabelling(Labelling):
    """A `Labelling` with the n-grams that weighed most for each of its labels."""

    evidence: list[Evidence]
    """Up to five n-grams for each label."""


@dataclass(frozen=True)
class Rating:
    """The result of `Similarity`, on the scale of the training data; of `Match`, a cosine; and of a published score."""

    score: float
    """Higher means more of what was rated, such as likeness."""


@dataclass(frozen=True)
class Ratings:
    """The result of a published regression with several outputs, by their names."""

    scores: dict[str, float]
    """Each output's number, by its name."""


@dataclass(frozen=True)
class Span:
    """The result of `Answer`. Its `text` is `passage[start:end]`, which is empty if the model abstains."""

    text: str
    """As the passage has it."""
    start: int
    """The offset of its first character."""
    end: int
    """The offset after its last character."""
    probability: float
    """How sure the model is, from 0 to 1."""


@dataclass(frozen=True)
class Entity(Span):
    """A span that `Tag` found, with its type."""

    label: str
    """The type, such as `PER`."""


@dataclass(frozen=True)
class Tagging:
    """The result of `Tag`. Entity tags are always a valid BIO sequence."""

    words: list[str]
    """The text's tokens, in order."""
    offsets: list[tuple[int, int]]
    """Each word's start and end in the text."""
    tags: list[str]
    """A tag for each word, such as `B-PER`."""
    probabilities: list[float]
    """The probability of each word's tag."""
    entities: list[Entity]
    """The spans that the tags mark, in order."""


class TaskModel(ABC):
    """A model that has learnt a task from labelled examples. Get one from `firth.finetune` or `firth.load`."""

    can_explain: ClassVar[bool] = False
    """Whether `predict` takes `explain`."""

    @property
    @abstractmethod
    def encoders(self) -> list[Encoder]:
        """The fine-tuned model, or the frozen ones. A classifier of n-grams alone has none."""

    def predict(
        self,
        inputs: Examples,
        *,
        encoding: str | None = None,
        input_format: InputFormat | None = None,
        column: str | None = None,
        second_column: str | None = None,
        option_columns: Sequence[str] | None = None,
        id_column: str | None = None,
        explain: bool = False,
        abstain: bool | None = None,
        threads: int | None = None,
        progress: bool = False,
    ) -> list[Any]:
        """A result for each input, in order. Its class depends on the task, such as `Prediction` or `Tagging`.

        Args:
            inputs: Texts, tuples of texts, mappings, a data frame or a data set, or a file as a `pathlib.Path`. One
                string alone is one text.
            encoding: The file's encoding. By default UTF-8.
            input_format: The file's kind, such as `csv` or `text`, if its name does not tell it.
            column: The column that holds the text, or the first of two texts.
            second_column: The column that holds the second text.
            option_columns: For `Choice`, the columns that hold the options.
            id_column: The column that holds your ids. Then each item of the list is `(id, result)`.
            explain: For a linear head, give each result its `evidence`: the n-grams that weighed most.
            abstain: Whether a question may get no answer. By default it may if the model has learnt that.
            threads: How many threads to use. By default, every core that firth may use; for a network, as many as
                PyTorch has.
            progress: Show a progress bar on a terminal.

        Returns:
            A `Prediction`, `Labelling`, `Rating`, `Ratings`, `Tagging` or `Span` for each input.

        Raises:
            FirthError: If an input does not suit the task, a file or column cannot be read, or an option does not apply
                to the model.
        """
        results = self.abstaining(abstain).iter_predict(
            inputs,
            encoding=encoding,
            input_format=input_format,
            column=column,
            second_column=second_column,
            option_columns=option_columns,
            id_column=id_column,
            explain=explain,
            progress=progress,
        )
        with limited_threads(threads):
            return list(results)

    def embed(
        self,
        texts: Iterable[Text],
        *,
        pooling: Pooling | None = None,
        layer: Layer | None = None,
        prompt: str | None = None,
        threads: int | None = None,
    ) -> Float32s:
        """A row for each text, from the first of the `encoders`. `Match` trains just these vectors.

        Args:
            texts: Strings, or lists of tokens. One string alone is one text.
            pooling: By default the encoder's own.
            layer: By default the encoder's usual one.
            prompt: The name of one of the encoder's `prompts`, such as `query`. By default its default one.
            threads: How many threads to use. By default, every core that firth may use; for a network, as many as
                PyTorch has.

        Returns:
            A float32 array with a row for each text, in order.

        Raises:
            FirthError: If the model has no encoder, or that lacks the pooling, layer or prompt.
        """
        with limited_threads(threads):
            return encoder_of(self).embed(texts, pooling=pooling, layer=layer, prompt=prompt)

    def shrink(self, *, max_features: int | None = None, precision: Precision | None = None) -> "TaskModel":
        """A smaller copy of a classifier of n-grams. A network is refused.

        Args:
            max_features: Keep only so many n-grams, those that matter most.
            precision: Store the weights as `float32`, `float16` or `int8`. By default they keep their precision.

        Returns:
            The copy. This model stays as it is.

        Raises:
            FirthError: If the model is a network, or an option is out of range.
        """
        raise InvalidValueError("Only a classifier of n-grams can be shrunk. For a network, export it to onnx in int8.")

    def abstaining(self, abstain: bool | None) -> "TaskModel":
        """For firth's own use: the model as the option `abstain` has it."""
        if abstain is not None:
            raise InvalidValueError(f"{option('abstain')} is for models that answer questions. Leave it out.")
        return self

    @abstractmethod
    def info(self) -> dict[str, Any]:
        """The task, its labels, the encoders, the learned mix and the training history, as JSON's types.

        Returns:
            A dictionary that `json.dumps` takes.
        """

    @abstractmethod
    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Save everything, the encoders too, in firth's own format.

        Args:
            path: The folder to save to.
            overwrite: Replace a firth model that is there.

        Raises:
            FirthError: If the folder is there and `overwrite` is not set, holds something that firth did not write, or
                cannot be written.
        """

    @abstractmethod
    def export(self, path: PathLike, format: Format | None = None, *, overwrite: bool = False) -> None:
        """Write a fine-tuned BERT or GPT with its head, for other tools. Trained vectors go to sentence-transformers.

        Args:
            path: The folder or file to write.
            format: `huggingface`, `onnx` or `firth`. By default `onnx` if the name ends so, or else `huggingface`.
            overwrite: Replace an output that is there.

        Raises:
            FirthError: If the format does not suit the model, or the output is there and `overwrite` is not set, or
                cannot be written.
        """

    @abstractmethod
    def iter_predict(
        self,
        inputs: Examples,
        *,
        encoding: str | None = None,
        input_format: InputFormat | None = None,
        explain: bool = False,
        progress: bool = False,
        **keywords: Any,
    ) -> Iterator[Any]:
        """For firth's own use: the results of `predict`, with one block of the inputs in memory at a time."""

    @abstractmethod
    def score(
        self,
        examples: Examples,
        progress: bool,
        *,
        encoding: str | None = None,
        input_format: InputFormat | None = None,
        **keywords: Any,
    ) -> "Score":
        """For firth's own use: what `firth.evaluate` gives."""

    def __repr__(self) -> str:
        facts = self.info()
        methods = " and ".join(encoder["method"] for encoder in facts["encoders"])
        return f"<TaskModel: {facts['task']}, on {methods or 'n-grams'}>"


def encoder_of(model: Encoder | TaskModel) -> Encoder:
    if not isinstance(model, TaskModel):
        return model
    if not model.encoders:
        raise InvalidValueError(
            "This classifier reads n-grams alone, so it has no vectors. Use it with predict or eval, or name a model."
        )
    return model.encoders[0]
