"""The language model that NNLM, RNNLM and ELMo give."""

import math
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from firth import store
from firth.arrays import Float32s
from firth.encoder import Encoding, Perplexity
from firth.errors import InvalidValueError, check_choice, check_integer, option, warn
from firth.language_model import LanguageModel
from firth.neural.copying import HoldsNetwork
from firth.neural.encoding import BATCH_TOKENS, encode
from firth.neural.hardware import Hardware
from firth.neural.layers import Choice, choose_layers
from firth.neural.network import CausalNetwork
from firth.neural.parts import Parts
from firth.neural.sampling import Sampler
from firth.neural.streams import FIRST_WORD, MARK, UNKNOWN
from firth.neural.trainer import mean_loss
from firth.options import MAX_TOKENS, WORD_POOLINGS, Layer, Pooling
from firth.text.corpus import Corpus
from firth.text.matching import WordMatcher
from firth.text.sources import Sources
from firth.text.tokenizer import Tokenizer
from firth.text.vocabulary import Text, Vocabulary, as_texts
from firth.vectors.model import StaticModel
from firth.vectors.pooling import Pooler
from firth.vectors.storage import Dense
from firth.vectors.vectors import Vectors


class WordModel(LanguageModel, HoldsNetwork):
    def __init__(self, parts: Parts, hardware: Hardware) -> None:
        self._parts = parts
        self._hardware = hardware
        parts.network.to(hardware.device)

    @property
    def words(self) -> list[str]:
        return self._parts.lexicon.words

    @property
    def dim(self) -> int:
        return self._choice(None).width

    @cached_property
    def vectors(self) -> Vectors:
        method, lexicon, table = self._parts.method, self._parts.lexicon, self._parts.network.table
        if not self.words:
            raise InvalidValueError(
                "This model reads characters and has no table of words. To distill one for your own words: "
                "firth.Vectors(words, model.embed([[word] for word in words], layer=0))."
            )
        matrix = table.weight.detach()[FIRST_WORD:].cpu().numpy() if table else self._alone(0)[:, : method.dim].copy()
        vocabulary, history = Vocabulary(lexicon.words, lexicon.counts), self._parts.history
        return Vectors._of(
            StaticModel(vocabulary, Dense(matrix), lexicon.tokenizer, method.name, asdict(method), history)
        )

    def perplexity(
        self, texts: Corpus | Sources | Iterable[Text], *, encoding: str | None = None, column: str | None = None
    ) -> Perplexity:
        network, lexicon = self._parts.network, self._parts.lexicon
        if self._parts.is_published:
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
        network, lexicon = self._parts.network, self._parts.lexicon
        if not isinstance(network, CausalNetwork):
            raise InvalidValueError(f"{self._parts.method.name} reads both ways. To generate, train nnlm or rnnlm.")
        sampler, max_tokens = Sampler.checked(temperature, top_k, top_p, seed), check_integer("max_tokens", max_tokens)
        unread = [MARK, *lexicon.number(self._parts.matcher.tokens(prompt))[0].tolist()]
        carried, words = None, list[str]()
        while len(words) < max_tokens:
            scores, carried = network.next_word(torch.tensor(unread, device=self._hardware.device), carried)
            scores[[UNKNOWN] if words else [UNKNOWN, MARK]] = -math.inf
            if (unread := [sampler.draw(scores.cpu().double().numpy())]) == [MARK]:
                break
            words.append(lexicon.words[unread[0] - FIRST_WORD])
        return lexicon.tokenizer.join(words)

    def info(self) -> dict[str, Any]:
        parts = self._parts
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

    def _stored(self) -> store.Stored:
        return self._parts.stored()

    @property
    def _tokenizer(self) -> Tokenizer:
        return self._parts.lexicon.tokenizer

    @property
    def _matcher(self) -> WordMatcher:
        return self._parts.matcher

    def _encodings(self, texts: Iterable[Text], layer: Layer | None) -> Iterator[Encoding]:
        return encode(self._parts, self._hardware, as_texts(texts), self._choice(layer))

    def _embeddings(self, texts: Iterable[Text], pooling: Pooling | None, layer: Layer | None) -> Iterator[Float32s]:
        check_choice("pooling", pooling or "mean", WORD_POOLINGS)
        yield self._choice(layer).for_one_row().no_rows()
        sif, unknown = self._sif(layer) if pooling == "sif" else None, 0
        for text in self._encodings(texts, layer):
            shares = text.known / max(text.known.sum(), 1)
            row = shares @ text.matrix if sif is None else self._sif_row(sif, text, shares)
            yield row[None].astype(np.float32)
            unknown += bool(text.words) and not text.known.any()
        if unknown:
            warn(f"{unknown:,} text(s) have no known word. Their rows are zeros.")

    def _choice(self, layer: Layer | None) -> Choice:
        return choose_layers(self._parts.network.widths, self._parts.network.usual_layer if layer is None else layer)

    def _alone(self, layer: Layer | None) -> Float32s:
        return self.embed(([word] for word in self.words), layer=layer)

    @cached_property
    def _sifs(self) -> dict[Choice, Pooler]:
        return {}

    def _sif(self, layer: Layer | None) -> Pooler:
        if not self.words:
            raise InvalidValueError(f"sif needs word counts, and this model has none. Leave out {option('pooling')}.")
        if (choice := self._choice(layer)) not in self._sifs:
            self._sifs[choice] = Pooler.sif(Dense(self._alone(layer)), self._parts.lexicon.counts)
        return self._sifs[choice]

    def _sif_row(self, sif: Pooler, text: Encoding, shares: np.ndarray) -> np.ndarray:
        assert sif.weights is not None
        lexicon = self._parts.lexicon
        words = map(self._parts.matcher.spelling, text.words)
        rows = np.array([lexicon.id_of(word) or 0 for word in words], np.int64) - FIRST_WORD
        row = (shares * np.where(rows >= 0, sif.weights[rows.clip(0)], 1)) @ text.matrix
        return row - (row @ sif.common) * sif.common
