"""train, load and evaluate: each finds the implementation and imports it only then."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pkgutil import resolve_name
from typing import TYPE_CHECKING, get_args

from firth.errors import InvalidValueError, brief, check_choice, check_integer, option
from firth.files import PathLike, as_path
from firth.machine import thread_count
from firth.methods import METHODS, Method, PairMethod
from firth.options import RESTRICT, SEED, AnalogyRule, TokenizerName
from firth.static.cooccurrence import Cooccurrence
from firth.static.run import Run
from firth.static.start import Start
from firth.text.corpus import Corpus, as_corpus
from firth.text.sources import Sources
from firth.text.vocabulary import Text, Word
from firth.vectors import exchange
from firth.vectors.model import StaticModel
from firth.vectors.vectors import Vectors

if TYPE_CHECKING:
    from firth.evaluation.score import Score


def train(
    corpus: Corpus | Cooccurrence | Sources | Iterable[Text],
    method: Method,
    *,
    threads: int | None = None,
    seed: int = SEED,
    start: Vectors | PathLike | None = None,
    freeze: bool | Iterable[Word] = False,
    progress: bool = False,
) -> Vectors:
    """Train `method`, by default on every core. Paths or texts are read with `Corpus`'s default options.

    With `start`, training goes on from a copy of those vectors, and reads text as they do. `freeze` keeps all
    of their words as they are, or the given ones.
    """
    run = plan_run(method, threads, seed, start, freeze, progress)
    counted = corpus if isinstance(corpus, Cooccurrence) else None
    if counted and not isinstance(method, PairMethod):
        raise InvalidValueError(f"{type(method).__name__} needs the text. Only GloVe and PPMI fit a Cooccurrence.")
    text = (counted or as_corpus(corpus, progress, **(run.start.reading_options() if run.start else {})))._text
    if run.start:
        text = run.start.adopt(text, is_counted=bool(counted))
    model = resolve_name(method.implementation)(text, method, replace(run, counted=counted))
    return Vectors._of(run.start.joined(model) if run.start else model)


def plan_run(
    method: Method,
    threads: int | None,
    seed: int,
    start: Vectors | PathLike | None,
    freeze: bool | Iterable[Word],
    progress: bool,
) -> Run:
    """Check all that can be checked before the text is read."""
    if type(method) not in METHODS.values():
        examples = " or ".join(f"firth.{kind.__name__}()" for kind in METHODS.values())
        raise InvalidValueError(f"method must be {examples}, not {brief(method)}.")
    run = Run(thread_count(threads), check_integer("seed", seed, least=0), progress)
    if start is None:
        if freeze is not False and freeze is not None:
            raise InvalidValueError(
                f"{option('freeze')} keeps words of earlier vectors. Name those: {option('start')}."
            )
        return run
    earlier = start if isinstance(start, Vectors) else load(start)
    return replace(run, start=Start.checked(earlier._model, method, freeze))


def load(
    path: PathLike,
    *,
    encoding: str | None = None,
    tokenizer: TokenizerName | None = None,
    lowercase: bool | None = None,
) -> Vectors:
    """Open a firth model, or a word2vec, GloVe or fastText file. The keywords are for reading such a file."""
    source = as_path(path)
    if not os.path.isdir(source):  # Path.is_dir raises for a name that is too long
        return Vectors._of(exchange.read(source, encoding, tokenizer or "words", lowercase))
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
    subwords: bool = True,
    encoding: str | None = None,
) -> "Score":
    """Score a model on a named benchmark or a file, using its `restrict` most frequent words.

    With `subwords`, a fastText model is scored on the similarity of unseen words too.
    """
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
    name, static = os.fspath(benchmark), model._model
    rows = static.vocabulary.most_frequent(restrict)
    matcher = Matcher([model.words[row] for row in rows.tolist()], static.tokenizer)
    if isinstance(items[0], Pair):
        return score_pairs(name, items, static, matcher, subwords)
    in_order = rows.tolist() == list(range(len(rows)))  # then no copy is needed
    storage = static.storage.take(slice(len(rows)) if in_order else rows)
    return score_questions(name, items, storage, matcher, rule)
