"""LLVM's integers of every size, and its copies, against Python's."""

import random
from fractions import Fraction

import numpy as np
import pytest

from tests.support.hip import from_text, launch

SIZES = (2, 8, 13, 32, 33, 64, 65, 128)
OPERATIONS = {
    "a + b": lambda a, b, x, y, n: a + b,
    "a - b": lambda a, b, x, y, n: a - b,
    "a * b": lambda a, b, x, y, n: a * b,
    "a & ~b": lambda a, b, x, y, n: a & ~b,
    "a << count": lambda a, b, x, y, n: a << b % 256 % n,
    "a >> count": lambda a, b, x, y, n: a >> b % 256 % n,
    "x >> count": lambda a, b, x, y, n: x >> b % 256 % n,
    "a < b": lambda a, b, x, y, n: a < b,
    "x >= y": lambda a, b, x, y, n: x >= y,
    "x < y ? x : y": lambda a, b, x, y, n: min(x, y),
    "(__int128)x >> 1": lambda a, b, x, y, n: x >> 1,
    "__builtin_add_overflow(x, y, &s)": lambda a, b, x, y, n: (x + y + (1 << n - 1)) >> n != 0,
    "__builtin_mul_overflow(a, b, &u)": lambda a, b, x, y, n: a * b >> n != 0,
    "__builtin_elementwise_sub_sat(a, b)": lambda a, b, x, y, n: max(a - b, 0),
    "__builtin_elementwise_add_sat(x, y)": lambda a, b, x, y, n: max(
        -(1 << n - 1), min(x + y, (1 << n - 1) - 1)
    ),
    "a / (b | 1)": lambda a, b, x, y, n: a // (b | 1),
    "a % (b >> count | 1)": lambda a, b, x, y, n: a % (b >> b % 256 % n | 1),
    "x % S(b >> 1 | 1)": lambda a, b, x, y, n: abs(x) % (b >> 1 | 1) * (-1 if x < 0 else 1),
    "(x >> 1) / (y >> count | 1)": lambda a, b, x, y, n: int(
        Fraction(x >> 1, y >> b % 256 % n | 1)
    ),
}
OF_WORDS = {
    "__builtin_popcountg(a) & 1": lambda a, b, x, y, n: a.bit_count() & 1,
    "__builtin_clzg(a, N)": lambda a, b, x, y, n: n - a.bit_length(),
    "__builtin_ctzg(a, N)": lambda a, b, x, y, n: (a & -a).bit_length() - 1 if a else n,
    "__builtin_elementwise_bitreverse(a)": lambda a, b, x, y, n: int(f"{a:0{n}b}"[::-1], 2),
    "__builtin_elementwise_fshl(a, b, b)": lambda a, b, x, y, n: (a << n | b) << b % n >> n,
    "__builtin_elementwise_fshr(a, b, a)": lambda a, b, x, y, n: (a << n | b) >> a % n,
    "(double)x < 0": lambda a, b, x, y, n: x < 0,
}
TEMPLATES = tuple(f"integers<{n}>" for n in SIZES)
CLASSES = [-np.inf, -1.5, -1e-40, -0.0, 0.0, 1e-40, 1.5, np.inf]


def stores(operations):
    return " ".join(f"*out++ = U({expression});" for expression in operations)


SOURCE = f"""
template <int N> __global__ void integers(const __uint128_t* in, __uint128_t* out) {{
  using U = unsigned _BitInt(N); using S = _BitInt(N);
  int t = __builtin_amdgcn_workitem_id_x();
  U a = in[2 * t], b = in[2 * t + 1], u; S x = a, y = b, s;
  int count = (unsigned char)b % N;
  out += t * {len(OPERATIONS) + len(OF_WORDS)};
  {stores(OPERATIONS)}
  if constexpr (N <= 64) {{ {stores(OF_WORDS)} }}
}}
__global__ void copies(unsigned char* x, int to, int from, int size) {{
  __builtin_memmove(x + to, x + from, size);
  __builtin_memset(x + 100, 7, size);
  __builtin_memcpy((int*)(x + 600), (int*)(x + 200), 300);
  __builtin_memcpy(x + 951, x + 3, 23);
}}
__global__ void classes(const float* in, int* out) {{
  int t = __builtin_amdgcn_workitem_id_x();
  out[t] = {" | ".join(f"__builtin_isfpclass(in[t], {1 << n}) << {n}" for n in range(10))};
}}
"""


@pytest.mark.parametrize(
    "n", [pytest.param(n, marks=() if n in (13, 128) else pytest.mark.slow) for n in SIZES]
)
def test_integers(n):
    draw, top = random.Random(n), 1 << n
    edges = [0, 1, top // 2 - 1, top // 2, top - 1]
    pairs = [(a, b) for a in edges for b in edges]
    pairs += [(draw.randrange(top), draw.randrange(top)) for _ in range(39)]
    given = np.frombuffer(b"".join(v.to_bytes(16, "little") for p in pairs for v in p), np.uint8)
    operations = OPERATIONS | (OF_WORDS if n <= 64 else {})
    out = np.zeros((64, len(OPERATIONS) + len(OF_WORDS), 16), np.uint8)
    launch(
        from_text(SOURCE, templates=TEMPLATES)[f"integers<{n}>"],
        1,
        64,
        given.copy(),
        out,
        check=False,
    )
    for (a, b), results in zip(pairs, out):
        x, y = (v - top * (v >= top // 2) for v in (a, b))
        found = {text: int.from_bytes(bits, "little") for text, bits in zip(operations, results)}
        assert found == {text: f(a, b, x, y, n) % top for text, f in operations.items()}, (a, b)


@pytest.mark.parametrize(("to", "start"), [(5, 0), (0, 5)])
def test_copies_overlap_and_are_unaligned(to, start):
    x = np.random.default_rng(0).integers(0, 256, 1000, np.uint8)
    expected = x.copy()
    expected[to : to + 41], expected[100:141] = x[start : start + 41], 7
    expected[600:900], expected[951:974] = x[200:500], expected[3:26]
    launch(from_text(SOURCE, templates=TEMPLATES)["copies"], 1, 1, x, to, start, 41)
    np.testing.assert_array_equal(x, expected)


def test_each_class_of_float_has_its_bit():
    nans = np.array([0x7F80_0001, 0xFFC0_0000], np.uint32).view(np.float32)
    given, out = np.concatenate([nans, np.array(CLASSES, np.float32)]), np.zeros(10, np.int32)
    launch(from_text(SOURCE, templates=TEMPLATES)["classes"], 1, 10, given, out)
    assert out.tolist() == [1 << n for n in range(10)]
