"""The methods that give each word one vector."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from firth.base.errors import check_integer
from firth.base.options import PAIR_MEMORY, Weighting
from firth.methods.base import Epochs, Method, Window
from firth.methods.bounds import Bounds

Loss = Literal["negative", "hierarchical", "nce", "softmax"]
Architecture = Literal["skipgram", "cbow"]

DIM = 100
MOST_NEGATIVES = 1_000
MOST_NGRAM = 32
PLAIN_GEOMETRY: Mapping[str, Any] = {"center": False, "whitening": 0.0}  # the vectors as training leaves them

Share = Annotated[float, Bounds(least=0, most=1)]
Exponent = Annotated[float, Bounds(least=0, most=2)]
NGramLength = Annotated[int, Bounds(most=MOST_NGRAM)]


@dataclass(frozen=True, kw_only=True)
class StaticMethod(Method):
    """`implementation` names a function of the text, the method and the run."""

    trainer: ClassVar[str] = "firth.static.training.static_training:StaticTraining"
    options: ClassVar[frozenset[str]] = frozenset({"deterministic"})
    usual_geometry: ClassVar[Mapping[str, Any]] = {}  # the defaults of those settings of `PLAIN_GEOMETRY` that it has
    has_geometry_for_chinese: ClassVar[bool] = True  # whether those defaults hold for Chinese text too


@dataclass(frozen=True, kw_only=True)
class Word2Vec(StaticMethod):
    """What skip-gram, CBOW and fastText have in common."""

    implementation: ClassVar[str] = "firth.static.word2vec:train"
    options: ClassVar[frozenset[str]] = StaticMethod.options | {"start", "freeze"}
    noise_exponent: ClassVar[float] = 0.75
    shares_noise: ClassVar[bool] = True  # among nearby windows, which is faster
    usual_geometry: ClassVar[Mapping[str, Any]] = {"whitening": 0.5}

    dim: int | None = None
    """Numbers in each vector. By default 100, or as many as the start has."""
    window: Window = 5
    """The farthest that a context word stands from the centre word."""
    epochs: Epochs | None = None
    """Passes over the corpus. By default from 50 for a small corpus down to 5 for a large one."""
    learning_rate: float = 0.025
    """The first step size. It falls to zero in a straight line."""
    loss: Loss = "negative"
    """Negative sampling, hierarchical softmax, noise-contrastive estimation or the full softmax."""
    negatives: Annotated[int, Bounds(least=0, most=MOST_NEGATIVES)] = 5
    """Noise words for each true pair, with the losses negative and nce."""
    sample: Share | None = None
    """Words above this share of the text are skipped at random; 0 keeps all. By default 1e-4, more with few words."""
    whitening: Share | None = None
    """How far the strongest axes are shrunk after training, from 0 to 1. By default 0.5, or as in the start."""

    def __post_init__(self) -> None:
        if self.loss in ("negative", "nce"):
            check_integer("negatives", self.negatives, least=1, most=MOST_NEGATIVES)
        super().__post_init__()

    @property
    def averages_window(self) -> bool:
        """For firth's own use: whether the window's mean predicts the centre word."""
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
        """For firth's own use."""
        return True


@dataclass(frozen=True, kw_only=True)
class FastText(Word2Vec):
    """fastText: word2vec in which a word is the mean of its character n-grams, so unseen words have vectors too."""

    name: ClassVar[str] = "fasttext"
    implementation: ClassVar[str] = "firth.static.fasttext:train"
    noise_exponent: ClassVar[float] = 0.5
    shares_noise: ClassVar[bool] = False  # with n-grams it would cost over 5 points on analogies

    learning_rate: float | None = None  # type: ignore[assignment]  # it is filled in before training
    """The first step size. It falls to zero in a straight line. By default 0.035, and 0.05 for CBOW or Chinese."""
    architecture: Architecture = "skipgram"
    """Whether each word of a window predicts the centre word, or their mean does."""
    min_n: NGramLength | None = None
    """The shortest n-gram, in characters, with the marks of the word's ends. By default 3, and 1 for Chinese."""
    max_n: NGramLength | None = None
    """The longest n-gram. By default 6, and 2 for Chinese."""
    buckets: Annotated[int, Bounds(most=2**31 - 1)] | None = None
    """The rows that n-grams are hashed to, by default 2,000,000. Only those in use take memory."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_n and self.max_n:
            check_integer("max_n", self.max_n, least=self.min_n, most=MOST_NGRAM)

    @property
    def averages_window(self) -> bool:
        """For firth's own use."""
        return self.architecture == "cbow"


@dataclass(frozen=True, kw_only=True)
class PairMethod(StaticMethod):
    """A method that is fitted to co-occurrence counts."""

    usual_window: ClassVar[int]

    window: Window | None = None
    """Words up to so far apart are counted, each by 1 / distance. By default 10 for PPMI and 20 for GloVe."""
    memory: Annotated[float, Bounds(least=0)] = PAIR_MEMORY
    """Gigabytes of counts to keep in memory. The rest go to a temporary file."""


@dataclass(frozen=True, kw_only=True)
class GloVe(PairMethod):
    """GloVe: vectors whose dot products fit the logs of co-occurrence counts."""

    name: ClassVar[str] = "glove"
    implementation: ClassVar[str] = "firth.static.glove:train"
    options: ClassVar[frozenset[str]] = StaticMethod.options | {"start", "freeze"}
    usual_window: ClassVar[int] = 20
    usual_geometry: ClassVar[Mapping[str, Any]] = {"center": True, "whitening": 0.25}
    has_geometry_for_chinese: ClassVar[bool] = False  # there it costs 2 to 4 points on analogies

    dim: int | None = None
    """Numbers in each vector. By default 100, or as many as the start has."""
    epochs: Epochs | None = None
    """Passes over the counts. By default from 100 for a small corpus down to 15 for a large one."""
    learning_rate: float = 0.05
    """AdaGrad's first step size."""
    x_max: float = 10.0
    """Counts from this up have full weight."""
    alpha: Exponent = 0.75
    """A smaller count weighs (count / x_max) to this power."""
    center: bool | None = None
    """Whether the mean vector is taken off after training. By default it is, except in Chinese; or as in the start."""
    whitening: Share | None = None
    """How far the strongest axes are shrunk, from 0 to 1. By default 0.25, and 0 in Chinese; or as in the start."""


@dataclass(frozen=True, kw_only=True)
class PPMI(PairMethod):
    """Positive pointwise mutual information of words and their contexts, reduced by a truncated SVD."""

    name: ClassVar[str] = "ppmi"
    implementation: ClassVar[str] = "firth.static.ppmi:train"
    usual_window: ClassVar[int] = 10

    dim: int = DIM
    """Numbers in each vector. At most the number of words."""
    smoothing: Share = 0.75
    """The power of the contexts' counts. Below 1 it plays down rare contexts."""
    shift: float = 1.0
    """The log of this is taken off each PMI, as so many negative samples would. 1 is no shift."""
    exponent: Exponent = 0.0
    """The power of the singular values that scales the vectors: 0 leaves them out, and 1 is the classic way."""


@dataclass(frozen=True, kw_only=True)
class LSA(StaticMethod):
    """Latent semantic analysis: a truncated SVD of which documents each word stands in."""

    name: ClassVar[str] = "lsa"
    implementation: ClassVar[str] = "firth.static.lsa:train"

    dim: int = DIM
    """Numbers in each vector. At most the number of documents."""
    weighting: Weighting = "log-entropy"
    """How counts are weighted, so that words that stand everywhere matter little."""
    exponent: Exponent = 0.0
    """The power of the singular values that scales the vectors: 0 leaves them out, and 1 is the classic way."""


@dataclass(frozen=True, kw_only=True)
class OneHot(StaticMethod):
    """One-hot: each word is an axis of its own, so no two words are alike. A text is a bag of words."""

    name: ClassVar[str] = "one-hot"
    implementation: ClassVar[str] = "firth.static.one_hot:train"


@dataclass(frozen=True, kw_only=True)
class Contrastive(StaticMethod):
    """Vectors for searching texts: a span of a document must find the rest of it among other documents."""

    name: ClassVar[str] = "contrastive"
    trainer: ClassVar[str] = "firth.static.contrastive.training:ContrastiveTraining"
    network_trainer: ClassVar[str] = "firth.neural.contrastive:ContrastiveEncoderTraining"  # for a contextual start
    options: ClassVar[frozenset[str]] = StaticMethod.options | {"start", "minutes", "device", "precision"}

    dim: int | None = None
    """Numbers in each vector. By default 512, or as many as the start has."""
    epochs: Epochs | None = None
    """The most passes over the documents. It stops sooner if held-out spans gain no more."""
    batch_size: Annotated[int, Bounds(least=2)] | None = None
    """The documents among which a span must find its own. By default 512, and fewer for a transformer."""
    learning_rate: Annotated[float, Bounds(most=100)] | None = None
    """The length of a row's first step under AdaGrad, by default 0.3. For a transformer, AdamW's highest rate."""
    temperature: Annotated[float, Bounds(most=100)] | None = None
    """Cosines are divided by it before the softmax. By default 0.125, and less for a transformer."""
    stems: bool | None = None
    """Whether words share by their English stems and Chinese characters. By default with the words tokenizer."""
