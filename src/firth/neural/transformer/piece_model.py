"""What all transformers share, whoever runs their network: vectors of words and of texts, from those of pieces."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from firth.base.arrays import Float32s
from firth.base.batching import batched
from firth.base.errors import InvalidValueError, check_choice, option
from firth.base.options import Layer, Pooling
from firth.data.text.matching import WordMatcher
from firth.data.text.tokenizer import Tokenizer
from firth.data.text.vocabulary import Text, as_texts
from firth.formats.huggingface.sentence_modules import OwnPooling
from firth.models.encoder import Encoding
from firth.models.language_model import LanguageModel, PieceRows
from firth.models.prompts import prompt_text
from firth.models.vectors.vectors import Vectors
from firth.neural.engines.hardware import Hardware
from firth.neural.engines.network_pickling import HoldsNetwork
from firth.neural.engines.torch_engine import Engine
from firth.neural.layers.layer_choice import LayerChoice, choose_layers
from firth.neural.transformer import hidden_states, pieces_to_words
from firth.neural.transformer.hidden_states import ReadsPieces
from firth.neural.transformer.pooling import TextPooling
from firth.neural.transformer.projection import Projection

PIECES_AT_ONCE = 4096


class PieceModel(LanguageModel, HoldsNetwork):
    parts: ReadsPieces
    _hardware: Hardware

    @property
    def words(self) -> list[str]:
        return self.parts.tokenizer.words

    @property
    def dim(self) -> int:
        return self._projection.width

    @property
    def layer_widths(self) -> list[int]:
        architecture = self.parts.architecture
        return [architecture.dim] * (architecture.layers + 1)

    @property
    def prompts(self) -> dict[str, str]:
        return dict(self.parts.pooling.get("prompts", {}))

    @property
    def vectors(self) -> Vectors:
        raise InvalidValueError(
            f"{self._name} has a table of word pieces, not of words. "
            "Make one from your own text with firth.distill, or firth distill MODEL CORPUS -o OUT."
        )

    @property
    def tokenizer(self) -> Tokenizer:
        return replace(self.parts.words, lowercase=self.parts.tokenizer.lowercase)

    @property
    def matcher(self) -> WordMatcher:
        return WordMatcher(self.parts.words, (), spells=True)

    def iter_encode(self, texts: Iterable[Text], layer: Layer | None) -> Iterator[Encoding]:
        return pieces_to_words.encode(self.parts, self._vector_engine, as_texts(texts), self._layer_choice(layer))

    def iter_embed(
        self, texts: Iterable[Text], pooling: Pooling | None, layer: Layer | None, prompt: str | None = None
    ) -> Iterator[Float32s]:
        choice = self._layer_choice(layer).for_one_row()
        chosen = self._text_pooling(pooling, prompt, choice.width)
        blocks = chosen.blocks(self._vector_engine, as_texts(texts), choice)
        yield np.zeros((0, chosen.projection.width), np.float32)
        yield from blocks

    def piece_vectors(self, layer: Layer) -> PieceRows:
        tokenizer = self.parts.tokenizer
        choice = self._layer_choice(layer)
        each_piece_alone = np.arange(len(tokenizer))[:, None]
        blocks = (
            np.concatenate(hidden_states.of_pieces(self.parts, self._vector_engine, texts, choice))
            for texts in batched(each_piece_alone, PIECES_AT_ONCE)
        )
        return PieceRows(tokenizer.definition, len(tokenizer), blocks)

    def _shared_info(self) -> dict[str, Any]:
        parts = self.parts
        return {
            "method": self._name,
            "words": len(self.words),
            "dim": self.dim,
            "layers": len(self.layer_widths),
            "precision": self._hardware.precision,
            "pooling": deepcopy(parts.pooling),
            "tokenizer": {"name": "pieces", "lowercase": parts.tokenizer.lowercase, "rules": parts.words.rules},
        }

    @property
    @abstractmethod
    def _name(self) -> str: ...

    @property
    @abstractmethod
    def _vector_engine(self) -> Engine: ...

    @cached_property
    def _projection(self) -> Projection:
        return Projection(self.parts.pooling, self.parts.pooling_weights, self.parts.architecture.dim)

    def _layer_choice(self, layer: Layer | None) -> LayerChoice:
        return choose_layers(self.layer_widths, -1 if layer is None else layer)

    def _text_pooling(self, name: Pooling | None, prompt: str | None, width: int) -> TextPooling:
        """A named one has nothing of the model's own: no default prompt, no Dense module and no unit length."""
        if name is not None:
            check_choice("pooling", name, ["mean"] if self.parts.architecture.is_causal else ["mean", "cls"])
            named = OwnPooling(rule=name, unit=False)
            return TextPooling(self.parts, named, Projection(named, {}, width), prompt_text(self.prompts, prompt))
        own = self.parts.pooling
        if "lacks" in own:
            raise InvalidValueError(
                f"This model's own pooling needs {own['lacks']}, which firth does not have. Use sentence-transformers "
                f"for its vectors. To use its network alone, set {option('pooling')} to mean in embed, or "
                f"{option('head')} to bilstm in finetune."
            )
        text = prompt_text(self.prompts, prompt, own.get("default_prompt"))
        return TextPooling(self.parts, own, self._projection, text)
