"""The methods that pretrain a transformer on word pieces."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from firth.base.errors import InvalidValueError, check_choice, check_flag, check_integer, check_number, option
from firth.methods.base import MOST_WINDOW, optional_integer
from firth.methods.neural import MOST_LAYERS, MOST_WIDTH, NeuralMethod

Size = Literal["tiny", "mini", "small", "medium", "base"]

SIZES: dict[Size, tuple[int, int]] = {  # layers and dim, as named by Turc et al. (2019)
    "tiny": (2, 128),
    "mini": (4, 256),
    "small": (4, 512),
    "medium": (8, 512),
    "base": (12, 768),
}
MOST_PIECES, LEAST_WINDOW = 1 << 20, 8


@dataclass(frozen=True, kw_only=True)
class TransformerMethod(NeuralMethod):
    trainer: ClassVar[str] = "firth.neural.transformer.pretraining.pretraining:Pretraining"
    shaping: ClassVar[tuple[str, ...]] = ("size", "dim", "layers", "heads", "pieces")
    usual_batch: ClassVar[int] = 2048
    lowercases: ClassVar[bool]  # by default

    size: Size | None = None
    """From tiny, with 2 layers of dim 128, to base, with 12 of 768. By default the start's, or else tiny."""
    dim: int | None = None
    """Numbers in each vector, in place of the size's."""
    layers: int | None = None
    """Transformer blocks, in place of the size's."""
    heads: int | None = None
    """Attention heads. By default one for every 64 of dim."""
    pieces: int | None = None
    """Word pieces to learn. By default it grows with the corpus, up to 32,000."""
    window: int | None = None
    """Pieces in an example. A new model reads so many at once. By default 128."""
    add_terms: int = 0
    """Add so many of the corpus's frequent words that the start splits into pieces."""
    epochs: int | None = None
    """Passes over the corpus. By default as many as fit the minutes, or else 10M pieces' worth; with a start, 1."""
    learning_rate: float | None = None
    """The highest rate. By default 0.4 / dim; twice that for a tiny or mini GPT, and a tenth with a start."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size is not None:
            check_choice("size", self.size, SIZES)
        self._settle(
            dim=optional_integer("dim", self.dim, most=MOST_WIDTH),
            layers=optional_integer("layers", self.layers, most=MOST_LAYERS),
            heads=optional_integer("heads", self.heads, most=MOST_WIDTH),
            pieces=optional_integer("pieces", self.pieces, most=MOST_PIECES),
            window=optional_integer("window", self.window, LEAST_WINDOW, MOST_WINDOW),
            add_terms=check_integer("add_terms", self.add_terms, least=0, most=MOST_PIECES),
        )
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

    mask_rate: float = 0.15
    """The share of pieces that are predicted."""
    whole_words: bool = False
    """Mask all pieces of a word together, in Chinese too."""
    next_sentence: bool = True
    """Train on pairs, half of which follow one another. It needs documents."""
    dropout: float = 0.0
    """The share of features left out in training."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle(
            mask_rate=check_number("mask_rate", self.mask_rate, most=1),
            whole_words=check_flag("whole_words", self.whole_words),
            next_sentence=check_flag("next_sentence", self.next_sentence),
        )
