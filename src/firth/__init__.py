"""Word vectors from your own text. Everything outside `__all__` is private."""

from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from firth.base.errors import FirthError, FirthWarning, require_extra
from firth.methods.neural import NNLM, RNNLM, ELMo
from firth.methods.static import CBOW, LSA, PPMI, FastText, GloVe, OneHot, SkipGram
from firth.methods.tasks import Answer, Choice, Classify, Pair, Similarity, Tag
from firth.methods.transformers import BERT, GPT
from firth.runtime.forking import guard_forks

if TYPE_CHECKING:
    from firth.api import distill, evaluate, finetune, train
    from firth.comparison.results import Comparison
    from firth.comparison.rows import ComparedModel, ComparedScore
    from firth.comparison.running import compare
    from firth.data.corpus.corpus import Corpus
    from firth.data.scores import Score
    from firth.evaluation.senses import Sense, senses
    from firth.models.encoder import Encoding, Perplexity
    from firth.models.language_model import LanguageModel
    from firth.models.loading import load
    from firth.models.task_model import Entity, Prediction, Rating, Ratings, Span, Tagging, TaskModel
    from firth.models.vectors.alignment import Drift
    from firth.models.vectors.search import Neighbor
    from firth.models.vectors.vectors import Vectors
    from firth.neural.layers.scalar_mix import ScalarMix as ScalarMix
    from firth.static.counts.cooccurrence import Cooccurrence

__all__ = [
    "BERT",
    "CBOW",
    "GPT",
    "LSA",
    "NNLM",
    "PPMI",
    "RNNLM",
    "Answer",
    "Choice",
    "Classify",
    "ComparedModel",
    "ComparedScore",
    "Comparison",
    "Cooccurrence",
    "Corpus",
    "Drift",
    "ELMo",
    "Encoding",
    "Entity",
    "FastText",
    "FirthError",
    "FirthWarning",
    "GloVe",
    "LanguageModel",
    "Neighbor",
    "OneHot",
    "Pair",
    "Perplexity",
    "Prediction",
    "Rating",
    "Ratings",
    "Score",
    "Sense",
    "Similarity",
    "SkipGram",
    "Span",
    "Tag",
    "Tagging",
    "TaskModel",
    "Vectors",
    "compare",
    "distill",
    "evaluate",
    "finetune",
    "load",
    "senses",
    "train",
]

# Imported on first use, so that `import firth` and `firth --help` do not wait for NumPy.
_HOMES = {
    "Cooccurrence": "static.counts.cooccurrence",
    "Corpus": "data.corpus.corpus",
    "Drift": "models.vectors.alignment",
    "Encoding": "models.encoder",
    "LanguageModel": "models.language_model",
    "Perplexity": "models.encoder",
    "ScalarMix": "neural.layers.scalar_mix",
    "Neighbor": "models.vectors.search",
    "Score": "data.scores",
    "Sense": "evaluation.senses",
    "senses": "evaluation.senses",
    "Vectors": "models.vectors.vectors",
    "evaluate": "api",
    "load": "models.loading",
    "train": "api",
    "finetune": "api",
    "distill": "api",
    "compare": "comparison.running",
    "ComparedModel": "comparison.rows",
    "ComparedScore": "comparison.rows",
    "Comparison": "comparison.results",
    "Entity": "models.task_model",
    "Prediction": "models.task_model",
    "Rating": "models.task_model",
    "Ratings": "models.task_model",
    "Span": "models.task_model",
    "Tagging": "models.task_model",
    "TaskModel": "models.task_model",
}

guard_forks()  # now, since the program may use PyTorch itself and fork before it loads a model

if not TYPE_CHECKING:
    with suppress(ImportError):  # `from firth import *` must work without PyTorch
        __all__ += ["ScalarMix"] if find_spec("torch") else []

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'firth' has no attribute {name!r}")
        if _HOMES[name].startswith("neural."):
            require_extra("neural", "torch", f"firth.{name}")
        return getattr(import_module(f"firth.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
