"""BERT as a language model: the piece behind a mask, and whether one text follows another."""

import re
from itertools import chain

import numpy as np
import torch

from firth.base.errors import InvalidValueError, brief, warn
from firth.data.pieces.piece_tokenizer import MASK, UnknownTally
from firth.models.vectors.search import Neighbor
from firth.neural.bert import Bert
from firth.neural.engines.torch_engine import TorchEngine
from firth.neural.layers.layer_choice import LayerChoice
from firth.neural.transformer.attention import Packed
from firth.neural.transformer.pieces_to_words import piece_vectors
from firth.neural.transformer.transformer_parts import TransformerParts


@torch.inference_mode()
def fill_mask(parts: TransformerParts, engine: TorchEngine, text: str, k: int) -> list[list[Neighbor]]:
    network, tokenizer, tally = _with_head(parts, "masked_word"), parts.tokenizer, UnknownTally(parts.tokenizer)
    spans, mask = re.split(re.escape(MASK), text, flags=re.IGNORECASE), parts.mask
    if len(spans) == 1 or mask is None:
        raise InvalidValueError(f"There is no {MASK} in {brief(text) if mask else 'the vocabulary'}. Put one in.")
    for span, found in zip(spans, pieced := tokenizer.split(spans), strict=True):
        tally.add(span, found)
    tally.report()
    ids = np.array([*chain.from_iterable([*span.ids, mask] for span in pieced)][:-1], np.int64)
    (top,) = piece_vectors(parts, engine, [ids], LayerChoice((parts.shape.layers,), False, parts.shape.dim))
    guesses = []
    for row in torch.from_numpy(top[ids == mask]).to(engine.device):
        chances, best = network.piece_logits(row).softmax(0).topk(min(k, parts.shape.pieces))
        guesses.append(
            [Neighbor(tokenizer.piece(id), p) for id, p in zip(best.tolist(), chances.tolist(), strict=True)]
        )
    return guesses


@torch.inference_mode()
def next_sentence(parts: TransformerParts, engine: TorchEngine, first: str, second: str) -> float:
    network, frame = _with_head(parts, "next_sentence"), parts.template.pair
    room = parts.shape.positions - frame.size
    left, right = (text.ids for text in parts.tokenizer.split([first, second]))
    if len(left) + len(right) > room:
        warn(f"The two texts have {len(left) + len(right):,} pieces. Only the {room} around their joint are read.")
        left = left[-max(room - len(right), room // 2) :]
        right = right[: room - len(left)]
    ids = torch.from_numpy(frame.ids(left, right)).to(engine.device)
    segments = torch.from_numpy(frame.segment_ids(left, right)).to(ids) if parts.template.has_segments else None
    (top,) = network(ids, Packed([len(ids)], parts.shape, engine.device), [parts.shape.layers], segments)
    return float(network.sentence_logits(top[0]).softmax(0)[0])


def _with_head(parts: TransformerParts, head: str) -> Bert:
    if not (isinstance(parts.network, Bert) and head in parts.shape.outputs):
        raise InvalidValueError(
            f"This model has no {head.replace('_', '-')} head. Use a BERT as it was pretrained, such as "
            "google-bert/bert-base-uncased."
        )
    return parts.network
