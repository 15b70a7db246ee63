"""Arithmetic in bfloat16: `hadd`, `hfma`, `hsin` and the rest."""

from functools import partial

from simwarp.cuda.halves import functions
from simwarp.frontend.python.extending import Context, Intrinsic, Value, cast, reinterpret, types
from simwarp.frontend.python.maths import ROUNDINGS
from simwarp.frontend.python.types import Number, bfloat16, float32

float32_to_bfloat16 = float64_to_bfloat16 = bfloat16
bfloat16_to_float32 = float32


def _rounded(source: Number, type: Number, rounding: str, ctx: Context, x: Value) -> Value:
    """Converts, rounding to nearest (`rn`), towards zero (`rz`), up (`ru`) or down (`rd`)."""
    spelling = f"cvt.{rounding}{'i' * type.is_integer}.{type.ir}.{source.ir}"
    return ctx.compute(type, spelling, cast(ctx, x, source))


def _viewed(source: Number, type: Number, ctx: Context, x: Value) -> Value:
    """The same bits, read as the other type."""
    return reinterpret(ctx, cast(ctx, x, source), type)


def _conversions() -> dict[str, Intrinsic]:
    pairs = [(type, bfloat16) for type in (*types.INTEGERS, float32)]
    pairs += [(bfloat16, type) for type in types.INTEGERS]
    lowerings = {
        f"{source}_to_{type}_{word}": partial(_rounded, source, type, rounding)
        for source, type in pairs
        for word, rounding in ROUNDINGS.items()
    }
    for source, type in pairs:
        if source.bits == type.bits:
            lowerings[f"{source}_as_{type}"] = partial(_viewed, source, type)
    return {name: Intrinsic(lower, name) for name, lower in lowerings.items()}


globals().update(functions(bfloat16) | _conversions())
