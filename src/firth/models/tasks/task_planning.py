"""Which head learns a task: the linear one, or a network. All that can be checked before the data is read."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pkgutil import resolve_name
from typing import Any, Protocol, get_args

from firth.base.errors import InvalidValueError, check_choice, check_flag, option, warn
from firth.base.options import InputFormat
from firth.data.labelled.beir_pairs import pairs_if_folder
from firth.methods.applicability import Purpose, refuse_unused
from firth.methods.tasks import TASKS, Classify, Head, Match, Similarity, Task
from firth.models.encoder import Encoder
from firth.models.loading import load_encoder
from firth.models.planning import digest_of_models, require_one_of, require_same_settings, trainer_of
from firth.models.task_model import Examples, TaskModel
from firth.models.tasks.cosine_model import DEFINITIONS
from firth.models.tasks.cosine_training import CosineTraining, learns_by_cosine
from firth.models.tasks.definition import TaskDefinition
from firth.models.tasks.labels import label_definition
from firth.models.tasks.training_data import TrainingData, read_training_data
from firth.runtime.run import Run

LEAST_TO_TUNE = 250  # examples for each label, on average. With fewer, the linear head does better than fine-tuning
ENOUGH_TO_TUNE = 20_000  # examples in all, for any number of labels


class TaskTraining(Protocol):
    """A run of one task whose settings have been checked. `Task.trainer` and `Classify.linear_trainer` name one."""

    def train(self, data: TrainingData) -> TaskModel: ...


@dataclass(frozen=True, kw_only=True)
class TaskPlan:
    task: Task
    run: Run
    models: list[Encoder]
    training: TaskTraining
    insisting: str | None = None  # if the linear head takes over for few examples, the option that prevents it

    def train(
        self,
        train: Examples,
        dev: Examples | None,
        encoding: str | None,
        input_format: InputFormat | None,
        **columns: Any,
    ) -> TaskModel:
        if isinstance(self.task, Match):
            train = pairs_if_folder(train, "train", encoding)
            dev = pairs_if_folder(dev, "dev", encoding)
        rules = self.run.checkpoints.text_rules
        data = read_training_data(_definition_of(self.task), train, dev, encoding, input_format, rules, columns)
        return self._training_for(data).train(data)

    def _training_for(self, data: TrainingData) -> TaskTraining:
        labels = len(data.definition.known_labels)
        needed = min(LEAST_TO_TUNE * labels, ENOUGH_TO_TUNE)
        if self.insisting is None or len(data.examples) >= needed:
            return self.training
        warn(
            f"{len(data.examples):,} examples are too few for a transformer to learn {labels:,} labels, which takes "
            f"about {needed:,}. The linear head is used on its frozen vectors. To train the network all the same, set "
            f"{self.insisting}."
        )
        return _linear_training(self.task, self.run, self.models)


def plan_task(
    task: Task, run: Run, *, model: Any, frozen: bool | None, head: Head | None, checkpointing: Mapping[str, Any]
) -> TaskPlan:
    """`model` may be None, or a list of several. `checkpointing` has the user's options for it, by their keywords."""
    require_one_of(TASKS, task, "task")
    if frozen is not None:
        frozen = check_flag("frozen", frozen)
    _check_head(task, head, frozen, has_model=model is not None)
    network_settings = _network_settings(task, run, checkpointing)

    if model is None or head == "linear":
        _refuse_for_linear(network_settings, run, frozen, has_model=model is not None)
        models = [] if model is None else _loaded(model, run)
        if not any(one.is_contextual for one in models):
            refuse_unused({"device": run.hardware.device}, (), "the linear head")
        return TaskPlan(task=task, run=run, models=models, training=_linear_training(task, run, models))

    if not isinstance(task, Classify | Match):
        trainer_of(task, purpose="Fine-tuning")  # a missing extra shows before any model is fetched
    models = _loaded(model, run)
    if isinstance(task, Match | Similarity) and learns_by_cosine(task, run, models, True if head else frozen):
        return _cosine_plan(task, run, models)

    asks_for_network = bool(head or frozen is not None or network_settings or len(models) > 1 or _goes_on(run))
    is_open = isinstance(task, Classify) and not asks_for_network
    if is_open and not models[0].is_contextual and run.hardware.device is None:
        return TaskPlan(task=task, run=run, models=models, training=_linear_training(task, run, models))

    trainer = trainer_of(task, purpose="Fine-tuning")
    training = trainer.planned(task.for_a_network(), run, models, True if head else frozen)
    require_same_settings(training.task, run)
    run.checkpoints.require(frozen=training.frozen, model=lambda: digest_of_models(models))
    insisting = None
    if is_open and training.is_on_transformer:
        insisting = f"{option('head')} to bilstm" if training.frozen else "frozen=False (--no-frozen)"
    return TaskPlan(task=task, run=run, models=models, training=training, insisting=insisting)


def _cosine_plan(task: Match | Similarity, run: Run, models: list[Encoder]) -> TaskPlan:
    if isinstance(task, Similarity):
        task = replace(task, cosine=True)
    training = CosineTraining.planned(task, run, models)
    require_same_settings(task, run)
    run.checkpoints.require(frozen=False, model=lambda: digest_of_models(models))
    return TaskPlan(task=task, run=run, models=models, training=training)


def _check_head(task: Task, head: Head | None, frozen: bool | None, has_model: bool) -> None:
    if head is not None:
        check_choice("head", head, get_args(Head))
    if head == "linear" and not isinstance(task, Classify):
        raise InvalidValueError(f"The linear head is for classify. Leave out {option('head')} for {task.name}.")
    if not has_model and (head == "bilstm" or not isinstance(task, Classify)):
        subject = "A BiLSTM" if head else f"The task {task.name}"
        raise InvalidValueError(f"{subject} needs a model. Name one; only classify's linear head does without.")
    if head and frozen is False:
        raise InvalidValueError(f"A model under the {head} head is frozen. Leave out {option('frozen')}, or the head.")


def _network_settings(task: Task, run: Run, checkpointing: Mapping[str, Any]) -> dict[str, Any]:
    """Those that the user gave to `Classify`. The device is none, since the model under a linear head may run on it."""
    settings = {field.name: getattr(task, field.name) for field in fields(Task)}
    settings |= {"minutes": run.minutes, "precision": run.hardware.precision, **checkpointing}
    return {name: value for name, value in settings.items() if value is not None}


def _refuse_for_linear(network_settings: dict[str, Any], run: Run, frozen: bool | None, has_model: bool) -> None:
    purposes = dict.fromkeys(network_settings, Purpose("a network on a model"))
    refuse_unused(network_settings, (), "the linear head", purposes)
    if frozen is False or (frozen and not has_model):
        raise InvalidValueError(f"The linear head fine-tunes no model. Leave out {option('frozen')}.")
    if _goes_on(run):
        run.checkpoints.require(method="linear head")  # refuses a network's checkpoint, or forgets it


def _goes_on(run: Run) -> bool:
    """Only a network leaves a checkpoint, and a run goes on as it began."""
    return run.checkpoints.earlier_fact("method") is not None


def _loaded(model: Any, run: Run) -> list[Encoder]:
    named = model if isinstance(model, list | tuple) else [model]
    if not named:
        raise InvalidValueError("finetune needs a model, and the list is empty. For n-grams alone, give None.")
    return [load_encoder(one, run.hardware.device) for one in named]


def _linear_training(task: Task, run: Run, models: list[Encoder]) -> TaskTraining:
    return resolve_name(Classify.linear_trainer).planned(task, run, models)


def _definition_of(task: Task) -> type[TaskDefinition]:
    """A classifier's is that without a network, since its data may decide the head."""
    if isinstance(task, Classify):
        return label_definition(task.multi_label)
    if isinstance(task, Similarity) and task.cosine:
        return DEFINITIONS[task.name]
    return resolve_name(task.implementation)
