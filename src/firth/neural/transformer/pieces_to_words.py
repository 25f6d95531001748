"""A vector for each word of a text: the mean of the pieces that overlap it."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from firth.base.arrays import Float32s, Int64s
from firth.data.text.vocabulary import Text
from firth.models.encoder import Encoding, split_text
from firth.neural.engines.torch_engine import Engine
from firth.neural.layers.layer_choice import LayerChoice
from firth.neural.transformer import hidden_states
from firth.neural.transformer.hidden_states import ReadsPieces


def encode(parts: ReadsPieces, engine: Engine, texts: Iterable[Text], choice: LayerChoice) -> Iterator[Encoding]:
    for chunk, pieced_texts in hidden_states.tokenized_chunks(parts.tokenizer, texts):
        ids = [pieced.ids for pieced in pieced_texts]
        matrices = deque(hidden_states.of_pieces(parts, engine, ids, choice))  # each is freed once it is used
        for text, pieced in zip(chunk, pieced_texts, strict=True):
            split = split_text(text, parts.words)
            firsts, counts = _overlapping_pieces(split.offsets, pieced.offsets)
            known_before = np.append(0, np.cumsum(parts.tokenizer.knows(pieced.ids)))
            has_known_piece = known_before[firsts + counts] > known_before[firsts]
            matrix = _means(matrices.popleft(), firsts, counts)
            yield Encoding(split.words, split.offsets, matrix, has_known_piece)


def _overlapping_pieces(words: list[tuple[int, int]], pieces: list[tuple[int, int]]) -> tuple[Int64s, Int64s]:
    """From the offsets of both, each word's first piece and its number of pieces."""
    word_starts, word_ends = np.array(words, np.int64).reshape(-1, 2).T
    piece_starts, piece_ends = np.array(pieces, np.int64).reshape(-1, 2).T
    firsts = piece_ends.searchsorted(word_starts, "right")
    ends = piece_starts.searchsorted(word_ends)
    counts = (ends - firsts).clip(min=0)
    counts[word_ends <= word_starts] = 0
    return firsts, counts


def _means(pieces: Float32s, firsts: Int64s, counts: Int64s) -> Float32s:
    """Words with the same number of pieces are averaged at once. A word without pieces gets zeros."""
    *layer_axis, _, width = pieces.shape
    matrix = np.zeros((*layer_axis, len(firsts), width), np.float32)
    for count in np.unique(counts[counts > 0]).tolist():
        words = np.flatnonzero(counts == count)
        their_pieces = firsts[words, None] + np.arange(count)
        matrix[..., words, :] = pieces[..., their_pieces, :].mean(axis=-2)
    return matrix
