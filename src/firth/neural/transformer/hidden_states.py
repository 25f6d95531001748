"""From texts of any number and length to their hidden states: in chunks, then in windows, then in batches."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from firth.base.arrays import Float32s, Int64s
from firth.data.pieces.piece_tokenizer import Pieced, PieceTokenizer, UnknownTally
from firth.data.pieces.template import Template
from firth.data.text.tokenizer import Tokenizer
from firth.data.text.vocabulary import Text, as_string, as_words
from firth.formats.huggingface.sentence_modules import OwnPooling
from firth.formats.stored import Arrays
from firth.neural.engines.torch_engine import Engine
from firth.neural.layers.layer_choice import LayerChoice
from firth.neural.layers.padding import by_length
from firth.neural.transformer.text_windows import Window, cover

CHUNK_CHARACTERS = 1 << 19  # are read ahead, so that each batch has sequences of like length
LEAST_CHARACTERS = 32  # that a text counts for in a chunk


class NetworkShape(Protocol):
    @property
    def dim(self) -> int: ...

    @property
    def layers(self) -> int: ...

    @property
    def positions(self) -> int: ...

    @property
    def is_causal(self) -> bool: ...


class ReadsPieces(Protocol):
    """The parts of a transformer that lead from a text to its vectors, besides the engine that runs its network."""

    @property
    def architecture(self) -> NetworkShape: ...

    @property
    def tokenizer(self) -> PieceTokenizer: ...

    @property
    def template(self) -> Template: ...

    @property
    def words(self) -> Tokenizer: ...

    @property
    def pooling(self) -> OwnPooling: ...

    @property
    def pooling_weights(self) -> Arrays: ...


class FramedWindow(NamedTuple):
    text: int  # its number among the texts
    window: Window
    ids: Int64s  # with the special pieces


class WindowStates(NamedTuple):
    text: int  # its number among the texts
    window: Window
    states: Float32s  # of the window's tokens; with a first axis for the layers if they are stacked


def tokenized_chunks(tokenizer: PieceTokenizer, texts: Iterable[Text]) -> Iterator[tuple[list[Text], list[Pieced]]]:
    """Some texts at a time, with their pieces. It warns at the end if many words were unknown."""
    tally = UnknownTally(tokenizer)
    remaining = iter(texts)
    while chunk := _next_chunk(remaining):
        yield chunk, tally.split([as_string(text) for text in chunk])
    tally.report()


def window_batches(parts: ReadsPieces, engine: Engine, texts: list[Int64s]) -> Iterator[list[FramedWindow]]:
    """Every window of every text, in batches of like length."""
    frame = parts.template.single
    size = parts.architecture.positions - frame.size
    is_causal = parts.architecture.is_causal
    windows = [
        FramedWindow(number, window, frame.ids(ids[window.read]))
        for number, ids in enumerate(texts)
        for window in cover(len(ids), size, is_causal)
    ]
    lengths = np.array([len(framed.ids) for framed in windows], np.int64)
    for batch in by_length(lengths, engine.batch_tokens):
        yield [windows[index] for index in batch.tolist()]


def of_windows(parts: ReadsPieces, engine: Engine, texts: list[Int64s], choice: LayerChoice) -> Iterator[WindowStates]:
    """Every window of every text, in any order."""
    for batch in window_batches(parts, engine, texts):
        results = engine.run([framed.ids for framed in batch], choice.layers)
        for (number, window, _), layers in zip(batch, results, strict=True):
            yield WindowStates(number, window, layers if choice.stacked else layers.mean(0))


def of_pieces(parts: ReadsPieces, engine: Engine, texts: list[Int64s], choice: LayerChoice) -> list[Float32s]:
    """For each text a row for each piece, from the window where that piece has most context."""
    layer_axis = [len(choice.layers)] if choice.stacked else []
    matrices = [np.empty((*layer_axis, len(ids), choice.width), np.float32) for ids in texts]
    before = len(parts.template.single.before)
    for number, window, states in of_windows(parts, engine, texts, choice):
        matrices[number][..., window.kept, :] = states[..., window.kept_rows(before), :]
    return matrices


def top_layer(parts: ReadsPieces) -> LayerChoice:
    return LayerChoice(layers=(parts.architecture.layers,), stacked=False, width=parts.architecture.dim)


def _next_chunk(texts: Iterator[Text]) -> list[Text]:
    chunk: list[Text] = []
    characters = 0
    for given in texts:
        text = given if isinstance(given, str) else as_words(given)
        chunk.append(text)
        characters += max(len(as_string(text)), LEAST_CHARACTERS)
        if characters >= CHUNK_CHARACTERS:
            break
    return chunk
