"""Muon (Jordan et al. 2024): a matrix steps along its momentum, with all singular values brought near 1.

PyTorch's own works in bfloat16, which most processors only emulate.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
NEWTON_SCHULZ_STEPS = 5
NEWTON_SCHULZ_COEFFICIENTS = 3.4445, -4.7750, 2.0315
LEAST_NORM = 1e-7
ADAM_STEP_SIZE = 0.2  # the root mean square of AdamW's usual step, so that both take one rate (Liu et al. 2025)


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            rate = group["lr"]
            for matrix in group["params"]:
                momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
                momentum.lerp_(matrix.grad, 1 - MOMENTUM)
                nesterov = matrix.grad.lerp(momentum, MOMENTUM)
                matrix.mul_(1 - rate * group["weight_decay"])
                matrix.sub_(_orthogonalized(nesterov), alpha=rate * ADAM_STEP_SIZE * max(matrix.shape) ** 0.5)


def _orthogonalized(matrix: Tensor) -> Tensor:
    """Newton and Schulz's iteration: X ← a X + (b G + c G²) X, where G = X Xᵀ."""
    rows, columns = matrix.shape
    if rows > columns:  # G is smaller on the shorter side
        return _orthogonalized(matrix.T).T
    a, b, c = NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / matrix.norm().clamp(min=LEAST_NORM)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=b, alpha=c)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=a)
    return matrix
