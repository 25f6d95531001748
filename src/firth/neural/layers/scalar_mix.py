"""ELMo's way to use all layers of a frozen model in a task."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from firth.base.errors import InvalidValueError, check_integer


class ScalarMix(nn.Module):
    """A learned weighted sum of layers: `scale * Σ softmax(scores)[i] * layers[i]`. It starts as their mean.

    Args:
        layers: The number of layers that it mixes. An ELMo of the default size has three.

    Raises:
        FirthError: If that is not a whole number of 1 or more.
    """

    def __init__(self, layers: int = 3) -> None:
        super().__init__()
        self.scores = nn.Parameter(torch.zeros(check_integer("layers", layers)))
        self.scale = nn.Parameter(torch.ones(()))

    @property
    def weights(self) -> Tensor:
        """Each layer's share."""
        return self.scores.softmax(0)

    def forward(self, layers: Tensor | Sequence[Tensor]) -> Tensor:
        """The mix, which has the shape of one layer.

        Args:
            layers: The layers along the first axis, as `encode(texts, layer="all")` gives them.

        Returns:
            A tensor through which gradients reach the mix's weights.

        Raises:
            FirthError: If the number of layers is not the mix's.
        """
        if len(layers) != len(self.scores):
            raise InvalidValueError(f"This mix takes {len(self.scores)} layers on the first axis, not {len(layers)}.")
        pairs = zip(self.weights, layers, strict=True)
        return self.scale * sum(weight * torch.as_tensor(layer, device=weight.device) for weight, layer in pairs)
