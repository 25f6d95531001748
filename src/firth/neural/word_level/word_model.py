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
from firth.base.options import MAX_TOKENS, WORD_POOLINGS, Layer, Pooling
from firth.data.corpus.corpus import Corpus
from firth.data.sources import Sources
from firth.data.text.matching import WordMatcher
from firth.data.text.tokenizer import Tokenizer
from firth.data.text.vocabulary import Text, Vocabulary, as_texts
from firth.formats.stored import Stored
from firth.models.encoder import Encoding, Perplexity
from firth.models.language_model import LanguageModel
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


class WordModel(LanguageModel, HoldsNetwork):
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
        method, lexicon, table = self.parts.method, self.parts.lexicon, self.parts.network.table
        if not self.words:
            raise InvalidValueError(
                "This model reads characters and has no table of words. To distill one for your own words: "
                "firth.Vectors(words, model.embed([[word] for word in words], layer=0))."
            )
        matrix = table.weight.detach()[FIRST_WORD:].cpu().numpy() if table else self._alone(0)[:, : method.dim].copy()
        vocabulary, history = Vocabulary(lexicon.words, lexicon.counts), self.parts.history
        return Vectors.from_parts(
            StaticModel(vocabulary, Dense(matrix), lexicon.tokenizer, method.name, asdict(method), history)
        )

    def perplexity(
        self, texts: Corpus | Sources | Iterable[Text], *, encoding: str | None = None, column: str | None = None
    ) -> Perplexity:
        network, lexicon = self.parts.network, self.parts.lexicon
        if self.parts.is_published:
            raise InvalidValueError(
                "Published ELMo weights have no output layer, so they give no probabilities. "
                f"Train one on your own text, with this model as the {option('start')}."
            )
        stream, exact = lexicon.read(texts, encoding, column), replace(self._hardware, precision="float32")
        loss = mean_loss(network, network.loss, network.batches(stream, BATCH_TOKENS, None), exact)
        unknown = int((stream.ids >= lexicon.classes).sum()) / int((stream.ids != MARK).sum())
        return Perplexity(value := math.exp(min(loss, 700)), stream.tokens, unknown, value, stream.tokens)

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
        network, lexicon = self.parts.network, self.parts.lexicon
        if not isinstance(network, CausalNetwork):
            raise InvalidValueError(f"{self.parts.method.name} reads both ways. To generate, train nnlm or rnnlm.")
        sampler, max_tokens = Sampler.checked(temperature, top_k, top_p, seed), check_integer("max_tokens", max_tokens)
        unread = [MARK, *lexicon.number(self.parts.matcher.tokens(prompt))[0].tolist()]
        carried, words = None, list[str]()
        while len(words) < max_tokens:
            scores, carried = network.next_word(torch.tensor(unread, device=self._hardware.device), carried)
            scores[[UNKNOWN] if words else [UNKNOWN, MARK]] = -math.inf
            if (unread := [sampler.draw(scores.cpu().double().numpy())]) == [MARK]:
                break
            words.append(lexicon.words[unread[0] - FIRST_WORD])
        return lexicon.tokenizer.join(words)

    def info(self) -> dict[str, Any]:
        parts = self.parts
        return {
            "method": parts.method.name,
            "words": len(self.words),
            "dim": self.dim,
            "layers": len(parts.network.widths),
            "parameters": sum(weight.numel() for weight in parts.network.parameters()),
            "softmax": None if parts.is_published else "adaptive" if parts.clusters else "full",
            "settings": {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(parts.method).items()},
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

    def iter_embed(self, texts: Iterable[Text], pooling: Pooling | None, layer: Layer | None) -> Iterator[Float32s]:
        check_choice("pooling", pooling or "mean", WORD_POOLINGS)
        yield self._choice(layer).for_one_row().no_rows()
        sif, unknown = self._sif(layer) if pooling == "sif" else None, 0
        for text in self.iter_encode(texts, layer):
            shares = text.known / max(text.known.sum(), 1)
            row = shares @ text.matrix if sif is None else self._sif_row(sif, text, shares)
            yield row[None].astype(np.float32)
            unknown += bool(text.words) and not text.known.any()
        if unknown:
            warn(f"{unknown:,} text(s) have no known word. Their rows are zeros.")

    def _choice(self, layer: Layer | None) -> LayerChoice:
        return choose_layers(self.parts.network.widths, self.parts.network.usual_layer if layer is None else layer)

    def _alone(self, layer: Layer | None) -> Float32s:
        return self.embed(([word] for word in self.words), layer=layer)

    @cached_property
    def _sifs(self) -> dict[LayerChoice, Pooler]:
        return {}

    def _sif(self, layer: Layer | None) -> Pooler:
        if not self.words:
            raise InvalidValueError(f"sif needs word counts, and this model has none. Leave out {option('pooling')}.")
        if (choice := self._choice(layer)) not in self._sifs:
            self._sifs[choice] = Pooler.sif(Dense(self._alone(layer)), self.parts.lexicon.counts)
        return self._sifs[choice]

    def _sif_row(self, sif: Pooler, text: Encoding, shares: np.ndarray) -> np.ndarray:
        assert sif.weights is not None
        lexicon = self.parts.lexicon
        words = map(self.parts.matcher.spelling, text.words)
        rows = np.array([lexicon.id_of(word) or 0 for word in words], np.int64) - FIRST_WORD
        row = (shares * np.where(rows >= 0, sif.weights[rows.clip(0)], 1)) @ text.matrix
        return row - (row @ sif.common) * sif.common
