"""Linear layers in 16-bit integers, forwards and backwards, for processors without fast bfloat16."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from firth.base.arrays import Float32s
from firth.kernels.int16_products import MULTIPLE, Rounded, multiply, round_columns, round_rows
from firth.neural.engines.openmp import share_out

LEAST_SIZE = 128  # of each axis: in a thin product, rounding is a large share of the work


class Int16Products(TorchFunctionMode):
    """Within it, `functional.linear` multiplies in 16-bit integers."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        function = _linear if func is functional.linear else func
        return function(*args, **(kwargs or {}))


def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    leading_axes = input.shape[:-1]
    is_thin = min(*weight.shape, leading_axes.numel()) < LEAST_SIZE
    if is_thin or input.dtype != torch.float32:
        return functional.linear(input, weight, bias)
    rows = _Int16Linear.apply(input.flatten(0, -2), weight, bias)  # type: ignore[no-untyped-call]
    return rows.unflatten(0, leading_axes)


class _Int16Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(input, weight)
        return product(input, weight, bias)

    @staticmethod
    def backward(ctx: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        (gradient,) = output_gradients
        input, weight = ctx.saved_tensors
        needs_input, needs_weight, needs_bias = ctx.needs_input_grad
        input_gradient = product(gradient, weight.T) if needs_input else None
        weight_gradient = product(gradient.T, input.T) if needs_weight else None
        bias_gradient = gradient.sum(0) if needs_bias else None
        return input_gradient, weight_gradient, bias_gradient


def product(a: Tensor, b: Tensor, bias: Tensor | None = None) -> Tensor:
    """`a @ b.T + bias`"""
    left = _padded(a).numpy()
    right = _padded(b).numpy()
    depth = left.shape[1]
    start = a.new_zeros(len(right)) if bias is None else _padded(bias)
    result = a.new_empty(len(left), len(right))
    rounded_left = Rounded.room_for(len(left), depth, _aligned)
    rounded_right = Rounded.room_for(len(right), depth, _aligned)
    start_array = start.numpy()
    result_array = result.numpy()

    def round_share(share: int, shares: int) -> None:
        _round(left, rounded_left, share, shares)
        _round(right, rounded_right, share, shares)

    def multiply_share(share: int, shares: int) -> None:
        multiply(rounded_left, rounded_right, depth, start_array, result_array, share, shares)

    share_out(round_share)
    share_out(multiply_share)
    if result.shape == (len(a), len(b)):
        return result
    return result[: len(a), : len(b)].clone()  # autograd forbids changing a view


def _round(matrix: Float32s, into: Rounded, share: int, shares: int) -> None:
    if matrix.flags.c_contiguous:
        round_rows(matrix, *into, share, shares)
    else:
        round_columns(matrix.T, *into, share, shares)


def _padded(values: Tensor) -> Tensor:
    """With zeros up to a multiple of `MULTIPLE` on each axis. It is contiguous, or the transpose of that."""
    is_transposed = values.ndim == 2 and values.stride(0) < values.stride(1)
    if is_transposed:
        return _padded(values.T).T
    padding = []
    for length in reversed(values.shape):  # PyTorch begins at the last axis
        padding += [0, -length % MULTIPLE]
    if any(padding):
        values = functional.pad(values, padding)
    return values.detach().contiguous()


def _aligned(*shape: int) -> Float32s:
    """Unaligned arrays cost up to a quarter of the speed. Unlike `aligned_zeros`, this spends no time on zeros."""
    return torch.empty(shape, dtype=torch.float32).numpy()
