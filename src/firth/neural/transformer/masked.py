"""BERT as a language model: the piece behind a mask, and whether one text follows another."""

import re

import numpy as np
import torch

from firth.base.arrays import Int64s
from firth.base.errors import InvalidValueError, brief, warn
from firth.data.pieces.piece_tokenizer import MASK, UnknownTally
from firth.models.vectors.search import Neighbor
from firth.neural.bert import Bert
from firth.neural.engines.torch_engine import TorchEngine
from firth.neural.transformer import hidden_states
from firth.neural.transformer.attention import Packed
from firth.neural.transformer.transformer_parts import TransformerParts
from firth.runtime.gpu_memory import full_gpu_explained


@full_gpu_explained()
@torch.inference_mode()
def fill_mask(parts: TransformerParts, engine: TorchEngine, text: str, k: int) -> list[list[Neighbor]]:
    network = _with_head(parts, "masked_word")
    ids = _ids_with_masks(parts, text)
    (top,) = hidden_states.of_pieces(parts, engine, [ids], hidden_states.top_layer(parts))
    guesses = []
    for state in torch.from_numpy(top[ids == parts.mask]).to(engine.device):
        probabilities = network.piece_logits(state).softmax(0)
        best = probabilities.topk(min(k, parts.architecture.pieces))
        pieces = map(parts.tokenizer.spelling, best.indices.tolist())
        guesses.append(list(map(Neighbor, pieces, best.values.tolist())))
    return guesses


@full_gpu_explained()
@torch.inference_mode()
def next_sentence(parts: TransformerParts, engine: TorchEngine, first: str, second: str) -> float:
    network = _with_head(parts, "next_sentence")
    frame = parts.template.pair
    room = parts.architecture.positions - frame.size
    left, right = (pieced.ids for pieced in parts.tokenizer.split([first, second]))
    if len(left) + len(right) > room:
        warn(f"The two texts have {len(left) + len(right):,} pieces. Only the {room} around their joint are read.")
        left_room = max(room - len(right), room // 2)
        left = left[-left_room:]
        right = right[: room - len(left)]

    ids = torch.from_numpy(frame.ids(left, right)).to(engine.device)
    segments = None
    if parts.template.has_segments:
        segments = torch.from_numpy(frame.segment_ids(left, right)).to(ids)
    attention = Packed([len(ids)], parts.architecture, engine.device)
    (top,) = network(ids, attention, [parts.architecture.layers], segments)
    follows, _ = network.sentence_logits(top[0]).softmax(0)
    return float(follows)


def _ids_with_masks(parts: TransformerParts, text: str) -> Int64s:
    """The tokenizer never reads a special piece, so the text is split at its masks first.

    A mask is `[MASK]` or the model's own. It stands for the space before its word too.
    """
    mask = parts.mask
    if mask is None:
        raise InvalidValueError(f"There is no {MASK} in the vocabulary. Put one in.")
    spellings = (re.escape(spelling) for spelling in (MASK, parts.tokenizer.piece(mask)))
    spans = re.split("|".join(spellings), text, flags=re.IGNORECASE)
    if len(spans) == 1:
        raise InvalidValueError(f"There is no {MASK} in {brief(text)}. Put one in.")
    tally = UnknownTally(parts.tokenizer)
    first, *others = tally.split([*(span.rstrip() for span in spans[:-1]), spans[-1]])
    tally.report()
    ids = first.ids.tolist()
    for span in others:
        ids += [mask, *span.ids]
    return np.array(ids, np.int64)


def _with_head(parts: TransformerParts, head: str) -> Bert:
    if not (isinstance(parts.network, Bert) and head in parts.architecture.outputs):
        raise InvalidValueError(
            f"This model has no {head.replace('_', '-')} head. Use a BERT as it was pretrained, such as "
            "google-bert/bert-base-uncased."
        )
    return parts.network
