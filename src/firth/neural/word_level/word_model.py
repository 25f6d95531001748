"""The language model that NNLM, RNNLM and ELMo give."""

import math
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError, check_choice, check_integer, option, warn
from firth.base.options import MAX_TOKENS, WORD_POOLINGS, InputFormat, Layer, Pooling
from firth.data.corpus.corpus import Corpus
from firth.data.sources import Sources
from firth.data.text.matching import WordMatcher
from firth.data.text.tokenizer import Tokenizer
from firth.data.text.vocabulary import Text, Vocabulary, as_texts
from firth.formats.stored import Stored
from firth.models.encoder import Encoding, Perplexity
from firth.models.language_model import LanguageModel
from firth.models.prompts import check_prompt
from firth.models.vectors.pooling import Pooler
from firth.models.vectors.static_model import StaticModel
from firth.models.vectors.storage import Dense
from firth.models.vectors.vectors import Vectors
from firth.neural.engines.hardware import Hardware
from firth.neural.engines.network_pickling import HoldsNetwork
from firth.neural.layers.layer_choice import LayerChoice, choose_layers
from firth.neural.layers.sampling import Sampler
from firth.neural.training.trainer import mean_loss
from firth.neural.word_level.streams import FIRST_WORD, MARK, UNKNOWN
from firth.neural.word_level.word_encoding import BATCH_TOKENS, encode
from firth.neural.word_level.word_model_parts import WordModelParts
from firth.neural.word_level.word_network import CausalNetwork
from firth.runtime.gpu_memory import full_gpu_explained

MOST_LOSS = 700  # the exponential of much more overflows


class WordModel(LanguageModel, HoldsNetwork):
    @full_gpu_explained()
    def __init__(self, parts: WordModelParts, hardware: Hardware) -> None:
        self.parts = parts
        self._hardware = hardware
        parts.network.to(hardware.device)

    @property
    def words(self) -> list[str]:
        return self.parts.lexicon.words

    @property
    def dim(self) -> int:
        return self._choice(None).width

    @property
    def layer_widths(self) -> list[int]:
        return list(self.parts.network.widths)

    @cached_property
    def vectors(self) -> Vectors:
        if not self.words:
            raise InvalidValueError(
                "This model reads characters and has no table of words. To distill one for your own words: "
                "firth.Vectors(words, model.embed([[word] for word in words], layer=0))."
            )
        method = self.parts.method
        lexicon = self.parts.lexicon
        vocabulary = Vocabulary(lexicon.words, lexicon.counts)
        storage = Dense(self._input_vectors())
        model = StaticModel(vocabulary, storage, lexicon.tokenizer, method.name, asdict(method), self.parts.history)
        return Vectors.from_parts(model)

    @full_gpu_explained()
    def perplexity(
        self,
        texts: Corpus | Sources | Iterable[Text],
        *,
        encoding: str | None = None,
        column: str | None = None,
        input_format: InputFormat | None = None,
    ) -> Perplexity:
        if self.parts.is_published:
            raise InvalidValueError(
                "Published ELMo weights have no output layer, so they give no probabilities. "
                f"Train one on your own text, with this model as the {option('start')}."
            )
        network = self.parts.network
        lexicon = self.parts.lexicon
        stream = lexicon.read(texts, encoding=encoding, column=column, input_format=input_format)
        batches = network.batches(stream, BATCH_TOKENS, None)
        loss = mean_loss(network, network.loss, batches, replace(self._hardware, precision="float32"))
        perplexity = math.exp(min(loss, MOST_LOSS))
        unknown_rate = int((stream.ids >= lexicon.classes).sum()) / int((stream.ids != MARK).sum())
        return Perplexity(
            perplexity=perplexity,
            tokens=stream.tokens,
            unknown_rate=unknown_rate,
            word_perplexity=perplexity,
            words=stream.tokens,
        )

    @full_gpu_explained()
    @torch.no_grad()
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
        network = self.parts.network
        lexicon = self.parts.lexicon
        if not isinstance(network, CausalNetwork):
            raise InvalidValueError(f"{self.parts.method.name} reads both ways. To generate, train nnlm or rnnlm.")
        sampler = Sampler.checked(temperature, top_k, top_p, seed)
        max_tokens = check_integer("max_tokens", max_tokens)
        prompt_ids, _ = lexicon.number(self.parts.matcher.tokens(prompt))
        unread = [MARK, *prompt_ids.tolist()]
        carried = None
        words: list[str] = []
        while len(words) < max_tokens:
            scores, carried = network.next_word(torch.tensor(unread, device=self._hardware.device), carried)
            scores[UNKNOWN] = -math.inf
            if not words:  # the line must not end at once
                scores[MARK] = -math.inf
            drawn = sampler.draw(scores.cpu().double().numpy())
            if drawn == MARK:
                break
            words.append(lexicon.words[drawn - FIRST_WORD])
            unread = [drawn]
        return lexicon.tokenizer.join(words)

    def info(self) -> dict[str, Any]:
        parts = self.parts
        return {
            "method": parts.method.name,
            "words": len(self.words),
            "dim": self.dim,
            "layers": len(parts.network.widths),
            "parameters": sum(weight.numel() for weight in parts.network.parameters()),
            "softmax": self._softmax_kind(),
            "settings": {name: _as_json(value) for name, value in asdict(parts.method).items()},
            "tokenizer": parts.lexicon.tokenizer.info(),
            "history": deepcopy(parts.history),
        }

    def stored(self) -> Stored:
        return self.parts.stored()

    @property
    def tokenizer(self) -> Tokenizer:
        return self.parts.lexicon.tokenizer

    @property
    def matcher(self) -> WordMatcher:
        return self.parts.matcher

    def iter_encode(self, texts: Iterable[Text], layer: Layer | None) -> Iterator[Encoding]:
        return encode(self.parts, self._hardware, as_texts(texts), self._choice(layer))

    def iter_embed(
        self, texts: Iterable[Text], pooling: Pooling | None, layer: Layer | None, prompt: str | None = None
    ) -> Iterator[Float32s]:
        check_prompt(self.prompts, prompt)
        check_choice("pooling", pooling or "mean", WORD_POOLINGS)
        yield self._choice(layer).for_one_row().no_rows()
        sif = self._sif_pooler(layer) if pooling == "sif" else None
        without_known_words = 0
        for text in self.iter_encode(texts, layer):
            shares = text.known / max(text.known.sum(), 1)
            row = shares @ text.matrix if sif is None else self._sif_row(sif, text, shares)
            yield row[None].astype(np.float32)
            if text.words and not text.known.any():
                without_known_words += 1
        if without_known_words:
            warn(f"{without_known_words:,} text(s) have no known word. Their rows are zeros.")

    def _choice(self, layer: Layer | None) -> LayerChoice:
        network = self.parts.network
        return choose_layers(network.widths, network.usual_layer if layer is None else layer)

    def _softmax_kind(self) -> str | None:
        if self.parts.is_published:
            return None
        return "adaptive" if self.parts.clusters else "full"

    def _input_vectors(self) -> Float32s:
        table = self.parts.network.table
        if table:
            return table.weight.detach()[FIRST_WORD:].cpu().numpy()
        both_directions = self._each_word_alone(layer=0)
        return both_directions[:, : self.parts.method.dim].copy()

    def _each_word_alone(self, layer: Layer | None) -> Float32s:
        return self.embed(([word] for word in self.words), layer=layer)

    @cached_property
    def _sif_poolers(self) -> dict[LayerChoice, Pooler]:
        """It is a cached property so that a copy of the model leaves it behind."""
        return {}

    def _sif_pooler(self, layer: Layer | None) -> Pooler:
        if not self.words:
            raise InvalidValueError(f"sif needs word counts, and this model has none. Leave out {option('pooling')}.")
        choice = self._choice(layer)
        if choice not in self._sif_poolers:
            self._sif_poolers[choice] = Pooler.sif(Dense(self._each_word_alone(layer)), self.parts.lexicon.counts)
        return self._sif_poolers[choice]

    def _sif_row(self, sif: Pooler, text: Encoding, shares: np.ndarray) -> np.ndarray:
        """A word outside the vocabulary, which ELMo still reads, has the full weight of a rare one."""
        assert sif.weights is not None
        spellings = map(self.parts.matcher.spelling, text.words)
        ids = np.array([self.parts.lexicon.id_of(spelling) or UNKNOWN for spelling in spellings], np.int64)
        rows = ids - FIRST_WORD
        weights = np.where(rows >= 0, sif.weights[rows.clip(0)], 1)
        mean = (shares * weights) @ text.matrix
        return mean - (mean @ sif.common) * sif.common


def _as_json(setting: Any) -> Any:
    return list(setting) if isinstance(setting, tuple) else setting
