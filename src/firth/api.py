"""train, finetune, distill, load and evaluate: each finds the implementation and imports it only then."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, get_args, overload

from firth import store
from firth.checkpoints import Checkpoints
from firth.errors import (
    InvalidValueError,
    brief,
    check_choice,
    check_flag,
    check_integer,
    check_number,
    option,
    require_extra,
)
from firth.files import PathLike, as_path
from firth.formats import allennlp, hub, huggingface
from firth.language_model import LanguageModel, Model
from firth.machine import thread_count
from firth.methods.base import Method
from firth.methods.neural import NeuralMethod
from firth.methods.static import StaticMethod
from firth.methods.tasks import TASKS, Task
from firth.options import CONTEXTS, RESTRICT, SEED, AnalogyRule, ComputePrecision, Layer, TokenizerName
from firth.planning import models_digest, plan_run
from firth.static.cooccurrence import Cooccurrence
from firth.task_model import Examples, TaskModel, encoder_of
from firth.text.corpus import Corpus
from firth.text.sources import Sources
from firth.text.vocabulary import Text, Word
from firth.vectors import exchange
from firth.vectors.index import Index
from firth.vectors.model import StaticModel
from firth.vectors.vectors import Vectors

if TYPE_CHECKING:
    from firth import distillation
    from firth.evaluation.score import Score
    from firth.tasks import training as task_training
    from firth.tasks.loading import TaskLoader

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
    earlier, neural = None if start is None else load_encoder(start, device), (dev, minutes, device, precision)
    plan = plan_run(method, threads, seed, earlier, freeze, deterministic, checkpoints, progress, *neural)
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


def plan_task(
    model: Any,
    task: Task,
    frozen: bool | None,
    threads: int | None,
    seed: int,
    minutes: float | None,
    device: str | None,
    precision: ComputePrecision | None,
    checkpoints: Checkpoints,
    progress: bool,
) -> "task_training.Plan":
    if type(task) not in TASKS.values():
        examples = " or ".join(f"firth.{kind.__name__}()" for kind in TASKS.values())
        raise InvalidValueError(f"task must be {examples}, not {brief(task)}.")
    require_extra("neural", "torch", "Fine-tuning")
    from firth.neural.hardware import Hardware
    from firth.tasks import training

    threads, seed = thread_count(threads), check_integer("seed", seed, least=0)
    minutes = None if minutes is None else check_number("minutes", minutes)
    if not (models := [load_encoder(one, device) for one in (model if isinstance(model, list | tuple) else [model])]):
        raise InvalidValueError("finetune needs a model, and the list is empty.")
    frozen = training.Plan.is_frozen(models, None if frozen is None else check_flag("frozen", frozen))
    hardware = Hardware.choose(device, precision or ("float32" if frozen else None))
    checkpoints.require(method=task.name, **asdict(task), seed=seed, minutes=minutes, precision=precision)
    checkpoints.require(frozen=frozen, model=lambda: models_digest(models))
    return training.Plan(task, models, frozen, hardware, threads, seed, minutes, progress, checkpoints)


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


def plan_distillation(
    model: Any,
    layer: Layer | None,
    dim: int | None,
    contexts: int,
    minutes: float | None,
    seed: int,
    device: str | None,
    precision: ComputePrecision | None,
) -> "distillation.Plan":
    from firth import distillation

    return distillation.Plan.checked(load_encoder(model, device, precision), layer, dim, contexts, minutes, seed)


def load_encoder(model: Any, device: str | None, precision: ComputePrecision | None = None) -> Model:
    is_loaded = isinstance(model, Model | TaskModel)
    return encoder_of(model if is_loaded else load(model, device=device, precision=precision))


def load(
    path: PathLike,
    *,
    encoding: str | None = None,
    tokenizer: TokenizerName | None = None,
    lowercase: bool | None = None,
    device: str | None = None,
    precision: ComputePrecision | None = None,
) -> Any:
    """Open a firth model, another tool's vectors, a published ELMo, or a Hugging Face id or folder.

    The result is `Vectors`, a `LanguageModel` or a `TaskModel`. The first three keywords say how another tool's model
    reads text. The last two say where and how exactly a network runs.
    """

    def neural() -> "TaskLoader":
        require_extra("neural", "torch", "A language model")
        from firth.tasks.loading import TaskLoader

        return TaskLoader(tokenizer, lowercase, device, precision)

    source = as_path(path)
    if precision is not None:
        check_choice("precision", precision, get_args(ComputePrecision))
    if isinstance(path, str) and (model_id := hub.id_named(path)):
        source = hub.download(model_id, check=huggingface.read_config)
    if not os.path.isdir(source):  # Path.is_dir raises for a name that is too long
        return Vectors._of(exchange.read(source, encoding, tokenizer or "words", lowercase))
    if not store.recognizes(source) and huggingface.recognizes(source):
        return neural().published(source)
    if not store.recognizes(source) and allennlp.recognizes(source):
        require_extra("neural", "h5py", "A published ELMo")
        return neural().published_elmo(source)
    if (kind := store.settings_of(source).get("kind")) in (store.CORPUS, store.CHECKPOINT):
        cure = "Train on it." if kind == store.CORPUS else f"Finish its run with {option('resume')}."
        raise InvalidValueError(f"{source} is {store.described(source)}, not a model. {cure}")
    stored = store.load(source)
    if kind == store.TRANSFORMER:
        return neural().transformer(source, stored)
    if tokenizer is not None or lowercase is not None:
        raise InvalidValueError(
            f"{source} keeps the tokenizer it was trained with. Leave out {option('tokenizer')} and lowercase."
        )
    if kind == store.TASK:
        return neural().task(source, stored)
    if kind == store.LANGUAGE_MODEL:
        return neural().word_model(source, stored)
    return Vectors._of(
        StaticModel.restore(source, stored), Index.restore(stored.neighbors) if stored.neighbors else None
    )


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
) -> "Score":
    """Score a model on a named benchmark, a file, or a folder of words in context; or a task model on its examples.

    Word benchmarks use the `restrict` most frequent words. A language model encodes each alone, by default on layer
    0. With `subwords`, a model that can spell out unseen words is scored on their similarity too.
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
        return model._score(benchmark, encoding=encoding, **columns)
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
