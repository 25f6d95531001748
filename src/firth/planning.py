"""All that can be checked of a training run before its text is read, and the choice of who carries it out."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Protocol

from firth.checkpoints import Checkpoints
from firth.digests import digest
from firth.errors import InvalidValueError, brief, check_flag, check_integer, option, require_extra
from firth.files import PathLike
from firth.language_model import Model
from firth.loading import load_encoder
from firth.machine import thread_count
from firth.methods import METHODS
from firth.methods.base import Method, optional_number
from firth.methods.neural import NeuralMethod, WordModelMethod
from firth.methods.tasks import TASKS, Task
from firth.options import ComputePrecision, Layer
from firth.static import training as static_training
from firth.static.run import Run
from firth.text.vocabulary import Word, as_word_list

if TYPE_CHECKING:
    from firth import distillation
    from firth.tasks import training as task_training


class Plan(Protocol):
    def starting_at(self, start: Model, freeze: bool | Iterable[Word]) -> "Plan": ...

    def reading_options(self, **given: Any) -> dict[str, Any]: ...

    def train(self, corpus: Any, dev: Any) -> Model: ...


def plan_run(
    method: Method,
    threads: int | None,
    seed: int,
    start: Model | PathLike | None,
    freeze: bool | Iterable[Word],
    deterministic: bool,
    checkpoints: Checkpoints,
    progress: bool,
    dev: object,
    minutes: float | None,
    device: str | None,
    precision: ComputePrecision | None,
) -> Plan:
    if type(method) not in METHODS.values():
        examples = " or ".join(f"firth.{kind.__name__}()" for kind in METHODS.values())
        raise InvalidValueError(f"method must be {examples}, not {brief(method)}.")
    threads, seed = thread_count(threads), check_integer("seed", seed, least=0)
    deterministic = check_flag("deterministic", deterministic)
    plan: Plan
    if isinstance(method, NeuralMethod):
        if deterministic:
            raise InvalidValueError(f"{option('deterministic')} is for static methods. Leave it out for {method.name}.")
        require_extra("neural", "torch", type(method).__name__)
        from firth.neural import hardware, training
        from firth.neural.transformers.pretraining import plan as pretraining

        minutes = optional_number("minutes", minutes)
        kind: Any = training.Plan if isinstance(method, WordModelMethod) else pretraining.Plan
        plan = kind(method, hardware.Hardware.choose(device, precision), threads, seed, minutes, progress, checkpoints)
    else:
        for name, value in (("dev", dev), ("minutes", minutes), ("device", device), ("precision", precision)):
            if value is not None:
                raise InvalidValueError(f"{option(name)} is for neural methods. Leave it out for {method.name}.")
        plan = static_training.Plan(method, Run(threads, seed, progress, deterministic, checkpoints))
    kept = as_word_list(freeze) if isinstance(freeze, Iterable) else freeze
    starts = [] if start is None else [load_encoder(start, device)]
    if starts:
        plan = plan.starting_at(starts[0], kept)
    elif freeze is not False and freeze is not None:
        raise InvalidValueError(f"{option('freeze')} keeps words of earlier vectors. Name those: {option('start')}.")
    checkpoints.require(method=method.name, **asdict(method), seed=seed, minutes=minutes, precision=precision)
    checkpoints.require(deterministic=deterministic, freeze=lambda: digest([kept or False]))
    checkpoints.require(start=lambda: _digest_of(starts))
    return plan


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
    minutes = optional_number("minutes", minutes)
    if not (models := [load_encoder(one, device) for one in (model if isinstance(model, list | tuple) else [model])]):
        raise InvalidValueError("finetune needs a model, and the list is empty.")
    frozen = training.Plan.is_frozen(models, None if frozen is None else check_flag("frozen", frozen))
    hardware = Hardware.choose(device, precision or ("float32" if frozen else None))
    hardware = hardware if precision or frozen else hardware.for_fine_tuning(threads)
    checkpoints.require(method=task.name, **asdict(task), seed=seed, minutes=minutes, precision=precision)
    checkpoints.require(frozen=frozen, model=lambda: _digest_of(models))
    return training.Plan(task, models, frozen, hardware, threads, seed, minutes, progress, checkpoints)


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


def _digest_of(models: list[Model]) -> str:
    stored = (model._stored() for model in models)
    return digest(part for one in stored for part in (one.words, *(one.vectors[name] for name in sorted(one.vectors))))
