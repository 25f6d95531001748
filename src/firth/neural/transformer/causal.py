"""GPT as a language model: the probability of a text, and text drawn from it."""

import math
from array import array
from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from torch.nn import functional

from firth.base.errors import InvalidValueError
from firth.data.text.chinese import HAN
from firth.models.encoder import Perplexity
from firth.neural.engines.torch_engine import FusedDense, TorchEngine, fused
from firth.neural.gpt import Gpt
from firth.neural.layers.layer_choice import LayerChoice
from firth.neural.layers.sampling import Sampler
from firth.neural.transformer.attention import KeyValueCache
from firth.neural.transformer.pieces_to_words import read
from firth.neural.transformer.transformer_parts import TransformerParts

LINES_AT_ONCE, ROWS_AT_ONCE = 4096, 256


@torch.inference_mode()
def perplexity(parts: TransformerParts, engine: TorchEngine, lines: Iterator[str]) -> Perplexity:
    """Every piece and line end is scored once. The first is predicted from a line end."""
    network, tokenizer, end = parts.network, parts.tokenizer, line_end(parts)
    assert isinstance(network, Gpt)
    stream, words, ends = array("q", [end]), 0, 0
    while some := list(islice(lines, LINES_AT_ONCE)):
        for line, pieced in zip(some, tokenizer.split(some), strict=True):
            stream.extend([*pieced.ids.tolist(), end])
            words += len(parts.words.split(line) if HAN.search(line) else line.split())
            ends += 1
    if not ends:
        raise InvalidValueError("The text is empty, so it has no perplexity.")
    before = len(parts.template.single.before)
    ids, loss = np.frombuffer(stream, np.int64), 0.0
    for _, window, top in read(parts, engine, [ids[:-1]], LayerChoice((parts.shape.layers,), False, parts.shape.dim)):
        rows, targets = (
            torch.from_numpy(x).to(engine.device) for x in (top[window.kept_rows(before)], ids[1:][window.kept])
        )
        for some_rows, some_targets in zip(rows.split(ROWS_AT_ONCE), targets.split(ROWS_AT_ONCE), strict=True):
            loss += float(functional.cross_entropy(network.piece_logits(some_rows), some_targets, reduction="sum"))
    tokens, unknown = len(ids) - 1, int((ids == tokenizer.unknown).sum())
    per_piece, per_word = (math.exp(min(loss / count, 700)) for count in (tokens, words + ends))
    return Perplexity(per_piece, tokens, unknown / max(tokens - ends, 1), per_word, words + ends)


class Writer:
    def __init__(self, parts: TransformerParts, engine: TorchEngine) -> None:
        self._parts = parts
        self._engine = engine
        table = engine.network.output_table
        if engine.keeps_float32:  # on AMD, oneDNN takes one row through a matrix twice as fast as PyTorch's MKL
            self._network = fused(engine.network, torch.float32)
            self._logits = FusedDense(table, None, None, torch.float32)
        else:  # GPT-2's logits all lie near -100, where bfloat16 is coarse. The softmax ignores what they share.
            self._network = engine.network
            self._logits = FusedDense(table - table.mean(0), None, None, torch.bfloat16)

    @torch.inference_mode()
    def write(self, prompt: str, max_tokens: int, sampler: Sampler) -> str:
        """When the context is full, its later half is read afresh."""
        shape, tokenizer, device = self._parts.shape, self._parts.tokenizer, self._engine.device
        template = self._parts.template
        ids = template.single.before + tokenizer.split([prompt])[0].ids.tolist() or [self._first_piece()]
        given, cache, unread = len(ids), None, ids[-shape.positions :]
        while len(ids) < given + max_tokens:
            if cache is None or cache.length == shape.positions:
                unread = unread if cache is None else ids[-shape.positions // 2 :]
                cache = KeyValueCache(shape, min(len(unread) + max_tokens, shape.positions), device)
            (top,) = self._network(torch.tensor(unread, device=device), cache.extend(len(unread)), [shape.layers])
            unread = [sampler.draw(self._logits(top[-1:])[0, : len(tokenizer)].cpu().double().numpy())]
            if unread[0] in template.stops:
                break
            ids += unread
        return tokenizer.join(ids[given:])

    def _first_piece(self) -> int:
        piece = self._parts.template.names.get("bos_token")
        id = None if piece is None else self._parts.tokenizer.id_of(piece)
        return line_end(self._parts) if id is None else id


def line_end(parts: TransformerParts) -> int:
    if (id := parts.tokenizer.line_end) is None:
        raise InvalidValueError("This model's vocabulary has no piece for the end of a line.")
    return id
