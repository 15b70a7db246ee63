"""Thirty-nine workloads in fifteen families. The model was built with these in view."""

import numpy as np
from workloads import family, integers, uniform

f32, f64, i32, u32 = np.float32, np.float64, np.int32, np.uint32
CASES = []


def lists(rng, nodes=1 << 20):
    order = rng.permutation(nodes)
    table = np.empty((nodes, 2), i32)
    table[order, 0] = np.roll(order, -1)
    table[:, 1] = integers(rng, 0, 1000, nodes)
    return [table, order[:: nodes // 2048].astype(i32), np.zeros(2048, i32), i32(96)]


def graphs(rng):
    lengths = integers(rng, 1, 1000, 560, 32, 32)
    lengths[:, range(32), range(32)] = 0
    return [lengths]


CASES += family(
    "transpose",
    lambda r: [uniform(r, 2048, 2048), np.zeros((2048, 2048), f32), i32(2048)],
    dict.fromkeys(["naive", "tiled", "padded"], ((64, 64), (32, 8))),
)
CASES += family(
    "reduce",
    lambda r: [integers(r, -1000, 1000, 5120 * 256), np.zeros(5120, i32)],
    dict.fromkeys(["divergent", "strided", "sequential", "shuffle"], (5120, 256)),
)
CASES += family(
    "sgemm",
    lambda r: [
        uniform(r, 512, 160),
        uniform(r, 160, 512),
        np.zeros((512, 512), f32),
        i32(512),
        i32(160),
    ],
    {"naive": ((32, 32), (16, 16)), "tiled": ((32, 32), (16, 16)), "registers": ((8, 8), (16, 16))},
)
CASES += family(
    "exchange",
    lambda r: [integers(r, 0, 2**32, 528 * 1024, dtype=u32), np.zeros(528 * 1024, u32), i32(14)],
    dict.fromkeys(["shared", "padded", "shuffle"], (528, 128)),
)
CASES += family(
    "gather",
    lambda r: [
        uniform(r, 6144, 1024),
        r.permutation(6144)[: 132 * 32].astype(i32),
        uniform(r, 132 * 32),
        np.zeros((132, 1024), f32),
        i32(1024),
    ],
    dict.fromkeys(["plain", "batched", "async", "pipelined"], (132, 128)),
)
CASES += family(
    "epilogue",
    lambda r: [uniform(r, 4096), uniform(r, 3072), np.zeros((4096, 3072), np.float16), i32(3072)],
    dict.fromkeys(["direct", "staged", "padded"], ((48, 64), 128)),
)
CASES += family(
    "saxpy",
    lambda r: [uniform(r, 6 << 20), uniform(r, 6 << 20), f32(1.5), i32(6 << 20)],
    {"scalar": (24576, 256), "vector": (1056, 256)},
)
CASES += family("walk", lists, {"one": (64, 32), "four": (16, 32)})
CASES += family(
    "chebyshev",
    lambda r: [
        uniform(r, 256, dtype=f64),
        uniform(r, 135168, dtype=f64),
        np.zeros(135168),
        i32(256),
    ],
    {"one": (528, 256), "four": (264, 128)},
)
CASES += family(
    "fourier",
    lambda r: [uniform(r, 192, 4), uniform(r, 48 * 512, 4), np.zeros((48 * 512, 2), f32), i32(192)],
    dict.fromkeys(["accurate", "fast"], (48, 512)),
)
CASES += family(
    "tally",
    lambda r: [integers(r, 0, 16, 3 << 18), integers(r, 1, 100, 3 << 18), np.zeros(16, i32)],
    dict.fromkeys(["global", "warp", "block"], (6144, 128)),
)
CASES += family(
    "gcd",
    lambda r: [*integers(r, 1, 2**32, 2, 1 << 18, dtype=u32), np.zeros(1 << 18, u32)],
    dict.fromkeys(["euclid", "binary"], (1024, 256)),
)
CASES += family("floyd", graphs, {"cell": (560, (32, 32)), "strip": (560, (32, 4))})
CASES += family(
    "embedding",
    lambda r: [
        uniform(r, 8192, 128),
        integers(r, 0, 8192, 4096, 40),
        np.zeros((4096, 128), f32),
        i32(40),
    ],
    {"scalar": (4096, 128), "vector": (1024, 128)},
)
CASES += family(  # 140 blocks on 132 SMs: eight SMs have twice the work of the others
    "kmeans",
    lambda r: [
        uniform(r, 16, 140 * 384),
        uniform(r, 48, 16),
        np.zeros(140 * 384, i32),
        i32(140 * 384),
        i32(48),
    ],
    dict.fromkeys(["global", "shared"], (140, 384)),
)
