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
MOST_LIVE_SHARE = 0.95  # of the rows, for picking them out to pay


class Int16Products(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return (_linear if func is functional.linear else func)(*args, **kwargs or {})


def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if min(*weight.shape, input.shape[:-1].numel()) < LEAST_SIZE or input.dtype != torch.float32:
        return functional.linear(input, weight, bias)
    rows = _Linear.apply(input.flatten(0, -2), weight, bias)  # type: ignore[no-untyped-call]
    return rows.unflatten(0, input.shape[:-1])


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(values, weight)
        return product(values, weight, bias)

    @staticmethod
    def backward(ctx: Any, *slopes: Tensor) -> tuple[Tensor | None, ...]:
        (slope,), (values, weight), wanted = slopes, ctx.saved_tensors, ctx.needs_input_grad
        count, live = len(slope), _live_rows(slope)
        if live is not None:
            slope, values = slope.index_select(0, live), values.index_select(0, live)
        by_values = product(slope, weight.T) if wanted[0] else None
        if by_values is not None and live is not None:
            by_values = by_values.new_zeros(count, by_values.shape[1]).index_copy_(0, live, by_values)
        return by_values, product(slope.T, values.T) if wanted[1] else None, slope.sum(0) if wanted[2] else None


def _live_rows(slope: Tensor) -> Tensor | None:
    """The rows that are not all zero, and others in place of padding. None if leaving out the rest is not worth it."""
    is_idle = slope.norm(dim=1) == 0
    count = -(-max(len(slope) - int(is_idle.sum()), 1) // MULTIPLE) * MULTIPLE
    return is_idle.argsort(stable=True)[:count] if count < MOST_LIVE_SHARE * len(slope) else None


def product(a: Tensor, b: Tensor, bias: Tensor | None = None) -> Tensor:
    """`a @ b.T + bias`"""
    left, right = _padded(a), _padded(b)
    depth, out = left.shape[1], left.new_empty(len(left), len(right))
    start = (left.new_zeros(len(right)) if bias is None else _padded(bias)).numpy()
    rounded = [Rounded.room_for(len(one), depth, _aligned) for one in (left, right)]
    matrices, into = (left.numpy(), right.numpy()), out.numpy()

    def round_both(share: int, shares: int) -> None:
        for matrix, room in zip(matrices, rounded, strict=True):
            if matrix.flags.c_contiguous:
                round_rows(matrix, *room, share, shares)
            else:
                round_columns(matrix.T, *room, share, shares)

    share_out(round_both)
    share_out(lambda share, shares: multiply(rounded[0], rounded[1], depth, start, into, share, shares))
    return out if out.shape == (len(a), len(b)) else out[: len(a), : len(b)].clone()  # autograd forbids changing a view


def _padded(values: Tensor) -> Tensor:
    """Contiguous, or the transpose of that."""
    if values.ndim == 2 and values.stride(0) < values.stride(1):
        return _padded(values.T).T
    extra = [size for length in reversed(values.shape) for size in (0, -length % MULTIPLE)]
    return (functional.pad(values, extra) if any(extra) else values).detach().contiguous()


def _aligned(*shape: int) -> Float32s:
    """Unaligned arrays cost up to a quarter of the speed. Unlike `aligned_zeros`, this spends no time on zeros."""
    return torch.empty(shape, dtype=torch.float32).numpy()
