"""The methods that train a network on PyTorch."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Literal, get_args

from firth.base.errors import InvalidValueError, brief, check_choice, check_flag, check_integer, check_number, option
from firth.methods.base import MOST_EPOCHS, MOST_WINDOW, Method, optional_integer, optional_number

SoftmaxKind = Literal["full", "adaptive"]
Cell = Literal["lstm", "gru", "elman"]
Activation = Literal["relu", "tanh"]

MOST_LAYERS = 64
MOST_WIDTH = 1 << 20
MOST_BATCH_TOKENS = 1 << 20
MOST_FILTER_WIDTH = 16
MOST_DROPOUT = 0.95


@dataclass(frozen=True, kw_only=True)
class TrainerSettings(Method):
    """The settings of the trainer."""

    needs_pytorch: ClassVar[bool] = True

    epochs: int | None = None
    """Passes over the corpus. By default as many as fit the minutes, or else about 10M tokens' worth."""
    learning_rate: float | None = None
    """AdamW's highest rate. It rises to this, and falls to zero in a straight line."""
    weight_decay: float = 0.1
    """AdamW's, of every matrix."""
    dropout: float = 0.1
    """The share of features left out in training."""
    accumulate: int = 1
    """Batches whose gradients are added up for one step."""
    clip: float = 1.0
    """A gradient of a greater norm is scaled down to this."""
    patience: int = 3
    """After so many validations without a new best, the run winds down from the best."""

    def __post_init__(self) -> None:
        self._settle(
            epochs=optional_integer("epochs", self.epochs, most=MOST_EPOCHS),
            learning_rate=optional_number("learning_rate", self.learning_rate),
            weight_decay=check_number("weight_decay", self.weight_decay, zero=True),
            dropout=check_number("dropout", self.dropout, zero=True, most=MOST_DROPOUT),
            accumulate=check_integer("accumulate", self.accumulate, most=MOST_BATCH_TOKENS),
            clip=check_number("clip", self.clip),
            patience=check_integer("patience", self.patience),
        )


@dataclass(frozen=True, kw_only=True)
class NeuralMethod(TrainerSettings):
    """`implementation` names the network, or a transformer's objective."""

    options: ClassVar[frozenset[str]] = frozenset({"dev", "minutes", "device", "precision", "start"})
    shaping: ClassVar[tuple[str, ...]]  # the fields that a model to go on from has fixed
    usual_batch: ClassVar[int]

    batch_tokens: int | None = None
    """Tokens in a batch, with its padding. By default 1,024 to 4,096, by method and vocabulary."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle(batch_tokens=optional_integer("batch_tokens", self.batch_tokens, most=MOST_BATCH_TOKENS))


@dataclass(frozen=True, kw_only=True)
class WordModelMethod(NeuralMethod):
    """A language model over whole words."""

    trainer: ClassVar[str] = "firth.neural.word_level.word_model_training:WordModelTraining"
    options: ClassVar[frozenset[str]] = NeuralMethod.options | {"freeze"}
    usual_dim: ClassVar[int]

    dim: int | None = None
    """Numbers in a word's input vector. By default as many as the start has, or else 128, and 256 for RNNLM."""
    window: int
    learning_rate: float = 0.003
    """AdamW's highest rate. It rises to this, and falls to zero in a straight line."""
    softmax: SoftmaxKind | None = None
    """The output layer. By default full up to 4,000 words, and adaptive above."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.softmax is not None:
            check_choice("softmax", self.softmax, get_args(SoftmaxKind))
        self._settle(
            dim=optional_integer("dim", self.dim, most=MOST_WIDTH),
            learning_rate=check_number("learning_rate", self.learning_rate),
            window=check_integer("window", self.window, most=MOST_WINDOW),
        )

    @property
    def has_table(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class NNLM(WordModelMethod):
    """Bengio's feed-forward language model: the last few words predict the next."""

    name: ClassVar[str] = "nnlm"
    implementation: ClassVar[str] = "firth.neural.nnlm:FeedForward"
    shaping: ClassVar[tuple[str, ...]] = ("dim", "window", "hidden", "direct", "softmax")
    usual_dim: ClassVar[int] = 128
    usual_batch: ClassVar[int] = 2048

    window: int = 5
    """The words that the next one is predicted from."""
    hidden: int = 256
    """Units of the tanh layer."""
    direct: bool = False
    """Connect the window's vectors to the output too."""
    dropout: float = 0.3
    """The share of features left out in training."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle(
            hidden=check_integer("hidden", self.hidden, most=MOST_WIDTH), direct=check_flag("direct", self.direct)
        )


@dataclass(frozen=True, kw_only=True)
class RNNLM(WordModelMethod):
    """A recurrent language model: all words so far predict the next."""

    name: ClassVar[str] = "rnnlm"
    implementation: ClassVar[str] = "firth.neural.rnnlm:Recurrent"
    shaping: ClassVar[tuple[str, ...]] = ("dim", "hidden", "layers", "cell", "tied", "softmax")
    usual_dim: ClassVar[int] = 256
    usual_batch: ClassVar[int] = 1024

    window: int = 32
    """The words that a gradient goes back through."""
    hidden: int | None = None
    """Units of each recurrent layer. By default dim."""
    layers: int = 1
    """Recurrent layers."""
    cell: Cell = "lstm"
    """The recurrent unit."""
    tied: bool = True
    """Use the table of words as the output weights too."""
    dropout: float = 0.3
    """The share of features left out in training."""
    learning_rate: float = 0.006
    """AdamW's highest rate. It rises to this, and falls to zero in a straight line."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("cell", self.cell, get_args(Cell))
        self._settle(
            hidden=optional_integer("hidden", self.hidden, most=MOST_WIDTH),
            layers=check_integer("layers", self.layers, most=MOST_LAYERS),
            tied=check_flag("tied", self.tied),
        )


@dataclass(frozen=True, kw_only=True)
class ELMo(WordModelMethod):
    """ELMo: a forward and a backward language model, whose layers give a word's vector in its context."""

    name: ClassVar[str] = "elmo"
    implementation: ClassVar[str] = "firth.neural.elmo:Bidirectional"
    shaping: ClassVar[tuple[str, ...]] = (
        *("dim", "hidden", "layers", "residual", "cell_clip", "projection_clip", "softmax"),
        *("characters", "character_dim", "filters", "highways", "activation"),
    )
    usual_dim: ClassVar[int] = 128
    usual_batch: ClassVar[int] = 2048

    window: int = 32
    """Longer lines are trained on in parts of up to so many words."""
    hidden: int = 256
    """Cells of each LSTM, which are projected to dim. A word's vector has twice dim numbers."""
    layers: int = 2
    """LSTMs in each direction."""
    residual: bool = True
    """Add its input to the output of every LSTM after the first."""
    cell_clip: float = 3.0
    """The bound of the LSTMs' cells; 0 is none."""
    projection_clip: float = 3.0
    """The bound of the LSTMs' outputs; 0 is none."""
    characters: bool = True
    """Read words by their spelling, so that none is unknown. Otherwise look them up in a table."""
    character_dim: int = 16
    """Numbers in the vector of each byte."""
    filters: tuple[int, ...] = (16, 32, 48, 80, 80)
    """How many convolutions there are of width 1, of width 2, and so on."""
    highways: int = 1
    """Highway layers after the convolutions."""
    activation: Activation = "relu"
    """Of the convolutions."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("activation", self.activation, get_args(Activation))
        filters = tuple(self.filters) if isinstance(self.filters, Iterable) else ()
        if not 0 < len(filters) <= MOST_FILTER_WIDTH:
            raise InvalidValueError(
                f"{option('filters')} is 1 to {MOST_FILTER_WIDTH} counts, such as (16, 32); not {brief(self.filters)}."
            )
        self._settle(
            hidden=check_integer("hidden", self.hidden, most=MOST_WIDTH),
            layers=check_integer("layers", self.layers, most=MOST_LAYERS),
            residual=check_flag("residual", self.residual),
            cell_clip=check_number("cell_clip", self.cell_clip, zero=True),
            projection_clip=check_number("projection_clip", self.projection_clip, zero=True),
            characters=check_flag("characters", self.characters),
            character_dim=check_integer("character_dim", self.character_dim, most=MOST_WIDTH),
            filters=tuple(check_integer("filters", count, most=MOST_WIDTH) for count in filters),
            highways=check_integer("highways", self.highways, least=0, most=MOST_LAYERS),
        )

    @property
    def has_table(self) -> bool:
        return not self.characters
