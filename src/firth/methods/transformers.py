"""The methods that pretrain a transformer on word pieces."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from firth.base.errors import InvalidValueError, option
from firth.methods.base import MOST_WINDOW, Epochs
from firth.methods.bounds import Bounds
from firth.methods.neural import Dropout, Layers, NeuralMethod, Width

Size = Literal["tiny", "mini", "small", "medium", "base"]

SIZES: dict[Size, tuple[int, int]] = {  # layers and dim, as named by Turc et al. (2019)
    "tiny": (2, 128),
    "mini": (4, 256),
    "small": (4, 512),
    "medium": (8, 512),
    "base": (12, 768),
}
MOST_PIECES = 1 << 20
LEAST_WINDOW = 8

PieceWindow = Annotated[int, Bounds(least=LEAST_WINDOW, most=MOST_WINDOW)]


@dataclass(frozen=True, kw_only=True)
class TransformerMethod(NeuralMethod):
    trainer: ClassVar[str] = "firth.neural.transformer.pretraining.pretraining:Pretraining"
    shaping: ClassVar[tuple[str, ...]] = ("size", "dim", "layers", "heads", "pieces")
    usual_batch: ClassVar[int] = 2048
    reads_pieces: ClassVar[bool] = True
    lowercases: ClassVar[bool]  # by default

    size: Size | None = None
    """From tiny, with 2 layers of dim 128, to base, with 12 of 768. By default the start's, or else tiny."""
    dim: Width | None = None
    """Numbers in each vector, in place of the size's."""
    layers: Layers | None = None
    """Transformer blocks, in place of the size's."""
    heads: Width | None = None
    """Attention heads. By default one for every 64 of dim."""
    pieces: Annotated[int, Bounds(most=MOST_PIECES)] | None = None
    """Word pieces to learn. By default it grows with the corpus, up to 32,000."""
    window: PieceWindow | None = None
    """Pieces in an example. A new model reads so many at once. By default 128."""
    add_terms: Annotated[int, Bounds(least=0, most=MOST_PIECES)] = 0
    """Add so many of the corpus's frequent words that the start splits into pieces."""
    epochs: Epochs | None = None
    """Passes over the corpus. By default as many as fit the minutes, or else 10M pieces' worth; with a start, 1."""
    learning_rate: float | None = None
    """The highest rate. By default 0.4 / dim; twice that for a tiny or mini GPT, and a tenth with a start."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.heads and self.dim and self.dim % self.heads:
            raise InvalidValueError(f"{option('heads')} must divide dim {self.dim}, and {self.heads} does not.")


@dataclass(frozen=True, kw_only=True)
class GPT(TransformerMethod):
    """GPT: a transformer that predicts the next word piece."""

    name: ClassVar[str] = "gpt"
    implementation: ClassVar[str] = "firth.neural.transformer.pretraining.next_piece:NextPiece"
    lowercases: ClassVar[bool] = False
    usual_batch: ClassVar[int] = 1024


@dataclass(frozen=True, kw_only=True)
class BERT(TransformerMethod):
    """BERT: a transformer that fills in masked word pieces, and tells whether one text follows another."""

    name: ClassVar[str] = "bert"
    implementation: ClassVar[str] = "firth.neural.transformer.pretraining.masked_words:MaskedWords"
    lowercases: ClassVar[bool] = True

    mask_rate: Annotated[float, Bounds(most=1)] = 0.15
    """The share of pieces that are predicted."""
    whole_words: bool = False
    """Mask all pieces of a word together, in Chinese too."""
    next_sentence: bool = True
    """Train on pairs, half of which follow one another. It needs documents. Off if the start has no such head."""
    dropout: Dropout = 0.0
    """The share of features left out in training."""
