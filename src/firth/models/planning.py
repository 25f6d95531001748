"""All that can be checked of a run before its data is read. Each method names its trainer, so this file knows none."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pkgutil import resolve_name
from typing import Any, Protocol

from firth.base.digests import digest
from firth.base.errors import InvalidValueError, brief, option, require_extra
from firth.base.files import PathLike
from firth.data.text.vocabulary import Word, as_word_list
from firth.methods import METHODS
from firth.methods.applicability import Purpose, refuse_unused
from firth.methods.base import Method
from firth.models.encoder import Encoder
from firth.models.loading import load_encoder
from firth.runtime.run import Run


class Training(Protocol):
    """A run of one method whose settings have been checked. `Method.trainer` names such a class."""

    @classmethod
    def planned(cls, method: Any, run: Run) -> "Training": ...

    def starting_at(self, start: Encoder, freeze: bool | Iterable[Word]) -> "Training": ...

    def reading_options(self, **given: Any) -> dict[str, Any]:
        """The given options for reading its corpus, with those that the method or the start needs."""

    def train(self, corpus: Any, dev: Any) -> Encoder: ...


def plan_training(
    method: Method, run: Run, *, start: Encoder | PathLike | None, freeze: bool | Iterable[Word], dev: object
) -> Training:
    require_one_of(METHODS, method, "method")
    frozen_words = as_word_list(freeze) if isinstance(freeze, Iterable) else freeze
    given = {"dev": dev, **run.options(), "start": start, "freeze": frozen_words}
    refuse_unused(given, method.options, method.name)
    trainer: type[Training] = trainer_of(method, purpose=type(method).__name__)
    training = trainer.planned(method, run)
    earlier_models = []
    if start is not None:
        earlier = load_encoder(start, run.hardware.device)
        training = training.starting_at(earlier, frozen_words)
        earlier_models.append(earlier)
    elif freeze is not False and freeze is not None:
        raise InvalidValueError(f"{option('freeze')} keeps words of earlier vectors. Name those: {option('start')}.")
    require_same_settings(method, run)
    run.checkpoints.require(
        deterministic=run.deterministic,
        freeze=lambda: digest([frozen_words or False]),
        start=lambda: digest_of_models(earlier_models),
    )
    return training


def refuse_stop_words(reading_options: Mapping[str, Any], language_model: str) -> None:
    purposes = {"stop_words": Purpose("static vectors: a language model predicts every word of a sentence")}
    refuse_unused({"stop_words": reading_options.get("stop_words")}, (), language_model, purposes)


def require_one_of(kinds: Mapping[str, type[Method]], given: object, keyword: str) -> None:
    if type(given) not in kinds.values():
        examples = " or ".join(f"firth.{kind.__name__}()" for kind in kinds.values())
        raise InvalidValueError(f"{keyword} must be {examples}, not {brief(given)}.")


def trainer_of(method: Method, purpose: str) -> Any:
    if method.needs_pytorch:
        require_extra("neural", "torch", purpose)
    return resolve_name(method.trainer)


def require_same_settings(method: Method, run: Run) -> None:
    """If the run goes on from a checkpoint, its settings must be that checkpoint's."""
    run.checkpoints.require(method=method.name, **asdict(method))
    run.checkpoints.require(seed=run.seed, minutes=run.minutes, precision=run.hardware.precision)


def digest_of_models(models: list[Encoder]) -> str:
    contents: list[Any] = []
    for model in models:
        stored = model.stored()
        contents.append(stored.words)
        contents += [stored.arrays[name] for name in sorted(stored.arrays)]
    return digest(contents)
