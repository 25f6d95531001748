"""The output of `firth train` and `firth finetune`: checkpoints beside it, and one writer among many processes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from firth.base.errors import InvalidValueError, option
from firth.cli.option_groups import CheckpointOptions
from firth.cli.output_guard import guarded_folder

if TYPE_CHECKING:
    from firth.models.encoder import Encoder
    from firth.models.task_model import TaskModel
    from firth.runtime.checkpoints import Checkpoints


@dataclass(frozen=True, kw_only=True)
class RunOutput:
    path: Path
    overwrite: bool
    is_writer: bool  # whether this is the process that saves and reports
    checkpoints: "Checkpoints"

    def save(self, model: "Encoder | TaskModel") -> None:
        model.save(self.path, overwrite=self.overwrite)
        self.checkpoints.finish()


@contextmanager
def output_of_run(
    output: str, overwrite: bool, options: CheckpointOptions, *, inputs: list[str | None]
) -> Iterator[RunOutput]:
    from firth.base.files import as_path
    from firth.formats.checkpoint_folder import open_checkpoints
    from firth.formats.saving.outputs import real_path
    from firth.runtime.cluster import Cluster, is_launched

    path = as_path(output)
    goes_on = options.resume or is_launched()  # torchrun restarts a run with the same command
    replaces = overwrite or (goes_on and _holds_interrupted_model(path))
    is_writer = Cluster.current().rank == 0
    with ExitStack() as guards:
        if is_writer:
            guards.enter_context(guarded_folder(path, replaces, inputs=inputs))
        folder = as_path(options.checkpoint or f"{real_path(path)}.checkpoint")
        if real_path(folder).is_relative_to(real_path(path)):
            raise InvalidValueError(f"{option('checkpoint')} must lie outside the output. Choose another folder.")
        checkpoints = open_checkpoints(
            folder, minutes=options.checkpoint_minutes, resume=options.resume, overwrite=overwrite, verbose=True
        )
        yield RunOutput(path=path, overwrite=replaces, is_writer=is_writer, checkpoints=checkpoints)


def _holds_interrupted_model(path: Path) -> bool:
    from firth.formats import store

    history = store.settings_of(path).get("history")
    if not history:
        return False
    return history[-1].get("stopped") == "interrupted"
