"""Which layers of a network a word's vector comes from."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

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
    """`widths` has the width of each layer of the network, and `layer` is as the user gave it."""
    count = len(widths)
    asked = _numbers_asked(layer, count)
    if not asked or not all(_is_layer_number(number, count) for number in asked):
        raise InvalidValueError(f"{option('layer')} is 0 to {count - 1}, mean or all, or a list; not {brief(layer)}.")
    layers = sorted({int(number) % count for number in asked})
    if len({widths[number] for number in layers}) > 1:
        raise InvalidValueError(f"The layers have the widths {widths}, so they cannot be combined. Name one layer.")
    stacked = isinstance(layer, str) and layer == "all"
    return LayerChoice(tuple(layers), stacked, widths[layers[0]])


def _numbers_asked(layer: Layer, count: int) -> Sequence[Any]:
    if isinstance(layer, str) and layer in ("mean", "all"):
        return range(count)
    if isinstance(layer, list | tuple | range):
        return layer
    return [layer]


def _is_layer_number(number: object, count: int) -> bool:
    """A negative number counts from the top."""
    return isinstance(number, Integral) and not isinstance(number, bool) and -count <= int(number) < count
