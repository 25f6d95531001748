"""One vector for a text, by the pooling modes of sentence-transformers.

That library cuts a long text. Here every window counts: `cls` and `lasttoken` take the mean of each window's first or
last token, and the other modes see each token of the text once, with `[CLS]` and `[SEP]` around the whole.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from tokenizers import normalizers

from firth.base.arrays import Float32s, Int64s
from firth.data.pieces.piece_tokenizer import valid_text
from firth.data.text.vocabulary import Text, as_string
from firth.formats.huggingface.sentence_modules import OwnPooling
from firth.models.vectors.storage import unit
from firth.neural.engines.torch_engine import Engine
from firth.neural.layers.layer_choice import LayerChoice
from firth.neural.transformer import hidden_states
from firth.neural.transformer.text_windows import Window
from firth.neural.transformer.transformer_parts import TransformerParts


def pooled_blocks(
    parts: TransformerParts, engine: Engine, texts: Iterable[Text], choice: LayerChoice, pooling: OwnPooling
) -> Iterator[Float32s]:
    """A row for each text, in a block for each chunk of texts."""
    before = len(parts.template.single.before)
    skipped = _prompt_tokens(parts, pooling) if pooling.get("skips_prompt") else 0
    prepared = (_prepared(as_string(text), pooling) for text in texts)
    for _, pieced_texts in hidden_states.tokenized_chunks(parts.tokenizer, prepared):
        ids = [pieced.ids for pieced in pieced_texts]
        pool = WindowPool(pooling["rule"], ids, choice.width, before=before, skipped=skipped)
        for number, window, states in hidden_states.of_windows(parts, engine, ids, choice):
            pool.add(number, window, states)
        yield unit(pool.vectors()) if pooling["unit"] else pool.vectors()


class WindowPool:
    """Pools the windows of some texts, which come in any order.

    A window begins with `before` special tokens. A text's first `skipped` tokens are left out.
    """

    def __init__(self, mode: str, texts: list[Int64s], width: int, *, before: int, skipped: int) -> None:
        self._mode = mode
        self._texts = texts
        self._before = before
        self._skipped = skipped
        self._totals = np.full((len(texts), width), -np.inf if mode == "max" else 0.0)
        self._weights = np.zeros((len(texts), 1))

    def add(self, text: int, window: Window, states: Float32s) -> None:
        tokens = self._pooled_tokens(text, window, len(states))
        if not tokens:
            return
        rows = states[tokens.start : tokens.stop]
        if self._mode == "max":
            self._totals[text] = np.maximum(self._totals[text], rows.max(axis=0))
            self._weights[text] = 1
        elif self._mode == "weightedmean":
            places = window.read.start + np.array(tokens) + 1  # in the whole text, from 1 on
            self._totals[text] += places @ rows
            self._weights[text] += places.sum()
        else:
            self._totals[text] += rows.sum(axis=0)
            self._weights[text] += len(rows)

    def vectors(self) -> Float32s:
        """A text without tokens gets zeros."""
        divisors = np.sqrt(self._weights) if self._mode == "mean_sqrt_len_tokens" else self._weights
        vectors = np.divide(self._totals, divisors, out=np.zeros_like(self._totals), where=divisors > 0)
        return vectors.astype(np.float32)

    def _pooled_tokens(self, text: int, window: Window, length: int) -> range:
        """Of the window's `length` tokens, those that count."""
        is_first = window.kept.start == 0
        is_last = window.kept.stop == len(self._texts[text])
        tokens = range(self._skipped if is_first else 0, length)
        if self._mode == "cls":
            return tokens[:1]
        if self._mode == "lasttoken":
            return tokens[-1:]
        kept = window.kept_rows(self._before)
        start = tokens.start if is_first else kept.start
        stop = tokens.stop if is_last else kept.stop
        return range(start, stop)


def _prepared(text: str, pooling: OwnPooling) -> str:
    """An empty text stays empty, and so gets zeros."""
    if not text:
        return text
    return _in_case(pooling.get("prompt", "") + text, pooling)


def _prompt_tokens(parts: TransformerParts, pooling: OwnPooling) -> int:
    """sentence-transformers counts the tokens of the prompt as a text of its own, without the last special one."""
    (prompt,) = parts.tokenizer.split([_in_case(pooling["prompt"], pooling)])
    frame = parts.template.single
    return len(frame.before) + len(prompt.ids) + len(frame.after[:-1])


def _in_case(text: str, pooling: OwnPooling) -> str:
    """Unlike `str.lower`, the library's lower-casing has no rule for a final sigma."""
    if not pooling.get("lowercase"):
        return text
    return normalizers.Lowercase().normalize_str(valid_text(text))
