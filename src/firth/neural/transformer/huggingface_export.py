"""A BERT or a GPT as a folder with which transformers and sentence-transformers give firth's results."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from firth.base.errors import InvalidValueError
from firth.data.pieces import tokenizer_export
from firth.data.pieces.piece_tokenizer import PieceTokenizer
from firth.data.pieces.template import VERSION, Template
from firth.data.pieces.tokenizer_export import ExportedTokenizer
from firth.formats.huggingface import export_folder, model_config, sentence_modules, weight_names
from firth.formats.huggingface.families import TaskHead
from firth.formats.huggingface.sentence_modules import OwnPooling
from firth.formats.huggingface.settings_files import CONFIG, Settings
from firth.formats.stored import Arrays
from firth.neural.transformer.transformer import Architecture

# These keys of the published config.json may no longer be true.
_STALE = ("dtype", "torch_dtype", "_name_or_path", "tokenizer_class", model_config.OWN_TASK)


@dataclass(frozen=True)
class ExportedHead:
    """A task's head, which is exported with the network."""

    kind: str  # transformers' class
    arrays: Arrays  # under that class's names
    config: Settings
    window: int


@dataclass(frozen=True, kw_only=True)
class HuggingFaceExport:
    architecture: Architecture
    arrays: Arrays
    config: Settings  # as published
    tokenizer: PieceTokenizer
    template: Template
    pooling: OwnPooling
    pooling_weights: Arrays
    head: ExportedHead | None

    def write(self, folder: Path, overwrite: bool) -> None:
        if "lacks" in self.pooling and not self.head:
            raise InvalidValueError(
                f"An export would lose {self.pooling['lacks']}, which this model's own pooling needs. "
                "Use the folder that it was loaded from, or the onnx format."
            )
        tokenizer = self._exported_tokenizer()
        config, arrays = self._exported_network(tokenizer.pad_id)
        if self.head:
            # transformers would take an earlier number of labels in place of the head's own.
            config = {key: value for key, value in config.items() if not key.endswith("num_labels")}
            config |= self.head.config
            arrays |= self.head.arrays
        modules = sentence_modules.exported(sentence_modules.after_training(self.pooling), self.architecture.dim)
        weights = {export_folder.WEIGHTS: arrays} | sentence_modules.exported_weights(
            self.pooling, self.pooling_weights
        )
        export_folder.write(folder, {CONFIG: config, **tokenizer.files, **modules}, weights, overwrite)

    def _exported_tokenizer(self) -> ExportedTokenizer:
        template = self.template
        if (
            self.architecture.is_causal and not self.head
        ):  # transformers' GPT would add a piece's vector for each segment
            template = replace(template, has_segments=False)
        classifies = self.head is not None and self.head.kind.endswith(TaskHead.SEQUENCE)
        return tokenizer_export.exported(
            self.tokenizer,
            template,
            longest=self.head.window if self.head else self.architecture.positions,
            finds_last_by_pad=self.architecture.is_causal and classifies,
        )

    def _exported_network(self, pad_id: int | None) -> tuple[Settings, Arrays]:
        architecture, arrays = self._with_row_for(pad_id)
        config = {key: value for key, value in self.config.items() if key not in _STALE}
        task_class = self.head.kind if self.head else None
        config, arrays = weight_names.exported(config, asdict(architecture), arrays, task_class)
        config[model_config.TEMPLATE_VERSION] = VERSION
        if architecture.is_causal:
            config["pad_token_id"] = pad_id if self.template.padding is None else self.template.padding
            config["eos_token_id"] = _one_or_many(self.template.stops)
        return config, arrays

    def _with_row_for(self, pad_id: int | None) -> tuple[Architecture, Arrays]:
        """A new pad piece may lie just past the table."""
        if pad_id != self.architecture.pieces:
            return self.architecture, self.arrays
        tables = self.arrays.keys() & {"table.weight", "decoder.weight"}
        longer = {name: np.pad(self.arrays[name], ((0, 1), (0, 0))) for name in tables}
        return replace(self.architecture, pieces=self.architecture.pieces + 1), self.arrays | longer


def _one_or_many(ids: list[int]) -> int | list[int] | None:
    if not ids:
        return None
    return ids[0] if len(ids) == 1 else ids
