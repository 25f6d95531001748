"""train, finetune, distill, load and evaluate: each finds the implementation and imports it only then."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, get_args, overload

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
from firth.formats import allennlp, hub, huggingface, store
from firth.language_model import LanguageModel, Model
from firth.machine import thread_count
from firth.methods import METHODS
from firth.methods.base import Method
from firth.methods.neural import NeuralMethod, WordModelMethod
from firth.methods.static import StaticMethod
from firth.methods.tasks import TASKS, Task
from firth.options import CONTEXTS, RESTRICT, SEED, AnalogyRule, ComputePrecision, Layer, TokenizerName
from firth.static import training as static_training
from firth.static.cooccurrence import Cooccurrence
from firth.static.run import Run
from firth.task_model import Examples, TaskModel, encoder_of
from firth.text.corpus import Corpus
from firth.text.sources import Sources
from firth.text.vocabulary import Text, Word
from firth.vectors import exchange
from firth.vectors.model import StaticModel
from firth.vectors.vectors import Vectors

if TYPE_CHECKING:
    from firth import distillation
    from firth.evaluation.score import Score
    from firth.tasks.loading import TaskLoader

Texts = Corpus | Sources | Iterable[Text]


class Plan(Protocol):
    def starting_at(self, start: Model, freeze: bool | Iterable[Word]) -> "Plan": ...

    def reading_options(self, **given: Any) -> dict[str, Any]: ...

    def train(self, corpus: Any, dev: Any) -> Model: ...


@overload
def train(
    corpus: Texts | Cooccurrence,
    method: StaticMethod,
    *,
    threads: int | None = None,
    seed: int = SEED,
    start: Model | PathLike | None = None,
    freeze: bool | Iterable[Word] = False,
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
    progress: bool = False,
) -> Model:
    """Train `method`, by default on every core. Paths or texts are read with `Corpus`'s default options.

    With `start`, training goes on from a copy of that model, and reads text as it does. `freeze` keeps all of its
    words as they are, or the given ones. Neural methods validate on `dev`, or else on a held-out part of the corpus,
    and fit their schedule to `minutes`.
    """
    return plan_run(method, threads, seed, start, freeze, dev, minutes, device, precision, progress).train(corpus, dev)


def plan_run(
    method: Method,
    threads: int | None,
    seed: int,
    start: Model | PathLike | None,
    freeze: bool | Iterable[Word],
    dev: object,
    minutes: float | None,
    device: str | None,
    precision: ComputePrecision | None,
    progress: bool,
) -> Plan:
    """Check all that can be checked before the text is read."""
    if type(method) not in METHODS.values():
        examples = " or ".join(f"firth.{kind.__name__}()" for kind in METHODS.values())
        raise InvalidValueError(f"method must be {examples}, not {brief(method)}.")
    threads, seed = thread_count(threads), check_integer("seed", seed, least=0)
    plan: Plan
    if isinstance(method, NeuralMethod):
        require_extra("neural", "torch", type(method).__name__)
        from firth.neural import hardware, training
        from firth.neural.transformers.pretraining import plan as pretraining

        minutes = None if minutes is None else check_number("minutes", minutes)
        kind: Any = training.Plan if isinstance(method, WordModelMethod) else pretraining.Plan
        plan = kind(method, hardware.Hardware.choose(device, precision), threads, seed, minutes, progress)
    else:
        for name, value in (("dev", dev), ("minutes", minutes), ("device", device), ("precision", precision)):
            if value is not None:
                raise InvalidValueError(f"{option(name)} is for neural methods. Leave it out for {method.name}.")
        plan = static_training.Plan(method, Run(threads, seed, progress))
    if start is not None:
        return plan.starting_at(_encoder(start, device), freeze)
    if freeze is not False and freeze is not None:
        raise InvalidValueError(f"{option('freeze')} keeps words of earlier vectors. Name those: {option('start')}.")
    return plan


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
    progress: bool = False,
) -> TaskModel:
    """Train a copy of a BERT or a GPT on a task, and keep the best epoch on `dev` or on a held-out tenth.

    With `frozen`, a small BiLSTM is trained on the model's vectors instead. Other models, and several at once, always
    serve like that. Columns are found by their usual names, or else named or numbered by the four keywords.
    """
    if type(task) not in TASKS.values():
        examples = " or ".join(f"firth.{kind.__name__}()" for kind in TASKS.values())
        raise InvalidValueError(f"task must be {examples}, not {brief(task)}.")
    require_extra("neural", "torch", "Fine-tuning")
    from firth.neural.hardware import Hardware
    from firth.tasks import training
    from firth.tasks.data.columns import Columns

    threads, seed = thread_count(threads), check_integer("seed", seed, least=0)
    minutes = None if minutes is None else check_number("minutes", minutes)
    if not (models := [_encoder(one, device) for one in (model if isinstance(model, list | tuple) else [model])]):
        raise InvalidValueError("finetune needs a model, and the list is empty.")
    frozen = training.Plan.is_frozen(models, None if frozen is None else check_flag("frozen", frozen))
    hardware = Hardware.choose(device, precision or ("float32" if frozen else None))
    asked = Columns.asked_for(
        column=column, second_column=second_column, label_column=label_column, option_columns=option_columns
    )
    plan = training.Plan(task, models, frozen, hardware, threads, seed, minutes, progress)
    return plan.train(train, dev, encoding, asked)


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

    return distillation.Plan.checked(_encoder(model, device, precision), layer, dim, contexts, minutes, seed)


def _encoder(model: Any, device: str | None, precision: ComputePrecision | None = None) -> Model:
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
    stored = store.load(source)
    if (kind := stored.settings.get("kind")) == store.TRANSFORMER:
        return neural().transformer(source, stored)
    if tokenizer is not None or lowercase is not None:
        raise InvalidValueError(
            f"{source} keeps the tokenizer it was trained with. Leave out {option('tokenizer')} and lowercase."
        )
    if kind == store.TASK:
        return neural().task(source, stored)
    if kind == store.LANGUAGE_MODEL:
        return neural().word_model(source, stored)
    return Vectors._of(StaticModel.restore(source, stored))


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
