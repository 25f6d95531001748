"""A BERT or a GPT as a folder with which transformers and sentence-transformers give firth's results."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from firth.base.errors import InvalidValueError
from firth.data.pieces import tokenizer_export
from firth.data.pieces.piece_tokenizer import PieceTokenizer
from firth.data.pieces.template import VERSION, Template
from firth.formats.huggingface import export_folder, model_config, sentence_modules, weight_names
from firth.formats.huggingface.families import FAMILIES
from firth.formats.huggingface.sentence_modules import OwnPooling
from firth.formats.huggingface.settings_files import CONFIG, Settings
from firth.formats.stored import Arrays

_STALE = ("dtype", "torch_dtype", "_name_or_path", "tokenizer_class", model_config.OWN_TASK)


@dataclass(frozen=True)
class Head:
    kind: str  # transformers' class
    arrays: Arrays  # under that class's names
    config: Settings
    window: int


@dataclass(frozen=True)
class Export:
    architecture: Settings
    arrays: Arrays
    config: Settings  # as published
    tokenizer: PieceTokenizer
    template: Template
    pooling: OwnPooling
    head: Head | None

    def write(self, folder: Path, overwrite: bool) -> None:
        template, head, is_causal = self.template, self.head, FAMILIES[self.architecture["family"]].is_causal
        if "lacks" in self.pooling and not head:
            raise InvalidValueError(
                f"An export would lose {self.pooling['lacks']}, which this model's own pooling needs. "
                "Use the folder that it was loaded from, or the onnx format."
            )
        if is_causal and not head:  # transformers' GPT would add a piece's vector for each segment
            template = replace(template, has_segments=False)
        longest = head.window if head else self.architecture["positions"]
        finds_last_by_pad = is_causal and head is not None and head.kind.endswith("SequenceClassification")
        files, pad_id = tokenizer_export.exported(self.tokenizer, template, longest, finds_last_by_pad)

        architecture, arrays = self._with_row_for(pad_id)
        kept = {name: value for name, value in self.config.items() if name not in _STALE}
        config, arrays = weight_names.exported(kept, architecture, arrays, head.kind if head else None)
        config[model_config.TEMPLATE_VERSION] = VERSION
        if is_causal:
            config["pad_token_id"] = pad_id if template.padding is None else template.padding
            config["eos_token_id"] = template.stops[0] if len(template.stops) == 1 else template.stops or None
        if head:
            config = {name: value for name, value in config.items() if not name.endswith("num_labels")} | head.config
            arrays |= head.arrays
        files |= sentence_modules.exported(sentence_modules.after_training(self.pooling), architecture["dim"])
        export_folder.write(folder, {CONFIG: config, **files}, arrays, overwrite)

    def _with_row_for(self, pad_id: int | None) -> tuple[Settings, Arrays]:
        if pad_id != self.architecture["pieces"]:
            return self.architecture, self.arrays
        tables = self.arrays.keys() & {"table.weight", "decoder.weight"}
        longer = {name: np.pad(self.arrays[name], ((0, 1), (0, 0))) for name in tables}
        return self.architecture | {"pieces": self.architecture["pieces"] + 1}, self.arrays | longer
