"""The exponential, logarithm, sigmoid and softplus on whole vectors, to about five digits."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from firth.kernels.compiler import inline
from firth.kernels.simd import (
    ROUNDER,
    Floats,
    magnitude,
    mantissa_and_exponent,
    maximum,
    polynomial,
    scale_by_power_of_two,
    where_positive,
)


def _fit(function: Callable[..., Any], low: float, high: float, degree: int) -> tuple[np.float32, ...]:
    """The polynomial through the Chebyshev points, which is close to the best of its degree."""
    points = (low + high) / 2 + (high - low) / 2 * np.cos(np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1))
    return tuple(np.linalg.solve(np.vander(points), function(points)).astype(np.float32))


_POWER_OF_TWO = _fit(np.exp2, -0.5, 0.5, 4)
_LOG1P_OVER_X = _fit(lambda x: np.log1p(x) / x, 0, 1, 5)
_LOG2_E = math.log2(math.e)
_LOWEST_POWER = -50.0  # keeps products of tiny errors clear of the slow subnormal numbers


@inline
def exp_of_minus(x: Floats) -> Floats:
    """`exp(-x)`, for `x` of 0 or more."""
    power = maximum(x * -_LOG2_E, _LOWEST_POWER)
    biased = power + ROUNDER
    return scale_by_power_of_two(polynomial(power - (biased - ROUNDER), _POWER_OF_TWO), biased)


@inline
def logarithm(x: Floats) -> Floats:
    mantissa, exponent = mantissa_and_exponent(x)
    return (mantissa - 1.0) * polynomial(mantissa - 1.0, _LOG1P_OVER_X) + exponent * (1 / _LOG2_E)


@inline
def sigmoid_and_softplus(x: Floats) -> tuple[Floats, Floats]:
    """`1 / (1 + exp(-x))` and `log(1 + exp(x))`, from one exponential."""
    small = exp_of_minus(magnitude(x))
    sigmoid = where_positive(x, 1.0, small) / (small + 1.0)
    return sigmoid, small * polynomial(small, _LOG1P_OVER_X) + maximum(x, 0.0)
