"""All that can be checked of a training run before its text is read, and the choice of who carries it out."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, Protocol

from firth.checkpoints import Checkpoints
from firth.digests import digest
from firth.errors import InvalidValueError, brief, check_flag, check_integer, check_number, option, require_extra
from firth.language_model import Model
from firth.machine import thread_count
from firth.methods import METHODS
from firth.methods.base import Method
from firth.methods.neural import NeuralMethod, WordModelMethod
from firth.options import ComputePrecision
from firth.static import training as static_training
from firth.static.run import Run
from firth.text.vocabulary import Word, as_word_list


class Plan(Protocol):
    def starting_at(self, start: Model, freeze: bool | Iterable[Word]) -> "Plan": ...

    def reading_options(self, **given: Any) -> dict[str, Any]: ...

    def train(self, corpus: Any, dev: Any) -> Model: ...


def plan_run(
    method: Method,
    threads: int | None,
    seed: int,
    start: Model | None,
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

        minutes = None if minutes is None else check_number("minutes", minutes)
        kind: Any = training.Plan if isinstance(method, WordModelMethod) else pretraining.Plan
        plan = kind(method, hardware.Hardware.choose(device, precision), threads, seed, minutes, progress, checkpoints)
    else:
        for name, value in (("dev", dev), ("minutes", minutes), ("device", device), ("precision", precision)):
            if value is not None:
                raise InvalidValueError(f"{option(name)} is for neural methods. Leave it out for {method.name}.")
        plan = static_training.Plan(method, Run(threads, seed, progress, deterministic, checkpoints))
    kept = as_word_list(freeze) if isinstance(freeze, Iterable) else freeze
    if start is not None:
        plan = plan.starting_at(start, kept)
    elif freeze is not False and freeze is not None:
        raise InvalidValueError(f"{option('freeze')} keeps words of earlier vectors. Name those: {option('start')}.")
    checkpoints.require(method=method.name, **asdict(method), seed=seed, minutes=minutes, precision=precision)
    checkpoints.require(deterministic=deterministic, freeze=lambda: digest([kept or False]))
    checkpoints.require(start=lambda: models_digest([] if start is None else [start]))
    return plan


def models_digest(models: list[Model]) -> str:
    stored = (model._stored() for model in models)
    return digest(part for one in stored for part in (one.words, *(one.vectors[name] for name in sorted(one.vectors))))
