"""All that a task model consists of, and how that maps to firth's folder."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch

from firth.base.errors import DeviceError
from firth.data.labelled.columns import NamedColumns
from firth.formats import store
from firth.formats.stored import Kind, Stored
from firth.methods.tasks import TASKS, USUAL_HIDDEN, Classify, Task
from firth.models.encoder import Encoder
from firth.neural.engines.hardware import Hardware
from firth.neural.tasks.features import Features
from firth.neural.tasks.frozen import FrozenBackbone
from firth.neural.tasks.problems.problem import Problem
from firth.neural.tasks.task_network import TaskNetwork
from firth.neural.tasks.tuned import TunedBackbone
from firth.neural.transformer.transformer_model import TransformerModel

EncoderLoader = Callable[[Stored], Encoder]


@dataclass(frozen=True)
class TaskParts:
    task: Task
    network: TaskNetwork
    columns: NamedColumns  # as the user named them in training
    history: list[dict[str, Any]]

    @property
    def is_frozen(self) -> bool:
        return isinstance(self.network.backbone, FrozenBackbone)

    def stored(self) -> Stored:
        backbone = self.network.backbone
        encoders = [model.stored() for model in backbone.encoders]
        arrays = {name: weight.cpu().numpy() for name, weight in _own_weights(self.network).items()}
        settings = {
            "kind": Kind.TASK,
            "task": self.task.name,
            "settings": asdict(self.task),
            "facts": self.network.problem.facts(),
            "columns": self.columns,
            "frozen": self.is_frozen,
            "apart": isinstance(backbone, FrozenBackbone) and backbone.apart,
            "history": self.history,
        }
        return Stored.with_encoders(settings, arrays, encoders)

    @staticmethod
    def restore(folder: Path, stored: Stored, hardware: Hardware, load_encoder: EncoderLoader) -> "TaskParts":
        settings = stored.settings
        try:
            models = [load_encoder(encoder) for encoder in stored.encoders()]
            task = TASKS[settings["task"]](**settings["settings"])
            problem = problem_kind(task)(**settings["facts"])
            with torch.random.fork_rng([]):  # loading leaves the caller's random numbers as they are
                if settings["frozen"]:
                    network = frozen_network(task, problem, models, apart=settings["apart"])
                else:
                    assert isinstance(models[0], TransformerModel)
                    network = tuned_network(task, problem, models[0], hardware)
            for name, weight in _own_weights(network).items():
                array = np.array(stored.arrays[name]).reshape(weight.shape)
                weight.copy_(torch.from_numpy(array))
            return TaskParts(task, network.requires_grad_(False), settings["columns"], settings["history"])
        except DeviceError:
            raise
        except (AssertionError, LookupError, TypeError, ValueError, RuntimeError) as error:
            raise store.damaged(folder, error) from error


def problem_kind(task: Task) -> type[Problem]:
    if isinstance(task, Classify) and task.multi_label:
        return resolve_name(task.multi_label_implementation)
    return resolve_name(task.implementation)


def frozen_network(task: Task, problem: Problem, models: list[Encoder], *, apart: bool = True) -> TaskNetwork:
    backbone = FrozenBackbone(
        Features(models, problem.rules),
        hidden=task.hidden or USUAL_HIDDEN,
        window=task.window or task.usual_window,
        pools=problem.pools,
        pairs=problem.pairs,
        dropout=task.dropout,
        apart=apart,
    )
    return TaskNetwork(problem, backbone, backbone.dropout)


def tuned_network(task: Task, problem: Problem, model: TransformerModel, hardware: Hardware) -> TaskNetwork:
    backbone = TunedBackbone(
        model.parts,
        hardware,
        window=min(task.window or task.usual_window, model.parts.architecture.positions),
        pools=problem.pools,
        language_weight=task.language_weight,
    )
    return TaskNetwork(problem, backbone, task.dropout)


def _own_weights(network: TaskNetwork) -> dict[str, torch.Tensor]:
    """All but those of a fine-tuned transformer, which is stored as an encoder."""
    return {name: weight for name, weight in network.state_dict().items() if not name.startswith("backbone.network.")}
