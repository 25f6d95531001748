"""What sentence-transformers does to a pooled vector: Dense, LayerNorm, Normalize and `truncate_dim`."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from firth.formats.huggingface.sentence_modules import OwnPooling, PoolingStep, modes_of
from firth.formats.stored import Arrays


class Projection(nn.Module):
    """From the vectors of the pooling modes, side by side, to a text's vector. Gradients pass through it.

    `steps.state_dict()` has the names of the `weights`. `dim` is the network's width, and `width` that of the result.
    """

    def __init__(self, pooling: OwnPooling, weights: Arrays, dim: int) -> None:
        super().__init__()
        self._unit = pooling["unit"]
        self.steps = nn.Sequential()
        width = dim * len(modes_of(pooling))
        with torch.device("meta"):  # so no random number is drawn
            for step in pooling.get("steps", ()):
                module, width = _module_of(step, width)
                self.steps.append(module)
        self.width = min(width, pooling.get("truncate_dim", width))
        tensors = {name: torch.from_numpy(np.array(array, np.float32)) for name, array in weights.items()}
        self.steps.load_state_dict(tensors, assign=True)

    def forward(self, pooled: Tensor) -> Tensor:
        vectors = self.steps(pooled)
        if self._unit:
            vectors = functional.normalize(vectors)
        return vectors[:, : self.width]


class DenseStep(nn.Module):
    def __init__(
        self,
        in_features: int,
        out_features: int,
        activation_function: str,
        bias: bool = True,
        use_residual: bool = False,
    ) -> None:
        super().__init__()
        self.linear = nn.Linear(in_features, out_features, bias)
        self.activation = getattr(nn, activation_function.rpartition(".")[2])()
        self.residual: nn.Module | None = None
        if use_residual:
            self.residual = (
                nn.Identity() if in_features == out_features else nn.Linear(in_features, out_features, False)
            )

    def forward(self, x: Tensor) -> Tensor:
        y = self.activation(self.linear(x))
        return y if self.residual is None else y + self.residual(x)


class LayerNormStep(nn.Module):
    def __init__(self, dimension: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(dimension)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(x)


class NormalizeStep(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return functional.normalize(x)


def _module_of(step: PoolingStep, width: int) -> tuple[nn.Module, int]:
    """For vectors of that width. Also returns the width of its results."""
    settings = step["settings"]
    if step["kind"] == "Normalize":
        return NormalizeStep(), width
    if step["kind"] == "LayerNorm":
        return LayerNormStep(width), width
    if settings["in_features"] != width:
        raise ValueError(f"a Dense module takes {settings['in_features']} numbers, and gets {width}")
    return DenseStep(**settings), settings["out_features"]
