"""Drawing the next token from a language model's probabilities."""

from dataclasses import dataclass

import numpy as np

from firth.arrays import Float64s
from firth.errors import check_integer, check_number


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
            None if top_k is None else check_integer("top_k", top_k),
            check_number("top_p", top_p, most=1),
            np.random.default_rng(None if seed is None else check_integer("seed", seed, least=0)),
        )

    def draw(self, log_probabilities: Float64s) -> int:
        if self.temperature < 1e-6:
            return int(log_probabilities.argmax())
        order = np.argsort(-log_probabilities, kind="stable")[: self.top_k]
        sums = np.exp((log_probabilities[order] - log_probabilities.max()) / self.temperature).cumsum()
        kept = sums.searchsorted(self.top_p * sums[-1])  # the fewest tokens that reach `top_p`
        return int(order[sums.searchsorted(self.random.random() * sums[kept])])
