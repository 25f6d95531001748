"""Task models from firth's folders and from published ones."""

from pathlib import Path

from firth.base.errors import InvalidValueError, option
from firth.formats.stored import Kind, Stored
from firth.models import loaders
from firth.models.loaders import LoadOptions
from firth.neural.engines.hardware import Hardware
from firth.neural.engines.onnx_sessions import require_runtime
from firth.neural.tasks.published_heads import read_huggingface
from firth.neural.tasks.task_parts import TaskParts
from firth.neural.tasks.trained_task import TrainedTask


def restore(folder: Path, stored: Stored, options: LoadOptions) -> TrainedTask:
    hardware = _hardware(options, frozen=bool(stored.settings.get("frozen")))
    parts = TaskParts.restore(folder, stored, hardware, lambda encoder: loaders.restore(folder, encoder, options))
    has_transformer = any(encoder["kind"] == Kind.TRANSFORMER for encoder in stored.settings["encoders"])
    if options.precision == "int8" and not has_transformer:
        raise InvalidValueError(
            f"int8 is for a BERT or GPT, and this task model has none. Change {option('precision')}."
        )
    return TrainedTask(parts, hardware)


def read_published(folder: Path, options: LoadOptions) -> TrainedTask:
    hardware = _hardware(options, frozen=False)
    return TrainedTask(read_huggingface(folder, options.lowercase, hardware), hardware)


def _hardware(options: LoadOptions, frozen: bool) -> Hardware:
    if options.precision == "int8":
        require_runtime()
    if frozen and options.precision is None:
        return Hardware.choose(options.device, "float32")
    return Hardware.choose(options.device, options.precision, has_int8=True)
