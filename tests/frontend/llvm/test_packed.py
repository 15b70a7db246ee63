"""AMD's intrinsics for the parts of a word, against the ISA manual's rules and `ml_dtypes`."""

import ml_dtypes
import numpy as np
import pytest

from tests.support.hip import RUNTIME, from_text, launch

SOURCE = f"""{RUNTIME}
#define EACH(name, R, T, value) extern "C" __global__ void name(R* out, T* a, T* b, T* c) {{ \\
  int i = blockIdx.x * 64 + threadIdx.x; out[i] = value; }}
EACH(perm, unsigned, unsigned, __builtin_amdgcn_perm(a[i], b[i], c[i]))
EACH(fixed_perm, unsigned, unsigned, __builtin_amdgcn_perm(a[i], b[i], 0x0d0c0a05))
EACH(to_fp8, int, float, __builtin_amdgcn_cvt_pk_fp8_f32(a[i], b[i], 0x1234, true))
EACH(to_bf8, int, float, __builtin_amdgcn_cvt_pk_bf8_f32(a[i], b[i], 0x1234, true))
EACH(from_fp8, float, int, __builtin_amdgcn_cvt_f32_fp8(a[i], 1))
EACH(from_bf8, float, int, __builtin_amdgcn_cvt_pk_f32_bf8(a[i], false)[1])
EACH(median, float, float, __builtin_amdgcn_fmed3f(a[i], b[i], c[i]))
EACH(cut, float, float, __builtin_amdgcn_cvt_pkrtz(a[i], b[i])[1])
"""
EIGHT_BITS = {"fp8": ml_dtypes.float8_e4m3fnuz, "bf8": ml_dtypes.float8_e5m2fnuz}


def computed(name, type, *inputs):
    out = np.zeros(len(inputs[0]), type)
    launch(from_text(SOURCE)[name], len(out) // 64, 64, out, *(inputs * 3)[:3])
    return out


def permuted(high, low, choice):
    data = [*low.tobytes(), *high.tobytes()]
    data += [255 * (data[n] >> 7) for n in (1, 3, 5, 7)] + [0] + [255] * 243
    return int.from_bytes(bytes(data[n] for n in choice.tobytes()), "little")


def test_bytes_are_permuted():
    random = np.random.default_rng(0)
    a, b = random.integers(0, 2**32, (2, 64), np.uint32)
    choices = random.integers(0, 18, 256, np.uint8).view(np.uint32)
    for name, c in [("perm", choices), ("fixed_perm", np.full(64, 0x0D0C0A05, np.uint32))]:
        assert computed(name, np.uint32, a, b, c).tolist() == list(map(permuted, a, b, c))


@pytest.mark.parametrize("name", EIGHT_BITS)
def test_8_bit_floats_convert_both_ways(name):
    type, codes = EIGHT_BITS[name], np.arange(256, dtype=np.uint8)
    values = codes.view(type).astype(np.float32)
    np.testing.assert_array_equal(computed(f"from_{name}", "f4", codes.astype("i4") << 8), values)
    ties = (values + np.roll(values, 1)) / 2
    x = np.concatenate([values, ties, ties * np.float32(1 + 2**-20), values * 1.04, values / 3])
    x[:3] = np.inf, -1e30, -1e-30
    packed = computed(f"to_{name}", np.int32, x, x[::-1].copy()).view(np.uint8).reshape(-1, 4)
    expected = x.astype(type).view(np.uint8)
    assert packed.T.tolist() == [[0x34] * len(x), [0x12] * len(x), [*expected], [*expected[::-1]]]


def test_the_median_and_the_conversion_towards_zero():
    a, b, c = x = np.random.default_rng(1).standard_normal((3, 64), np.float32) + 8
    assert (computed("cut", "f4", a, b) == (b.view("u4") >> 13 << 13).view("f4")).all()
    expected, b[0] = np.median(x, 0), np.nan
    expected[0] = min(a[0], c[0])
    assert (computed("median", "f4", a, b, c) == expected).all()
