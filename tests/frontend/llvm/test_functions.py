"""Functions of our headers, AMD's builtins and inline assembly, against Python's own."""

import math
from statistics import NormalDist

import numpy as np
import pytest

from tests.support.hip import RUNTIME, from_text, launch

pytestmark = pytest.mark.slow
NORMAL = NormalDist()
X = [-0.999, -0.6, -0.25, -1e-9, 0.125, 0.4999, 0.75, 0.999999]
OF_REALS = {
    "sinpi(9 * x)": lambda x: math.sin(math.pi * (9 * x - 2 * round(4.5 * x))),
    "cospi(9 * x)": lambda x: math.cos(math.pi * (9 * x - 2 * round(4.5 * x))),
    "erf(erfinv(x))": lambda x: x,
    "erfcinv(1 + x)": lambda x: NORMAL.inv_cdf((1 + x) / 2) / -math.sqrt(2),
    "normcdf(5 * x)": lambda x: math.erfc(-5 * x / math.sqrt(2)) / 2,
    "normcdfinv(pow(fabs(x), 30) / 2)": lambda x: NORMAL.inv_cdf(abs(x) ** 30 / 2),
    "erfcx(26 * x)": lambda x: math.exp((26 * x) ** 2) * math.erfc(26 * x),
    "ilogb(x)": lambda x: math.frexp(x)[1] - 1,
    "rnorm4d(x, 1., 2., 3.)": lambda x: 1 / math.hypot(x, 1, 2, 3),
    "__builtin_amdgcn_fract(3 * x)": lambda x: 3 * x % 1,
    "__builtin_amdgcn_fractf(-1e-20f)": lambda x: 1 - 2**-24,
    "__builtin_amdgcn_sinf(int(x * 9) + 1.f / 8)": lambda x: float(np.float32(0.5**0.5)),
    "__builtin_amdgcn_class(x, 8)": lambda x: x < 0,
    "__half2float(__float2half_rd(x * x + 2048))": lambda x: 2048,
    "__half2float(__float2half_ru(fabs(x) + 2048.5))": lambda x: 2050,
    # AMD's amd_hip_fp16.h has casts and `!=` for these.
    "__half2int_rn(x * 2.75)": lambda x: int(x * 2.75),
    "__half2short_rd(x * 2.75)": lambda x: int(x * 2.75),
    "__half2float(__int2half_ru(4097 + (x > 2)))": lambda x: 4096,
    "__hne(__half(sqrt(x)), __half(sqrt(x)))": lambda x: x < 0,
    '({ float y = 2; asm("v_fmac_f32 %0, %1, 0.5" : "+v"(y) : "v"(float(int(9 * x)))); y; })': (
        lambda x: int(9 * x) / 2 + 2
    ),
}
WORDS = [0, 1, 0x80000000, 0xFFFFFFFF, 0x12345678, 0xDEADBEEF, 0x00FF7F80, 77]
OF_WORDS = {
    "__builtin_amdgcn_ubfe(x, 36, 12)": lambda x: x >> 4 & 0xFFF,
    "__builtin_amdgcn_sbfe(x, 8, 8)": lambda x: (x >> 8 & 0xFF ^ 0x80) - 0x80,
    "__builtin_amdgcn_alignbyte(5, x, 7)": lambda x: (5 << 32 | x) >> 24,
    "__builtin_amdgcn_uicmp(x, 100, 36)": lambda x: 0b10000011,
    "__bitextract_u32(x, 28, 7)": lambda x: x >> 28,
    "__bitinsert_u32(x, 0x1AB, 4, 8)": lambda x: x & ~0xFF0 | 0xAB0,
    r"""({ unsigned y, z; asm("v_add_u32_e32 %0, %2, -3\n v_xor_b32 %1, 0xff, %0"
           : "=&v"(y), "=v"(z) : "v"(x)); y + 2 * z; })""": lambda x: x - 3 + 2 * (x - 3 ^ 0xFF),
}


def computed(type, expressions, given):
    lines = "".join(f"out[{n} * 8 + t] = {each};\n" for n, each in enumerate(expressions))
    source = f"""{RUNTIME}#include <hip/hip_fp16.h>
        __global__ void k({type}* in, {type}* out) {{
          int t = threadIdx.x; auto x = in[t]; {lines} }}"""
    out = np.zeros((len(expressions), 8), given.dtype)
    launch(from_text(source)["k"], 1, 8, given, out)
    return zip(expressions.items(), out)


def test_of_reals():
    for (expression, reference), found in computed("double", OF_REALS, np.array(X)):
        np.testing.assert_allclose(found, [*map(reference, X)], 1e-12, 1e-15, err_msg=expression)


def test_of_words():
    for (expression, reference), found in computed("unsigned", OF_WORDS, np.uint32(WORDS)):
        assert found.tolist() == [reference(x) % 2**32 for x in WORDS], expression
