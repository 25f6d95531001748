"""A BERT or a GPT as a folder with which transformers and sentence-transformers give firth's results."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from firth.errors import InvalidValueError
from firth.formats import checkpoint, export_folder, huggingface, sentence_modules, tokenizer_export
from firth.formats.sentence_modules import OwnPooling
from firth.formats.settings_files import Settings
from firth.store import Arrays
from firth.text.pieces import PieceTokenizer
from firth.text.template import VERSION, Template

_STALE = ("dtype", "torch_dtype", "_name_or_path", "tokenizer_class", huggingface.OWN_TASK)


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
        template, head, is_causal = self.template, self.head, self.architecture["family"] != "bert"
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
        config, arrays = checkpoint.exported(kept, architecture, arrays, head.kind if head else None)
        config[huggingface.TEMPLATE_VERSION] = VERSION
        if is_causal:
            config["pad_token_id"] = pad_id if template.padding is None else template.padding
            config["eos_token_id"] = template.stops[0] if len(template.stops) == 1 else template.stops or None
        if head:
            config = {name: value for name, value in config.items() if not name.endswith("num_labels")} | head.config
            arrays |= head.arrays
        files |= sentence_modules.exported(sentence_modules.after_training(self.pooling), architecture["dim"])
        export_folder.write(folder, {huggingface.CONFIG: config, **files}, arrays, overwrite)

    def _with_row_for(self, pad_id: int | None) -> tuple[Settings, Arrays]:
        if pad_id != self.architecture["pieces"]:
            return self.architecture, self.arrays
        tables = self.arrays.keys() & {"table.weight", "decoder.weight"}
        longer = {name: np.pad(self.arrays[name], ((0, 1), (0, 0))) for name in tables}
        return self.architecture | {"pieces": self.architecture["pieces"] + 1}, self.arrays | longer
