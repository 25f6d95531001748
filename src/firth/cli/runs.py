"""What `firth train` and `firth finetune` share: checkpoints beside the output, and one writer among many processes."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from firth.base.errors import InvalidValueError, option
from firth.base.options import CHECKPOINT_MINUTES
from firth.cli.output_guard import guarded

if TYPE_CHECKING:
    from firth.runtime.checkpoints import Checkpoints


@dataclass(frozen=True, kw_only=True)
class CheckpointOptions:
    checkpoint_minutes: float = CHECKPOINT_MINUTES
    """The time between checkpoints. Ctrl-C and SIGTERM make one too."""
    checkpoint: str | None = None
    """The folder for them, by default the output's name with .checkpoint. A finished run removes it."""
    resume: bool = False
    """Go on from the checkpoint of the same command, if there is one."""


@dataclass(frozen=True)
class Output:
    path: Path
    overwrite: bool
    checkpoints: "Checkpoints"

    def save(self, model: Any) -> bool:
        """Whether this is the process that writes."""
        from firth.runtime.cluster import Cluster

        is_writer = Cluster.current().rank == 0
        if is_writer:
            model.save(self.path, overwrite=self.overwrite)
            self.checkpoints.finish()
        return is_writer


@contextmanager
def output_of_run(
    output: str, overwrite: bool, options: CheckpointOptions, inputs: list[str | None]
) -> Iterator[Output]:
    from firth.base.files import as_path
    from firth.formats import store
    from firth.formats.checkpoint_folder import open_checkpoints
    from firth.runtime.cluster import Cluster, is_launched

    path = as_path(output)
    history = store.settings_of(path).get("history") or [{}]
    is_unfinished = history[-1].get("stopped") == "interrupted"
    replaces = overwrite or (is_unfinished and (options.resume or is_launched()))
    is_writer = Cluster.current().rank == 0
    with guarded(path, replaces, store.folder_kind(), inputs=inputs) if is_writer else nullcontext():
        folder = as_path(options.checkpoint or f"{path.resolve()}.checkpoint")
        if folder.resolve().is_relative_to(path.resolve()):
            raise InvalidValueError(f"{option('checkpoint')} must lie outside the output. Choose another folder.")
        checkpoints = open_checkpoints(
            folder, minutes=options.checkpoint_minutes, resume=options.resume, overwrite=overwrite, talks=True
        )
        yield Output(path, replaces, checkpoints)
