"""All that a task model consists of, and how that maps to firth's folder."""

import re
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch

from firth import store
from firth.language_model import Model
from firth.methods.tasks import TASKS, Task
from firth.neural.hardware import Hardware
from firth.neural.transformers.model import TransformerModel
from firth.tasks.features import Features
from firth.tasks.frozen import Frozen
from firth.tasks.network import TaskNetwork
from firth.tasks.problems.base import Problem
from firth.tasks.tuned import Tuned

ONLY_BILSTM = re.compile(r"^backbone\.(?=project|compare|forwards|backwards)")  # in a save without "apart"


@dataclass(frozen=True)
class TaskParts:
    task: Task
    network: TaskNetwork
    columns: dict[str, list[str]]  # as the user named them
    history: list[dict[str, Any]]

    @property
    def is_frozen(self) -> bool:
        return isinstance(self.network.backbone, Frozen)

    def stored(self) -> store.Stored:
        """An encoder's arrays have its number before their names, and its words are an item of the list."""
        backbone = self.network.backbone
        encoders = [model._stored() for model in backbone.encoders]
        arrays = {name: weight.cpu().numpy() for name, weight in _own_weights(self.network).items()}
        for number, encoder in enumerate(encoders):
            arrays |= {f"{number}/{name}": array for name, array in encoder.vectors.items()}
        settings = {
            "kind": store.TASK,
            "task": self.task.name,
            "settings": asdict(self.task),
            "facts": self.network.problem.facts,
            "columns": self.columns,
            "frozen": self.is_frozen,
            "apart": isinstance(backbone, Frozen) and backbone.apart,
            "history": self.history,
            "encoders": [encoder.settings for encoder in encoders],
        }
        words: Any = [encoder.words for encoder in encoders]
        return store.Stored(settings, words, arrays, {})

    @staticmethod
    def restore(
        folder: Path, stored: store.Stored, hardware: Hardware, encoder: Callable[[store.Stored], Model]
    ) -> "TaskParts":
        settings, words, arrays, *_ = stored
        try:
            models = [
                encoder(store.Stored(own, list(own_words), _under(f"{number}/", arrays), {}))
                for number, (own, own_words) in enumerate(zip(settings["encoders"], words, strict=True))
            ]
            task = TASKS[settings["task"]](**settings["settings"])
            problem, apart = problem_kind(task)(settings["facts"]), settings.get("apart", False)
            with torch.random.fork_rng([]):
                network = assemble(task, problem, models, settings["frozen"], hardware, apart)
            arrays = {ONLY_BILSTM.sub("backbone.bilstms.0.", name): array for name, array in arrays.items()}
            for name, weight in _own_weights(network).items():
                weight.copy_(torch.from_numpy(np.array(arrays[name]).reshape(weight.shape)))
            return TaskParts(task, network.requires_grad_(False), settings["columns"], settings["history"])
        except (AssertionError, LookupError, TypeError, ValueError, RuntimeError) as error:
            raise store.damaged(folder, error) from error


def problem_kind(task: Task) -> type[Problem]:
    return resolve_name(task.implementation)


def assemble(
    task: Task, problem: Problem, models: list[Model], frozen: bool, hardware: Hardware, apart: bool = True
) -> TaskNetwork:
    window = task.window or task.usual_window
    if frozen:
        features = Features(models, problem.rules)
        backbone = Frozen(features, task.hidden, window, problem.pools, problem.pairs, task.dropout, apart)
        return TaskNetwork(problem, backbone, backbone.dropout)
    assert isinstance(models[0], TransformerModel)
    parts = models[0]._parts
    window = min(window, parts.shape.positions)
    return TaskNetwork(problem, Tuned(parts, hardware, window, problem.pools, task.language_weight), task.dropout)


def _own_weights(network: TaskNetwork) -> dict[str, torch.Tensor]:
    return {name: weight for name, weight in network.state_dict().items() if not name.startswith("backbone.network.")}


def _under(prefix: str, arrays: store.Arrays) -> store.Arrays:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
