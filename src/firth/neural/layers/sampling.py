"""Drawing the next token from a language model's probabilities."""

from dataclasses import dataclass

import numpy as np

from firth.base.arrays import Float64s
from firth.base.errors import check_number, optional_integer

LEAST_TEMPERATURE = 1e-6  # below it, the likeliest token is always taken


@dataclass(frozen=True)
class Sampler:
    temperature: float
    top_k: int | None
    top_p: float
    random: np.random.Generator

    @staticmethod
    def checked(temperature: float, top_k: int | None, top_p: float, seed: int | None) -> "Sampler":
        return Sampler(
            temperature=check_number("temperature", temperature, zero=True),
            top_k=optional_integer("top_k", top_k),
            top_p=check_number("top_p", top_p, most=1),
            random=np.random.default_rng(optional_integer("seed", seed, least=0)),
        )

    def draw(self, log_probabilities: Float64s) -> int:
        """Logits serve too, since a constant added to all changes nothing."""
        if self.temperature < LEAST_TEMPERATURE:
            return int(log_probabilities.argmax())
        weights = np.exp((log_probabilities - log_probabilities.max()) / self.temperature)
        candidates = np.arange(len(weights))
        if self.top_k and self.top_k < len(weights):
            candidates = np.argpartition(-weights, self.top_k)[: self.top_k]
        if self.top_p < 1:
            candidates = candidates[np.argsort(-weights[candidates])]
        cumulative = weights[candidates].cumsum()
        last_kept = cumulative.searchsorted(self.top_p * cumulative[-1])  # the fewest tokens that reach `top_p`
        point = self.random.random() * cumulative[last_kept]
        return int(candidates[cumulative.searchsorted(point, "right")])
