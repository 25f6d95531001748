"""The methods that give each word one vector."""

from dataclasses import dataclass
from typing import ClassVar, Literal, get_args

from firth.base.errors import check_choice, check_integer, check_number
from firth.base.options import PAIR_MEMORY, Weighting
from firth.methods.base import MOST_EPOCHS, MOST_WINDOW, Method, optional_integer, optional_number

Loss = Literal["negative", "hierarchical", "nce", "softmax"]
Architecture = Literal["skipgram", "cbow"]

DIM = 100
MOST_NEGATIVES = 1_000
MOST_NGRAM = 32
MOST_BUCKETS = 2**31 - 1


@dataclass(frozen=True, kw_only=True)
class StaticMethod(Method):
    """`implementation` names a function of the text, the method and the run."""

    trainer: ClassVar[str] = "firth.static.training.static_training:StaticTraining"
    options: ClassVar[frozenset[str]] = frozenset({"deterministic"})


@dataclass(frozen=True, kw_only=True)
class Word2Vec(StaticMethod):
    """What skip-gram, CBOW and fastText have in common."""

    implementation: ClassVar[str] = "firth.static.word2vec:train"
    options: ClassVar[frozenset[str]] = StaticMethod.options | {"start", "freeze"}
    noise_exponent: ClassVar[float] = 0.75
    shares_noise: ClassVar[bool] = True  # among nearby windows, which is faster

    dim: int | None = None
    """Numbers in each vector. By default 100, or as many as the start has."""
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
            dim=optional_integer("dim", self.dim),
            window=check_integer("window", self.window, most=MOST_WINDOW),
            epochs=optional_integer("epochs", self.epochs, most=MOST_EPOCHS),
            learning_rate=check_number("learning_rate", self.learning_rate),
            negatives=check_integer("negatives", self.negatives, least=int(sampled), most=MOST_NEGATIVES),
            sample=optional_number("sample", self.sample, zero=True, most=1),
        )

    @property
    def averages_window(self) -> bool:
        return False


@dataclass(frozen=True, kw_only=True)
class SkipGram(Word2Vec):
    """word2vec's skip-gram: each word of a window predicts the centre word."""

    name: ClassVar[str] = "skipgram"


@dataclass(frozen=True, kw_only=True)
class CBOW(Word2Vec):
    """word2vec's continuous bag of words: the mean of a window predicts the centre word."""

    name: ClassVar[str] = "cbow"

    learning_rate: float = 0.05
    """The first step size. It falls to zero in a straight line."""

    @property
    def averages_window(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class FastText(Word2Vec):
    """fastText: word2vec in which a word is the mean of its character n-grams, so unseen words have vectors too."""

    name: ClassVar[str] = "fasttext"
    implementation: ClassVar[str] = "firth.static.fasttext:train"
    noise_exponent: ClassVar[float] = 0.5
    shares_noise: ClassVar[bool] = False  # with n-grams it would cost over 5 points on analogies

    learning_rate: float = 0.05
    """The first step size. It falls to zero in a straight line."""
    architecture: Architecture = "skipgram"
    """Whether each word of a window predicts the centre word, or their mean does."""
    min_n: int | None = None
    """The shortest n-gram, in characters of <word>. By default 3, and 1 for Chinese."""
    max_n: int | None = None
    """The longest n-gram. By default 6, and 2 for Chinese."""
    buckets: int | None = None
    """The rows that n-grams are hashed to, by default 2,000,000. Only those in use take memory."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("architecture", self.architecture, get_args(Architecture))
        self._settle(min_n=optional_integer("min_n", self.min_n, most=MOST_NGRAM))
        self._settle(
            max_n=optional_integer("max_n", self.max_n, least=self.min_n or 1, most=MOST_NGRAM),
            buckets=optional_integer("buckets", self.buckets, most=MOST_BUCKETS),
        )

    @property
    def averages_window(self) -> bool:
        return self.architecture == "cbow"


@dataclass(frozen=True, kw_only=True)
class OneHot(StaticMethod):
    """One-hot: each word is an axis of its own, so no two words are alike. A text is a bag of words."""

    name: ClassVar[str] = "one-hot"
    implementation: ClassVar[str] = "firth.static.one_hot:train"


@dataclass(frozen=True, kw_only=True)
class LSA(StaticMethod):
    """Latent semantic analysis: a truncated SVD of which documents each word stands in."""

    name: ClassVar[str] = "lsa"
    implementation: ClassVar[str] = "firth.static.lsa:train"

    dim: int = DIM
    """Numbers in each vector. At most the number of documents."""
    weighting: Weighting = "log-entropy"
    """How counts are weighted, so that words that stand everywhere matter little."""
    exponent: float = 0.0
    """The power of the singular values that scales the vectors: 0 leaves them out, and 1 is the classic way."""

    def __post_init__(self) -> None:
        check_choice("weighting", self.weighting, get_args(Weighting))
        self._settle(
            dim=check_integer("dim", self.dim), exponent=check_number("exponent", self.exponent, zero=True, most=2)
        )


@dataclass(frozen=True, kw_only=True)
class PairMethod(StaticMethod):
    """A method that is fitted to co-occurrence counts."""

    usual_window: ClassVar[int]

    window: int | None = None
    """Words up to so far apart are counted, each by 1 / distance. By default 10 for PPMI and 20 for GloVe."""
    memory: float = PAIR_MEMORY
    """Gigabytes of counts to keep in memory. The rest go to a temporary file."""

    def __post_init__(self) -> None:
        self._settle(
            window=optional_integer("window", self.window, most=MOST_WINDOW),
            memory=check_number("memory", self.memory, zero=True),
        )


@dataclass(frozen=True, kw_only=True)
class PPMI(PairMethod):
    """Positive pointwise mutual information of words and their contexts, reduced by a truncated SVD."""

    name: ClassVar[str] = "ppmi"
    implementation: ClassVar[str] = "firth.static.ppmi:train"
    usual_window: ClassVar[int] = 10

    dim: int = DIM
    """Numbers in each vector. At most the number of words."""
    smoothing: float = 0.75
    """The power of the contexts' counts. Below 1 it plays down rare contexts."""
    shift: float = 1.0
    """The log of this is taken off each PMI, as so many negative samples would. 1 is no shift."""
    exponent: float = 0.0
    """The power of the singular values that scales the vectors: 0 leaves them out, and 1 is the classic way."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle(
            dim=check_integer("dim", self.dim),
            smoothing=check_number("smoothing", self.smoothing, zero=True, most=1),
            shift=check_number("shift", self.shift),
            exponent=check_number("exponent", self.exponent, zero=True, most=2),
        )


@dataclass(frozen=True, kw_only=True)
class GloVe(PairMethod):
    """GloVe: vectors whose dot products fit the logs of co-occurrence counts."""

    name: ClassVar[str] = "glove"
    implementation: ClassVar[str] = "firth.static.glove:train"
    options: ClassVar[frozenset[str]] = StaticMethod.options | {"start", "freeze"}
    usual_window: ClassVar[int] = 20

    dim: int | None = None
    """Numbers in each vector. By default 100, or as many as the start has."""
    epochs: int | None = None
    """Passes over the counts. By default from 100 for a small corpus down to 15 for a large one."""
    learning_rate: float = 0.05
    """AdaGrad's first step size."""
    x_max: float = 10.0
    """Counts from this up have full weight."""
    alpha: float = 0.75
    """A smaller count weighs (count / x_max) to this power."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle(
            dim=optional_integer("dim", self.dim),
            epochs=optional_integer("epochs", self.epochs, most=MOST_EPOCHS),
            learning_rate=check_number("learning_rate", self.learning_rate),
            x_max=check_number("x_max", self.x_max),
            alpha=check_number("alpha", self.alpha, zero=True, most=2),
        )
