"""A text's vector as sentence-transformers makes it: one sequence, cut to the model's length, and pooled."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from tokenizers import normalizers

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError, option, warn
from firth.data.pieces.piece_tokenizer import valid_text
from firth.data.text.vocabulary import Text, as_string
from firth.formats.huggingface.sentence_modules import OwnPooling
from firth.models.vectors.storage import unit
from firth.neural.engines.torch_engine import Engine
from firth.neural.layers.layer_choice import LayerChoice
from firth.neural.transformer import pieces_to_words
from firth.neural.transformer.transformer_parts import TransformerParts

RULES: dict[str, Callable[[Float32s, int], Float32s]] = {  # of the tokens' rows, and the place of the first
    "cls": lambda rows, first: rows[0],
    "lasttoken": lambda rows, first: rows[-1],
    "max": lambda rows, first: rows.max(axis=0),
    "mean": lambda rows, first: rows.mean(axis=0),
    "mean_sqrt_len_tokens": lambda rows, first: rows.sum(axis=0) / len(rows) ** 0.5,
    "weightedmean": lambda rows, first: np.average(rows, axis=0, weights=first + 1 + np.arange(len(rows))),
}


def embed(parts: TransformerParts, engine: Engine, texts: Iterable[Text], choice: LayerChoice) -> Iterator[Float32s]:
    pooling = parts.pooling
    if "lacks" in pooling:
        raise InvalidValueError(
            f"This model's own pooling needs {pooling['lacks']}, which firth does not have. Use sentence-transformers "
            f"for its vectors, or set {option('pooling')} to mean for those of its network alone."
        )
    if "longest" in pooling:
        blocks = _of_cut_texts(parts, engine, texts, choice)
    else:
        blocks = pieces_to_words.embed(parts, engine, texts, choice, pooling["rule"])
    return map(unit, blocks) if pooling["unit"] else blocks


def _of_cut_texts(
    parts: TransformerParts, engine: Engine, texts: Iterable[Text], choice: LayerChoice
) -> Iterator[Float32s]:
    pooling, cuts = parts.pooling, 0
    room = max(pooling["longest"] - parts.template.single.size, 1)
    kept = slice(-room, None) if parts.template.cuts_start else slice(room)
    skipped = _prompt_tokens(parts) if pooling.get("skips_prompt") else 0
    for _, pieced in pieces_to_words.chunks(parts, (_prepared(as_string(text), pooling) for text in texts)):
        cuts += sum(len(text.ids) > room for text in pieced)
        rows = np.zeros((len(pieced), choice.width), np.float32)
        for number, _, values in pieces_to_words.read(parts, engine, [text.ids[kept] for text in pieced], choice):
            if len(values) > skipped:
                rows[number] = RULES[pooling["rule"]](values[skipped:], skipped)
        yield rows
    if cuts:
        warn(
            f"{cuts:,} text(s) are cut to this model's {pooling['longest']:,} pieces, as in sentence-transformers. "
            f"Split them, or set {option('pooling')} to mean, which reads all of a text."
        )


def _prepared(text: str, pooling: OwnPooling) -> str:
    """An empty text stays empty, and so gets zeros."""
    prompted = pooling.get("prompt", "") + text if text else text
    return _lowered(prompted) if pooling.get("lowercase") else prompted


def _prompt_tokens(parts: TransformerParts) -> int:
    prompt = parts.pooling["prompt"]
    (pieced,) = parts.tokenizer.split([_lowered(prompt) if parts.pooling.get("lowercase") else prompt])
    frame = parts.template.single
    return len(frame.before) + len(pieced.ids) + len(frame.after[:-1])


def _lowered(text: str) -> str:
    """Unlike `str.lower`, this has no rule for a final sigma."""
    return normalizers.Lowercase().normalize_str(valid_text(text))
