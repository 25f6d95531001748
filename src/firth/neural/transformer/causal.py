"""The probability that a GPT gives a text."""

import math
from array import array
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from firth.base.arrays import Int64s
from firth.base.batching import batched
from firth.base.errors import InvalidValueError
from firth.data.text.chinese import HAN
from firth.models.encoder import Perplexity
from firth.neural.engines.torch_engine import TorchEngine
from firth.neural.gpt import Gpt
from firth.neural.transformer import hidden_states
from firth.neural.transformer.transformer_parts import TransformerParts
from firth.runtime.gpu_memory import full_gpu_explained

LINES_AT_ONCE = 4096  # for the tokenizer
ROWS_AT_ONCE = 256  # each has a logit for every piece
LARGEST_EXPONENT = 700  # for a float to hold its exponential


class JoinedLines(NamedTuple):
    ids: Int64s  # a line end, and then each line with its end
    words: int
    lines: int


def perplexity(parts: TransformerParts, engine: TorchEngine, lines: Iterator[str]) -> Perplexity:
    """Every piece and line end is scored once. The first is predicted from a line end."""
    text = _joined(parts, lines)
    if not text.lines:
        raise InvalidValueError("The text is empty, so it has no perplexity.")
    loss = _total_loss(parts, engine, text.ids)
    tokens = len(text.ids) - 1
    words = text.words + text.lines
    unknown = int((text.ids == parts.tokenizer.unknown).sum())
    return Perplexity(
        perplexity=math.exp(min(loss / tokens, LARGEST_EXPONENT)),
        tokens=tokens,
        unknown_rate=unknown / max(tokens - text.lines, 1),
        word_perplexity=math.exp(min(loss / words, LARGEST_EXPONENT)),
        words=words,
    )


def line_end(parts: TransformerParts) -> int:
    id = parts.tokenizer.line_end
    if id is None:
        raise InvalidValueError("This model's vocabulary has no piece for the end of a line.")
    return id


def _joined(parts: TransformerParts, lines: Iterator[str]) -> JoinedLines:
    end = line_end(parts)
    ids = array("q", [end])
    word_count = 0
    line_count = 0
    for chunk in batched(lines, LINES_AT_ONCE):
        for line, pieced in zip(chunk, parts.tokenizer.split(chunk), strict=True):
            ids.extend(pieced.ids.tolist())
            ids.append(end)
            words = parts.words.split(line) if HAN.search(line) else line.split()
            word_count += len(words)
        line_count += len(chunk)
    return JoinedLines(np.frombuffer(ids, np.int64), word_count, line_count)


@full_gpu_explained()
@torch.inference_mode()
def _total_loss(parts: TransformerParts, engine: TorchEngine, ids: Int64s) -> float:
    network = parts.network
    assert isinstance(network, Gpt)
    before = len(parts.template.single.before)
    inputs = ids[:-1]
    next_ids = ids[1:]
    loss = 0.0
    for _, window, top in hidden_states.of_windows(parts, engine, [inputs], hidden_states.top_layer(parts)):
        states = torch.from_numpy(top[window.kept_rows(before)]).to(engine.device)
        targets = torch.from_numpy(next_ids[window.kept]).to(engine.device)
        for some_states, some_targets in zip(states.split(ROWS_AT_ONCE), targets.split(ROWS_AT_ONCE), strict=True):
            logits = network.piece_logits(some_states)
            loss += float(functional.cross_entropy(logits, some_targets, reduction="sum"))
    return loss
