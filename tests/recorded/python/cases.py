"""numba.cuda kernels. Where a multiply may fuse with an add, the inputs make both exact."""

import numpy as np

from tests.support.recorded_inputs import bits, case, ints, reals, starting, zeros

u8 = np.uint8
i16 = np.int16
i32 = np.int32
u32 = np.uint32
i64 = np.int64
u64 = np.uint64
f32 = np.float32
f64 = np.float64


def eighths(r, shape, dtype=f32):
    return (ints(r, shape, -64, 64) / 8).astype(dtype)


def nonzero(r, n, high):
    return ints(r, n, 1, high) * r.choice([-1, 1], n).astype(i32)


def gaussian_integers(r, n, dtype):
    return (ints(r, n, -3, 4) + 1j * ints(r, n, -3, 4)).astype(dtype)


CASES = [
    case(
        "arrays.py",
        "vector_add",
        8,
        128,
        lambda r: [reals(r, 1000), reals(r, 1000), zeros(1000, f32)],
    ),
    case(
        "arrays.py", "grid_stride", 3, 64, lambda r: [eighths(r, 1500), eighths(r, 1500), f32(2.5)]
    ),
    case("arrays.py", "laplace_2d", (3, 5), (8, 8), lambda r: [ints(r, (21, 37)), zeros((21, 37))]),
    case(
        "arrays.py",
        "permute_3d",
        (2, 3, 2),
        (4, 2, 5),
        lambda r: [ints(r, (7, 5, 9)), zeros((9, 7, 5), i64)],
    ),
    case("arrays.py", "negative_indices", 1, 32, lambda r: [ints(r, (4, 32)), zeros((32, 3))]),
    case("arrays.py", "row_slices", 1, 32, lambda r: [ints(r, (20, 12)), zeros((20, 8), i64)]),
    case(
        "arrays.py",
        "tiled_matmul",
        (4, 3),
        (8, 8),
        lambda r: [eighths(r, (20, 35)), eighths(r, (35, 27)), zeros((20, 27), f32)],
    ),
    case("arrays.py", "block_sum", 8, 128, lambda r: [reals(r, 1000), zeros(8, f32)]),
    case(
        "arrays.py",
        "dynamic_shared",
        2,
        64,
        lambda r: [reals(r, 128), ints(r, 128, 0, 64), zeros(128, f64)],
        shared_bytes=512,
    ),
    case("arrays.py", "local_median", 2, 50, lambda r: [ints(r, 100), zeros(100)]),
    case("arrays.py", "const_filter", 2, 64, lambda r: [ints(r, 128), zeros(128)]),
    case(
        "arrays.py",
        "boolean_arrays",
        1,
        96,
        lambda r: [starting([np.nan], reals(r, 96)), reals(r, 96) > 0, zeros(96, bool), zeros(96)],
    ),
    case("language.py", "loops", 2, 48, lambda r: [ints(r, 96, 0, 200), zeros((96, 4), i64)]),
    case(
        "language.py",
        "short_circuit",
        1,
        64,
        lambda r: [ints(r, 50, -5, 6), zeros(64), zeros((64, 6))],
    ),
    case("language.py", "closure", 1, 64, lambda r: [ints(r, 64), zeros(64)]),
    case(
        "language.py",
        "device_functions",
        1,
        64,
        lambda r: [ints(r, (64, 6), -60, 60), reals(r, (64, 5)), zeros((64, 3), f64)],
    ),
    case(
        "language.py",
        "floor_division",
        1,
        128,
        lambda r: [
            ints(r, 128, -50, 50),
            nonzero(r, 128, 9),
            eighths(r, 128),
            (nonzero(r, 128, 12) / 4).astype(f32),
            zeros((128, 5), i64),
            zeros((128, 3), f64),
        ],
    ),
    case(
        "language.py",
        "builtins",
        1,
        128,
        lambda r: [
            ints(r, 128, -5000, 5000),
            starting([0.5, 1.5, 2.5, -0.5, -2.5, -0.0], reals(r, 128, -99, 99)),
            zeros((128, 5), i64),
            zeros((128, 7), f64),
        ],
    ),
    case(
        "language.py",
        "math_functions",
        1,
        128,
        lambda r: [reals(r, 128, -5, 5), zeros((128, 10), f32)],
        "math_float32",
        rtol=2e-6,
    ),
    case(
        "language.py",
        "math_functions",
        1,
        128,
        lambda r: [reals(r, 128, -5, 5, f64), zeros((128, 10), f64)],
        "math_float64",
        rtol=4e-15,
    ),
    case(
        "language.py",
        "float_promotion",
        1,
        64,
        lambda r: [reals(r, 64), bits(r, 64, i32), zeros((64, 6), f64)],
    ),
    case(
        "language.py",
        "integer_promotion",
        1,
        64,
        lambda r: [
            bits(r, 64, i32),
            bits(r, 64),
            bits(r, 64, u64),
            bits(r, 64, u8),
            zeros((64, 8), i64),
            zeros((64, 3), f64),
        ],
    ),
    case(
        "language.py",
        "widening_in_loop",
        1,
        64,
        lambda r: [reals(r, (64, 9)), ints(r, 9, 20, 60), zeros((64, 4), f64)],
    ),
    case(
        "language.py",
        "casts",
        1,
        64,
        lambda r: [
            reals(r, 64, -1e6, 1e6, f64),
            bits(r, 64, i64),
            zeros((64, 7), i64),
            zeros((64, 3), f64),
            zeros((64, 2), i16),
        ],
    ),
    case(
        "language.py",
        "complex_numbers",
        1,
        64,
        lambda r: [
            gaussian_integers(r, 64, np.complex64),
            gaussian_integers(r, 64, np.complex128),
            zeros((64, 3), np.complex128),
            zeros(64, f32),
        ],
    ),
    case(
        "language.py",
        "mandelbrot",
        (3, 4),
        (16, 8),
        lambda r: [zeros((32, 48), u8), f64(1 / 16), i32(20)],
    ),
    case(
        "warps.py",
        "atomic_histogram",
        4,
        96,
        lambda r: [reals(r, 5000, 0, 0.999), zeros((4, 8), u32)],
    ),
    case(
        "warps.py",
        "atomic_kinds",
        2,
        64,
        lambda r: [
            ints(r, 128),
            starting([np.nan], reals(r, 128, dtype=f64)),
            np.array([0, 0, 0, 0, 0, -1], i32),
            zeros(2, u32),
            zeros(2, f64),
            ints(r, 128, 0, 3),
            zeros((128, 2)),
        ],
    ),
    case(
        "warps.py",
        "shuffles",
        1,
        64,
        lambda r: [ints(r, 64), reals(r, 64), zeros((64, 3), i64), zeros((64, 2), f64)],
    ),
    case("warps.py", "block_scan", 2, 160, lambda r: [ints(r, 320), zeros(320)]),
    case(
        "warps.py", "votes_and_matches", 1, 96, lambda r: [ints(r, 96, 0, 6), zeros((96, 8), u32)]
    ),
    case("warps.py", "barrier_votes", 2, 80, lambda r: [ints(r, 160), zeros((160, 3))]),
    case(
        "warps.py",
        "bit_intrinsics",
        1,
        64,
        lambda r: [
            starting([6, 0, 1, 2**31], bits(r, 64) >> ints(r, 64, 0, 30, u32)),
            starting([0, 2**63, 2**40], bits(r, 64, u64) >> ints(r, 64, 0, 60, u64)),
            zeros((64, 9), u64),
        ],
    ),
]
