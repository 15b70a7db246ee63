"""Stochastic rounding against exact fractions, by the rule in the PTX manual."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import simwarp
from tests.support.instructions import assert_agrees
from tests.support.ptx import wrap

LARGEST = float(ml_dtypes.finfo(ml_dtypes.bfloat16).max)


def rounded(bits, random, relu, finite):
    """The bits of a bfloat16. `random` counts in 65536ths of its last place."""
    x = float(np.uint32(bits).view(np.float32))
    if math.isnan(x):
        return 0x7FFF
    size = abs(x)
    if math.isfinite(x):
        unit = Fraction(2) ** (max(math.frexp(x)[1] - 1, -126) - 7)
        size = float(math.floor(Fraction(size) / unit + Fraction(random, 65536)) * unit)
    if size > LARGEST:
        size = LARGEST if finite else math.inf
    result = math.copysign(size, x)
    return int(ml_dtypes.bfloat16(max(0.0, result) if relu else result).view(np.uint16))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("relu", ["", ".relu"])
@pytest.mark.parametrize("finite", ["", ".satfinite"])
def test_to_a_pair_of_bfloat16(relu, finite):
    def reference(a, b, c):
        return rounded(a, c >> 16, relu, finite) << 16 | rounded(b, c & 0xFFFF, relu, finite)

    assert_agrees(f"cvt.rs{relu}{finite}.bf16x2.f32", reference, 32)


def test_in_a_kernel_a_quarter_of_a_place_rounds_up_a_quarter_of_the_time():
    body = "shl.b32 r0, t, 11; cvt.rs.bf16x2.f32 r1, 0f00000000, 0f3F804000, r0;"
    text = wrap(f"{body} cvt.u64.u32 result, r1;").replace("sm_90", "sm_100a")
    out = np.zeros(32, np.int64)
    simwarp.launch(simwarp.load_source(text, "ptx")["k"], 1, 32, (out,), target="b200")
    assert out.tolist() == [0x3F80] * 24 + [0x3F81] * 8
