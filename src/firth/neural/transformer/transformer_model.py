"""The language model that BERT and GPT give."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

import numpy as np

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError, check_choice, check_integer, require_extra
from firth.base.files import PathLike, as_path
from firth.base.options import MAX_TOKENS, Format, Layer, Pooling
from firth.data.corpus.corpus import Corpus
from firth.data.corpus.lines import written_lines
from firth.data.sources import Sources
from firth.data.text.matching import WordMatcher
from firth.data.text.tokenizer import Tokenizer
from firth.data.text.vocabulary import Text, as_string, as_texts
from firth.formats.extensions import format_for
from firth.formats.stored import Stored
from firth.models.encoder import Encoding, Perplexity
from firth.models.language_model import LanguageModel
from firth.models.vectors.search import Neighbor
from firth.models.vectors.vectors import Vectors
from firth.neural.engines.hardware import Hardware
from firth.neural.engines.network_pickling import HoldsNetwork
from firth.neural.engines.torch_engine import Engine, TorchEngine
from firth.neural.layers.layer_choice import LayerChoice, choose_layers
from firth.neural.layers.sampling import Sampler
from firth.neural.transformer import causal, masked, own_pooling, pieces_to_words
from firth.neural.transformer.transformer_parts import TransformerParts


class TransformerModel(LanguageModel, HoldsNetwork):
    """Vectors and generated text follow the chosen precision. Probabilities are always worked out in float32."""

    def __init__(self, parts: TransformerParts, hardware: Hardware) -> None:
        self.parts, self._hardware = parts, hardware

    @property
    def words(self) -> list[str]:
        return self.parts.tokenizer.words

    @property
    def dim(self) -> int:
        return self.parts.shape.dim

    @property
    def layer_widths(self) -> list[int]:
        shape = self.parts.shape
        return [shape.dim] * (shape.layers + 1)

    @property
    def vectors(self) -> Vectors:
        raise InvalidValueError(
            f"{self._name} has a table of word pieces, not of words. "
            "Make one from your own text with firth.distill, or firth distill MODEL CORPUS -o OUT."
        )

    def perplexity(
        self, texts: Corpus | Sources | Iterable[Text], *, encoding: str | None = None, column: str | None = None
    ) -> Perplexity:
        self._require_causal("gives a text no probability")
        return causal.perplexity(self.parts, self._exact, written_lines(texts, encoding, column))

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
        return self._writer.write(as_string(prompt), check_integer("max_tokens", max_tokens), sampler)

    def fill_mask(self, text: Text, k: int = 10) -> list[list[Neighbor]]:
        return masked.fill_mask(self.parts, self._exact, as_string(text), check_integer("k", k))

    def next_sentence(self, first: Text, second: Text) -> float:
        return masked.next_sentence(self.parts, self._exact, as_string(first), as_string(second))

    def info(self) -> dict[str, Any]:
        parts = self.parts
        return {
            "method": self._name,
            "words": len(self.words),
            "dim": self.dim,
            "layers": parts.shape.layers + 1,
            "parameters": sum(weight.numel() for weight in parts.network.parameters()),
            "precision": self._hardware.precision,
            "pooling": dict(parts.pooling),
            "settings": asdict(parts.shape),
            "tokenizer": {"name": "pieces", "lowercase": parts.tokenizer.lowercase, "rules": parts.rules},
            "history": deepcopy(parts.history),
        }

    def export(self, path: PathLike, format: Format | None = None, *, overwrite: bool = False) -> None:
        format = format_for(as_path(path), format, "huggingface")
        check_choice("format", format, ("firth", "huggingface", "onnx"))
        if format == "firth":
            return self.save(path, overwrite=overwrite)
        if format == "huggingface":
            return self.parts.export(as_path(path), overwrite)
        require_extra("onnx", "onnx", "The onnx format")
        from firth.neural.engines import onnx_engine

        return onnx_engine.export(self.parts, as_path(path), self._hardware.precision == "int8", overwrite)

    @property
    def _name(self) -> str:
        return "gpt" if self.parts.shape.is_causal else "bert"

    @property
    def tokenizer(self) -> Tokenizer:
        return replace(self.parts.words, lowercase=self.parts.tokenizer.lowercase)

    @property
    def matcher(self) -> WordMatcher:
        return WordMatcher(self.parts.words, (), spells=True)

    @cached_property
    def _exact(self) -> TorchEngine:
        return TorchEngine(self.parts.network, replace(self._hardware, precision="float32"))

    @cached_property
    def _torch(self) -> TorchEngine:
        """int8 is for vectors alone. Text is then generated as by default."""
        is_int8 = self._hardware.precision == "int8"
        return TorchEngine(self.parts.network, Hardware.choose("cpu", None) if is_int8 else self._hardware)

    @cached_property
    def _engine(self) -> Engine:
        if self._hardware.precision != "int8":
            return self._torch
        from firth.neural.engines.onnx_engine import Int8Engine

        return Int8Engine(self.parts)

    @cached_property
    def _writer(self) -> causal.Writer:
        return causal.Writer(self.parts, self._torch)

    def stored(self) -> Stored:
        return self.parts.stored()

    def _choice(self, layer: Layer | None) -> LayerChoice:
        return choose_layers([self.dim] * (self.parts.shape.layers + 1), -1 if layer is None else layer)

    def iter_encode(self, texts: Iterable[Text], layer: Layer | None) -> Iterator[Encoding]:
        return pieces_to_words.encode(self.parts, self._engine, as_texts(texts), self._choice(layer))

    def iter_embed(self, texts: Iterable[Text], pooling: Pooling | None, layer: Layer | None) -> Iterator[Float32s]:
        choice = self._choice(layer).for_one_row()
        if pooling is None:
            blocks = own_pooling.embed(self.parts, self._engine, as_texts(texts), choice)
        else:
            check_choice("pooling", pooling, ["mean"] if self.parts.shape.is_causal else ["mean", "cls"])
            blocks = pieces_to_words.embed(self.parts, self._engine, as_texts(texts), choice, pooling)
        yield choice.no_rows()
        yield from blocks

    def piece_vectors(self, layer: Layer) -> tuple[str, Float32s]:
        alone = list(np.arange(len(self.parts.tokenizer))[:, None])
        rows = pieces_to_words.piece_vectors(self.parts, self._engine, alone, self._choice(layer))
        return self.parts.tokenizer.definition, np.concatenate(rows)

    def _require_causal(self, consequence: str) -> None:
        if not self.parts.shape.is_causal:
            raise InvalidValueError(f"BERT reads both ways, so it {consequence}. Use a GPT, or try fill-mask.")
