"""Word vectors from your own text. Everything outside `__all__` is private."""

from importlib import import_module
from typing import TYPE_CHECKING

from firth.errors import FirthError, FirthWarning
from firth.methods import CBOW, LSA, PPMI, FastText, GloVe, OneHot, SkipGram

if TYPE_CHECKING:
    from firth.api import evaluate, load, train
    from firth.encoder import Encoding
    from firth.evaluation.score import Score
    from firth.static.cooccurrence import Cooccurrence
    from firth.text.corpus import Corpus
    from firth.vectors.alignment import Drift
    from firth.vectors.search import Neighbor
    from firth.vectors.vectors import Vectors

__all__ = [
    "CBOW",
    "LSA",
    "PPMI",
    "Cooccurrence",
    "Corpus",
    "Drift",
    "Encoding",
    "FastText",
    "FirthError",
    "FirthWarning",
    "GloVe",
    "Neighbor",
    "OneHot",
    "Score",
    "SkipGram",
    "Vectors",
    "evaluate",
    "load",
    "train",
]

# Imported on first use, so that `import firth` and `firth --help` do not wait for NumPy.
_HOMES = {
    "Cooccurrence": "static.cooccurrence",
    "Corpus": "text.corpus",
    "Drift": "vectors.alignment",
    "Encoding": "encoder",
    "Neighbor": "vectors.search",
    "Score": "evaluation.score",
    "Vectors": "vectors.vectors",
    "evaluate": "api",
    "load": "api",
    "train": "api",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'firth' has no attribute {name!r}")
        return getattr(import_module(f"firth.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
