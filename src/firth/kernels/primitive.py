"""The bridge to LLVM: a Numba type for a SIMD vector, and a short way to define operations on it."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

Value = Any
"""While LLVM code is written: an `ir.Value`, a list for a tuple, or a structure for an array."""


class FloatsType(types.Type):  # type: ignore[misc]
    """`count` float32 lanes. LLVM lowers them to whatever registers the processor has."""

    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"floats{count}")


@register_model(FloatsType)
class _FloatsModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: FloatsType) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.FloatType(), kind.count))


def primitive(result: Any) -> Callable[[Callable[..., Value]], Callable[..., Any]]:
    """Turn `emit(builder, *values)` into a function that kernels call as `emit(*values)`.

    `result` is a Numba type, or a function from the arguments' types to one.
    """

    def result_type(*arguments: Any) -> Any:
        return result if isinstance(result, types.Type) else result(*arguments)

    def declare(emit: Callable[..., Value]) -> Callable[..., Any]:
        define(emit, emit, result_type, types.VarArg(types.Any))
        return emit

    return declare


def define(function: Any, emit: Callable[..., Value], result: Callable[..., Any], *accepted: Any) -> None:
    """Let a call of `function` in a kernel, with arguments of the `accepted` types, run the code that `emit` writes.

    Integers arrive as int64, and floats as float32.
    """

    class PrimitiveTemplate(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            kind = result(*arguments)
            return None if kind is None else kind(*map(_passed_as, arguments))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Value:
        def unpack(kind: Any, value: Value) -> Value:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value)
            if isinstance(kind, types.BaseTuple):
                return cgutils.unpack_tuple(builder, value)
            return value

        value = emit(builder, *map(unpack, signature.args, values))
        if isinstance(value, list):
            return context.make_tuple(builder, signature.return_type, value)
        return context.get_dummy_value() if value is None else value

    infer_global(function, types.Function(PrimitiveTemplate))
    lower_builtin(function, *accepted)(lower)


def call(builder: Any, name: str, result: Any, *values: Value, **flags: Any) -> Value:
    """Call one of LLVM's portable intrinsics."""
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values, **flags)


def _passed_as(kind: Any) -> Any:
    if isinstance(kind, types.Integer):
        return types.int64
    if isinstance(kind, types.Float):
        return types.float32
    return kind
