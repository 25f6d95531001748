"""Vectors for the words of texts. Every text starts from a zero state, so nothing else has a bearing on it."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch

from firth.base.arrays import Float32s
from firth.data.text.vocabulary import Text
from firth.models.encoder import Encoding, SplitText, split_text
from firth.neural.engines.hardware import Hardware
from firth.neural.layers.layer_choice import LayerChoice
from firth.neural.layers.padding import by_length
from firth.neural.word_level.batches import WordBatch, padded_batch
from firth.neural.word_level.streams import MARK, Stream
from firth.neural.word_level.word_model_parts import WordModelParts
from firth.neural.word_level.word_network import WordNetwork
from firth.runtime.gpu_memory import full_gpu_explained

BATCH_TOKENS = 2048
READ_AHEAD_TOKENS = 1 << 15  # so that texts of like length can share a batch
MARKS = 2  # around each text


class _NetworkInput(NamedTuple):
    split: SplitText
    tokens: list[str]  # that the network reads
    word_places: list[int]  # of the tokens that are words, and get a row


def encode(parts: WordModelParts, hardware: Hardware, texts: Iterable[Text], choice: LayerChoice) -> Iterator[Encoding]:
    waiting: list[_NetworkInput] = []
    waiting_tokens = 0
    for text in texts:
        network_input = _network_input(parts, text)
        waiting.append(network_input)
        waiting_tokens += len(network_input.word_places) + MARKS
        if waiting_tokens >= READ_AHEAD_TOKENS:
            yield from _encode_together(parts, hardware, waiting, choice)
            waiting = []
            waiting_tokens = 0
    yield from _encode_together(parts, hardware, waiting, choice)


def _network_input(parts: WordModelParts, text: Text) -> _NetworkInput:
    """A published model was trained with punctuation, so it gets that as context."""
    split = split_text(text, parts.matcher)
    if not (parts.is_published and isinstance(text, str)):
        return _NetworkInput(split, split.tokens, list(range(len(split.tokens))))
    tokens: list[str] = []
    word_places = []
    last_end = 0
    for token, (start, end) in zip(split.tokens, split.offsets, strict=True):
        tokens += _punctuation(text[last_end:start])
        word_places.append(len(tokens))
        tokens.append(token)
        last_end = end
    tokens += _punctuation(text[last_end:])
    return _NetworkInput(split, tokens, word_places)


def _punctuation(between_words: str) -> list[str]:
    return [character for character in between_words if not character.isspace()]


def _encode_together(
    parts: WordModelParts, hardware: Hardware, inputs: list[_NetworkInput], choice: LayerChoice
) -> Iterator[Encoding]:
    ids, spellings = parts.lexicon.number(chain.from_iterable(one.tokens for one in inputs))
    bounds = np.cumsum([0, *(len(one.tokens) for one in inputs)])
    stream = Stream(np.insert(ids, bounds, MARK), spellings)
    starts = bounds + np.arange(len(bounds))  # in the stream, where each text has a mark before it
    lengths = np.diff(bounds) + MARKS

    matrices: dict[int, Float32s] = {}
    for group in by_length(lengths, BATCH_TOKENS):
        vectors = _vectors(parts.network, hardware, padded_batch(stream, starts[group], lengths[group]), choice)
        for column, number in enumerate(group.tolist()):
            of_tokens = vectors[..., column, :]
            matrices[number] = np.ascontiguousarray(of_tokens[..., inputs[number].word_places, :])

    reads_characters = parts.network.table is None
    is_known = (ids < parts.lexicon.classes) | reads_characters
    for number, one in enumerate(inputs):
        known = is_known[bounds[number] : bounds[number + 1]][one.word_places]
        yield Encoding(one.split.words, one.split.offsets, matrices.pop(number), known)


@full_gpu_explained()
@torch.no_grad()
def _vectors(network: WordNetwork, hardware: Hardware, batch: WordBatch, choice: LayerChoice) -> Float32s:
    """By time after the first mark, sequence and feature; and before those by layer, if the layers are stacked."""
    with hardware.autocast():
        layers = network.layers(batch.to(hardware.device), choice.layers[-1])
        chosen = torch.stack([layers[number][1:].float() for number in choice.layers])
        if not choice.stacked:
            chosen = chosen.mean(0)
    return chosen.cpu().numpy()
