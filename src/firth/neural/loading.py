"""Language models from firth's folders and from published ones."""

from dataclasses import dataclass
from pathlib import Path

from firth import store
from firth.errors import InvalidValueError, option
from firth.neural.hardware import Hardware
from firth.neural.parts import Parts
from firth.neural.transformers import parts as transformer
from firth.neural.transformers import published
from firth.neural.transformers.model import TransformerModel
from firth.neural.transformers.onnx_sessions import require_runtime
from firth.neural.word_model import WordModel
from firth.options import ComputePrecision, TokenizerName


@dataclass(frozen=True)
class Loader:
    """Word models are small, so they run in float32 unless told otherwise."""

    tokenizer: TokenizerName | None
    lowercase: bool | None
    device: str | None
    precision: ComputePrecision | None

    def word_model(self, folder: Path, stored: store.Stored) -> WordModel:
        return WordModel(Parts.restore(folder, stored), Hardware.choose(self.device, self.precision or "float32"))

    def published_elmo(self, folder: Path) -> WordModel:
        hardware = Hardware.choose(self.device, self.precision or "float32")
        return WordModel(Parts.published(folder, self.tokenizer or "words", self.lowercase), hardware)

    def transformer(self, folder: Path, stored: store.Stored | None) -> TransformerModel:
        if self.tokenizer is not None:
            raise InvalidValueError(f"BERT and GPT have their own word pieces. Leave out {option('tokenizer')}.")
        hardware = Hardware.choose(self.device, self.precision, has_int8=True)
        if self.precision == "int8":
            require_runtime()
        if stored is None:
            return TransformerModel(published.read(folder, self.lowercase).parts, hardware)
        return TransformerModel(transformer.Parts.restore(folder, stored, self.lowercase), hardware)
