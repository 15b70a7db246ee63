"""Asynchronous copies, mbarriers and tensor-core instructions."""

import numpy as np

from tests.support.recorded_inputs import bf16, bits, case, ints, reals, starting, zeros

i8 = np.int8
u8 = np.uint8
u16 = np.uint16
i32 = np.int32
u32 = np.uint32
f16 = np.float16
f32 = np.float32


def routed(_):
    r = np.random.RandomState(7)  # both ways of gathering get the same rows
    return [reals(r, 40 * 32), starting([3, -1, 3], ints(r, 64, -1, 40)), np.ones(2048, f32)]


def small(r, n, dtype=f32):
    return ints(r, n, -8, 9, dtype)


CASES = [
    case("copies.cu", "cp_async_sizes", 1, 64, lambda r: [bits(r, 256, i32), zeros(704)]),
    case(
        "copies.cu",
        "cp_async_zero_fill",
        1,
        32,
        lambda r: [bits(r, 336, u8), zeros(1536, u8), i32(330)],
    ),
    case("copies.cu", "cp_async_groups", 1, 64, lambda r: [ints(r, 192), zeros(192)]),
    case(
        "copies.cu",
        "cp_async_pipeline",
        2,
        64,
        lambda r: [ints(r, 2 * 8 * 256), zeros(128, u32), i32(8)],
    ),
    case("copies.cu", "gather_rows_async", 4, 128, routed),
    case("copies.cu", "gather_rows_plain", 4, 128, routed),
    case("copies.cu", "mbarrier_phases", 1, 96, lambda r: [ints(r, 96), zeros(96)]),
    case("copies.cu", "mbarrier_producer_consumer", 1, 64, lambda r: [ints(r, 224), zeros(224)]),
    case("copies.cu", "bulk_to_shared", 1, 128, lambda r: [ints(r, 768), zeros(384)]),
    case("copies.cu", "bulk_to_global", 2, 128, lambda r: [ints(r, 256), zeros(512)]),
    case("copies.cu", "elect_one", 1, 64, lambda r: [ints(r, 64), zeros(198)]),
    case(
        "matrices.cu",
        "ldmatrix_shapes",
        1,
        32,
        lambda r: [np.arange(1, 257, dtype=u16), zeros(1536, u16)],
    ),
    case(
        "matrices.cu",
        "stmatrix_shapes",
        1,
        32,
        lambda r: [np.arange(1, 257, dtype=u16), zeros(1536, u16)],
    ),
    case(
        "matrices.cu",
        "mma_f16",
        1,
        64,
        lambda r: [small(r, 512, f16), small(r, 256, f16), small(r, 256), small(r, 256, f16)],
    ),
    case(
        "matrices.cu",
        "mma_bf16",
        1,
        64,
        lambda r: [bf16(small(r, 512)), bf16(small(r, 256)), small(r, 256)],
    ),
    case("matrices.cu", "mma_tf32", 1, 64, lambda r: [small(r, 256), small(r, 128), small(r, 256)]),
    case(
        "matrices.cu",
        "mma_s8",
        1,
        64,
        lambda r: [bits(r, 1024, i8), bits(r, 512, i8), ints(r, 256)],
    ),
    case(
        "matrices.cu",
        "wmma_matmul",
        1,
        128,
        lambda r: [small(r, 1536, f16), small(r, 1536, f16), small(r, 1024)],
    ),
]
