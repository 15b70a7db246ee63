"""Which multiplies are fused. Each expectation was read from the machine code of ptxas 13.0."""

from fractions import Fraction

import numpy as np
import pytest

import simwarp
from tests.support.snippets import ptx_kernel

LOAD = """.reg .f32 a, b, c, d, m, n, x, y;
    ld.f32 a, [%mine]; ld.f32 b, [%mine+128]; ld.f32 c, [%mine+256]; ld.f32 d, [%mine+384];"""


def rounded(value):
    return Fraction(float(np.float32(float(value))))


CASES = {
    "mul.f32 m, a, b; add.f32 x, c, m;": lambda a, b, c, d: a * b + c,
    "mul.f32 m, a, b; neg.f32 n, m; add.f32 x, n, c;": lambda a, b, c, d: c - a * b,
    "mul.f32 m, a, b; mul.f32 n, c, d; sub.f32 x, m, n;": lambda a, b, c, d: a * b - rounded(c * d),
    "mul.f32 m, a, b; mul.f32 n, c, d; sub.f32 x, n, m;": lambda a, b, c, d: c * d - rounded(a * b),
    "mul.f32 m, a, b; add.f32 y, m, d; sub.f32 x, m, c; st.f32 [%mine], y;": lambda a, b, c, d: (
        a * b - c
    ),
    "mul.f32 m, a, b; mov.f32 a, d; bar.sync 0; add.f32 x, m, c;": lambda a, b, c, d: a * b + c,
    "mul.f32 m, a, b; mul.f32 n, c, d; add.f32 x, m, n; add.f32 y, m, c; st.f32 [%mine+128], y;": (
        lambda a, b, c, d: rounded(a * b) + c * d
    ),
    **dict.fromkeys(
        [
            "mul.rn.f32 m, a, b; add.f32 x, m, c;",
            "mul.f32 m, a, b; add.rn.f32 x, m, c;",
            "mul.ftz.f32 m, a, b; add.f32 x, m, c;",
            "mul.f32 m, a, b; add.f32 x, m, c; st.f32 [%mine+128], m;",
            "mul.f32 m, a, b; setp.gt.f32 %p0, d, a; @%p0 bra L; "
            "st.f32 [%mine+128], d; L: add.f32 x, m, c;",
        ],
        lambda a, b, c, d: rounded(a * b) + c,
    ),
}


def check(body, reference, check, **options):
    values = np.random.default_rng(1).uniform(-2, 2, (4, 32)).astype(np.float32)
    expected = [float(rounded(reference(*map(Fraction, lane.tolist())))) for lane in values.T]
    kernel = ptx_kernel(f"{LOAD} {body} st.f32 [%mine], x;", **options)
    simwarp.launch(kernel, 1, 32, (values,), check=check)
    assert values[0].tolist() == expected


@pytest.mark.parametrize("checked", [False, True])
@pytest.mark.parametrize("body", CASES)
def test_a_product_is_fused_where_ptxas_fuses_it(body, checked):
    check(body, CASES[body], checked)


def test_fmad_false_fuses_nothing():
    check(next(iter(CASES)), lambda a, b, c, d: rounded(a * b) + c, False, fmad=False)
