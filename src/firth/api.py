"""train, finetune, distill and evaluate: each finds the implementation and imports it only then."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, get_args, overload

from firth.checkpoints import Checkpoints
from firth.errors import (
    InvalidValueError,
    brief,
    check_choice,
    check_integer,
    option,
)
from firth.files import PathLike
from firth.language_model import LanguageModel, Model
from firth.methods.base import Method
from firth.methods.neural import NeuralMethod
from firth.methods.static import StaticMethod
from firth.methods.tasks import Task
from firth.options import CONTEXTS, RESTRICT, SEED, AnalogyRule, ComputePrecision, Layer
from firth.planning import plan_distillation, plan_run, plan_task
from firth.static.cooccurrence import Cooccurrence
from firth.task_model import Examples, TaskModel
from firth.text.corpus import Corpus
from firth.text.sources import Sources
from firth.text.vocabulary import Text, Word
from firth.vectors.vectors import Vectors

if TYPE_CHECKING:
    from firth.evaluation.score import Score

Texts = Corpus | Sources | Iterable[Text]


@overload
def train(
    corpus: Texts | Cooccurrence,
    method: StaticMethod,
    *,
    threads: int | None = None,
    seed: int = SEED,
    start: Model | PathLike | None = None,
    freeze: bool | Iterable[Word] = False,
    deterministic: bool = False,
    checkpoint: PathLike | None = None,
    checkpoint_minutes: float | None = None,
    resume: bool = False,
    progress: bool = False,
) -> Vectors: ...


@overload
def train(
    corpus: Texts,
    method: NeuralMethod,
    *,
    threads: int | None = None,
    seed: int = SEED,
    start: Model | PathLike | None = None,
    freeze: bool | Iterable[Word] = False,
    dev: Texts | None = None,
    minutes: float | None = None,
    device: str | None = None,
    precision: ComputePrecision | None = None,
    checkpoint: PathLike | None = None,
    checkpoint_minutes: float | None = None,
    resume: bool = False,
    progress: bool = False,
) -> LanguageModel: ...


def train(
    corpus: Texts | Cooccurrence,
    method: Method,
    *,
    threads: int | None = None,
    seed: int = SEED,
    start: Model | PathLike | None = None,
    freeze: bool | Iterable[Word] = False,
    dev: Texts | None = None,
    minutes: float | None = None,
    device: str | None = None,
    precision: ComputePrecision | None = None,
    deterministic: bool = False,
    checkpoint: PathLike | None = None,
    checkpoint_minutes: float | None = None,
    resume: bool = False,
    progress: bool = False,
) -> Model:
    """Train `method`, by default on every core. Paths or texts are read with `Corpus`'s default options.

    With `start`, training goes on from a copy of that model, and reads text as it does. `freeze` keeps all of its
    words as they are, or the given ones. Neural methods validate on `dev`, or else on a held-out part of the corpus,
    and fit their schedule to `minutes`.

    The run's state is kept in the folder `checkpoint` until it ends, by default every 10 minutes, and on Ctrl-C or
    SIGTERM. `resume` goes on from there. `deterministic` makes static vectors repeat on any number of threads.
    """
    checkpoints = Checkpoints.opened(checkpoint, checkpoint_minutes, resume, overwrite=False, talks=progress)
    neural = dev, minutes, device, precision
    plan = plan_run(method, threads, seed, start, freeze, deterministic, checkpoints, progress, *neural)
    model = plan.train(corpus, dev)
    checkpoints.finish()
    return model


def finetune(
    model: Model | TaskModel | PathLike | Sequence[Model | TaskModel | PathLike],
    task: Task,
    *,
    train: Examples,
    dev: Examples | None = None,
    frozen: bool | None = None,
    encoding: str | None = None,
    column: str | None = None,
    second_column: str | None = None,
    label_column: str | None = None,
    option_columns: Sequence[str] | None = None,
    threads: int | None = None,
    seed: int = SEED,
    minutes: float | None = None,
    device: str | None = None,
    precision: ComputePrecision | None = None,
    checkpoint: PathLike | None = None,
    checkpoint_minutes: float | None = None,
    resume: bool = False,
    progress: bool = False,
) -> TaskModel:
    """Train a copy of a BERT or a GPT on a task, and keep the best epoch on `dev` or on a held-out tenth.

    With `frozen`, a small BiLSTM is trained on the model's vectors instead. Other models, and several at once, always
    serve like that. Columns are found by their usual names, or else named or numbered by the four keywords.
    Checkpoints are as in `train`.
    """
    checkpoints = Checkpoints.opened(checkpoint, checkpoint_minutes, resume, overwrite=False, talks=progress)
    plan = plan_task(model, task, frozen, threads, seed, minutes, device, precision, checkpoints, progress)
    trained = plan.train(
        *(train, dev, encoding),
        column=column,
        second_column=second_column,
        label_column=label_column,
        option_columns=option_columns,
    )
    checkpoints.finish()
    return trained


def distill(
    model: LanguageModel | TaskModel | PathLike,
    corpus: Texts,
    *,
    layer: Layer | None = None,
    dim: int | None = None,
    contexts: int = CONTEXTS,
    minutes: float | None = None,
    seed: int = SEED,
    device: str | None = None,
    precision: ComputePrecision | None = None,
    progress: bool = False,
) -> Vectors:
    """Static vectors for the corpus's words: each one's mean over `contexts` of its uses at least.

    By default an early layer is read, and up to 256 principal components are kept. From a BERT or a GPT, any other
    word gets the mean of its pieces. `device` and `precision` are for a model that is not loaded yet.
    """
    return plan_distillation(model, layer, dim, contexts, minutes, seed, device, precision).distill(corpus, progress)


def evaluate(
    model: Model | TaskModel,
    benchmark: Examples,
    *,
    restrict: int = RESTRICT,
    rule: AnalogyRule = "3cosadd",
    subwords: bool = True,
    layer: Layer | None = None,
    encoding: str | None = None,
    column: str | None = None,
    second_column: str | None = None,
    label_column: str | None = None,
    option_columns: Sequence[str] | None = None,
    progress: bool = False,
) -> "Score":
    """Score a model on a named benchmark, a file, or a folder of words in context; or a task model on its examples.

    Word benchmarks use the `restrict` most frequent words. A language model encodes each alone, by default on layer
    0. With `subwords`, a model that can spell out unseen words is scored on their similarity too. With `progress`, a
    task model shows a bar on a terminal.
    """
    from firth.evaluation.benchmark import read_benchmark
    from firth.evaluation.in_context import score_in_context
    from firth.evaluation.named import find_benchmark
    from firth.evaluation.words import score_words

    columns = {
        "column": column,
        "second_column": second_column,
        "label_column": label_column,
        "option_columns": option_columns,
    }
    if isinstance(model, TaskModel):
        return model._score(benchmark, progress, encoding=encoding, **columns)
    for name in (name for name, value in columns.items() if value is not None):
        raise InvalidValueError(f"{option(name)} is for task models. Leave it out.")
    if not isinstance(benchmark, str | os.PathLike):
        raise InvalidValueError(f"A benchmark is a name or a path, not {brief(benchmark)}.")
    if not isinstance(model, Model):
        raise InvalidValueError(f"evaluate takes a model, as firth.load gives one, not {brief(model)}.")
    check_choice("rule", rule, get_args(AnalogyRule))
    if layer == "all":
        raise InvalidValueError(f"A word is scored by one vector. Set {option('layer')} to a number or to mean.")
    restrict, path = check_integer("restrict", restrict), find_benchmark(benchmark)
    if path.is_dir():
        return score_in_context(os.fspath(benchmark), path, model, layer, encoding)
    return score_words(os.fspath(benchmark), read_benchmark(path, encoding), model, restrict, rule, subwords, layer)
