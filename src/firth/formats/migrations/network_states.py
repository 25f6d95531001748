"""The state in earlier checkpoints of networks and tasks.

Version 1 kept it in lists by position. A tensor is still its entry here: a dictionary with its `shape`.
"""

import math
from typing import Any

_BUFFERS = (".centre", ".spread")  # of a frozen model's mix. They stand among the weights, but nothing trains them


def from_version_1(state: dict[str, Any], facts: dict[str, Any]) -> dict[str, Any]:
    (weights, moments, carried), best_weights, random = state["tensors"]
    validations, done_at_validation, validation_seconds = state["checks"]
    summed_loss, tokens, steps, loss_limit = state["sums"]
    return {
        "weights": weights,
        "optimizer": _moments_by_name(moments, weights),
        "carried": carried,
        "random": random,
        "batch_queue": _named(state["feed"], "epoch", "steps_in_epoch", "counters", "shares_told"),
        "schedule": _schedule(state["schedule"]),
        "early_stopping": {"validations": validations, "best_weights": best_weights},
        "running_loss": {"total": summed_loss, "tokens": tokens, "steps": steps},
        "loss_limit": loss_limit,
        "done_at_validation": done_at_validation,
        "validation_seconds": validation_seconds,
    }


def _named(values: list[Any], *names: str) -> dict[str, Any]:
    return dict(zip(names, values, strict=True))


def _schedule(values: list[Any]) -> dict[str, Any]:
    schedule = _named(values, "seconds", "reserved_seconds", "cool_down", "tokens", "steps")
    if schedule["cool_down"]:
        schedule["cool_down"] = _named(schedule["cool_down"], "tokens", "done")
    return schedule


def _moments_by_name(moments: list[dict[str, Any]], weights: dict[str, Any]) -> dict[str, Any]:
    """There is a dictionary for AdamW, and one for Muon if it took part. Each numbers its own weights.

    Muon had the matrices of a GPT's blocks. AdamW had the other matrices, and then the vectors and scalars.
    """
    trained = [name for name, weight in weights.items() if math.prod(weight["shape"]) and not name.endswith(_BUFFERS)]
    matrices = [name for name in trained if len(weights[name]["shape"]) > 1]
    vectors = [name for name in trained if name not in matrices]
    uses_muon = len(moments) > 1
    muon_names = [name for name in matrices if name.startswith("blocks.")] if uses_muon else []
    adam_names = [name for name in matrices + vectors if name not in muon_names]

    by_name = {}
    for names, by_position in zip([adam_names, muon_names], moments, strict=False):
        for position, own_moments in by_position.items():
            by_name[names[int(position)]] = own_moments
    return by_name
