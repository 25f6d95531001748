"""One vector for a text, by the pooling modes of sentence-transformers.

That library cuts a long text. Here every window counts: `cls` and `lasttoken` take the mean of each window's first or
last token, and the other modes see each token of the text once, with `[CLS]` and `[SEP]` around the whole.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from tokenizers import normalizers

from firth.base.arrays import Flags, Float32s, Float64s, Int64s
from firth.base.errors import InvalidValueError, brief
from firth.data.pieces.piece_tokenizer import valid_text
from firth.data.text.vocabulary import Text, as_string
from firth.formats.huggingface.sentence_modules import OwnPooling, modes_of
from firth.neural.engines.torch_engine import DeviceEngine, Engine
from firth.neural.layers.layer_choice import LayerChoice
from firth.neural.transformer import hidden_states
from firth.neural.transformer.hidden_states import ReadsPieces
from firth.neural.transformer.pooled_tokens import PooledTokens, divisors, totals_at_once
from firth.neural.transformer.projection import Projection
from firth.neural.transformer.text_windows import Window
from firth.runtime import devices
from firth.runtime.gpu_memory import full_gpu_explained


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
            if isinstance(engine, DeviceEngine) and devices.is_gpu(engine.device):
                self._fill_on_gpu(pools, engine, ids, choice)
            else:
                self._fill(pools, engine, ids, choice)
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

    def _fill(self, pools: list["WindowPool"], engine: Engine, texts: list[Int64s], choice: LayerChoice) -> None:
        for number, window, states in hidden_states.of_windows(self.parts, engine, texts, choice):
            for pool in pools:
                tokens = pool.tokens(number, window, len(states))
                if tokens.size:
                    pool.add(number, tokens, tokens.total(pool.mode, states))

    @full_gpu_explained()
    @torch.inference_mode()
    def _fill_on_gpu(
        self, pools: list["WindowPool"], engine: DeviceEngine, texts: list[Int64s], choice: LayerChoice
    ) -> None:
        """Only a row for each window comes back, and not until all batches are under way."""
        waiting = []
        for batch in hidden_states.window_batches(self.parts, engine, texts):
            states = engine.states([framed.ids for framed in batch], choice.layers).mean(0)
            lengths = np.array([len(framed.ids) for framed in batch])
            for pool in pools:
                tokens = [pool.tokens(number, window, len(ids)) for number, window, ids in batch]
                waiting.append((pool, batch, tokens, totals_at_once(pool.mode, states, lengths, tokens)))
        for pool, batch, tokens, totals in waiting:
            for framed, own_tokens, total in zip(batch, tokens, totals.cpu().numpy(), strict=True):
                if own_tokens.size:
                    pool.add(framed.text, own_tokens, total)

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
        self.mode = mode
        self._texts = texts
        self._before = before
        self._skipped = skipped
        self._totals = np.full((len(texts), width), -np.inf if mode == "max" else 0.0)
        self._weights = np.zeros(len(texts))

    @property
    def is_empty(self) -> Flags:
        """For each text, whether no token of it has counted."""
        return self._weights == 0

    def tokens(self, text: int, window: Window, length: int) -> PooledTokens:
        """Of the window's `length` tokens, those that count."""
        is_first = window.kept.start == 0
        is_last = window.kept.stop == len(self._texts[text])
        start = self._skipped if is_first else 0
        if self.mode in ("cls", "lasttoken"):
            return PooledTokens(start, length).taken_by(self.mode)
        kept = window.kept_rows(self._before)
        return PooledTokens(start if is_first else kept.start, length if is_last else kept.stop, window.read.start)

    def add(self, text: int, tokens: PooledTokens, total: Float32s | Float64s) -> None:
        if self.mode == "max":
            self._totals[text] = np.maximum(self._totals[text], total)
        else:
            self._totals[text] += total
        self._weights[text] += tokens.weight(self.mode)

    def vectors(self) -> Float32s:
        """A text without tokens gets zeros."""
        by_text = divisors(self.mode, self._weights)[:, None]
        vectors = np.divide(self._totals, by_text, out=np.zeros_like(self._totals), where=by_text > 0)
        return vectors.astype(np.float32)
