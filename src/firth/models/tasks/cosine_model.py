"""The task model whose encoder has learnt the task itself, so that `embed` is what was trained."""

from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from firth.base.files import PathLike, as_path
from firth.base.options import Format, InputFormat
from firth.data.labelled import record_sources
from firth.data.labelled.columns import NamedColumns
from firth.data.scores import Score
from firth.formats import store
from firth.formats.extensions import format_for
from firth.formats.stored import Kind, Stored
from firth.methods.tasks import TASKS, Match, Similarity
from firth.models import loaders
from firth.models.language_model import LanguageModel
from firth.models.loaders import LoadOptions
from firth.models.task_model import Examples
from firth.models.tasks.blockwise import BlockResults, BlockwiseTaskModel
from firth.models.tasks.cosine_definition import CosineDefinition
from firth.models.tasks.definition import Example
from firth.models.tasks.matches import Matches
from firth.models.tasks.ratings import CosineRatings
from firth.models.vectors.vectors import Vectors
from firth.runtime.progress import ShareDone, progress_bar

CosineTask = Match | Similarity
DEFINITIONS: dict[str, type[CosineDefinition]] = {Match.name: Matches, Similarity.name: CosineRatings}


class CosineModel(BlockwiseTaskModel):
    _definition: CosineDefinition

    def __init__(
        self,
        encoder: Vectors | LanguageModel,
        task: CosineTask,
        definition: CosineDefinition,
        columns: NamedColumns,
        history: list[dict[str, Any]],
    ) -> None:
        super().__init__(definition, columns)
        self._encoder = encoder
        self._task = task
        self._history = history

    @property
    def encoders(self) -> list[Any]:
        return [self._encoder]

    def info(self) -> dict[str, Any]:
        encoder = self._encoder.info()
        return {
            "task": self._task.name,
            "head": "cosine",
            **self._definition.facts(),
            "multi_label": False,
            "frozen": False,
            "encoders": [{"method": encoder["method"] or "imported", "dim": encoder["dim"]}],
            "parameters": encoder.get("parameters") or encoder["words"] * encoder["dim"],
            "settings": asdict(self._task),
            "history": deepcopy(self._history),
        }

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        settings = {
            "kind": Kind.COSINE_TASK,
            "task": self._task.name,
            "settings": asdict(self._task),
            "facts": self._definition.facts(),
            "columns": self._remembered_columns,
            "history": self._history,
        }
        store.save(as_path(path), Stored.with_encoders(settings, {}, [self._encoder.stored()]), overwrite)

    def export(self, path: PathLike, format: Format | None = None, *, overwrite: bool = False) -> None:
        """Other tools get the encoder, since there is no head."""
        format = format_for(as_path(path), format, "huggingface")
        if format == "firth":
            self.save(path, overwrite=overwrite)
        else:
            self._encoder.export(path, format, overwrite=overwrite)

    def block_results(self, examples: list[Example], report: ShareDone) -> BlockResults:
        cosines = self._definition.cosines(self._encoder, examples)
        report(1)
        return BlockResults(self._definition.ratings(cosines.values), np.flatnonzero(cosines.lacks_vector).tolist())

    def score(
        self,
        examples: Examples,
        progress: bool,
        *,
        encoding: str | None = None,
        input_format: InputFormat | None = None,
        **keywords: Any,
    ) -> Score:
        labelled = self._labelled(examples, encoding, input_format, keywords)
        with progress_bar("Scoring", None, progress):
            return self._definition.score_of(record_sources.name_of_source(examples), self._encoder, labelled)


def restore(folder: Path, stored: Stored, options: LoadOptions) -> CosineModel:
    settings = stored.settings
    try:
        (encoder,) = stored.encoders()
        task: Any = TASKS[settings["task"]](**settings["settings"])
        definition = DEFINITIONS[task.name](**settings["facts"])
        columns = settings["columns"]
        history = settings["history"]
    except (LookupError, TypeError, ValueError) as error:
        raise store.damaged(folder, error) from error
    return CosineModel(loaders.restore(folder, encoder, options), task, definition, columns, history)
