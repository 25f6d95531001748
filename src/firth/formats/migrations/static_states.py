"""The state in earlier checkpoints of static methods."""

from typing import Any


def from_version_1(state: dict[str, Any], facts: dict[str, Any]) -> dict[str, Any]:
    return state
