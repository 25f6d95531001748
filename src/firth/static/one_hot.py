"""One-hot vectors: word `i` is the `i`-th axis. Any two words have cosine 0, which is why the other methods exist."""

from firth.data.corpus.indexed import IndexedText
from firth.methods.static import OneHot
from firth.models.vectors.pooling import Pooler
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Identity
from firth.static.training.static_run import StaticRun


def train(corpus: IndexedText, method: OneHot, run: StaticRun) -> StaticModel:
    return run.result(corpus, method, Identity.of_size(len(corpus.words)), record={}, pooler=Pooler("sum"))
