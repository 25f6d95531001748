"""Fine-tunes a model on a task, or trains a small network on frozen ones."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from firth.base.digests import digest
from firth.base.errors import InvalidValueError, option
from firth.data.pieces.template import VERSION
from firth.methods.applicability import refuse_unused
from firth.methods.tasks import USUAL_HIDDEN, Answer, Classify, Task
from firth.models.encoder import Encoder
from firth.models.tasks.guessing import warn_if_no_better
from firth.models.tasks.training_data import TrainingData, count_repeats, hold_out
from firth.neural.engines.hardware import Hardware
from firth.neural.tasks.problems.answers import Answers
from firth.neural.tasks.problems.problem import Example, Item, Problem, sequences_of
from firth.neural.tasks.task_job import FITTED_FACTS, DevSet, task_job
from firth.neural.tasks.task_network import TaskNetwork, count_cuts
from firth.neural.tasks.task_parts import TaskParts, frozen_network, problem_kind, tuned_network
from firth.neural.tasks.trained_task import TrainedTask
from firth.neural.tasks.tuned import copy_for_tuning
from firth.neural.training.trainer import Trainer
from firth.neural.transformer.piece_model import PieceModel
from firth.neural.transformer.transformer_model import TransformerModel
from firth.neural.transformer.transformer_parts import TransformerParts
from firth.runtime.run import Run

FROZEN_RATE = 0.003
TUNED_RATE = 0.03  # divided by dim
ANSWER_RATE = 0.1152  # divided by dim, which gives 1.5e-4 at the top of BERT-base
ANSWER_INPUT_SHARE = 0.85**12  # of the top layer's rate, which gives 0.85 a layer in BERT-base
LEAST_DIM = 16  # a narrower model gets no higher rate

TUNED_EPOCHS = 3
FROZEN_STEPS = 8000  # which the epochs of a frozen run come near
LEAST_FROZEN_EPOCHS = 4
MOST_FROZEN_EPOCHS = 30

BATCH_SIZE = 16
LARGE_BATCH_SIZE = 32  # for many short items
MANY_ITEMS = 8000
SHORT_ITEM = 64  # tokens, on average


@dataclass(frozen=True)
class FineTuning:
    """A run of one task whose settings have been checked."""

    task: Task
    models: list[Encoder]
    start: TransformerParts | None  # whose copy is fine-tuned; None if the models are frozen
    hardware: Hardware
    run: Run

    @classmethod
    def planned(cls, task: Task, run: Run, models: list[Encoder], frozen: bool | None) -> "FineTuning":
        start = _model_to_tune(models, frozen)
        task = replace(task, hidden=task.hidden or USUAL_HIDDEN)
        training = cls(task, models, start, _choose_hardware(run, frozen=start is None), run)
        training._check_settings()
        return training

    @property
    def frozen(self) -> bool:
        return self.start is None

    @property
    def is_on_transformer(self) -> bool:
        return isinstance(self.models[0], PieceModel)

    def train(self, data: TrainingData) -> TrainedTask:
        data = self._as_the_run_began(data)
        problem = problem_kind(self.task)(**data.definition.facts())
        examples = data.examples
        dev_examples = data.dev
        if dev_examples is None:
            examples, dev_examples = hold_out(problem, examples, self.run.seed)

        self.run.checkpoints.require(
            train=lambda: digest([*examples, problem.own_facts()]),
            dev=lambda: digest(dev_examples),
        )
        with self.hardware.reserved(self.run):
            network = self._network(problem)
            task, history = self._fit(network, examples, dev_examples)
        if history["dev"] and FITTED_FACTS in history["dev"]:
            network.problem = type(problem)(**history["dev"].pop(FITTED_FACTS))
        if history["stopped"] != "interrupted":
            warn_if_no_better(problem, dev_examples, history["dev"], self._what_to_try())
        parts = TaskParts(task, network.requires_grad_(False), columns=data.columns, history=[history])
        return TrainedTask(parts, self.hardware)

    def _as_the_run_began(self, data: TrainingData) -> TrainingData:
        """A run that began by leaving out the questions without an answer goes on so."""
        if not isinstance(data.definition, Answers):
            return data
        checkpoints = self.run.checkpoints
        keeps_them = not checkpoints.earlier_fact("method") or bool(checkpoints.earlier_fact("unanswerable"))
        checkpoints.require(unanswerable=keeps_them)
        if keeps_them:
            return data
        return replace(
            data,
            definition=replace(data.definition, abstains=False),
            examples=[example for example in data.examples if example.target],
            dev=data.dev and [example for example in data.dev if example.target],
        )

    def _what_to_try(self) -> str:
        budget = option("minutes" if self.run.minutes else "epochs")
        cure = f"more examples, more {budget} or another {option('learning_rate')}, and check the columns."
        if isinstance(self.task, Classify):
            return f"Try {option('head')} linear, which needs few examples; or {cure}"
        return f"Try {cure}"

    def _check_settings(self) -> None:
        task = self.task
        settings = {"language_weight": task.language_weight, "layer_decay": task.layer_decay, "hidden": task.hidden}
        if self.run.checkpoints.earlier_fact("hidden") == task.hidden:
            del settings["hidden"]  # a run must go on with the settings that it began with, even idle ones
        if self.start is None:
            refuse_unused(settings, {"hidden"}, "a frozen model")
            return
        architecture = self.start.architecture
        if architecture.is_causal:
            refuse_unused(settings, {"layer_decay", "language_weight"}, "a GPT that is fine-tuned")
        else:
            refuse_unused(settings, {"layer_decay"}, "a BERT that is fine-tuned")
        if task.window and task.window > architecture.positions:
            raise InvalidValueError(
                f"The model reads {architecture.positions} pieces at once. Lower {option('window')}."
            )

    def _network(self, problem: Problem) -> TaskNetwork:
        if self.start is None:
            return frozen_network(self.task, problem, self.models)
        version = self._template_version()
        copy = copy_for_tuning(self.start, pools=problem.pools, template_version=version, rules=problem.rules)
        copy.network.set_dropout(self.task.dropout)
        return tuned_network(self.task, problem, TransformerModel(copy, self.hardware), self.hardware)

    def _template_version(self) -> int:
        """A run goes on as it began."""
        version = self.run.checkpoints.earlier_fact("template") or VERSION
        self.run.checkpoints.require(template=version)
        return version

    def _fit(
        self, network: TaskNetwork, examples: list[Example], dev_examples: list[Example]
    ) -> tuple[Task, dict[str, Any]]:
        """Returns the task with its defaults filled in, and the history of the run."""
        items_by_example = network.items_of(examples)
        dev = DevSet(dev_examples, network.items_of(dev_examples))
        shortened = count_cuts(items_by_example) + count_cuts(dev.items)
        network.warn_of_cuts(shortened)
        history: dict[str, Any] = {
            "examples": len(examples),
            "dev_examples": len(dev_examples),
            "shortened": shortened,
            "dev_in_train": count_repeats(examples, dev_examples),
            "threads": self.run.threads,
            "seed": self.run.seed,
            "dev_scores": [],  # the trainer gives these two if there are dev examples
            "dev": None,
        }

        items = list(chain.from_iterable(items_by_example))
        batch_size = self.task.batch_size or _usual_batch_size(items)
        layer_decay = self.task.layer_decay or self._usual_layer_decay()
        task = replace(
            self.task,
            window=network.backbone.window,
            batch_size=batch_size,
            epochs=self.task.epochs or self._usual_epochs(len(items), batch_size),
            learning_rate=self.task.learning_rate or self._usual_rate(),
            layer_decay=layer_decay,
        )

        network.backbone.prepare(sequences_of(items))
        bias = network.problem.first_bias(items)
        if bias is not None and network.head.bias is not None:
            network.head.bias.data.copy_(bias)
        job = task_job(network, items, dev, self.hardware, batch_size=batch_size, layer_decay=layer_decay)
        history |= Trainer(job, task, self.hardware, self.run).fit()
        del history["dev_losses"]  # they only repeat the scores
        return task, history

    def _usual_epochs(self, item_count: int, batch_size: int) -> int | None:
        if self.run.minutes:
            return None
        if not self.frozen:
            return TUNED_EPOCHS
        epochs = round(FROZEN_STEPS * batch_size / item_count)
        return min(max(epochs, LEAST_FROZEN_EPOCHS), MOST_FROZEN_EPOCHS)

    def _usual_rate(self) -> float:
        """The rate of the top layer."""
        if self.start is None:
            return FROZEN_RATE
        rate = ANSWER_RATE if self._takes_answer_rates() else TUNED_RATE
        return rate / max(self.start.architecture.dim, LEAST_DIM)

    def _usual_layer_decay(self) -> float:
        if self.start and self._takes_answer_rates():
            return ANSWER_INPUT_SHARE ** (1 / self.start.architecture.layers)
        return 1.0

    def _takes_answer_rates(self) -> bool:
        """BERT's high rate for answers and its decay are made for each other, so neither is a default alone."""
        is_bidirectional = self.start is not None and not self.start.architecture.is_causal
        has_own_rates = self.task.learning_rate is not None or self.task.layer_decay == 1
        return isinstance(self.task, Answer) and is_bidirectional and not has_own_rates


def _model_to_tune(models: list[Encoder], frozen: bool | None) -> TransformerParts | None:
    if frozen:
        return None
    if len(models) == 1 and isinstance(models[0], TransformerModel):
        return models[0].parts
    if frozen is False:
        raise InvalidValueError(f"Only a single BERT or GPT is fine-tuned. Leave out {option('frozen')}.")
    return None


def _choose_hardware(run: Run, frozen: bool) -> Hardware:
    device, precision = run.hardware
    if precision:
        return Hardware.choose(device, precision)
    if frozen:
        return Hardware.choose(device, "float32")
    return Hardware.choose(device, None).for_fine_tuning(run.threads)


def _usual_batch_size(items: list[Item]) -> int:
    are_short = sum(item.tokens for item in items) < SHORT_ITEM * len(items)
    return LARGE_BATCH_SIZE if are_short and len(items) >= MANY_ITEMS else BATCH_SIZE
