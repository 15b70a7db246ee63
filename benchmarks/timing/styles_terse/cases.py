"""Tuned kernels, written tersely.

The `capped` variants spill because of their launch bounds.
"""

import numpy as np
from workloads import alike, family, integers, uniform, zeros

f16, f64, i8, i32 = np.float16, np.float64, np.int8, np.int32
K, M = 1 << 10, 1 << 20


def sparse(rng, n=24 * K):
    start = np.r_[0, integers(rng, 2, 40, n).cumsum()].astype(i32)
    col = integers(rng, 0, n, start[-1])
    return [start, col, uniform(rng, col.size), uniform(rng, n, 64), zeros(n, 64)]


def batch(rng, count=40 * K):
    return [uniform(rng, 8, 8, count, dtype=f64) + 9 * np.eye(8)[..., None], i32(count)]


def image(rng, size=20 * M):
    return [
        rng.normal(120, 30, size).clip(0, 255).astype(np.uint8),
        zeros(256, dtype=i32),
        i32(size // 16),
    ]


def rows(count, length, high):
    return lambda r: [integers(r, 0, high, count, length), zeros(count, length, dtype=i32)]


CASES = [
    *family(
        "ladder",
        lambda r: [
            uniform(r, 2048, 96),
            uniform(r, 96, 1024),
            zeros(2048, 1024),
            i32(1024),
            i32(96),
        ],
        {"outer": ((16, 32), 256), **alike("warps capped", (8, 16)), "async": ((8, 32), 128)},
        "gemm.cu",
    ),
    *family(
        "halves",
        lambda r: [*uniform(r, 2, 2048, 512, dtype=f16), zeros(2048, 2048), i32(2048), i32(64)],
        {"wmma": ((32, 32), 128), **alike("mma capped", (16, 16))},
        "gemm.cu",
    ),
    *family(
        "quantised",
        lambda r: [
            *integers(r, -128, 128, 2, 2048, 256, dtype=i8),
            zeros(2048, 2048, dtype=i32),
            i32(2048),
            i32(16),
        ],
        alike("dp4a mma", (16, 16)),
        "gemm.cu",
    ),
    *family(
        "heads",
        lambda r: [*uniform(r, 3, 64, 384, 64, dtype=f16), zeros(64, 384, 64), i32(384)],
        alike("free capped", (6, 64), 128),
        "gemm.cu",
    ),
    *family(
        "cross",
        lambda r: [uniform(r, 384 * 128, 32), *uniform(r, 2, 64, 32), zeros(384 * 128, 32)],
        {**alike("thread capped", 384, 128), "pair": (768, 128)},
        "gemm.cu",
    ),
    *family(
        "standard",
        lambda r: [uniform(r, 2560, 2048), uniform(r, 2048), zeros(2560, 2048)],
        {"block": (2560, 256), **alike("warp capped", 640, 128)},
        "fields.cu",
    ),
    *family(
        "logits",
        lambda r: [uniform(r, 640, 8192) * 6, zeros(640, 8192), i32(2048)],
        {"online": (640, 256), "held": (640, 512)},
        "fields.cu",
    ),
    *family(
        "filter",
        lambda r: [uniform(r, 1798, 1800), uniform(r, 7, 7), zeros(1792, 1792), i32(1792)],
        {"strip": ((56, 28), 256), **alike("patch capped", (14, 56), 128)},
        "fields.cu",
    ),
    *family(
        "seismic",
        lambda r: [uniform(r, 104, 136, 264), zeros(96, 128, 256), i32(12)],
        {"tile": ((8, 8, 8), (32, 16)), **alike("vector capped", (2, 32, 8), (32, 4))},
        "fields.cu",
    ),
    *family("factor", batch, {"free": (640, 64), "capped": (320, 128)}, "fields.cu"),
    *family(
        "runs",
        rows(1024, 1024, 1 << 30),
        {**alike("network capped", 256, 128), "merge": (1024, 128)},
        "keys.cu",
    ),
    *family(
        "cumulate", rows(1280, 4096, 100), {"raking": (1280, 256), "carry": (640, 64)}, "keys.cu"
    ),
    *family(
        "total",
        lambda r: [integers(r, 0, 100, 12 * M), zeros(1, dtype=i32), i32(3 * M)],
        {"redux": (528, 512), "unrolled": (3072, 256)},
        "keys.cu",
    ),
    *family("neighbours", sparse, {"shuffle": (3072, 256), "subwarp": (1536, 128)}, "keys.cu"),
    *family("shades", image, {"warps": (792, 256), "lanes": (264, 1024)}, "keys.cu"),
    *family("walsh", rows(2048, 2048, 100), alike("free capped", 256), "keys.cu"),
]
