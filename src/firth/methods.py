"""Each method's hyperparameters. The command line takes its options and their help from here."""

from dataclasses import dataclass
from typing import ClassVar, Literal, get_args

from firth.errors import check_choice, check_integer, check_number

Loss = Literal["negative", "hierarchical", "nce", "softmax"]

MOST_WINDOW = 10_000
MOST_NEGATIVES = 1_000
MOST_EPOCHS = 100_000


@dataclass(frozen=True, kw_only=True)
class Method:
    """A way to turn a corpus into a model."""

    name: ClassVar[str]  # on the command line and in saved models
    implementation: ClassVar[str]  # "module:function", imported when training starts

    def _settle(self, **checked: object) -> None:
        """Keep checked values, so that NumPy's numbers become plain ones that JSON can hold."""
        for field, value in checked.items():
            object.__setattr__(self, field, value)


@dataclass(frozen=True, kw_only=True)
class Word2Vec(Method):
    """What skip-gram and CBOW have in common."""

    implementation: ClassVar[str] = "firth.static.word2vec:train"
    averages_window: ClassVar[bool]

    dim: int = 100
    """Numbers in each vector."""
    window: int = 5
    """The farthest that a context word stands from the centre word."""
    epochs: int | None = None
    """Passes over the corpus. By default from 50 for a small corpus down to 5 for a large one."""
    learning_rate: float = 0.025
    """The first step size. It falls to zero in a straight line."""
    loss: Loss = "negative"
    """Negative sampling, hierarchical softmax, noise-contrastive estimation or the full softmax."""
    negatives: int = 5
    """Noise words for each true pair, with the losses negative and nce."""
    sample: float | None = None
    """Words above this share of the text are skipped at random; 0 keeps all. By default 1e-4, more with few words."""

    def __post_init__(self) -> None:
        check_choice("loss", self.loss, get_args(Loss))
        sampled = self.loss in ("negative", "nce")
        self._settle(
            dim=check_integer("dim", self.dim),
            window=check_integer("window", self.window, most=MOST_WINDOW),
            epochs=None if self.epochs is None else check_integer("epochs", self.epochs, most=MOST_EPOCHS),
            learning_rate=check_number("learning_rate", self.learning_rate),
            negatives=check_integer("negatives", self.negatives, least=int(sampled), most=MOST_NEGATIVES),
            sample=None if self.sample is None else check_number("sample", self.sample, zero=True, most=1),
        )


@dataclass(frozen=True, kw_only=True)
class SkipGram(Word2Vec):
    """word2vec's skip-gram: each word of a window predicts the centre word."""

    name: ClassVar[str] = "skipgram"
    averages_window: ClassVar[bool] = False


@dataclass(frozen=True, kw_only=True)
class CBOW(Word2Vec):
    """word2vec's continuous bag of words: the mean of a window predicts the centre word."""

    name: ClassVar[str] = "cbow"
    averages_window: ClassVar[bool] = True

    learning_rate: float = 0.05
    """The first step size. It falls to zero in a straight line."""


METHODS: dict[str, type[Method]] = {method.name: method for method in (SkipGram, CBOW)}
