"""The settings of a model whose texts are means of word pieces: model2vec's, or a static sentence-transformers one."""

from dataclasses import dataclass
from typing import Any

from firth.base.arrays import Float32s


@dataclass(frozen=True, kw_only=True)
class PieceMeans:
    unit: bool  # whether the mean gets length 1
    left_out: int | None  # the unknown piece, unless it counts as any other
    prompts: dict[str, str]
    default_prompt: str | None
    cut_columns: Float32s | None = None  # those past `truncate_dim`, which still count for the unit length

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "cut_columns"}
