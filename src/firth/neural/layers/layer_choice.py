"""Which layers of a network a word's vector comes from."""

from numbers import Integral
from typing import NamedTuple

import numpy as np

from firth.base.arrays import Float32s
from firth.base.errors import InvalidValueError, brief, option
from firth.base.options import Layer


class LayerChoice(NamedTuple):
    layers: tuple[int, ...]
    stacked: bool  # or else averaged
    width: int

    def for_one_row(self) -> "LayerChoice":
        if self.stacked:
            raise InvalidValueError(f"A text gets one row. Set {option('layer')} to a number or to mean.")
        return self

    def no_rows(self) -> Float32s:
        return np.zeros((0, self.width), np.float32)


def choose_layers(widths: list[int], layer: Layer) -> LayerChoice:
    count, is_named = len(widths), isinstance(layer, str) and layer in ("mean", "all")
    asked = range(count) if is_named else layer if isinstance(layer, list | tuple | range) else [layer]
    layers = {
        int(n) % count if isinstance(n, Integral) and not isinstance(n, bool) and -count <= int(n) < count else -1
        for n in asked
    }
    if not layers or -1 in layers:
        raise InvalidValueError(f"{option('layer')} is 0 to {count - 1}, mean or all, or a list; not {brief(layer)}.")
    if len({widths[number] for number in layers}) > 1:
        raise InvalidValueError(f"The layers have the widths {widths}, so they cannot be combined. Name one layer.")
    return LayerChoice(tuple(sorted(layers)), is_named and layer == "all", widths[min(layers)])
