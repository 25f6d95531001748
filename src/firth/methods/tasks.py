"""Each task's settings. The command line takes its options and their help from here."""

from dataclasses import dataclass, fields, replace
from typing import Annotated, ClassVar, Literal, Self

from firth.methods.base import Epochs
from firth.methods.bounds import Bounds
from firth.methods.neural import BatchSize, Dropout, NotNegative, TrainerSettings, Width
from firth.methods.transformers import PieceWindow

Head = Literal["linear", "bilstm"]

USUAL_HIDDEN = 128


@dataclass(frozen=True, kw_only=True)
class Task(TrainerSettings):
    """`implementation` names the class that reads, learns and scores the task's examples."""

    trainer: ClassVar[str] = "firth.neural.tasks.fine_tuning:FineTuning"
    options: ClassVar[frozenset[str]] = frozenset({"dev", "minutes", "device", "precision"})
    usual_window: ClassVar[int] = 512

    epochs: Epochs | None = None
    """Passes over the examples. By default 3, and 4 to 30 if frozen; or as many as fit the minutes."""
    learning_rate: float | None = None
    """AdamW's highest rate. By default 0.03 / dim, 0.1152 / dim for BERT's answers, and 0.003 if frozen."""
    layer_decay: Annotated[float, Bounds(most=1)] | None = None
    """A layer's rate as a share of the one above. By default 1; for BERT's answers at their default rate, less."""
    weight_decay: NotNegative = 0.01
    """AdamW's, of every matrix."""
    dropout: Dropout = 0.1
    """The share of features left out in training. If frozen, up to three times that."""
    batch_size: BatchSize | None = None
    """Examples in a batch. By default 16, and 32 if there are many short ones."""
    window: PieceWindow | None = None
    """Pieces, or words if frozen, that are read at once. By default up to 512, and 384 for answers."""
    hidden: Width | None = None
    """If frozen, the units of a model's BiLSTM in each direction. By default 128."""
    language_weight: NotNegative = 0.0
    """Of GPT's language-model loss, beside the task's. Its paper has 0.5."""

    def for_a_network(self) -> Self:
        """For firth's own use: with the defaults that `Classify` leaves open."""
        left_open = [field.name for field in fields(Task) if getattr(self, field.name) is None]
        return replace(self, **{name: getattr(Task, name) for name in left_open})


@dataclass(frozen=True, kw_only=True)
class Classify(Task):
    """One label for a text, or several."""

    name: ClassVar[str] = "classify"
    implementation: ClassVar[str] = "firth.neural.tasks.problems.labels:Classes"
    multi_label_implementation: ClassVar[str] = "firth.neural.tasks.problems.labels:ClassSets"
    linear_trainer: ClassVar[str] = "firth.static.linear:LinearTraining"

    multi_label: bool = False
    """A text may have several labels, or none."""

    # Any of these asks for a network, even at its usual value. So None must tell that it was not given.
    weight_decay: NotNegative | None = None  # type: ignore[assignment]
    """AdamW's, of every matrix. By default 0.01."""
    dropout: Dropout | None = None  # type: ignore[assignment]
    """The share of features left out in training, by default 0.1. If frozen, up to three times that."""
    accumulate: BatchSize | None = None  # type: ignore[assignment]
    """Batches whose gradients are added up for one step. By default 1."""
    clip: float | None = None  # type: ignore[assignment]
    """A gradient of a greater norm is scaled down to this. By default 1."""
    patience: int | None = None  # type: ignore[assignment]
    """After so many validations without a new best, the run winds down from the best. By default 3."""
    language_weight: NotNegative | None = None  # type: ignore[assignment]
    """Of GPT's language-model loss, beside the task's. By default 0; its paper has 0.5."""


@dataclass(frozen=True, kw_only=True)
class Pair(Task):
    """One label for two texts, such as entailment or paraphrase."""

    name: ClassVar[str] = "pair"
    implementation: ClassVar[str] = "firth.neural.tasks.problems.labels:PairClasses"


@dataclass(frozen=True, kw_only=True)
class Similarity(Task):
    """A number for two texts."""

    name: ClassVar[str] = "similarity"
    implementation: ClassVar[str] = "firth.neural.tasks.problems.ratings:RatingProblem"

    cosine: bool | None = None
    """Train the cosine of the two texts' own vectors, and no head. By default, if the model is a sentence encoder."""


@dataclass(frozen=True, kw_only=True)
class Choice(Task):
    """The option that fits a context best."""

    name: ClassVar[str] = "choice"
    implementation: ClassVar[str] = "firth.neural.tasks.problems.choices:Choices"


@dataclass(frozen=True, kw_only=True)
class Tag(Task):
    """A tag for each word: entities, or parts of speech."""

    name: ClassVar[str] = "tag"
    implementation: ClassVar[str] = "firth.neural.tasks.problems.tags:Tags"


@dataclass(frozen=True, kw_only=True)
class Answer(Task):
    """The span of a passage that answers a question."""

    name: ClassVar[str] = "answer"
    implementation: ClassVar[str] = "firth.neural.tasks.problems.answers:Answers"
    usual_window: ClassVar[int] = 384


@dataclass(frozen=True, kw_only=True)
class Match(Task):
    """Vectors by which a text finds the one that belongs to it, such as a question its answer."""

    name: ClassVar[str] = "match"
    implementation: ClassVar[str] = "firth.models.tasks.matches:Matches"
    needs_pytorch: ClassVar[bool] = False

    epochs: Epochs | None = None
    """Passes over the pairs. By default 3 for a transformer, or as many as fit the minutes."""
    learning_rate: float | None = None
    """The highest rate. By default 0.02 / dim for a transformer."""
    batch_size: BatchSize | None = None
    """Pairs in a batch, whose answers are each other's wrong ones. By default 32 for a transformer."""
    window: PieceWindow | None = None
    """The pieces of a text that a transformer is trained on. By default as the model states, and up to 512."""
    temperature: float | None = None
    """The cosines are divided by it. By default 0.05, and 0.08 for static vectors."""


TASKS: dict[str, type[Task]] = {kind.name: kind for kind in (Classify, Pair, Similarity, Choice, Tag, Answer, Match)}
