"""Vectors for the words of texts. Every text starts from a zero state, so nothing else has a bearing on it."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

import numpy as np
import torch

from firth.base.arrays import Float32s
from firth.data.text.vocabulary import Text
from firth.models.encoder import Encoding, SplitText, split_text
from firth.neural.engines.hardware import Hardware
from firth.neural.layers.layer_choice import LayerChoice
from firth.neural.word_level.batches import by_length, gather
from firth.neural.word_level.streams import MARK, Stream
from firth.neural.word_level.word_model_parts import WordModelParts

BATCH_TOKENS = 2048
SORTED_TOKENS = 1 << 15  # are read ahead and grouped by length


def encode(parts: WordModelParts, hardware: Hardware, texts: Iterable[Text], choice: LayerChoice) -> Iterator[Encoding]:
    waiting, tokens = list[tuple[Text, SplitText]](), 0
    for text in texts:
        waiting.append((text, split := split_text(text, parts.matcher)))
        if (tokens := tokens + len(split.tokens) + 2) >= SORTED_TOKENS:
            yield from _encode_together(parts, hardware, waiting, choice)
            waiting, tokens = [], 0
    yield from _encode_together(parts, hardware, waiting, choice)


def _encode_together(
    parts: WordModelParts, hardware: Hardware, texts: list[tuple[Text, SplitText]], choice: LayerChoice
) -> Iterator[Encoding]:
    read = [_tokens_to_read(text, split, parts.is_published) for text, split in texts]
    ids, spellings = parts.lexicon.number(chain.from_iterable(tokens for tokens, _ in read))
    bounds = np.cumsum([0, *(len(tokens) for tokens, _ in read)])
    stream = Stream(np.insert(ids, bounds, MARK), spellings)
    starts, lengths = bounds + np.arange(len(bounds)), np.diff(bounds) + 2
    matrices: dict[int, Float32s] = {}
    for group in by_length(lengths, BATCH_TOKENS):
        with torch.no_grad(), hardware.autocast():
            batch = gather(stream, starts[group], lengths[group]).to(hardware.device)
            layers = parts.network.layers(batch, choice.layers[-1])
            chosen = torch.stack([layers[number][1:].float() for number in choice.layers])
            values = (chosen if choice.stacked else chosen.mean(0)).cpu().numpy()
        for column, number in enumerate(group.tolist()):
            matrices[number] = np.ascontiguousarray(values[..., column, :][..., read[number][1], :])
    known = (ids < parts.lexicon.classes) | (parts.network.table is None)
    for number, ((_, split), (start, end)) in enumerate(zip(texts, pairwise(bounds), strict=True)):
        yield Encoding(split.words, split.offsets, matrices.pop(number), known[start:end][read[number][1]])


def _tokens_to_read(text: Text, split: SplitText, reads_punctuation: bool) -> tuple[list[str], list[int]]:
    """And which of them get a row. A published model was trained with punctuation, so it gets that as context."""
    if not (reads_punctuation and isinstance(text, str)):
        return split.tokens, list(range(len(split.tokens)))
    tokens, places, done = list[str](), [], 0
    for token, (start, end) in zip(split.tokens, split.offsets, strict=True):
        tokens += [*"".join(text[done:start].split()), token]
        places.append(len(tokens) - 1)
        done = end
    return [*tokens, *"".join(text[done:].split())], places
