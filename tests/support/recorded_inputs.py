"""Short names and random inputs for the lists of recorded cases."""

import numpy as np

from tests.support.recorded import Case

u16 = np.uint16
i32 = np.int32
u32 = np.uint32
f32 = np.float32


def case(source, kernel, grid, block, args, name=None, **options):
    return Case(name or kernel, source, kernel, grid, block, args, **options)


def zeros(shape, dtype=i32):
    return np.zeros(shape, dtype)


def ints(r, shape, low=-1000, high=1000, dtype=i32):
    return r.randint(low, high, shape, np.int64).astype(dtype)


def reals(r, shape, low=-1.0, high=1.0, dtype=f32):
    return r.uniform(low, high, shape).astype(dtype)


def bits(r, n, dtype=u32):
    return np.frombuffer(r.bytes(n * np.dtype(dtype).itemsize), dtype).copy()


def starting(values, array):
    """The array with its first elements replaced."""
    array[: len(values)] = values
    return array


def bf16(values):
    """The bfloat16 bit patterns of the values, truncated."""
    return (np.asarray(values, f32).view(u32) >> 16).astype(u16)


def spread(r, n, low, high, dtype=f32):
    """Either sign, with binary exponents from low to high."""
    mantissas = r.uniform(1, 2, n) * r.choice([-1, 1], n)
    return np.ldexp(mantissas, r.randint(low, high, n)).astype(dtype)
