"""NVIDIA's libdevice, by its own names: `sinf`, `fadd_rz`, `float_as_int`, `umulhi` and so on."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from simwarp.cuda import bits
from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.python import maths
from simwarp.frontend.python.extending import Context, Intrinsic, Value, cast, reinterpret, types
from simwarp.frontend.python.types import Number, float32, float64, int32, int64, uint32, uint64

_C_TYPES = {
    "int": int32,
    "uint": uint32,
    "ll": int64,
    "ull": uint64,
    "float": float32,
    "double": float64,
}
_LOG2_E = math.log2(math.e)
_functions: dict[str, Intrinsic] = {}


def _define(name: str, result: Number | None, inputs: tuple[Number, ...], body: Any) -> None:
    """`body` is an instruction's name, an intrinsic or device code."""

    def lower(ctx: Context, *args: Value) -> Value:
        if len(args) != len(inputs):
            raise CompileError(f"libdevice.{name}() takes {len(inputs)} arguments, not {len(args)}")
        operands = list(map(partial(cast, ctx), args, inputs))
        if isinstance(body, str):
            return ctx.compute(result or inputs[0], body, *operands)
        value = ctx.call(body, *operands)
        return cast(ctx, value, result) if result else value

    _functions[name] = Intrinsic(lower, f"libdevice.{name}")


def _lowering(lower: Callable[..., Any], *first: Any) -> Intrinsic:
    return Intrinsic(lambda ctx, *args: lower(ctx, *first, *args), "a libdevice function")


def _instruction(spelling: str, result: Number) -> Intrinsic:
    return _lowering(lambda ctx, *args: ctx.compute(result, spelling, *args))


def _sine_of_half_turns(x: Any) -> Any:
    """Reduces the argument exactly, so that whole numbers give zero."""
    turns = math.remainder(float64(x), 2.0)
    nearest = math.copysign(1.0, turns) - turns if abs(turns) > 0.5 else turns
    return math.copysign(0.0, x) if nearest == 0 else math.sin(math.pi * nearest)


def _cosine_of_half_turns(x: Any) -> Any:
    return math.sin(math.pi * (0.5 - abs(math.remainder(float64(x), 2.0))))


def _define_reals(type: Number, suffix: str, letter: str) -> None:
    one, ir = (type,), type.ir
    for name in maths.SPELLINGS:
        _define(
            name + suffix, type, one * maths.arity(name), _lowering(maths.c_function, name, type)
        )
    rounded = _lowering(maths.c_function, "round", type)
    bodies: dict[str, tuple[Number | None, tuple[Number, ...], Any]] = {
        "nearbyint": (type, one, f"cvt.rni.{ir}.{ir}"),
        "llrint": (int64, one, f"cvt.rni.s64.{ir}"),
        "llround": (int64, one, rounded),
        "rsqrt": (type, one, lambda x: 1 / math.sqrt(float64(x))),
        "rcbrt": (type, one, lambda x: 1 / math.cbrt(float64(x))),
        "normcdf": (type, one, lambda x: math.erfc(-float64(x) / math.sqrt(2.0)) / 2),
        "sinpi": (type, one, _sine_of_half_turns),
        "cospi": (type, one, _cosine_of_half_turns),
        "sincos": (None, one, lambda x: (math.sin(x), math.cos(x))),
        "powi": (type, (type, int32), math.pow),
        "ldexp": (type, (type, int32), math.ldexp),
        "scalbn": (type, (type, int32), math.ldexp),
        "frexp": (None, one, math.frexp),
        "modf": (None, one, math.modf),
    }
    for name, (result, inputs, body) in bodies.items():
        _define(name + suffix, result, inputs, body)
    _define(f"isnan{letter}", int32, one, math.isnan)
    _define(f"isinf{letter}", int32, one, math.isinf)
    _define("finitef" if suffix else "isfinited", int32, one, math.isfinite)
    _define(f"signbit{letter}", int32, one, lambda x: math.copysign(1.0, x) < 0)
    for word, rounding in maths.ROUNDINGS.items():
        _define(f"fma{suffix}_{word}", type, one * 3, f"fma.{rounding}.{ir}")
        for name in ("add", "sub", "mul", "div", "rcp", "sqrt"):
            inputs = one if name in ("rcp", "sqrt") else one * 2
            _define(f"{letter}{name}_{word}", type, inputs, f"{name}.{rounding}.{ir}")


def _define_conversions() -> None:
    for source_name, source in _C_TYPES.items():
        for name, type in _C_TYPES.items():
            if source.is_integer == type.is_integer and (source, type) != (float64, float32):
                continue
            for word, rounding in maths.ROUNDINGS.items():
                spelling = f"cvt.{rounding}{'i' * type.is_integer}.{type.ir}.{source.ir}"
                _define(f"{source_name}2{name}_{word}", type, (source,), spelling)
    for name, source, type in (
        ("float_as_int", float32, int32),
        ("int_as_float", int32, float32),
        ("double_as_longlong", float64, int64),
        ("longlong_as_double", int64, float64),
    ):
        _define(name, type, (source,), _lowering(lambda ctx, to, x: reinterpret(ctx, x, to), type))
    _define("double2loint", int32, (float64,), lambda x: x.view(int64))
    _define("double2hiint", int32, (float64,), lambda x: x.view(int64) >> 32)
    _define(
        "hiloint2double", float64, (int32, uint32), lambda hi, lo: (hi << 32 | lo).view(float64)
    )
    _define("float2half_rn", types.int16, (float32,), lambda x: types.float16(x).view(types.int16))
    _define("half2float", float32, (types.int16,), lambda x: x.view(types.float16))


def _define_integers() -> None:
    for prefix, type in (("", int32), ("u", uint32), ("ll", int64), ("ull", uint64)):
        _define(f"{prefix}min", type, (type, type), min)
        _define(f"{prefix}max", type, (type, type), max)
    for prefix, narrow, wide in (("", int32, int64), ("u", uint32, uint64)):
        pair = narrow, narrow
        _define(f"{prefix}mulhi", narrow, pair, f"mul.hi.{narrow.ir}")
        _define(f"{prefix}mul64hi", wide, (wide, wide), f"mul.hi.{wide.ir}")
        _define(f"{prefix}mul24", narrow, pair, f"mul24.lo.{narrow.ir}")
        _define(f"{prefix}sad", narrow, (*pair, narrow), f"sad.{narrow.ir}")
        _define(f"{prefix}hadd", narrow, pair, lambda a, b: (a + b) >> 1)
        _define(f"{prefix}rhadd", narrow, pair, lambda a, b: (a + b + 1) >> 1)
    for suffix, type, unsigned in (("", int32, uint32), ("ll", int64, uint64)):
        _define(f"{suffix}abs", type, (type,), abs)
        _define(f"brev{suffix}", type, (unsigned,), bits.brev)
        for name in ("clz", "ffs", "popc"):
            _define(name + suffix, int32, (type,), getattr(bits, name))
    permute = _instruction("prmt.b32", int32)
    _define("byte_perm", int32, (int32,) * 3, lambda a, b, picks: permute(a, b, picks & 0x7777))


def _define_fast() -> None:
    ex2, lg2, sin, cos = (
        _instruction(f"{x}.approx.f32", float32) for x in ("ex2", "lg2", "sin", "cos")
    )
    divide, one = _instruction("div.approx.f32", float32), (float32,)
    bodies: dict[str, Any] = {
        "sinf": sin,
        "cosf": cos,
        "tanf": lambda x: divide(sin(x), cos(x)),
        "expf": lambda x: ex2(x * float32(_LOG2_E)),
        "exp10f": lambda x: ex2(x * float32(3.321928094887362)),
        "log2f": lg2,
        "logf": lambda x: lg2(x) * float32(1 / _LOG2_E),
        "log10f": lambda x: lg2(x) * float32(0.3010299956639812),
    }
    for name, body in bodies.items():
        _define(f"fast_{name}", float32, one, body)
    _define("fast_sincosf", None, one, lambda x: (sin(x), cos(x)))
    _define("fast_powf", float32, one * 2, lambda x, y: ex2(y * lg2(x)))
    _define("fast_fdividef", float32, one * 2, divide)
    _define("frsqrt_rn", float32, one, _functions["rsqrtf"])
    _define("saturatef", float32, one, "cvt.sat.f32.f32")


_define_reals(float32, "f", "f")
_define_reals(float64, "", "d")
_define_conversions()
_define_integers()
_define_fast()


def __getattr__(name: str) -> Intrinsic:
    if name not in _functions:
        raise AttributeError(f"libdevice.{name} does not exist, or simwarp does not implement it")
    return _functions[name]
