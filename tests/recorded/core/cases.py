"""CUDA C++ kernels: warp primitives, control flow, arithmetic, memory and whole algorithms."""

import numpy as np

from tests.support.recorded_inputs import bf16, bits, case, ints, reals, spread, starting, zeros

i8 = np.int8
u8 = np.uint8
i16 = np.int16
u16 = np.uint16
i32 = np.int32
u32 = np.uint32
i64 = np.int64
u64 = np.uint64
f16 = np.float16
f32 = np.float32
f64 = np.float64


def pairs(values):
    """Two arrays that hold every ordered pair of the values."""
    return [np.repeat(values, len(values)), np.tile(values, len(values))]


INF, NAN = np.inf, np.nan
WORDS = np.array(
    [
        0,
        1,
        2,
        7,
        -1,
        -2,
        -7,
        255,
        2**16,
        2**23,
        2**24 - 1,
        2**31 - 1,
        -(2**31),
        1 - 2**31,
        123456789,
        -987654321,
    ],
    i32,
)
LONGS = np.array(
    [
        0,
        1,
        3,
        -1,
        -3,
        10,
        2**31,
        2**32 - 1,
        2**32,
        -(2**32),
        2**53 + 1,
        2**63 - 1,
        -(2**63),
        2**24 + 1,
        0x123456789ABCDEF,
        -0xFEDCBA987654321,
    ],
    i64,
)
ROUNDING = [
    0,
    -0.0,
    0.5,
    -0.5,
    1.5,
    2.5,
    -2.5,
    0.49999997,
    127.5,
    -128.5,
    255.5,
    32767.5,
    65504,
    65519.9,
    65520,
    2**31,
    -(2**31),
    2**31 - 128,
    2**32,
    2**63,
    -(2**63),
    2**64,
    1e-45,
    -1e-45,
    2**-25,
    2**-24,
    1 + 2**-11,
    1 + 2**-8,
    3.4e38,
    INF,
    -INF,
    NAN,
]
MASKS = [0xFFFFFFFF, 0xFFFF, 0xFFFF0000, 0x55555555, 0x80000001, 0x400, 0x0F0F00F1, 0xFFFFFFFE]
COUNTS = [0, 1, 7, 15, 16, 17, 31, 32, 33, 63, 64, 65, 255, 256, 2**31, 2**32 - 1]


def edges(dtype):
    f = np.finfo(dtype)
    tiny = [f.smallest_subnormal, f.smallest_subnormal - f.tiny, f.tiny, f.eps / 2]
    return np.array(
        [0, -0.0, 1, -1, 1 + f.eps, 1 / 3, -2.5, *tiny, f.max, -f.max, INF, -INF, NAN], dtype
    )


def edge_triples(r, dtype):
    return [*pairs(edges(dtype)), r.choice(edges(dtype), 256)]


def random_triples(r, dtype):
    a, b, c = (spread(r, 256, -6, 6, dtype) for _ in range(3))
    c[::4] = -(a * b)[::4]  # a fused multiply-add then returns the product's rounding error
    return [a, b, c]


def rounded(triples, dtype):
    return lambda r: [*triples(r, dtype), *(zeros(2048, dtype) for _ in range(3))]


def atomic_cells(r, n):
    words = np.array([5, 0, 2**32 - 1, 0, 0, 0, 2**32 - 1, 0, 9, 3, 100, 1], u32)
    return [bits(r, n), words, zeros(4, u64), zeros(4, f32), zeros(4, f64)]


def bf16_triples(r):
    values = bf16(
        [
            0,
            -0.0,
            1,
            -1,
            1.0078125,
            1 / 3,
            -2.5,
            1e-40,
            -1.1e-38,
            1.2e-38,
            2**-8,
            3.39e38,
            -3.39e38,
            INF,
            -INF,
            NAN,
        ]
    )
    return [*pairs(values), bf16(spread(r, 256, -9, 3))]


CASES = [
    case("warp.cu", "shfl_idx", 1, 32, lambda r: [bits(r, 32, i32), zeros(1440)]),
    case(
        "warp.cu",
        "shfl_up_down",
        1,
        32,
        lambda r: [
            bits(r, 32, i32),
            np.array([0, 1, 3, 16, 31, 32, 33, 2**32 - 1], u32),
            zeros(1440),
            zeros(1440),
        ],
    ),
    case("warp.cu", "shfl_xor", 1, 32, lambda r: [reals(r, 32), zeros(1600, f32)]),
    case(
        "warp.cu",
        "shfl_clamp_and_predicate",
        1,
        32,
        lambda r: [
            bits(r, 32, i32),
            np.array([0, 31, 10, 0x1800, 0x181F, 0x1005, 0x1C1F, 0x051F], i32),
            zeros(2048),
            zeros(2048),
        ],
    ),
    case(
        "warp.cu",
        "shfl_wide_types",
        1,
        64,
        lambda r: [
            bits(r, 64, i64),
            reals(r, 64, dtype=f64),
            reals(r, 128, dtype=f16),
            zeros(128, i64),
            zeros(128, f64),
            zeros(256, f16),
        ],
    ),
    case(
        "warp.cu",
        "shfl_member_masks",
        1,
        32,
        lambda r: [bits(r, 32, i32), np.array(MASKS, u32), zeros(544)],
    ),
    case("warp.cu", "shfl_ragged_block", 2, (9, 5), lambda r: [ints(r, 90), zeros(270)]),
    case("warp.cu", "shfl_both_sides", 1, 64, lambda r: [ints(r, 64, 0), zeros(64), zeros(66)]),
    case("warp.cu", "votes", 1, 64, lambda r: [ints(r, 64), zeros(1280, u32)]),
    case(
        "warp.cu",
        "matches",
        1,
        64,
        lambda r: [
            ints(r, 64, -2, 4),
            r.choice(np.array([0, -0.0, NAN, 1.5], f32), 64),
            zeros(576, u32),
        ],
    ),
    case("warp.cu", "redux", 1, 64, lambda r: [bits(r, 64), zeros(2048, u32)]),
    case("warp.cu", "syncwarp_in_branches", 1, 64, lambda r: [ints(r, 64), zeros(64)]),
    case("control.cu", "barrier_reductions", 2, 100, lambda r: [ints(r, 200), zeros(1800)]),
    case("control.cu", "named_barriers", 1, 160, lambda r: [ints(r, 192), zeros(160)]),
    case(
        "control.cu", "exit_before_barrier", 3, 128, lambda r: [ints(r, 301), zeros(301), i32(301)]
    ),
    case("control.cu", "divergent_loops", 1, 96, lambda r: [ints(r, 96, 1), zeros(288)]),
    case(
        "control.cu",
        "divergent_switch",
        1,
        64,
        lambda r: [ints(r, 1536, 0, 12, u8), zeros(128, u32)],
    ),
    case("control.cu", "spin_lock_in_warp", 2, 64, lambda r: [ints(r, 128), zeros(4)]),
    case("control.cu", "block_flag_chain", 4, 64, lambda r: [ints(r, 256), zeros(256), zeros(4)]),
    case(
        "integers.cu",
        "multiply_32",
        1,
        256,
        lambda r: [*pairs(WORDS), zeros(2048, u32), zeros(512, u64)],
    ),
    case("integers.cu", "multiply_64", 1, 256, lambda r: [*pairs(LONGS), zeros(2048, u64)]),
    case(
        "integers.cu",
        "div_rem",
        1,
        256,
        lambda r: [*pairs(WORDS), *pairs(LONGS), zeros(2048), zeros(2048, i64)],
    ),
    case(
        "integers.cu",
        "shifts",
        1,
        256,
        lambda r: [
            starting(LONGS[[1, 3, 6, 12]], bits(r, 16, i64)),
            np.array(COUNTS, u32),
            zeros(2048, u32),
            zeros(768, u64),
        ],
    ),
    case(
        "integers.cu",
        "bit_fields",
        1,
        121,
        lambda r: [
            bits(r, 121),
            bits(r, 121),
            *pairs(np.array([0, 1, 4, 8, 13, 24, 31, 32, 33, 64, 255], u32)),
            zeros(1936, u32),
        ],
    ),
    case(
        "integers.cu",
        "bit_counts",
        1,
        128,
        lambda r: [starting(LONGS, bits(r, 128, i64) >> ints(r, 128, 0, 60)), zeros(1664, u32)],
    ),
    case(
        "integers.cu",
        "carry_chains",
        1,
        256,
        lambda r: [*pairs(WORDS), zeros(2048, u32), zeros(512, u64)],
    ),
    case(
        "integers.cu",
        "packed_integers",
        1,
        128,
        lambda r: [
            starting(WORDS, bits(r, 128, i32)),
            starting(WORDS[::-1], bits(r, 128, i32)),
            zeros(2048, u32),
        ],
    ),
    case(
        "integers.cu",
        "narrow_integers",
        1,
        256,
        lambda r: [
            np.arange(256).astype(i8),
            bits(r, 256, u8),
            bits(r, 256, i16),
            bits(r, 256, u16),
            zeros(768, i8),
            zeros(1024, i16),
            zeros(1024),
        ],
    ),
    case("floats.cu", "f32_rounded", 1, 256, rounded(edge_triples, f32), "f32_rounded_edges"),
    case("floats.cu", "f32_rounded", 1, 256, rounded(random_triples, f32), "f32_rounded_random"),
    case("floats.cu", "f64_rounded", 1, 256, rounded(edge_triples, f64), "f64_rounded_edges"),
    case("floats.cu", "f64_rounded", 1, 256, rounded(random_triples, f64), "f64_rounded_random"),
    case(
        "floats.cu",
        "f32_select_and_flush",
        1,
        256,
        lambda r: [*pairs(edges(f32)), zeros(2048, f32), zeros(1536, f32), zeros(256)],
    ),
    case(
        "floats.cu",
        "float_to_integer",
        1,
        128,
        lambda r: [
            starting(ROUNDING, spread(r, 128, -2, 36)),
            starting(ROUNDING, spread(r, 128, -2, 66, f64)),
            zeros(2048),
            zeros(2048, i64),
            zeros(512),
            zeros(640, f32),
        ],
    ),
    case(
        "floats.cu",
        "integer_to_float",
        1,
        128,
        lambda r: [
            starting(LONGS, bits(r, 128, i64) >> ints(r, 128, 0, 40)),
            zeros(2048, f32),
            zeros(1280, f64),
        ],
    ),
    case(
        "floats.cu",
        "float_to_narrower",
        1,
        256,
        lambda r: [
            starting(ROUNDING, spread(r, 256, -27, 18)),
            starting(
                [*ROUNDING, 1e39, -1e-46, 1 + 2**-24, 1 + 2**-11 + 2**-40],
                spread(r, 256, -27, 18, f64),
            ),
            zeros(1792, f16),
            zeros(1280, f32),
            zeros(1024, f32),
            zeros(512, u16),
        ],
    ),
    case(
        "floats.cu",
        "f16_arithmetic",
        1,
        256,
        lambda r: [
            *pairs(edges(f16)),
            spread(r, 256, -16, 4, f16),
            zeros(2048, f16),
            zeros(2048, f16),
            zeros(512),
        ],
    ),
    case(
        "floats.cu",
        "bf16_arithmetic",
        1,
        256,
        lambda r: [*bf16_triples(r), zeros(2048, f32), zeros(2048, f32), zeros(512)],
    ),
    case(
        "floats.cu",
        "libm_trig_f32",
        1,
        256,
        lambda r: [starting(edges(f32), spread(r, 256, -8, 40)), zeros(512, f32)],
    ),
    case(
        "floats.cu",
        "libm_trig_f64",
        1,
        256,
        lambda r: [
            starting([*edges(f64), 1e22, 1e300], spread(r, 256, -8, 90, f64)),
            zeros(512, f64),
        ],
    ),
    case(
        "floats.cu",
        "libm_f32",
        1,
        256,
        lambda r: [
            starting([0, INF, -INF, NAN], reals(r, 256, -20, 20)),
            starting([1, 2, 0, -1, INF, 0, -3], reals(r, 256, 0.01, 50)),
            zeros(2048, f32),
        ],
        rtol=2e-6,
    ),
    case(
        "floats.cu",
        "libm_f64",
        1,
        256,
        lambda r: [
            reals(r, 256, -200, 200, f64),
            starting([1, 0, -1, INF], reals(r, 256, 0.01, 50, f64)),
            zeros(1536, f64),
        ],
        rtol=2e-15,
    ),
    case(
        "floats.cu",
        "approximate",
        1,
        256,
        lambda r: [reals(r, 256, -3, 3), reals(r, 256, 0.01, 100), zeros(2048, f32)],
        rtol=2e-6,
        atol=1e-6,
    ),
    case("memory.cu", "atomics_global", 3, 96, lambda r: atomic_cells(r, 288)),
    case("memory.cu", "atomics_shared", 1, 160, lambda r: atomic_cells(r, 160)),
    case(
        "memory.cu",
        "atomics_returned",
        1,
        256,
        lambda r: [
            ints(r, 256, 0, 9, u32),
            zeros(1536, u32),
            *pairs(edges(f32)),
            np.tile(edges(f32), 16),
            zeros(20, f16),
            ints(r, 256, 0, 2, u16),
        ],
    ),
    case(
        "memory.cu",
        "vector_access",
        1,
        64,
        lambda r: [bits(r, 256), zeros(256, u32), zeros(256, u16), zeros(256, u8), zeros(128, u64)],
    ),
    case("memory.cu", "local_arrays", 1, 70, lambda r: [ints(r, 1400), zeros(1400)]),
    case("memory.cu", "initialised_tables", 1, 64, lambda r: [zeros(256), zeros(128, f64)]),
    case("memory.cu", "generic_pointers", 1, 64, lambda r: [ints(r, 128), zeros(320)]),
    case(
        "memory.cu",
        "calls_and_recursion",
        1,
        64,
        lambda r: [ints(r, 64), zeros(192), zeros(64, f64)],
    ),
    case(
        "memory.cu",
        "dynamic_shared",
        2,
        128,
        lambda r: [ints(r, 128), zeros(256), i32(7000)],
        shared_bytes=70000,
    ),
    case("memory.cu", "geometry_3d", (3, 2, 2), (5, 4, 3), lambda r: [zeros(1440, u32)]),
    case(
        "algorithms.cu",
        "reduction",
        24,
        256,
        lambda r: [reals(r, 100003), zeros(24, f32), i32(100003)],
    ),
    case("algorithms.cu", "blelloch_scan", 3, 256, lambda r: [ints(r, 1536), zeros(1536)]),
    case(
        "algorithms.cu",
        "transpose",
        (2, 2),
        (32, 8),
        lambda r: [reals(r, 37 * 53), zeros(37 * 53, f32), i32(37), i32(53)],
    ),
    case(
        "algorithms.cu",
        "histogram",
        10,
        192,
        lambda r: [bits(r, 50000, u8) & bits(r, 50000, u8), zeros(256, u32), i32(50000)],
    ),
    case("algorithms.cu", "bitonic_sort", 2, 1024, lambda r: [ints(r, 2048)]),
    case(
        "algorithms.cu",
        "tiled_matmul",
        (3, 3),
        (16, 16),
        lambda r: [
            reals(r, 40 * 70),
            reals(r, 70 * 45),
            zeros(1800, f32),
            i32(40),
            i32(45),
            i32(70),
        ],
    ),
    case(
        "algorithms.cu",
        "stream_compaction",
        1,
        256,
        lambda r: [ints(r, 2000), zeros(2000), zeros(1), i32(2000)],
    ),
    case(
        "algorithms.cu",
        "softmax",
        4,
        128,
        lambda r: [reals(r, 1600, -8, 8), zeros(1600, f32), i32(100)],
        rtol=2e-6,
    ),
    case(
        "algorithms.cu",
        "exchange_through_shared",
        1,
        128,
        lambda r: [np.arange(512, dtype=i32) * 100, zeros(512), zeros(512)],
    ),
    case(
        "algorithms.cu",
        "exchange_through_shuffles",
        1,
        128,
        lambda r: [np.arange(512, dtype=i32) * 100, zeros(512), zeros(512)],
    ),
    case("compiled.cu", "fused_by_ptxas", 1, 64, lambda r: [reals(r, 512), zeros(128, f32)]),
    case("compiled.cu", "masks_after_joins", 1, 64, lambda r: [ints(r, 64), zeros(256, u32)]),
]
