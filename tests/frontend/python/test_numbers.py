"""Mathematical functions, and the numbers that are not plain reals."""

import cmath
import itertools
import math

import ml_dtypes
import numpy as np
import pytest

from simwarp import cuda
from tests.support.python_kernels import mapped

X = np.linspace(0.05, 0.95, 19)
UNARY = "sin tan acos atanh exp expm1 log2 log1p sqrt erf gamma lgamma degrees floor"
PARTS = [-math.inf, -1e200, -2.5, -0.0, 0.0, 0.3, 1e200, math.inf, math.nan]
CMATH = "sqrt exp log log10 sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh phase"


@pytest.mark.parametrize("name", UNARY.split())
def test_math(name):
    function = getattr(math, name)
    np.testing.assert_allclose(mapped(lambda x: function(x), X), list(map(function, X)), 1e-14)
    single = mapped(lambda x: function(x), X.astype(np.float32))
    assert (single == single.astype(np.float32)).all()


def test_functions_with_two_results_and_rounding():
    def function(x, n):
        parts = math.modf(x) + math.frexp(x) + divmod(x, -0.75)
        return sum(parts) + math.ldexp(x, n) + round(x, n) + x**n + n**2 + math.hypot(x, n)

    cases = [(-3.14159, 2), (1234.5678, -2), (0.5, 0), (2.675, 3)]
    np.testing.assert_allclose(mapped(function, *zip(*cases)), [function(*x) for x in cases], 1e-15)


@pytest.mark.parametrize("name", CMATH.split())
def test_cmath(name):
    function, cases = getattr(cmath, name), []
    for z in itertools.starmap(complex, itertools.product(PARTS, PARTS)):
        if cmath.isnan(z) and 0 in (z.real, z.imag):
            continue  # Python 3.14 changed these, after C23
        try:
            cases.append((z, complex(function(z))))
        except (ValueError, OverflowError):
            continue
    arguments, want = map(np.array, zip(*cases))
    have = mapped(lambda z: function(z), arguments, dtype=complex)
    np.testing.assert_allclose(have.view(float), want.view(float), 1e-14)


def test_complex_arithmetic():
    def function(z, w):
        return (z * w.conjugate() - 2j) / w + z**w + abs(z) * (z != w) + complex(1, w.real)

    z, w = X + 1j, 2 - X * 3j
    np.testing.assert_allclose(
        mapped(function, z, w, dtype=complex), list(map(function, z, w)), 1e-14
    )


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_16_bit_floats_round_at_each_step(dtype):
    a, b = (X * 9).astype(dtype), (1 - X).astype(dtype)
    np.testing.assert_array_equal(
        mapped(lambda a, b: (a + b) / b, a, b), ((a + b) / b).astype(float)
    )
    np.testing.assert_array_equal(mapped(lambda a: a * 0.1, a), a.astype(float) * 0.1)
    module = cuda.fp16 if dtype is np.float16 else cuda.bf16
    fused = (a.astype(float) * b.astype(float) + 2).astype(dtype).astype(float)
    np.testing.assert_array_equal(mapped(lambda a, b: module.hfma(a, b, 2), a, b), fused)
    assert mapped(lambda a, b: module.hlt(a, b), a, b).tolist() == (a < b).tolist()


def test_bfloat16_conversions():
    def function(x):
        up = cuda.bf16.float32_to_bfloat16_ru(x)
        return cuda.bf16.bfloat16_as_int16(up) * 10 + cuda.bf16.bfloat16_to_int32_ru(up)

    assert mapped(function, [1.001]).tolist() == [0x3F81 * 10 + 2]


def test_conversions_to_integers_are_numba_cudas():
    """Its PTX has `cvt.rni` from float16, and goes through 16 bits on the way to 8."""
    assert mapped(lambda x: np.int32(x), np.float16([1.5, 2.5, -1.75])).tolist() == [2, 2, -2]
    assert mapped(lambda x: np.uint8(x), np.float32([1.75, 300, -4])).tolist() == [1, 44, 0]


@pytest.mark.parametrize("pair", [cuda.half2, cuda.bfloat16x2])
def test_pairs(pair):
    values = np.arange(8).astype(pair.part.dtype)

    def function(packed):
        result = packed + pair(10, 20)
        return result.x * 100 + result.y

    assert mapped(function, values.view(pair.dtype)).tolist() == [1021, 1223, 1425, 1627]


def test_vectors():
    def function(row):
        loaded = row.view(cuda.float32x4)[0]
        made = cuda.int4(cuda.int2(loaded.w, 7.9), loaded.y, 1)
        return made.x * 1000 + made.y * 100 + made.z * 10 + made.w

    assert mapped(function, np.float32([[1, 2, 3, 4]])).tolist() == [4721]


def test_ufuncs():
    assert mapped(lambda x, n: np.maximum(x, n), np.float32([0]), [2**24 + 1]) == 2**24

    @cuda.jit
    def kernel(x, out):
        np.arctan2(x, 2.0, out[0])
        np.maximum(x, x[::-1], out[1])
        out[2, 0] = np.sin(x[0])

    out = np.zeros((3, len(X)))
    kernel[1, 1](X, out)
    np.testing.assert_allclose(out[:2], [np.arctan2(X, 2), np.maximum(X, X[::-1])], 1e-15)
    assert out[2, 0] == pytest.approx(np.sin(X[0]), 1e-15)


@pytest.mark.parametrize(
    ("name", "args", "want"),
    [
        ("fadd_ru", (1.0, 2.0**-30), 1 + 2.0**-23),
        ("dmul_rz", (1 / 3, 3.0), 1 - 2.0**-53),
        ("float2int_rd", (-1.5,), -2),
        ("ull2float_ru", (2**24 + 1,), 2**24 + 2),
        ("float_as_int", (1.0,), 0x3F800000),
        ("hiloint2double", (0x40080000, 0), 3),
        ("umulhi", (2**31, 6), 3),
        ("byte_perm", (0x03020100, 0x07060504, 0x0527), 0x00050207),
        ("rhadd", (2**31 - 1, 2**31 - 2), 2**31 - 1),
        ("clzll", (1,), 63),
        ("ffs", (8,), 4),
        ("brev", (1,), -(2**31)),
        ("llround", (2.5,), 3),
        ("rsqrtf", (4.0,), 0.5),
        ("sinpi", (1e15 + 0.5,), 1),
        ("cospif", (0.5,), 0),
        ("normcdf", (0.0,), 0.5),
        ("powi", (2.0, -3), 0.125),
        ("fast_log2f", (8.0,), 3),
        ("fast_powf", (2.0, 3.0), 8),
        ("saturatef", (7.0,), 1),
        ("signbitf", (-0.0,), 1),
    ],
)
def test_libdevice(name, args, want):
    function = getattr(cuda.libdevice, name)
    assert mapped(lambda *xs: function(*xs), *([arg] for arg in args)).tolist() == [want]
