"""Thin kernels over CUB, cooperative groups and libcu++, and the PTX that Triton 3.6.0 emits."""

import numpy as np

from tests.support.recorded_inputs import case, ints, reals, spread, starting, zeros

u8 = np.uint8
i32 = np.int32
u32 = np.uint32
f16 = np.float16
f32 = np.float32
f64 = np.float64


def triton(kernel, grid, args, **options):
    """Four warps, and null for the two scratch pointers that Triton appends."""
    name = f"triton_{kernel}"
    return case(f"{name}.ptx", kernel, grid, 128, lambda r: [*args(r), None, None], name, **options)


def exchanged(n):
    return lambda r: [np.arange(1, n + 1, dtype=i32), zeros(n), zeros(n)]


CASES = [
    case("cub_warp.cu", "warp_exchange_shared", 1, 64, exchanged(256)),
    case("cub_warp.cu", "warp_exchange_shuffle", 1, 64, exchanged(512)),
    case(
        "cub_warp.cu",
        "warp_scan",
        1,
        64,
        lambda r: [ints(r, 64), reals(r, 64), zeros(192), zeros(64, f32)],
    ),
    case(
        "cub_warp.cu",
        "warp_reduce",
        1,
        64,
        lambda r: [ints(r, 64), reals(r, 64, dtype=f64), zeros(66), zeros(2, f64)],
    ),
    case("cub_warp.cu", "warp_merge_sort", 1, 64, lambda r: [ints(r, 256)]),
    case("cub_block.cu", "block_reduce_warps", 5, 128, lambda r: [reals(r, 1920), zeros(5, f32)]),
    case("cub_block.cu", "block_reduce_raking", 5, 128, lambda r: [reals(r, 1920), zeros(5, f32)]),
    case("cub_block.cu", "block_scan_raking", 1, 128, lambda r: [ints(r, 512), zeros(513)]),
    case("cub_block.cu", "block_scan_warps", 1, 128, lambda r: [ints(r, 512), zeros(513)]),
    case(
        "cub_block.cu",
        "block_radix_sort",
        1,
        128,
        lambda r: [starting([0, -0.0, np.inf, -np.inf, 1, 1], spread(r, 512, -9, 9)), zeros(512)],
    ),
    case(
        "cub_block.cu",
        "block_load_store_transposed",
        3,
        64,
        lambda r: [ints(r, 777), zeros(777), i32(777)],
    ),
    case(
        "cub_block.cu",
        "block_histogram_atomic",
        1,
        128,
        lambda r: [ints(r, 512, 0, 64, u8), zeros(64, u32)],
    ),
    case(
        "cub_block.cu",
        "block_histogram_sort",
        1,
        128,
        lambda r: [ints(r, 512, 0, 64, u8), zeros(64, u32)],
    ),
    case("groups.cu", "cg_tiled_partition", 1, 64, lambda r: [ints(r, 64), zeros(448)]),
    case(
        "groups.cu",
        "cg_reduce",
        1,
        128,
        lambda r: [ints(r, 128), reals(r, 128), zeros(256), zeros(128, f32)],
    ),
    case("groups.cu", "cg_scans", 1, 64, lambda r: [ints(r, 64), zeros(192)]),
    case("groups.cu", "cg_memcpy_async", 3, 64, lambda r: [ints(r, 450), zeros(450), i32(150)]),
    case("groups.cu", "atomic_ref", 2, 64, lambda r: [ints(r, 128), zeros(4), zeros(1, f32)]),
    case("groups.cu", "pipeline_of_block", 1, 64, lambda r: [ints(r, 320), zeros(320), i32(5)]),
    case("groups.cu", "barrier_with_memcpy", 1, 128, lambda r: [ints(r, 128), zeros(128)]),
    triton(
        "vector_add", 4, lambda r: [reals(r, 1900), reals(r, 1900), zeros(1900, f32), i32(1900)]
    ),
    triton(
        "softmax",
        8,
        lambda r: [reals(r, 1600, -6, 6), zeros(1600, f32), i32(200)],
        shared_bytes=16,
        rtol=4e-6,
    ),
    triton(
        "layernorm",
        5,
        lambda r: [
            reals(r, 2000, dtype=f16),
            reals(r, 400),
            reals(r, 400),
            zeros(2000, f32),
            i32(400),
        ],
        shared_bytes=2048,
        rtol=2e-6,
        atol=2e-6,
    ),
    triton("cumsum", 2, lambda r: [ints(r, 2048), zeros(2048)], shared_bytes=32),
    triton(
        "dot",
        1,
        lambda r: [ints(r, 5120, -8, 9, f16), ints(r, 5120, -8, 9, f16), zeros(1024, f32), i32(5)],
        shared_bytes=8192,
    ),
]
