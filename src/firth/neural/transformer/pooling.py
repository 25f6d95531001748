"""One vector for a text, by the pooling modes of sentence-transformers.

That library cuts a long text. Here every window counts: `cls` and `lasttoken` take the mean of each window's first or
last token, and the other modes see each token of the text once, with `[CLS]` and `[SEP]` around the whole.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from tokenizers import normalizers

from firth.base.arrays import Flags, Float32s, Int64s
from firth.base.errors import InvalidValueError, brief
from firth.data.pieces.piece_tokenizer import valid_text
from firth.data.text.vocabulary import Text, as_string
from firth.formats.huggingface.sentence_modules import OwnPooling, modes_of
from firth.neural.engines.torch_engine import Engine
from firth.neural.layers.layer_choice import LayerChoice
from firth.neural.transformer import hidden_states
from firth.neural.transformer.hidden_states import ReadsPieces
from firth.neural.transformer.projection import Projection
from firth.neural.transformer.text_windows import Window


@dataclass(frozen=True)
class TextPooling:
    """One way from texts to their vectors."""

    parts: ReadsPieces
    settings: OwnPooling
    projection: Projection
    prompt: str  # stands before each text

    def __post_init__(self) -> None:
        for piece in self.parts.template.names.values():
            if piece and piece in self.prompt:
                raise InvalidValueError(
                    f"The prompt {brief(self.prompt)} holds the special piece {piece}, which firth never reads from "
                    "text. Use sentence-transformers for this prompt."
                )

    def blocks(self, engine: Engine, texts: Iterable[Text], choice: LayerChoice) -> Iterator[Float32s]:
        """A row for each text, in a block for each chunk of texts."""
        before = len(self.parts.template.single.before)
        skipped = self.skipped_tokens()
        for _, pieced_texts in hidden_states.tokenized_chunks(self.parts.tokenizer, map(self.prepared, texts)):
            ids = [pieced.ids for pieced in pieced_texts]
            modes = modes_of(self.settings)
            pools = [WindowPool(mode, ids, choice.width, before=before, skipped=skipped) for mode in modes]
            for number, window, states in hidden_states.of_windows(self.parts, engine, ids, choice):
                for pool in pools:
                    pool.add(number, window, states)
            yield self._projected(pools)

    def prepared(self, text: Text) -> str:
        """As the tokenizer gets it. An empty text stays empty, and so gets zeros."""
        string = as_string(text)
        return self._in_case(self.prompt + string) if string else ""

    def skipped_tokens(self) -> int:
        """sentence-transformers counts the tokens of the prompt as a text of its own, without the last special one."""
        if not (self.prompt and self.settings.get("skips_prompt")):
            return 0
        (prompt,) = self.parts.tokenizer.split([self._in_case(self.prompt)])
        frame = self.parts.template.single
        return len(frame.before) + len(prompt.ids) + len(frame.after[:-1])

    def _in_case(self, text: str) -> str:
        """Unlike `str.lower`, the library's lower-casing has no rule for a final sigma."""
        if not self.settings.get("lowercase"):
            return text
        return normalizers.Lowercase().normalize_str(valid_text(text))

    @torch.no_grad()
    def _projected(self, pools: list["WindowPool"]) -> Float32s:
        pooled = np.hstack([pool.vectors() for pool in pools])
        rows = self.projection(torch.from_numpy(pooled)).contiguous().numpy()
        rows[pools[0].is_empty] = 0
        return rows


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

    @property
    def is_empty(self) -> Flags:
        """For each text, whether no token of it has counted."""
        return self._weights[:, 0] == 0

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
