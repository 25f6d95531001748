"""All that a task model consists of, and how that maps to firth's folder."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch

from firth.formats import store
from firth.formats.stored import Arrays, Kind, Stored
from firth.methods.tasks import TASKS, Task
from firth.models.encoder import Encoder
from firth.neural.engines.hardware import Hardware
from firth.neural.tasks.features import Features
from firth.neural.tasks.frozen import Frozen
from firth.neural.tasks.problems.problem import Problem
from firth.neural.tasks.task_network import TaskNetwork
from firth.neural.tasks.tuned import Tuned
from firth.neural.transformer.transformer_model import TransformerModel


@dataclass(frozen=True)
class TaskParts:
    task: Task
    network: TaskNetwork
    columns: dict[str, list[str]]  # as the user named them
    history: list[dict[str, Any]]

    @property
    def is_frozen(self) -> bool:
        return isinstance(self.network.backbone, Frozen)

    def stored(self) -> Stored:
        """An encoder's arrays have its number before their names, and its words are an item of the list."""
        backbone = self.network.backbone
        encoders = [model.stored() for model in backbone.encoders]
        arrays = {name: weight.cpu().numpy() for name, weight in _own_weights(self.network).items()}
        for number, encoder in enumerate(encoders):
            arrays |= {f"{number}/{name}": array for name, array in encoder.arrays.items()}
        settings = {
            "kind": Kind.TASK,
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
        return Stored(settings, words, arrays)

    @staticmethod
    def restore(folder: Path, stored: Stored, hardware: Hardware, encoder: Callable[[Stored], Encoder]) -> "TaskParts":
        settings = stored.settings
        words = stored.words
        arrays = stored.arrays
        try:
            models = [
                encoder(Stored(own, list(own_words), _under(f"{number}/", arrays)))
                for number, (own, own_words) in enumerate(zip(settings["encoders"], words, strict=True))
            ]
            task = TASKS[settings["task"]](**settings["settings"])
            problem, apart = problem_kind(task)(settings["facts"]), settings["apart"]
            with torch.random.fork_rng([]):
                network = assemble(task, problem, models, settings["frozen"], hardware, apart)
            for name, weight in _own_weights(network).items():
                weight.copy_(torch.from_numpy(np.array(arrays[name]).reshape(weight.shape)))
            return TaskParts(task, network.requires_grad_(False), settings["columns"], settings["history"])
        except (AssertionError, LookupError, TypeError, ValueError, RuntimeError) as error:
            raise store.damaged(folder, error) from error


def problem_kind(task: Task) -> type[Problem]:
    return resolve_name(task.implementation)


def assemble(
    task: Task, problem: Problem, models: list[Encoder], frozen: bool, hardware: Hardware, apart: bool = True
) -> TaskNetwork:
    window = task.window or task.usual_window
    if frozen:
        features = Features(models, problem.rules)
        backbone = Frozen(features, task.hidden, window, problem.pools, problem.pairs, task.dropout, apart)
        return TaskNetwork(problem, backbone, backbone.dropout)
    assert isinstance(models[0], TransformerModel)
    parts = models[0].parts
    window = min(window, parts.shape.positions)
    return TaskNetwork(problem, Tuned(parts, hardware, window, problem.pools, task.language_weight), task.dropout)


def _own_weights(network: TaskNetwork) -> dict[str, torch.Tensor]:
    return {name: weight for name, weight in network.state_dict().items() if not name.startswith("backbone.network.")}


def _under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
