"""A task as the trainer sees it: its batches, its score on dev, and the rate of each weight."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from firth.neural.engines.hardware import Hardware
from firth.neural.tasks.problems.problem import Example, Item
from firth.neural.tasks.task_network import TaskBatch, TaskNetwork
from firth.neural.training.job import Job
from firth.runtime.progress import ShareDone

FITTED_FACTS = "facts"  # their key in a dev score
SORTED_BATCHES = 16  # so many are sorted by length together, where a batch is padded


class DevSet(NamedTuple):
    examples: list[Example]
    items: list[list[Item]]  # of each example


def task_job(
    network: TaskNetwork, items: list[Item], dev: DevSet, hardware: Hardware, *, batch_size: int, layer_decay: float
) -> Job:
    lengths = np.array([item.tokens for item in items])
    return Job(
        network=network,
        loss=network.loss,
        batches=partial(_shuffled_batches, items, lengths, size=batch_size, sorts=network.backbone.pads),
        tokens=int(lengths.sum()),
        dev_score=partial(_dev_score, network, dev, hardware) if dev.examples else None,
        dev_tokens=sum(item.tokens for item in chain.from_iterable(dev.items)),
        rate_shares={weight: layer_decay**depth for weight, depth in network.backbone.depths().items()},
    )


def _shuffled_batches(
    items: list[Item], lengths: np.ndarray, random: np.random.Generator, *, size: int, sorts: bool
) -> Iterator[TaskBatch]:
    order = random.permutation(len(items))
    if sorts:
        buckets = np.arange(len(order)) // (size * SORTED_BATCHES)
        order = order[np.lexsort([lengths[order], buckets])]
    for start in random.permutation(range(0, len(order), size)):
        group = order[start : start + size]
        yield TaskBatch([items[number] for number in group], int(lengths[group].sum()))


def _dev_score(network: TaskNetwork, dev: DevSet, hardware: Hardware, report: ShareDone) -> dict[str, Any]:
    """Any fitted facts go with the score, so that those of the best epoch are kept with it, in a checkpoint too."""
    results = list(network.results(dev.examples, dev.items, hardware, report))
    problem, results = network.problem.tuned_on(dev.examples, results)
    score = problem.score("dev", dev.examples, results).as_json()
    return score if problem is network.problem else score | {FITTED_FACTS: problem.facts()}
