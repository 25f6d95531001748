"""Word vectors from your own text. Everything outside `__all__` is private."""

from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from firth.base.errors import FirthError, FirthWarning, require_extra
from firth.runtime.forking import guard_forks

if TYPE_CHECKING:
    from firth.api import distill, evaluate, finetune, train
    from firth.comparison.results import Comparison
    from firth.comparison.rows import ComparedModel, ComparedScore
    from firth.comparison.running import compare
    from firth.data.corpus.corpus import Corpus
    from firth.data.scores import Score
    from firth.data.terms.finding import terms
    from firth.evaluation.senses import Sense, senses
    from firth.methods.neural import NNLM, RNNLM, ELMo
    from firth.methods.static import CBOW, LSA, PPMI, Contrastive, FastText, GloVe, OneHot, SkipGram
    from firth.methods.tasks import Answer, Choice, Classify, Match, Pair, Similarity, Tag
    from firth.methods.transformers import BERT, GPT
    from firth.models.encoder import Encoding, Perplexity
    from firth.models.language_model import LanguageModel
    from firth.models.loading import load
    from firth.models.task_model import (
        Entity,
        Evidence,
        ExplainedLabelling,
        ExplainedPrediction,
        Labelling,
        Prediction,
        Rating,
        Ratings,
        Span,
        Tagging,
        TaskModel,
    )
    from firth.models.vectors.alignment import Drift
    from firth.models.vectors.search import Neighbor
    from firth.models.vectors.vectors import Vectors
    from firth.neural.layers.scalar_mix import ScalarMix as ScalarMix
    from firth.search.collection import Collection, Hit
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
    "Collection",
    "ComparedModel",
    "ComparedScore",
    "Comparison",
    "Contrastive",
    "Cooccurrence",
    "Corpus",
    "Drift",
    "ELMo",
    "Encoding",
    "Entity",
    "Evidence",
    "ExplainedLabelling",
    "ExplainedPrediction",
    "FastText",
    "FirthError",
    "FirthWarning",
    "GloVe",
    "Hit",
    "Labelling",
    "LanguageModel",
    "Match",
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
    "terms",
    "train",
]

# Imported on first use, so that a program waits only for what it needs.
_NAMES_BY_MODULE = {
    "api": ["distill", "evaluate", "finetune", "train"],
    "comparison.results": ["Comparison"],
    "comparison.rows": ["ComparedModel", "ComparedScore"],
    "comparison.running": ["compare"],
    "data.corpus.corpus": ["Corpus"],
    "data.scores": ["Score"],
    "data.terms.finding": ["terms"],
    "evaluation.senses": ["Sense", "senses"],
    "methods.neural": ["ELMo", "NNLM", "RNNLM"],
    "methods.static": ["CBOW", "Contrastive", "FastText", "GloVe", "LSA", "OneHot", "PPMI", "SkipGram"],
    "methods.tasks": ["Answer", "Choice", "Classify", "Match", "Pair", "Similarity", "Tag"],
    "methods.transformers": ["BERT", "GPT"],
    "models.encoder": ["Encoding", "Perplexity"],
    "models.language_model": ["LanguageModel"],
    "models.loading": ["load"],
    "models.task_model": [
        "Entity",
        "Evidence",
        "ExplainedLabelling",
        "ExplainedPrediction",
        "Labelling",
        "Prediction",
        "Rating",
        "Ratings",
        "Span",
        "Tagging",
        "TaskModel",
    ],
    "models.vectors.alignment": ["Drift"],
    "models.vectors.search": ["Neighbor"],
    "models.vectors.vectors": ["Vectors"],
    "neural.layers.scalar_mix": ["ScalarMix"],
    "search.collection": ["Collection", "Hit"],
    "static.counts.cooccurrence": ["Cooccurrence"],
}
_HOMES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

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
