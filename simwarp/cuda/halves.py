"""What `cuda.fp16` and `cuda.bf16` have in common: CUDA's `h...` functions."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.python import operators
from simwarp.frontend.python.extending import Context, Intrinsic, Value, cast, constant, types
from simwarp.frontend.python.maths import c_function
from simwarp.frontend.python.types import Number, boolean, float32

_INSTRUCTIONS = {
    **{f"h{name}": name for name in ("abs", "neg", "add", "sub", "mul", "min", "max")},
    **{f"h{name}_rn": f"{name}.rn" for name in ("add", "sub", "mul")},
    "hfma": "fma.rn",
    "hfma_relu": "fma.rn.relu",
    "hmin_nan": "min.NaN",
    "hmax_nan": "max.NaN",
}
_ARITY = {"abs": 1, "neg": 1, "fma": 3}
_COMPARISONS = {f"h{name}": name for name in ("eq", "lt", "le", "gt", "ge", "ne")}
_ELEMENTARY = "sin cos tanh exp exp2 exp10 log log2 log10 sqrt ceil floor trunc rint"


def _instruction(spelling: str, type: Number, ctx: Context, *args: Value) -> Value:
    """Arithmetic on 16-bit floats, or on pairs of them, as in CUDA."""
    count = _ARITY.get(spelling.partition(".")[0], 2)
    if len(args) != count:
        raise CompileError(f"this function takes {count} arguments, not {len(args)}")
    pair = next(pair for pair in types.PAIRS if pair.part is type)
    type = pair if args[0].type_name == pair.name else type
    return ctx.compute(type, f"{spelling}.{type.ir}", *(cast(ctx, arg, type) for arg in args))


def _compared(relation: str, type: Number, ctx: Context, a: Value, b: Value) -> Value:
    """Compares two 16-bit floats. A name that ends in `u` is also true if either is NaN."""
    return ctx.compute(
        boolean, f"setp.{relation}.{type.ir}", cast(ctx, a, type), cast(ctx, b, type)
    )


def _elementary(name: str, type: Number, ctx: Context, a: Value) -> Value:
    """The mathematical function of a 16-bit float."""
    return c_function(ctx, name, type, a)


def _quotient(type: Number, ctx: Context, a: Value, b: Value) -> Value:
    """`a / b`."""
    return operators.binary(ctx, "truediv", cast(ctx, a, type), cast(ctx, b, type))


def _reciprocal(type: Number, ctx: Context, a: Value) -> Value:
    """`1 / a`."""
    return _quotient(type, ctx, constant(1), a)


def _reciprocal_root(type: Number, ctx: Context, a: Value) -> Value:
    """`1 / sqrt(a)`."""
    root = c_function(ctx, "sqrt", float32, cast(ctx, a, type))
    return cast(ctx, _reciprocal(float32, ctx, root), type)


def _is_nan(type: Number, ctx: Context, a: Value) -> Value:
    """Whether `a` is NaN."""
    return _compared("nan", type, ctx, a, a)


def _is_infinite(type: Number, ctx: Context, a: Value) -> Value:
    """1 for positive infinity, -1 for negative infinity, and otherwise 0."""
    signs = (_compared("eq", type, ctx, a, constant(sign * float("inf"), type)) for sign in (1, -1))
    return cast(ctx, operators.binary(ctx, "sub", *signs), types.int32)


def functions(type: Number) -> dict[str, Intrinsic]:
    lowerings: dict[str, Callable[..., Any]] = {
        **{name: partial(_instruction, spelling) for name, spelling in _INSTRUCTIONS.items()},
        **{name: partial(_compared, relation) for name, relation in _COMPARISONS.items()},
        **{
            f"{name}u": partial(_compared, f"{relation}u")
            for name, relation in _COMPARISONS.items()
        },
        **{f"h{name}": partial(_elementary, name) for name in _ELEMENTARY.split()},
        "hdiv": _quotient,
        "hrcp": _reciprocal,
        "hrsqrt": _reciprocal_root,
        "hisnan": _is_nan,
        "hisinf": _is_infinite,
    }
    return {
        name: Intrinsic(partial(lower, type), f"{type}.{name}") for name, lower in lowerings.items()
    }
