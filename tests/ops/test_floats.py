"""Float instructions against exact fractions, NumPy and ml_dtypes."""

import itertools
import math
import operator
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from simwarp.ir.types import F32
from simwarp.ops import opcode
from simwarp.ops.handlers import evaluate
from tests.support.instructions import assert_agrees, lane_wise
from tests.support.operands import FLOATS, operands

DTYPES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
ROUNDERS = {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}
both_widths = pytest.mark.parametrize("warp_size", [32, 64])
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def value(bits, type):
    if type.is_integer:
        return bits - (bits >> type.bits - 1 << type.bits) * type.is_signed
    return float(np.dtype(f"u{type.size}").type(bits).view(DTYPES[type.name]))


def rounded(exact, type, rounding):
    """The float of this type for a fraction that is not zero."""
    exponent_bits, fraction_bits = FLOATS[type.name]
    top = 2 ** (exponent_bits - 1)
    exponent = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
    exponent -= abs(exact) < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, 2 - top) - fraction_bits)
    size = abs(ROUNDERS[rounding](exact / unit) * unit)
    if size >= 2**top:
        outward = rounding in ("rn", "rp" if exact > 0 else "rm")
        size = math.inf if outward else 2**top - 2 ** (top - 1) * Fraction(2) ** -fraction_bits
    return float(size) if exact > 0 else -float(size)


def same_as(expected, type):
    return lambda bits: repr(value(bits, type)) == repr(float(expected))


def assert_values_agree(name, reference, warp_size, every=3):
    form = lane_wise(name)

    def on_bits(*bits):
        expected = reference(*map(value, bits, form.inputs))
        return same_as(expected, form.outputs[0]) if form.outputs[0].name in FLOATS else expected

    assert_agrees(name, on_bits, warp_size, every)


def root(a):
    """Close enough to the square root to round as it does."""
    scaled = a.numerator * 4**1200 // a.denominator
    floor = math.isqrt(scaled)
    return Fraction(2 * floor + (floor**2 != scaled), 2**1201)


def fma_of_specials(a, b, c):
    return c if np.isfinite([a, b]).all() and not np.isfinite(c) else a * b + c


# The exact operation, and one for infinities, NaNs and the sign of zero.
OPERATIONS = {
    "add": (operator.add, operator.add),
    "sub": (operator.sub, operator.sub),
    "mul": (operator.mul, operator.mul),
    "fma": (lambda a, b, c: a * b + c, fma_of_specials),
    "div": (operator.truediv, operator.truediv),
    "sqrt": (root, np.sqrt),
    "cvt": (operator.pos, operator.pos),
}
ROUNDED = [
    *(
        f"{name}.{rounding}.{type}"
        for name in ("add", "mul", "fma", "div", "sqrt")
        for rounding in ROUNDERS
        for type in ("f32", "f64")
    ),
    *(f"{name}.rn.{type}" for name in ("sub", "mul", "fma") for type in ("f16", "bf16")),
    *("cvt.rn.f16.f64", "cvt.rp.bf16.f32", "cvt.rm.f32.f64", "cvt.rz.f16.s32", "cvt.rn.bf16.s64"),
    *("cvt.rn.f32.u64", "cvt.rm.f64.s64", "add.rz.f32.f16", "fma.rp.f32.bf16"),
]


def correctly_rounded(name):
    mnemonic, rounding, *_ = name.split(".")
    exact, special = OPERATIONS[mnemonic]

    def reference(*values):
        try:
            result = exact(*map(Fraction, values))
        except (ArithmeticError, ValueError):
            return special(*map(np.float64, values))
        if result:
            return rounded(result, opcode(name).outputs[0], rounding)
        if rounding == "rm" and mnemonic in ("add", "fma"):  # a cancellation gives -0
            mirrored = [-values[0], *values[1:-1], -values[-1]]
            return -special(*mirrored) if values[-1] == 0 else -0.0
        return special(*map(np.float64, values)) if 0 in values else 0.0

    return reference


@pytest.mark.parametrize("name, warp_size", list(zip(ROUNDED, itertools.cycle([32, 64, 64, 32]))))
def test_a_form_rounds_as_exact_arithmetic_does(name, warp_size):
    assert_values_agree(name, correctly_rounded(name), warp_size)


@pytest.mark.parametrize("name", [f"fma.{r}.{t}" for r in ("rz", "rp") for t in ("f32", "f64")])
def test_fma_rounds_what_is_left_of_a_cancellation(name):
    form, reference = opcode(name), correctly_rounded(name)
    type = form.outputs[0]
    a, b = (v[2048:].astype(f"u{type.size}").view(DTYPES[type.name]) for v in operands([type] * 2))
    (found,) = evaluate(form, a, b, -(a * b))
    for x, y, z, bits in zip(a.tolist(), b.tolist(), (-(a * b)).tolist(), found):
        assert same_as(reference(x, y, z), type)(bits), (x, y, z)


def to_integer(rounder, low, high, nan):
    return lambda a: nan if math.isnan(a) else rounder(min(max(a, low), high))


def extreme(choose):
    def reference(*values):
        numbers = [v for v in values if not math.isnan(v)]
        return choose(numbers, key=lambda v: (v, math.copysign(1, v)), default=math.nan)

    return reference


PLAIN = {
    "cvt.rni.s32.f32": to_integer(round, -(2**31), 2**31 - 1, 0),
    "cvt.rzi.u64.f64": to_integer(math.trunc, 0, 2**64 - 1, 2**63),
    "cvt.rmi.s8.f16": to_integer(math.floor, -128, 127, 0),
    "cvt.rpi.f64.f64": np.ceil,
    "cvt.f32.f16": float,
    "cvt.sat.f32.f32": lambda a: min(a, 1.0) if a > 0 else 0.0,
    "neg.bf16": operator.neg,
    "abs.f64": abs,
    "copysign.f64": lambda a, b: math.copysign(b, a),
    "min.f16": extreme(min),
    "max.f64": extreme(max),
    "min3.f32": extreme(min),
    "setp.ge.f32": operator.ge,
    "setp.ltu.bf16": lambda a, b: not a >= b,
    "testp.finite.f64": math.isfinite,
    "atom.max.f32": lambda old, new: new if old < new else old,
    "atom.nanmin.f64": lambda old, new: new if new < old or (old != old and new == new) else old,
    "libm.fmod.f32": np.fmod,
    "libm.nextafter.f32": lambda a, b: b if a == b else np.nextafter(np.float32(a), np.float32(b)),
    "libm.ldexp.f64": np.ldexp,
}


@both_widths
@pytest.mark.parametrize("name", PLAIN)
def test_a_form_agrees_with_python(name, warp_size):
    assert_values_agree(name, PLAIN[name], warp_size)


def test_a_pair_of_f32_is_two_f32():
    pairs = operands(opcode("fma.rn.f32x2").inputs)
    (found,) = evaluate(opcode("fma.rz.ftz.f32x2"), *pairs)
    (expected,) = evaluate(opcode("fma.rz.ftz.f32"), *(pair.view("u4") for pair in pairs))
    assert (found.view("u4") == expected).all()


@pytest.mark.parametrize(
    "name, dtype",
    [
        ("e4m3", ml_dtypes.float8_e4m3fn),
        ("e5m2", ml_dtypes.float8_e5m2),
        ("e2m3", ml_dtypes.float6_e2m3fn),
        ("e3m2", ml_dtypes.float6_e3m2fn),
        ("e2m1", ml_dtypes.float4_e2m1fn),
    ],
)
def test_tiny_floats_convert_as_ml_dtypes_does(name, dtype):
    x = operands([F32])[0].astype("u4").view("f4")
    x, largest = x[~np.isnan(x)], float(ml_dtypes.finfo(dtype).max)
    tiny = np.clip(x, -largest, largest).astype(dtype)
    (packed,) = evaluate(opcode(f"cvt.rn.satfinite.{name}x2.f32"), x, x[::-1])
    bits = tiny.view("u1").astype(int)
    assert (packed == bits << 4 * packed.itemsize | bits[::-1]).all()
    (halves,) = evaluate(opcode(f"cvt.rn.f16x2.{name}x2"), packed)
    assert (halves.view("u2")[1::2] == tiny.astype("f4").astype("f2").view("u2")).all()


@pytest.mark.parametrize("rounding, rounder", [("rz", np.floor), ("rp", np.ceil)])
def test_scales_are_powers_of_two(rounding, rounder):
    x = operands([F32])[0].astype("u4").view("f4")
    x = x[~np.isnan(x)]
    exponent = np.clip(rounder(np.log2(abs(x.astype(float)))), -127, 127)
    (scales,) = evaluate(opcode(f"cvt.{rounding}.satfinite.ue8m0x2.f32"), x, x * 0 + 1)
    assert (scales >> 8 == exponent + 127).all()
    (widened,) = evaluate(opcode("cvt.rn.bf16x2.ue8m0x2"), scales)
    assert ((widened & 0xFFFF0000).view("f4") == 2**exponent).all()


@pytest.mark.parametrize(
    "name, function, error",
    [
        ("rcp.approx.f32", lambda x: 1 / x, 2**-23),
        ("rsqrt.approx.f32", lambda x: x**-0.5, 2**-22.9),
        ("sqrt.approx.f32", math.sqrt, 2**-23),
        ("ex2.approx.f32", math.exp2, 2**-22),
        ("tanh.approx.f32", math.tanh, 2**-11),
        ("libm.sin.f32", math.sin, 2**-24),
        ("libm.exp10.f32", lambda x: 10**x, 2**-24),
        ("libm.erfc.f64", math.erfc, 2**-48),
        ("libm.tgamma.f64", math.gamma, 2**-46),
    ],
)
def test_a_function_is_within_its_bound(name, function, error):
    dtype = DTYPES[name[-3:]]
    x = np.random.RandomState(0).uniform(0.001, 20, 2048).astype(dtype)
    (found,) = evaluate(opcode(name), x, warp_size=64)
    np.testing.assert_allclose(found.view(dtype), list(map(function, x.tolist())), rtol=error)


def test_frexp_agrees_with_numpy():
    x = operands([F32])[0].astype("u4").view("f4")
    fraction, exponent = evaluate(opcode("libm.frexp.f32"), x)
    np.testing.assert_array_equal(fraction.view("f4"), np.frexp(x)[0])
    finite = np.isfinite(x)
    np.testing.assert_array_equal(exponent.view("i4")[finite], np.frexp(x)[1][finite])
