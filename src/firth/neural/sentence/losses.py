"""Losses of the cosines of vectors that have length 1."""

import torch
from torch import Tensor
from torch.nn import functional


def matching_loss(
    questions: Tensor, candidates: Tensor, targets: Tensor, ignored: Tensor, temperature: float
) -> Tensor:
    """Each question must find its target among the candidates (Henderson et al. 2017).

    loss = -log softmax(cosines / temperature)[target],    over the candidates that are not ignored
    """
    with torch.autocast(questions.device.type, enabled=False):
        logits = questions @ candidates.T / temperature
    return functional.cross_entropy(logits.masked_fill(ignored, -torch.inf), targets)


def ordering_loss(firsts: Tensor, seconds: Tensor, likeness: Tensor, temperature: float) -> Tensor:
    """Of any two pairs, the one with more likeness must have the higher cosine (CoSENT, Su 2022).

    loss = log(1 + Σ exp((cosine[i] - cosine[j]) / temperature)),    over all i and j with likeness[i] < likeness[j]
    """
    logits = (firsts * seconds).sum(1) / temperature
    differences = (logits[:, None] - logits)[likeness[:, None] < likeness]
    return functional.pad(differences, (0, 1)).logsumexp(0)


def cosine_loss(firsts: Tensor, seconds: Tensor, wanted: Tensor) -> Tensor:
    """Each pair must have the cosine that is wanted, by least squares (Reimers and Gurevych 2019)."""
    return functional.mse_loss((firsts * seconds).sum(1), wanted)
