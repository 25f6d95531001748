"""From the vectors of pieces to those of words and texts."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s, Int64s
from firth.data.pieces.piece_tokenizer import Pieced, UnknownTally
from firth.data.text.vocabulary import Text, as_string, as_words
from firth.models.encoder import Encoding, split_text
from firth.neural.engines.torch_engine import Engine
from firth.neural.layers.layer_choice import LayerChoice
from firth.neural.transformer.text_windows import Window, cover
from firth.neural.transformer.transformer_parts import TransformerParts
from firth.neural.word_level.batches import by_length

SORTED_CHARACTERS = 1 << 19  # are read ahead, so that each batch has sequences of like length
CHARACTERS_PER_TEXT = 32  # at least, for that count


class Reading(NamedTuple):
    text: int
    window: Window
    values: Float32s  # of the window's tokens; with a first axis for the layers if they are stacked


def read(parts: TransformerParts, engine: Engine, texts: list[Int64s], choice: LayerChoice) -> Iterator[Reading]:
    """Every window of every text, in any order."""
    frame = parts.template.single
    size = parts.shape.positions - frame.size
    windows = [(n, window) for n, ids in enumerate(texts) for window in cover(len(ids), size, parts.shape.is_causal)]
    sequences = [frame.ids(texts[number][window.read]) for number, window in windows]
    for batch in by_length(np.array([len(ids) for ids in sequences], np.int64), engine.batch_tokens):
        for i, layers in zip(batch, engine.run([sequences[i] for i in batch], choice.layers), strict=True):
            number, window = windows[i]
            yield Reading(number, window, layers if choice.stacked else layers.mean(0))


def piece_vectors(parts: TransformerParts, engine: Engine, texts: list[Int64s], choice: LayerChoice) -> list[Float32s]:
    axes = (len(choice.layers),) * choice.stacked
    matrices = [np.empty((*axes, len(ids), choice.width), np.float32) for ids in texts]
    for number, window, values in read(parts, engine, texts, choice):
        matrices[number][..., window.kept, :] = values[..., window.kept_rows(len(parts.template.single.before)), :]
    return matrices


def encode(parts: TransformerParts, engine: Engine, texts: Iterable[Text], choice: LayerChoice) -> Iterator[Encoding]:
    """A word is the mean of the pieces that overlap it."""
    for chunk, pieced in chunks(parts, texts):
        matrices = piece_vectors(parts, engine, [text.ids for text in pieced], choice)[::-1]
        for text, (ids, spans) in zip(chunk, pieced, strict=True):
            _, words, offsets = split_text(text, parts.words)
            starts, ends = np.array(offsets, np.int64).reshape(-1, 2).T
            piece_starts, piece_ends = np.array(spans, np.int64).reshape(-1, 2).T
            firsts = piece_ends.searchsorted(starts, "right")
            counts = (piece_starts.searchsorted(ends) - firsts).clip(0) * (ends > starts)
            known_so_far = np.append(0, np.cumsum(ids != parts.tokenizer.unknown))
            known = known_so_far[firsts + counts] > known_so_far[firsts]
            yield Encoding(words, offsets, _means(matrices.pop(), firsts, counts), known)


def embed(
    parts: TransformerParts, engine: Engine, texts: Iterable[Text], choice: LayerChoice, rule: str
) -> Iterator[Float32s]:
    """Blocks of rows. As in sentence-transformers, the mean is over all tokens, with `[CLS]` and `[SEP]`."""
    before = len(parts.template.single.before)
    for _, pieced in chunks(parts, texts):
        sums, counts = np.zeros((len(pieced), choice.width)), np.zeros((len(pieced), 1))
        for number, window, values in read(parts, engine, [text.ids for text in pieced], choice):
            kept, is_last = window.kept_rows(before), window.kept.stop == len(pieced[number].ids)
            with_frame = slice(kept.start if window.kept.start else None, None if is_last else kept.stop)
            rows = values[:1] if rule == "cls" else values[with_frame]
            sums[number] += rows.sum(axis=0)
            counts[number] += len(rows)
        yield (sums / np.maximum(counts, 1)).astype(np.float32)


def _means(pieces: Float32s, firsts: Int64s, counts: Int64s) -> Float32s:
    """Zeros for a word without pieces."""
    matrix = np.zeros((*pieces.shape[:-2], len(firsts), pieces.shape[-1]), np.float32)
    for count in np.unique(counts[counts > 0]).tolist():
        words = np.flatnonzero(counts == count)
        matrix[..., words, :] = pieces[..., firsts[words, None] + np.arange(count), :].mean(axis=-2)
    return matrix


def chunks(parts: TransformerParts, texts: Iterable[Text]) -> Iterator[tuple[list[Text], list[Pieced]]]:
    tally, remaining = UnknownTally(parts.tokenizer), iter(texts)
    while chunk := _take(remaining):
        strings = list(map(as_string, chunk))
        for string, found in zip(strings, pieced := parts.tokenizer.split(strings), strict=True):
            tally.add(string, found)
        yield chunk, pieced
    tally.report()


def _take(texts: Iterator[Text]) -> list[Text]:
    chunk, size = list[Text](), 0
    for text in texts:
        chunk.append(text if isinstance(text, str) else as_words(text))
        if (size := size + max(len(as_string(chunk[-1])), CHARACTERS_PER_TEXT)) >= SORTED_CHARACTERS:
            break
    return chunk
