"""Fine-tunes a model on a task, or trains a small network on frozen ones."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from firth.checkpoints import Checkpoints
from firth.digests import digest
from firth.errors import InvalidValueError, option, warn
from firth.evaluation.score import Score
from firth.language_model import Model
from firth.methods.tasks import Answer, Task
from firth.neural.hardware import Hardware
from firth.neural.trainer import Job, Trainer
from firth.neural.transformers.model import TransformerModel
from firth.progress import ShareDone
from firth.tasks.data import sources
from firth.tasks.data.columns import Columns
from firth.tasks.model import TrainedTask, labelled_examples, name_of_source
from firth.tasks.network import Batch, TaskNetwork, count_cuts
from firth.tasks.parts import TaskParts, assemble, problem_kind
from firth.tasks.problems.base import Example, Item, Problem, text_key
from firth.tasks.tuned import Tuned
from firth.text.template import FIRST_VERSION, VERSION

TUNED_RATE, FROZEN_RATE = 0.03, 0.003  # the first is divided by dim
ANSWER_RATE, ANSWER_INPUT_SHARE = 0.1152, 0.85**12  # for BERT-base, 1.5e-4 at the top and 0.85 of it a layer lower
TUNED_EPOCHS, FROZEN_STEPS, FROZEN_EPOCHS = 3, 8000, (4, 30)
MANY_ITEMS, SHORT_ITEM = 8000, 64  # for the larger batch
HELD_OUT_SHARE, MOST_HELD_OUT = 0.1, 2000
SORTED_BATCHES = 16


@dataclass(frozen=True)
class Plan:
    task: Task
    models: list[Model]
    frozen: bool
    hardware: Hardware
    threads: int
    seed: int
    minutes: float | None
    progress: bool
    checkpoints: Checkpoints

    @staticmethod
    def is_frozen(models: list[Model], frozen: bool | None) -> bool:
        can_tune = len(models) == 1 and isinstance(models[0], TransformerModel)
        if frozen is False and not can_tune:
            raise InvalidValueError(f"Only a single BERT or GPT is fine-tuned. Leave out {option('frozen')}.")
        return bool(frozen) or not can_tune

    def __post_init__(self) -> None:
        shape = self._tuned and self._tuned._parts.shape
        if self.task.language_weight and not (shape and shape.is_causal):
            raise InvalidValueError(f"{option('language_weight')} is for a GPT that is not frozen. Leave it out.")
        if self.task.layer_decay not in (None, 1) and not shape:
            raise InvalidValueError(f"{option('layer_decay')} is for a BERT or GPT that is not frozen. Leave it out.")
        if shape and (self.task.window or 0) > shape.positions:
            raise InvalidValueError(f"The model reads {shape.positions} pieces at once. Lower {option('window')}.")

    def train(self, train: Any, dev: Any, encoding: str | None, **named: Any) -> TrainedTask:
        kind, asked = problem_kind(self.task), Columns.asked_for(**named)
        columns = Columns(kind.layout, True, asked)
        if not (records := sources.read(train, columns, encoding)):
            raise InvalidValueError(f"There are no examples in {name_of_source(train)}.")
        rules = self.checkpoints.text_rules
        learnt = kind.facts_of(records, rules)
        problem = kind(learnt | {"rules": rules})
        examples = labelled_examples(problem, records, train)
        if dev is None:
            examples, held_out = _split(problem, examples, self.seed)
        else:
            held_out = labelled_examples(problem, sources.read(dev, columns, encoding), dev)
        self.checkpoints.require(train=lambda: digest([*examples, learnt]), dev=lambda: digest(held_out))
        with self.hardware.reserved(self.threads, self.seed):
            network = self._network(problem)
            items, dev_items = network.items_of(examples), network.items_of(held_out)
            network.warn_of_cuts(cut := count_cuts(items) + count_cuts(dev_items))
            facts = {"examples": len(examples), "dev_examples": len(held_out), "shortened": cut}
            facts |= {"dev_in_train": _count_repeats(examples, held_out), "threads": self.threads, "seed": self.seed}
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
            parts = Tuned.copy_of(self._tuned._parts, problem.pools, self._template_version(), problem.rules)
            parts.network.set_dropout(task.dropout)
            models = [TransformerModel(parts, self.hardware)]
        return assemble(task, problem, models, self.frozen, self.hardware)

    def _template_version(self) -> int:
        """A run goes on as it began. The first version's checkpoints do not name theirs."""
        is_resumed = self.checkpoints.kept("method") is not None
        version = (self.checkpoints.kept("template") or FIRST_VERSION) if is_resumed else VERSION
        self.checkpoints.require(template=version)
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
            epochs=task.epochs or (None if self.minutes else epochs),
            learning_rate=task.learning_rate or rate,
            layer_decay=task.layer_decay or decay,
        )

    def _usual_rates(self) -> tuple[float, float]:
        """The top layer's, and its decay. Each of the two defaults for answers is made for the other."""
        if not self._tuned:
            return FROZEN_RATE, 1.0
        task, shape = self.task, self._tuned._parts.shape
        width = max(shape.dim, 16)
        if isinstance(task, Answer) and not (shape.is_causal or task.learning_rate or task.layer_decay == 1):
            return ANSWER_RATE / width, ANSWER_INPUT_SHARE ** (1 / shape.layers)
        return TUNED_RATE / width, 1.0

    def _fit(
        self, network: TaskNetwork, task: Task, items: list[Item], dev: list[Example], dev_items: list[list[Item]]
    ) -> dict[str, Any]:
        lengths, size = np.array([item.tokens for item in items]), task.batch_size or 1

        def batches(random: np.random.Generator) -> Iterator[Batch]:
            order = random.permutation(len(items))
            if network.backbone.pads:
                order = order[np.lexsort([lengths[order], np.arange(len(order)) // (size * SORTED_BATCHES)])]
            for start in random.permutation(range(0, len(order), size)):
                group = order[start : start + size]
                yield Batch([items[i] for i in group], int(lengths[group].sum()))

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
        record = Trainer(job, task, self.hardware, self.minutes, self.seed, self.checkpoints).fit(self.progress)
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
