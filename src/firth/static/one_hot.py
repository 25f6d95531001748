"""One-hot vectors: word `i` is the `i`-th axis. Any two words have cosine 0, which is why the other methods exist."""

from firth.methods.static import OneHot
from firth.static.run import Run
from firth.text.indexed import IndexedText
from firth.vectors.model import StaticModel
from firth.vectors.pooling import Pooler
from firth.vectors.storage import Identity


def train(corpus: IndexedText, method: OneHot, run: Run) -> StaticModel:
    return run.result(corpus, method, Identity.of_size(len(corpus.words)), {}, pooler=Pooler("sum"))
