"""Task models from firth's folders and from published ones."""

from pathlib import Path

from firth.base.errors import InvalidValueError, option
from firth.formats import store
from firth.formats.huggingface import model_config
from firth.formats.huggingface.families import FAMILIES
from firth.formats.stored import Kind, Stored
from firth.models import loaders
from firth.models.loaders import LoadOptions
from firth.neural.engines.hardware import Hardware
from firth.neural.engines.onnx_sessions import require_int8, require_runtime
from firth.neural.tasks.published_heads import read_huggingface
from firth.neural.tasks.task_parts import TaskParts
from firth.neural.tasks.trained_task import TrainedTask


def restore(folder: Path, stored: Stored, options: LoadOptions) -> TrainedTask:
    hardware = _hardware(options, frozen=bool(stored.settings.get("frozen")))
    if options.precision == "int8":
        _require_int8_encoders(folder, stored)
    parts = TaskParts.restore(folder, stored, hardware, lambda encoder: loaders.restore(folder, encoder, options))
    return TrainedTask(parts, hardware)


def read_published(folder: Path, options: LoadOptions) -> TrainedTask:
    hardware = _hardware(options, frozen=False)
    if options.precision == "int8":
        require_int8(model_config.family_of(model_config.read_config(folder)))
    return TrainedTask(read_huggingface(folder, options.lowercase, hardware), hardware)


def _require_int8_encoders(folder: Path, stored: Stored) -> None:
    """Static vectors may stand beside the networks."""
    try:
        networks = [encoder for encoder in stored.settings["encoders"] if encoder["kind"] != Kind.VECTORS]
        transformers = [network for network in networks if network["kind"] == Kind.TRANSFORMER]
        families = [FAMILIES[transformer["architecture"]["family"]] for transformer in transformers]
    except (LookupError, TypeError) as error:
        raise store.damaged(folder, error) from error
    if not networks or len(transformers) < len(networks):
        raise InvalidValueError(f"int8 is for a task model on a BERT or a GPT-2. Change {option('precision')}.")
    for family in families:
        require_int8(family)


def _hardware(options: LoadOptions, frozen: bool) -> Hardware:
    if options.precision == "int8":
        require_runtime()
    if frozen and options.precision is None:
        return Hardware.choose(options.device, "float32")
    return Hardware.choose(options.device, options.precision, has_int8=True)
