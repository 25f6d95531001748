"""Task models from firth's folders and from published ones."""

from pathlib import Path

from firth import store
from firth.errors import InvalidValueError, option
from firth.formats import huggingface
from firth.language_model import Model
from firth.neural.hardware import Hardware
from firth.neural.loading import Loader
from firth.task_model import TaskModel
from firth.vectors.model import StaticModel
from firth.vectors.vectors import Vectors


class TaskLoader(Loader):
    def published(self, folder: Path) -> Model | TaskModel:
        if self.tokenizer is not None or not huggingface.task_head(huggingface.read_config(folder)):
            return self.transformer(folder, None)
        from firth.tasks.exchange import read_huggingface
        from firth.tasks.model import TrainedTask

        hardware = self._hardware(frozen=False)
        return TrainedTask(read_huggingface(folder, self.lowercase, hardware), hardware)

    def task(self, folder: Path, stored: store.Stored) -> TaskModel:
        from firth.tasks.model import TrainedTask
        from firth.tasks.parts import TaskParts

        def encoder(own: store.Stored) -> Model:
            restore = {store.TRANSFORMER: self.transformer, store.LANGUAGE_MODEL: self.word_model}.get(
                own.settings["kind"]
            )
            return restore(folder, own) if restore else Vectors._of(StaticModel.restore(folder, own))

        hardware = self._hardware(bool(stored.settings.get("frozen")))
        return TrainedTask(TaskParts.restore(folder, stored, hardware, encoder), hardware)

    def _hardware(self, frozen: bool) -> Hardware:
        if self.precision == "int8":
            raise InvalidValueError(f"A task model runs in float32, bfloat16 or int16. Change {option('precision')}.")
        return Hardware.choose(self.device, self.precision or ("float32" if frozen else None))
