"""The language model that BERT and GPT give."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

from firth.base.errors import InvalidValueError, check_choice, check_integer, require_extra
from firth.base.files import PathLike, as_path
from firth.base.options import MAX_TOKENS, Format, InputFormat
from firth.data.corpus.corpus import Corpus
from firth.data.corpus.lines import written_lines
from firth.data.corpus.reading_options import ReadingOptions
from firth.data.sources import Sources
from firth.data.text.vocabulary import Text, as_string
from firth.formats.extensions import format_for
from firth.formats.stored import Stored
from firth.models.encoder import Perplexity
from firth.models.vectors.search import Neighbor
from firth.neural.engines.hardware import Hardware
from firth.neural.engines.torch_engine import Engine, TorchEngine
from firth.neural.layers.sampling import Sampler
from firth.neural.transformer import causal, masked
from firth.neural.transformer.generation import TextGenerator
from firth.neural.transformer.piece_model import PieceModel
from firth.neural.transformer.transformer_parts import TransformerParts


class TransformerModel(PieceModel):
    """Vectors and generated text follow the chosen precision. Probabilities are always worked out in float32."""

    parts: TransformerParts

    def __init__(self, parts: TransformerParts, hardware: Hardware) -> None:
        self.parts = parts
        self._hardware = hardware

    def perplexity(
        self,
        texts: Corpus | Sources | Iterable[Text],
        *,
        encoding: str | None = None,
        column: str | None = None,
        input_format: InputFormat | None = None,
    ) -> Perplexity:
        self._require_causal("gives a text no probability")
        lines = written_lines(texts, ReadingOptions(encoding=encoding, column=column, input_format=input_format))
        return causal.perplexity(self.parts, self._float32_engine, lines)

    def generate(
        self,
        prompt: Text = "",
        *,
        max_tokens: int = MAX_TOKENS,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float = 1.0,
        seed: int | None = None,
    ) -> str:
        self._require_causal("does not write text")
        sampler = Sampler.checked(temperature, top_k, top_p, seed)
        return self._generator.generate(as_string(prompt), check_integer("max_tokens", max_tokens), sampler)

    @property
    def fills_masks(self) -> bool:
        return not self.parts.architecture.is_causal

    def fill_mask(self, text: Text, k: int = 10) -> list[list[Neighbor]]:
        return masked.fill_mask(self.parts, self._float32_engine, as_string(text), check_integer("k", k))

    def next_sentence(self, first: Text, second: Text) -> float:
        return masked.next_sentence(self.parts, self._float32_engine, as_string(first), as_string(second))

    def info(self) -> dict[str, Any]:
        parts = self.parts
        return {
            **self._shared_info(),
            "parameters": sum(weight.numel() for weight in parts.network.parameters()),
            "settings": asdict(parts.architecture),
            "history": deepcopy(parts.history),
        }

    def export(self, path: PathLike, format: Format | None = None, *, overwrite: bool = False) -> None:
        format = format_for(as_path(path), format, "huggingface")
        check_choice("format", format, ("firth", "huggingface", "onnx"))
        if format == "firth":
            self.save(path, overwrite=overwrite)
        elif format == "huggingface":
            self.parts.export(as_path(path), overwrite)
        else:
            require_extra("onnx", "onnx", "The onnx format")
            from firth.neural.engines import onnx_engine

            onnx_engine.export(self.parts, as_path(path), int8=self._is_int8, overwrite=overwrite)

    def stored(self) -> Stored:
        return self.parts.stored()

    @property
    def _name(self) -> str:
        return "gpt" if self.parts.architecture.is_causal else "bert"

    @property
    def _is_int8(self) -> bool:
        return self._hardware.precision == "int8"

    @cached_property
    def _float32_engine(self) -> TorchEngine:
        return TorchEngine(self.parts.network, replace(self._hardware, precision="float32"))

    @cached_property
    def _torch_engine(self) -> TorchEngine:
        """int8 is for vectors alone. Text is then generated in the processor's default precision."""
        hardware = Hardware.choose("cpu", None) if self._is_int8 else self._hardware
        return TorchEngine(self.parts.network, hardware)

    @cached_property
    def _vector_engine(self) -> Engine:
        if not self._is_int8:
            return self._torch_engine
        from firth.neural.engines.onnx_engine import Int8Engine

        return Int8Engine(self.parts)

    @cached_property
    def _generator(self) -> TextGenerator:
        return TextGenerator(self.parts, self._torch_engine)

    def _require_causal(self, consequence: str) -> None:
        if not self.parts.architecture.is_causal:
            raise InvalidValueError(f"BERT reads both ways, so it {consequence}. Use a GPT, or try fill-mask.")
