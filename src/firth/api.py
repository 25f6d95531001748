"""train, finetune, distill and evaluate: each finds the implementation and imports it only then."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, get_args, overload

from firth.base.errors import InvalidValueError, brief, check_choice, check_integer, option
from firth.base.files import PathLike
from firth.base.options import CONTEXTS, RESTRICT, SEED, AnalogyRule, ComputePrecision, Layer
from firth.data.corpus.corpus import Corpus
from firth.data.sources import Sources
from firth.data.text.vocabulary import Text, Word
from firth.formats.checkpoint_folder import open_checkpoints
from firth.methods.applicability import refuse_unused
from firth.methods.base import Method
from firth.methods.neural import NeuralMethod
from firth.methods.static import StaticMethod
from firth.methods.tasks import Task
from firth.models.encoder import Encoder, is_encoder
from firth.models.language_model import LanguageModel
from firth.models.loading import load_encoder
from firth.models.planning import plan_task, plan_training
from firth.models.task_model import Examples, TaskModel
from firth.models.vectors.vectors import Vectors
from firth.runtime.run import Run
from firth.static.counts.cooccurrence import Cooccurrence

if TYPE_CHECKING:
    from firth.data.scores import Score

Texts = Corpus | Sources | Iterable[Text]


@overload
def train(
    corpus: Texts | Cooccurrence,
    method: StaticMethod,
    *,
    threads: int | None = None,
    seed: int = SEED,
    start: Encoder | PathLike | None = None,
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
    start: Encoder | PathLike | None = None,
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
    start: Encoder | PathLike | None = None,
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
) -> Encoder:
    """Train `method`, by default on every core. Paths or texts are read with `Corpus`'s default options.

    With `start`, training goes on from a copy of that model, and reads text as it does. `freeze` keeps all of its
    words as they are, or the given ones. Neural methods validate on `dev`, or else on a held-out part of the corpus,
    and fit their schedule to `minutes`.

    The run's state is kept in the folder `checkpoint` until it ends, by default every 10 minutes, and on Ctrl-C or
    SIGTERM. `resume` goes on from there. `deterministic` makes static vectors repeat on any number of threads.
    """
    run = Run.checked(
        threads=threads,
        seed=seed,
        minutes=minutes,
        device=device,
        precision=precision,
        deterministic=deterministic,
        checkpoints=open_checkpoints(checkpoint, minutes=checkpoint_minutes, resume=resume, talks=progress),
        progress=progress,
    )
    training = plan_training(method, run, start=start, freeze=freeze, dev=dev)
    model = training.train(corpus, dev)
    run.checkpoints.finish()
    return model


def finetune(
    model: Encoder | TaskModel | PathLike | Sequence[Encoder | TaskModel | PathLike],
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
    run = Run.checked(
        threads=threads,
        seed=seed,
        minutes=minutes,
        device=device,
        precision=precision,
        checkpoints=open_checkpoints(checkpoint, minutes=checkpoint_minutes, resume=resume, talks=progress),
        progress=progress,
    )
    training = plan_task(task, run, model=model, frozen=frozen)
    trained = training.train(
        train,
        dev,
        encoding,
        column=column,
        second_column=second_column,
        label_column=label_column,
        option_columns=option_columns,
    )
    run.checkpoints.finish()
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
    from firth.static.distillation import Distillation

    run = Run.checked(seed=seed, minutes=minutes, device=device, precision=precision, progress=progress)
    source = load_encoder(model, *run.hardware)
    return Distillation.planned(source, run, layer=layer, dim=dim, contexts=contexts).distill(corpus)


def evaluate(
    model: Encoder | TaskModel,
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
        word_options = {"restrict": restrict, "rule": rule, "subwords": subwords, "layer": layer}
        refuse_unused(word_options, taken=(), subject="a task model")
        return model.score(benchmark, progress, encoding=encoding, **columns)
    refuse_unused(columns, taken=(), subject="a benchmark of words")
    if not isinstance(benchmark, str | os.PathLike):
        raise InvalidValueError(f"A benchmark is a name or a path, not {brief(benchmark)}.")
    if not is_encoder(model):
        raise InvalidValueError(f"evaluate takes a model, as firth.load gives one, not {brief(model)}.")
    check_choice("rule", rule, get_args(AnalogyRule))
    if layer == "all":
        raise InvalidValueError(f"A word is scored by one vector. Set {option('layer')} to a number or to mean.")
    restrict, path = check_integer("restrict", restrict), find_benchmark(benchmark)
    if path.is_dir():
        return score_in_context(os.fspath(benchmark), path, model, layer, encoding)
    return score_words(os.fspath(benchmark), read_benchmark(path, encoding), model, restrict, rule, subwords, layer)
