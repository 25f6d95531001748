"""Fine-tunes a model on a task, or trains a small network on frozen ones."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from firth.base.digests import digest
from firth.base.errors import InvalidValueError, option, warn
from firth.data.labelled import record_sources
from firth.data.labelled.columns import Columns
from firth.data.pieces.template import FIRST_VERSION, VERSION
from firth.data.scores import Score
from firth.methods.applicability import refuse_unused
from firth.methods.tasks import Answer, Task
from firth.models.encoder import Encoder
from firth.neural.engines.hardware import Hardware
from firth.neural.tasks.problems.problem import Example, Item, Problem, text_key
from firth.neural.tasks.task_network import TaskBatch, TaskNetwork, count_cuts
from firth.neural.tasks.task_parts import TaskParts, assemble, problem_kind
from firth.neural.tasks.trained_task import TrainedTask, labelled_examples, name_of_source
from firth.neural.tasks.tuned import Tuned
from firth.neural.training.trainer import Job, Trainer
from firth.neural.transformer.transformer_model import TransformerModel
from firth.runtime.progress import ShareDone
from firth.runtime.run import Run

TUNED_RATE, FROZEN_RATE = 0.03, 0.003  # the first is divided by dim
ANSWER_RATE, ANSWER_INPUT_SHARE = 0.1152, 0.85**12  # for BERT-base, 1.5e-4 at the top and 0.85 of it a layer lower
TUNED_EPOCHS, FROZEN_STEPS, FROZEN_EPOCHS = 3, 8000, (4, 30)
MANY_ITEMS, SHORT_ITEM = 8000, 64  # for the larger batch
HELD_OUT_SHARE, MOST_HELD_OUT = 0.1, 2000
SORTED_BATCHES = 16


@dataclass(frozen=True)
class FineTuning:
    task: Task
    models: list[Encoder]
    frozen: bool
    hardware: Hardware
    run: Run

    @classmethod
    def planned(cls, task: Task, run: Run, models: list[Encoder], frozen: bool | None) -> "FineTuning":
        can_tune = len(models) == 1 and isinstance(models[0], TransformerModel)
        if frozen is False and not can_tune:
            raise InvalidValueError(f"Only a single BERT or GPT is fine-tuned. Leave out {option('frozen')}.")
        frozen = bool(frozen) or not can_tune
        device, precision = run.hardware
        hardware = Hardware.choose(device, precision or ("float32" if frozen else None))
        if not precision and not frozen:
            hardware = hardware.for_fine_tuning(run.threads)
        return cls(task, models, frozen, hardware, run)

    def __post_init__(self) -> None:
        shape = self._tuned.parts.shape if self._tuned else None
        settings = {name: getattr(self.task, name) for name in ("language_weight", "layer_decay", "hidden")}
        if shape is None:
            refuse_unused(settings, {"hidden"}, "a frozen model")
        elif shape.is_causal:
            refuse_unused(settings, {"layer_decay", "language_weight"}, "a GPT that is fine-tuned")
        else:
            refuse_unused(settings, {"layer_decay"}, "a BERT that is fine-tuned")
        if shape and (self.task.window or 0) > shape.positions:
            raise InvalidValueError(f"The model reads {shape.positions} pieces at once. Lower {option('window')}.")

    def train(self, train: Any, dev: Any, encoding: str | None, **named: Any) -> TrainedTask:
        kind, asked = problem_kind(self.task), Columns.asked_for(**named)
        columns = Columns(kind.layout, True, asked)
        if not (records := record_sources.read(train, columns, encoding)):
            raise InvalidValueError(f"There are no examples in {name_of_source(train)}.")
        rules = self.run.checkpoints.text_rules
        learnt = kind.facts_of(records, rules)
        problem = kind(learnt | {"rules": rules})
        examples = labelled_examples(problem, records, train)
        if dev is None:
            examples, held_out = _split(problem, examples, self.run.seed)
        else:
            held_out = labelled_examples(problem, record_sources.read(dev, columns, encoding), dev)
        self.run.checkpoints.require(train=lambda: digest([*examples, learnt]), dev=lambda: digest(held_out))
        with self.hardware.reserved(self.run):
            network = self._network(problem)
            items, dev_items = network.items_of(examples), network.items_of(held_out)
            network.warn_of_cuts(cut := count_cuts(items) + count_cuts(dev_items))
            facts = {"examples": len(examples), "dev_examples": len(held_out), "shortened": cut}
            facts |= {
                "dev_in_train": _count_repeats(examples, held_out),
                "threads": self.run.threads,
                "seed": self.run.seed,
            }
            task = self._with_defaults(network, flat := list(chain.from_iterable(items)))
            network.backbone.prepare([one for item in flat for one in item.passes])
            record = self._fit(network, task, flat, held_out, dev_items)
        return TrainedTask(TaskParts(task, network.requires_grad_(False), asked, [facts | record]), self.hardware)

    @property
    def _tuned(self) -> TransformerModel | None:
        return self.models[0] if not self.frozen and isinstance(self.models[0], TransformerModel) else None

    def _network(self, problem: Problem) -> TaskNetwork:
        task, models = self.task, self.models
        if self._tuned:
            parts = Tuned.copy_of(self._tuned.parts, problem.pools, self._template_version(), problem.rules)
            parts.network.set_dropout(task.dropout)
            models = [TransformerModel(parts, self.hardware)]
        return assemble(task, problem, models, self.frozen, self.hardware)

    def _template_version(self) -> int:
        """A run goes on as it began. The first version's checkpoints do not name theirs."""
        is_resumed = self.run.checkpoints.kept("method") is not None
        version = (self.run.checkpoints.kept("template") or FIRST_VERSION) if is_resumed else VERSION
        self.run.checkpoints.require(template=version)
        return version

    def _with_defaults(self, network: TaskNetwork, items: list[Item]) -> Task:
        task, is_short = self.task, sum(item.tokens for item in items) < SHORT_ITEM * len(items)
        size = task.batch_size or (32 if is_short and len(items) >= MANY_ITEMS else 16)
        epochs = int(np.clip(round(FROZEN_STEPS * size / len(items)), *FROZEN_EPOCHS)) if self.frozen else TUNED_EPOCHS
        rate, decay = self._usual_rates()
        return replace(
            task,
            window=network.backbone.window,
            batch_size=size,
            epochs=task.epochs or (None if self.run.minutes else epochs),
            learning_rate=task.learning_rate or rate,
            layer_decay=task.layer_decay or decay,
        )

    def _usual_rates(self) -> tuple[float, float]:
        """The top layer's, and its decay. Each of the two defaults for answers is made for the other."""
        if not self._tuned:
            return FROZEN_RATE, 1.0
        task, shape = self.task, self._tuned.parts.shape
        width = max(shape.dim, 16)
        if isinstance(task, Answer) and not (shape.is_causal or task.learning_rate or task.layer_decay == 1):
            return ANSWER_RATE / width, ANSWER_INPUT_SHARE ** (1 / shape.layers)
        return TUNED_RATE / width, 1.0

    def _fit(
        self, network: TaskNetwork, task: Task, items: list[Item], dev: list[Example], dev_items: list[list[Item]]
    ) -> dict[str, Any]:
        lengths, size = np.array([item.tokens for item in items]), task.batch_size or 1

        def batches(random: np.random.Generator) -> Iterator[TaskBatch]:
            order = random.permutation(len(items))
            if network.backbone.pads:
                order = order[np.lexsort([lengths[order], np.arange(len(order)) // (size * SORTED_BATCHES)])]
            for start in random.permutation(range(0, len(order), size)):
                group = order[start : start + size]
                yield TaskBatch([items[i] for i in group], int(lengths[group].sum()))

        def dev_score(report: ShareDone) -> dict[str, Any]:
            results = list(network.results(dev, dev_items, self.hardware, report))
            return _as_json(network.problem.score("dev", dev, results))

        job = Job(
            network,
            network.loss,
            batches,
            int(lengths.sum()),
            dev_batches=None,
            dev_score=dev_score if dev else None,
            dev_tokens=sum(item.tokens for item in chain.from_iterable(dev_items)),
            rate_shares={x: (task.layer_decay or 1) ** depth for x, depth in network.backbone.depths().items()},
        )
        record = Trainer(job, task, self.hardware, self.run).fit()
        del record["dev_losses"]
        return {"dev_scores": [], "dev": None} | record


def _split(problem: Problem, examples: list[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """No text is on both sides."""
    groups: dict[Any, list[int]] = {}
    for number, example in enumerate(examples):
        groups.setdefault(problem.group(example), []).append(number)
    wanted, held, members = min(HELD_OUT_SHARE * len(examples), MOST_HELD_OUT), set[int](), list(groups.values())
    for group in np.random.default_rng(seed).permutation(len(members))[1:]:
        if len(held) + len(members[group]) <= 1.5 * wanted and len(held) < wanted:
            held.update(members[group])
    return [x for i, x in enumerate(examples) if i not in held], [examples[i] for i in sorted(held)]


def _count_repeats(examples: list[Example], dev: list[Example]) -> int:
    seen = set(map(text_key, examples))
    if count := sum(text_key(example) in seen for example in dev):
        warn(f"{count:,} of the {len(dev):,} dev examples also stand in train, which flatters the score.")
    return count


def _as_json(score: Score) -> dict[str, Any]:
    return asdict(score) | {"details": [asdict(detail) | {"details": []} for detail in score.details]}
