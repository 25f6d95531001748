"""What `firth train` and `firth finetune` share: checkpoints beside the output, and one writer among many processes."""

from dataclasses import dataclass
from typing import Any

from firth.options import CHECKPOINT_MINUTES


@dataclass(frozen=True, kw_only=True)
class CheckpointOptions:
    checkpoint_minutes: float = CHECKPOINT_MINUTES
    """The time between checkpoints. Ctrl-C and SIGTERM make one too."""
    checkpoint: str | None = None
    """The folder for them, by default the output's name with .checkpoint. A finished run removes it."""
    resume: bool = False
    """Go on from the checkpoint of the same command, if there is one."""


class Output:
    """Checked now, before the work starts."""

    def __init__(self, output: str, overwrite: bool, options: CheckpointOptions) -> None:
        from firth import store
        from firth.checkpoints import Checkpoints
        from firth.cluster import Cluster, is_launched
        from firth.errors import InvalidValueError, option
        from firth.files import as_path

        self._path, self._is_writer = as_path(output), Cluster.current().rank == 0
        history = store.settings_of(self._path).get("history") or [{}]
        is_unfinished = history[-1].get("stopped") == "interrupted"
        self._overwrite = overwrite or (is_unfinished and (options.resume or is_launched()))
        if self._is_writer:
            store.check_output(self._path, self._overwrite)
        folder = as_path(options.checkpoint or f"{self._path.resolve()}.checkpoint")
        if folder.resolve().is_relative_to(self._path.resolve()):
            raise InvalidValueError(f"{option('checkpoint')} must lie outside the output. Choose another folder.")
        self.checkpoints = Checkpoints.opened(folder, options.checkpoint_minutes, options.resume, overwrite, talks=True)

    def save(self, model: Any) -> bool:
        """Whether this is the process that writes."""
        if self._is_writer:
            model.save(self._path, overwrite=self._overwrite)
            self.checkpoints.finish()
        return self._is_writer
