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
    angles = np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1)
    points = (low + high) / 2 + (high - low) / 2 * np.cos(angles)
    coefficients = np.linalg.solve(np.vander(points), function(points))
    return tuple(coefficients.astype(np.float32))


_POWER_OF_TWO = _fit(np.exp2, low=-0.5, high=0.5, degree=4)
_LOG1P_OVER_X = _fit(lambda x: np.log1p(x) / x, low=0, high=1, degree=5)
_LOG2_E = math.log2(math.e)
_LOWEST_POWER = -50.0  # keeps products of tiny errors clear of the slow subnormal numbers


@inline
def exp_of_minus(x: Floats) -> Floats:
    """`exp(-x)`, for `x` of 0 or more."""
    power = maximum(x * -_LOG2_E, _LOWEST_POWER)
    biased = power + ROUNDER
    whole = biased - ROUNDER
    return scale_by_power_of_two(polynomial(power - whole, _POWER_OF_TWO), biased)


@inline
def logarithm(x: Floats) -> Floats:
    mantissa, exponent = mantissa_and_exponent(x)
    return (mantissa - 1.0) * polynomial(mantissa - 1.0, _LOG1P_OVER_X) + exponent * (1 / _LOG2_E)


@inline
def sigmoid_and_softplus(x: Floats) -> tuple[Floats, Floats]:
    """`1 / (1 + exp(-x))` and `log(1 + exp(x))`, from one exponential."""
    small = exp_of_minus(magnitude(x))
    sigmoid = where_positive(x, 1.0, small) / (small + 1.0)
    softplus = small * polynomial(small, _LOG1P_OVER_X) + maximum(x, 0.0)
    return sigmoid, softplus
