"""train, load and evaluate: each finds the implementation and imports it only then."""

import os
from collections.abc import Iterable
from itertools import chain, islice
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, get_args

from firth.errors import InvalidValueError, brief, check_choice, check_integer, option
from firth.files import PathLike, as_path
from firth.formats import peers
from firth.methods import METHODS, Method
from firth.options import RESTRICT, SEED, AnalogyRule, TokenizerName
from firth.static.run import Run
from firth.text.corpus import Corpus
from firth.text.sources import Sources, names_files
from firth.text.vocabulary import Text, as_texts
from firth.vectors.model import StaticModel
from firth.vectors.vectors import Vectors

if TYPE_CHECKING:
    from firth.evaluation.score import Score


def train(
    corpus: Corpus | Sources | Iterable[Text],
    method: Method,
    *,
    threads: int | None = None,
    seed: int = SEED,
    progress: bool = False,
) -> Vectors:
    """Train `method`, by default on every core. Paths or texts are read with `Corpus`'s default options."""
    if type(method) not in METHODS.values():
        examples = " or ".join(f"firth.{kind.__name__}()" for kind in METHODS.values())
        raise InvalidValueError(f"method must be {examples}, not {brief(method)}.")
    run = Run.checked(threads, seed, progress)
    if not isinstance(corpus, Corpus):
        corpus = _as_corpus(corpus, progress)
    return Vectors._of(resolve_name(method.implementation)(corpus._text, method, run))


def load(
    path: PathLike,
    *,
    encoding: str | None = None,
    tokenizer: TokenizerName | None = None,
    lowercase: bool | None = None,
) -> Vectors:
    """Open a firth model, or a word2vec or GloVe file. The keywords say how such a file and its queries are read."""
    source = as_path(path)
    if not os.path.isdir(source):  # Path.is_dir raises for a name that is too long
        return Vectors._of(StaticModel.imported(*peers.read(source, encoding), tokenizer or "words", lowercase))
    if tokenizer is not None or lowercase is not None:
        raise InvalidValueError(
            f"{source} keeps the tokenizer it was trained with. Leave out {option('tokenizer')} and lowercase."
        )
    return Vectors._of(StaticModel.load(source))


def evaluate(
    model: Vectors,
    benchmark: PathLike,
    *,
    restrict: int = RESTRICT,
    rule: AnalogyRule = "3cosadd",
    encoding: str | None = None,
) -> "Score":
    """Score a model on a named benchmark or a file, using its `restrict` most frequent words."""
    from firth.evaluation.analogy import score_questions
    from firth.evaluation.benchmark import read_benchmark
    from firth.evaluation.named import find_benchmark
    from firth.evaluation.score import Matcher
    from firth.evaluation.similarity import Pair, score_pairs

    if not isinstance(model, Vectors):
        raise InvalidValueError(f"evaluate takes a model, as firth.load gives one, not {brief(model)}.")
    check_choice("rule", rule, get_args(AnalogyRule))
    restrict = check_integer("restrict", restrict)
    items = read_benchmark(find_benchmark(benchmark), encoding)
    name, matrix = os.fspath(benchmark), model.matrix[:restrict]
    matcher = Matcher(model.words[:restrict], model._model.tokenizer)
    if isinstance(items[0], Pair):
        return score_pairs(name, items, matrix, matcher)
    return score_questions(name, items, matrix, matcher, rule)


def _as_corpus(source: Any, progress: bool) -> Corpus:
    """One string is a path. An iterable holds paths if its first item names a file, and otherwise texts."""
    if isinstance(source, str | os.PathLike):
        return Corpus.read(source, progress=progress)
    items: Any = iter(as_texts(source))
    head = list(islice(items, 1))
    if head and names_files(head[0]):
        return Corpus.read(chain(head, items), progress=progress)
    return Corpus.from_texts(chain(head, items), progress=progress)
