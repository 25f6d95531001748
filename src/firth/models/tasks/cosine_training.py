"""Trains an encoder's own vectors on pairs, scores them before and after, and keeps the start if that was better."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import Any, NamedTuple, Protocol

from firth.base.digests import digest
from firth.base.errors import InvalidValueError, option, require_extra, warn
from firth.data.scores import Score
from firth.methods.applicability import refuse_unused
from firth.methods.tasks import Match, Similarity, Task
from firth.models.encoder import Encoder
from firth.models.tasks.cosine_definition import CosineDefinition
from firth.models.tasks.cosine_model import CosineModel, CosineTask
from firth.models.tasks.definition import Example
from firth.models.tasks.training_data import TrainingData, count_repeats, hold_out
from firth.models.vectors.vectors import Vectors
from firth.runtime.progress import progress_bar
from firth.runtime.run import Run
from firth.runtime.threads import limited_threads

NETWORK_TUNER = "firth.neural.sentence.pair_tuning:TransformerPairTuner"
STATIC_TUNER = "firth.static.matching:StaticPairTuner"

DevScore = Callable[[Encoder], Score]


class TunedEncoder(NamedTuple):
    encoder: Any
    task: CosineTask  # with its defaults filled in
    history: dict[str, Any]  # with the encoder's held-out score under `dev`, if it has been scored


class PairTuner(Protocol):
    """Trains a copy of one kind of encoder. Its class has `planned(task, run, start)`, which checks the settings."""

    def tuned(self, definition: Any, examples: list[Example], dev_score: DevScore | None) -> TunedEncoder: ...


@dataclass(frozen=True)
class CosineTraining:
    """A run whose settings have been checked."""

    task: CosineTask
    run: Run
    start: Any
    tuner: PairTuner

    @classmethod
    def planned(cls, task: CosineTask, run: Run, models: list[Encoder]) -> "CosineTraining":
        if len(models) > 1:
            raise InvalidValueError(f"The task {task.name} trains the vectors of one model. Name only that.")
        of_heads = {"hidden": task.hidden, "language_weight": task.language_weight}
        refuse_unused(of_heads, (), "a model whose own vectors are trained")
        (start,) = models
        if isinstance(task, Match) and isinstance(start, Vectors):
            tuner = STATIC_TUNER
        else:
            require_extra("neural", "torch", "Fine-tuning")
            tuner = NETWORK_TUNER
        return cls(task, run, start, resolve_name(tuner).planned(task, run, start))

    def train(self, data: TrainingData) -> CosineModel:
        definition = data.definition
        assert isinstance(definition, CosineDefinition)
        examples = data.examples
        dev = data.dev
        if dev is None:
            examples, dev = hold_out(definition, examples, self.run.seed)
            examples = definition.apart_from(dev, examples)
        self.run.checkpoints.require(train=lambda: digest(examples), dev=lambda: digest(dev))
        history: dict[str, Any] = {
            "examples": len(examples),
            "dev_examples": len(dev),
            "dev_in_train": count_repeats(examples, dev),
            "threads": self.run.threads,
            "seed": self.run.seed,
            "dev_scores": [],
            "dev": None,
        }
        if not dev:
            warn(f"There are too few pairs to hold some out, so the result is not checked. Give {option('dev')} pairs.")

        with limited_threads(self.run.threads):
            definition = definition.oriented(self.start, examples)
            dev_score = partial(definition.score_of, "dev", examples=dev, train=examples) if dev else None
            before = score_of_start(self.start, dev_score, self.run)
            tuned = self.tuner.tuned(definition, examples, dev_score)
            history |= tuned.history
            keeps_start = before is not None and was_better(before, history["dev"])
            encoder = self.start if keeps_start else tuned.encoder
            definition = definition.fitted(encoder, examples)

        history |= {"dev_before": before, "kept_start": keeps_start}
        if keeps_start:
            history["dev"] = before
        return CosineModel(encoder, tuned.task, definition, data.columns, [history])


def score_of_start(start: Encoder, dev_score: DevScore | None, run: Run) -> dict[str, Any] | None:
    """A `Score` as JSON, if any pairs are held out."""
    if dev_score is None:
        return None
    with limited_threads(run.threads), progress_bar("Scoring the start", None, run.progress):
        return dev_score(start).as_json()


def was_better(before: dict[str, Any], after: dict[str, Any] | None) -> bool:
    """Whether the start is to be kept, of which it warns. Both are a `Score` as JSON; a stopped run may lack one."""
    if after is None:
        warn("Training ended before it was scored, so the result is the start, unchanged.")
        return True
    earlier = before["score"] or 0.0  # results that are all the same have no correlation
    reached = after["score"] or 0.0
    if reached >= earlier:
        return False
    warn(
        f"Training lowered the held-out {before['metric']} from {earlier:.3f} to {reached:.3f}, so the result is the "
        f"start, unchanged. Try more data, or a lower {option('learning_rate')}."
    )
    return True


def learns_by_cosine(task: Task, run: Run, models: list[Encoder], frozen: bool | None) -> bool:
    """`Match` does, and `Similarity` on a sentence encoder. But a run that began with a head goes on with it."""
    if isinstance(task, Match) or (isinstance(task, Similarity) and task.cosine):
        if frozen:
            cure = f"Leave out {option('frozen')} and {option('head')}."
            raise InvalidValueError(f"Here the model's own vectors are trained, so it has no head. {cure}")
        return True
    if not isinstance(task, Similarity) or task.cosine is False or frozen or len(models) > 1:
        return False
    if run.checkpoints.earlier_fact("method") == task.name and not run.checkpoints.earlier_fact("cosine"):
        return False
    return resolve_name(NETWORK_TUNER).is_sentence_encoder(models[0])
