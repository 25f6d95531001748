"""The methods that train a network on PyTorch."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from firth.methods.base import Epochs, Method, Window
from firth.methods.bounds import Bounds

SoftmaxKind = Literal["full", "adaptive"]
Cell = Literal["lstm", "gru", "elman"]
Activation = Literal["relu", "tanh"]

MOST_LAYERS = 64
MOST_WIDTH = 1 << 20

Layers = Annotated[int, Bounds(most=MOST_LAYERS)]
Width = Annotated[int, Bounds(most=MOST_WIDTH)]
BatchSize = Annotated[int, Bounds(most=1 << 20)]
Dropout = Annotated[float, Bounds(least=0, most=0.95)]
NotNegative = Annotated[float, Bounds(least=0)]


@dataclass(frozen=True, kw_only=True)
class TrainerSettings(Method):
    """The settings of the trainer."""

    needs_pytorch: ClassVar[bool] = True

    epochs: Epochs | None = None
    """Passes over the corpus. By default as many as fit the minutes, or else about 10M tokens' worth."""
    learning_rate: float | None = None
    """AdamW's highest rate. It rises to this, and falls to zero in a straight line."""
    weight_decay: NotNegative = 0.1
    """AdamW's, of every matrix."""
    dropout: Dropout = 0.1
    """The share of features left out in training."""
    accumulate: BatchSize = 1
    """Batches whose gradients are added up for one step."""
    clip: float = 1.0
    """A gradient of a greater norm is scaled down to this."""
    patience: int = 3
    """After so many validations without a new best, the run winds down from the best."""


@dataclass(frozen=True, kw_only=True)
class NeuralMethod(TrainerSettings):
    """`implementation` names the network, or a transformer's objective."""

    options: ClassVar[frozenset[str]] = frozenset({"dev", "minutes", "device", "precision", "start"})
    shaping: ClassVar[tuple[str, ...]]  # the fields that a model to go on from has fixed
    usual_batch: ClassVar[int]

    batch_tokens: BatchSize | None = None
    """Tokens in a batch, with its padding. By default 1,024 to 4,096, by method and vocabulary."""


@dataclass(frozen=True, kw_only=True)
class WordModelMethod(NeuralMethod):
    """A language model over whole words."""

    trainer: ClassVar[str] = "firth.neural.word_level.word_model_training:WordModelTraining"
    options: ClassVar[frozenset[str]] = NeuralMethod.options | {"freeze"}
    usual_dim: ClassVar[int]

    dim: Width | None = None
    """Numbers in a word's input vector. By default as many as the start has, or else 128, and 256 for RNNLM."""
    window: Window
    learning_rate: float = 0.003
    """AdamW's highest rate. It rises to this, and falls to zero in a straight line."""
    softmax: SoftmaxKind | None = None
    """The output layer. By default full up to 4,000 words, and adaptive above."""

    @property
    def has_table(self) -> bool:
        """For firth's own use: whether the network looks its words up, and does not spell them."""
        return True


@dataclass(frozen=True, kw_only=True)
class NNLM(WordModelMethod):
    """Bengio's feed-forward language model: the last few words predict the next."""

    name: ClassVar[str] = "nnlm"
    implementation: ClassVar[str] = "firth.neural.nnlm:FeedForward"
    shaping: ClassVar[tuple[str, ...]] = ("dim", "window", "hidden", "direct", "softmax")
    usual_dim: ClassVar[int] = 128
    usual_batch: ClassVar[int] = 2048

    window: Window = 5
    """The words that the next one is predicted from."""
    hidden: Width = 256
    """Units of the tanh layer."""
    direct: bool = False
    """Connect the window's vectors to the output too."""
    dropout: Dropout = 0.3
    """The share of features left out in training."""


@dataclass(frozen=True, kw_only=True)
class RNNLM(WordModelMethod):
    """A recurrent language model: all words so far predict the next."""

    name: ClassVar[str] = "rnnlm"
    implementation: ClassVar[str] = "firth.neural.rnnlm:Recurrent"
    shaping: ClassVar[tuple[str, ...]] = ("dim", "hidden", "layers", "cell", "tied", "softmax")
    usual_dim: ClassVar[int] = 256
    usual_batch: ClassVar[int] = 1024

    window: Window = 32
    """The words that a gradient goes back through."""
    hidden: Width | None = None
    """Units of each recurrent layer. By default dim."""
    layers: Layers = 1
    """Recurrent layers."""
    cell: Cell = "lstm"
    """The recurrent unit."""
    tied: bool = True
    """Use the table of words as the output weights too."""
    dropout: Dropout = 0.3
    """The share of features left out in training."""
    learning_rate: float = 0.006
    """AdamW's highest rate. It rises to this, and falls to zero in a straight line."""


@dataclass(frozen=True, kw_only=True)
class ELMo(WordModelMethod):
    """ELMo: a forward and a backward language model, whose layers give a word's vector in its context."""

    name: ClassVar[str] = "elmo"
    implementation: ClassVar[str] = "firth.neural.elmo:Bidirectional"
    shaping: ClassVar[tuple[str, ...]] = (
        "dim",
        "hidden",
        "layers",
        "residual",
        "cell_clip",
        "projection_clip",
        "softmax",
        "characters",
        "character_dim",
        "filters",
        "highways",
        "activation",
    )
    usual_dim: ClassVar[int] = 128
    usual_batch: ClassVar[int] = 2048

    window: Window = 32
    """Longer lines are trained on in parts of up to so many words."""
    hidden: Width = 256
    """Cells of each LSTM, which are projected to dim. A word's vector has twice dim numbers."""
    layers: Layers = 2
    """LSTMs in each direction."""
    residual: bool = True
    """Add its input to the output of every LSTM after the first."""
    cell_clip: NotNegative = 3.0
    """The bound of the LSTMs' cells; 0 is none."""
    projection_clip: NotNegative = 3.0
    """The bound of the LSTMs' outputs; 0 is none."""
    characters: bool = True
    """Read words by their spelling, so that none is unknown. Otherwise look them up in a table."""
    character_dim: Width = 16
    """Numbers in the vector of each byte."""
    filters: Annotated[tuple[int, ...], Bounds(most=MOST_WIDTH, longest=16)] = (16, 32, 48, 80, 80)
    """How many convolutions there are of width 1, of width 2, and so on."""
    highways: Annotated[int, Bounds(least=0, most=MOST_LAYERS)] = 1
    """Highway layers after the convolutions."""
    activation: Activation = "relu"
    """Of the convolutions."""

    @property
    def has_table(self) -> bool:
        """For firth's own use: whether the network looks its words up, and does not spell them."""
        return not self.characters
