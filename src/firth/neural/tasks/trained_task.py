"""The task model that fine-tuning gives."""

from copy import deepcopy
from dataclasses import asdict, replace
from typing import Any

from firth.base.errors import check_choice, check_flag
from firth.base.files import PathLike, as_path
from firth.base.options import Format
from firth.formats import store
from firth.formats.extensions import format_for
from firth.models.encoder import Encoder
from firth.models.task_model import TaskModel
from firth.models.tasks.blockwise import BlockResults, BlockwiseTaskModel
from firth.models.tasks.definition import Example
from firth.neural.engines.hardware import Hardware
from firth.neural.engines.network_pickling import HoldsNetwork
from firth.neural.tasks import head_export
from firth.neural.tasks.problems.answers import Answers
from firth.neural.tasks.task_network import count_cuts
from firth.neural.tasks.task_parts import TaskParts
from firth.runtime.gpu_memory import full_gpu_explained
from firth.runtime.progress import ShareDone


class TrainedTask(BlockwiseTaskModel, HoldsNetwork):
    @full_gpu_explained()
    def __init__(self, parts: TaskParts, hardware: Hardware) -> None:
        super().__init__(parts.network.problem, parts.columns)
        self.parts = parts
        self._hardware = hardware
        self._network = parts.network.to(hardware.device)

    @property
    def encoders(self) -> list[Encoder]:
        return list(self._network.backbone.encoders)

    def info(self) -> dict[str, Any]:
        return {
            "task": self.parts.task.name,
            "head": "bilstm" if self.parts.is_frozen else "fine-tuned",
            **self._network.problem.facts(),
            "multi_label": self._network.problem.layout.has_label_sets,
            "frozen": self.parts.is_frozen,
            "encoders": self._network.backbone.encoder_info(),
            "parameters": sum(weight.numel() for weight in self._network.parameters()),
            "settings": asdict(self.parts.task),
            "history": deepcopy(self.parts.history),
        }

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        store.save(as_path(path), self.parts.stored(), overwrite)

    def export(self, path: PathLike, format: Format | None = None, *, overwrite: bool = False) -> None:
        target = as_path(path)
        format = format_for(target, format, "huggingface")
        check_choice("format", format, ("firth", "huggingface", "onnx"))
        if format == "firth":
            self.save(target, overwrite=overwrite)
        elif format == "onnx":
            head_export.write_onnx(self.parts, target, overwrite)
        else:
            head_export.write_huggingface(self.parts, target, overwrite)

    def abstaining(self, abstain: bool | None) -> TaskModel:
        problem = self._network.problem
        if abstain is None or not isinstance(problem, Answers):
            return super().abstaining(abstain)
        network = self._network.with_problem(replace(problem, abstains=check_flag("abstain", abstain)))
        return TrainedTask(replace(self.parts, network=network), self._hardware)

    def block_results(self, examples: list[Example], report: ShareDone) -> BlockResults:
        network = self._network
        units = network.units_of(examples)
        items = network.items_of(examples, units)
        results = list(network.results(examples, items, self._hardware, report))
        guesses = [number for number, own in enumerate(units) if network.problem.is_guess(examples[number], own)]
        return BlockResults(results, guesses, shortened=count_cuts(items))

    def warn_of_cuts(self, count: int) -> None:
        self._network.warn_of_cuts(count)
