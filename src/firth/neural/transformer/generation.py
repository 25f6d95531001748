"""Text that is drawn from a GPT, a piece at a time."""

import numpy as np
import torch
from numpy.typing import NDArray

from firth.neural.engines.torch_engine import FusedDense, TorchEngine, fused
from firth.neural.layers.sampling import Sampler
from firth.neural.transformer.attention import KeyValueCache
from firth.neural.transformer.causal import line_end
from firth.neural.transformer.transformer_parts import TransformerParts
from firth.runtime.gpu_memory import full_gpu_explained


class TextGenerator:
    @full_gpu_explained()
    def __init__(self, parts: TransformerParts, engine: TorchEngine) -> None:
        self._parts = parts
        self._engine = engine
        table = engine.network.output_table
        if engine.keeps_float32:
            # On AMD, oneDNN takes one row through a matrix twice as fast as PyTorch's MKL.
            self._network = fused(engine.network, torch.float32)
            self._output_layer = FusedDense(table, torch.float32)
        else:
            # GPT-2's logits all lie near -100, where bfloat16 is coarse. The softmax ignores what they share.
            self._network = engine.network
            self._output_layer = FusedDense(table - table.mean(0), torch.bfloat16)

    @full_gpu_explained()
    @torch.inference_mode()
    def generate(self, prompt: str, max_tokens: int, sampler: Sampler) -> str:
        """When the context is full, its later half is read afresh."""
        context = self._parts.architecture.positions
        ids = self._prompt_ids(prompt)
        prompt_length = len(ids)
        unread = ids[-context:]
        cache = self._new_cache(len(unread) + max_tokens)
        for _ in range(max_tokens):
            if cache.length == context:
                unread = ids[-context // 2 :]
                cache = self._new_cache(len(unread) + max_tokens)
            drawn = sampler.draw(self._next_logits(unread, cache))
            if drawn in self._parts.template.stops:
                break
            ids.append(drawn)
            unread = [drawn]
        return self._parts.tokenizer.join(ids[prompt_length:])

    def _prompt_ids(self, prompt: str) -> list[int]:
        """There is at least one, for the first piece to be predicted from."""
        parts = self._parts
        (pieced,) = parts.tokenizer.split([prompt])
        ids = parts.template.single.before + pieced.ids.tolist()
        if ids:
            return ids
        begin = parts.template.names.get("bos_token")
        begin_id = None if begin is None else parts.tokenizer.id_of(begin)
        return [line_end(parts) if begin_id is None else begin_id]

    def _new_cache(self, tokens: int) -> KeyValueCache:
        architecture = self._parts.architecture
        return KeyValueCache(architecture, min(tokens, architecture.positions), self._engine.device)

    def _next_logits(self, unread: list[int], cache: KeyValueCache) -> NDArray[np.float64]:
        ids = torch.tensor(unread, device=self._engine.device)
        (top,) = self._network(ids, cache.extend(len(unread)), [self._parts.architecture.layers])
        (logits,) = self._output_layer(top[-1:])
        pieces = len(self._parts.tokenizer)  # the table may have rows to spare
        return logits[:pieces].cpu().double().numpy()
