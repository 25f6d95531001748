"""The state in earlier checkpoints of static methods."""

from typing import Any

# Version 1 kept these in lists, in this order.
_HISTORY = ("done", "blocks", "epoch", "seconds", "losses", "predictions")
_WORD2VEC_TABLES = ("inputs", "outputs")
_GLOVE_TABLES = ("words", "contexts", "word_biases", "context_biases")


def from_version_1(state: dict[str, Any], facts: dict[str, Any]) -> dict[str, Any]:
    tables = _GLOVE_TABLES if facts["method"] == "glove" else _WORD2VEC_TABLES
    return state | {
        "history": dict(zip(_HISTORY, state["history"], strict=True)),
        "tables": dict(zip(tables, state["tables"], strict=True)),
    }
