"""Drawing the next token from a language model's probabilities."""

from dataclasses import dataclass

import numpy as np

from firth.base.arrays import Float64s
from firth.base.errors import check_number
from firth.methods.base import optional_integer


@dataclass(frozen=True)
class Sampler:
    temperature: float
    top_k: int | None
    top_p: float
    random: np.random.Generator

    @staticmethod
    def checked(temperature: float, top_k: int | None, top_p: float, seed: int | None) -> "Sampler":
        return Sampler(
            check_number("temperature", temperature, zero=True),
            optional_integer("top_k", top_k),
            check_number("top_p", top_p, most=1),
            np.random.default_rng(optional_integer("seed", seed, least=0)),
        )

    def draw(self, log_probabilities: Float64s) -> int:
        """Logits serve too."""
        if self.temperature < 1e-6:
            return int(log_probabilities.argmax())
        weights = np.exp((log_probabilities - log_probabilities.max()) / self.temperature)
        order = np.arange(len(weights))
        if self.top_k and self.top_k < len(weights):
            order = np.argpartition(-weights, self.top_k)[: self.top_k]
        if self.top_p < 1:
            order = order[np.argsort(-weights[order])]
        sums = weights[order].cumsum()
        kept = sums.searchsorted(self.top_p * sums[-1])  # the fewest tokens that reach `top_p`
        return int(order[sums.searchsorted(self.random.random() * sums[kept], "right")])
