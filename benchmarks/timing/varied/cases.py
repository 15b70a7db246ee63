"""A blind test of kinds that the other groups lack: see docs/timing-accuracy.md."""

from functools import partial

import numpy as np
from workloads import alike, family, integers, uniform, zeros

i32, u8, u32, u64, f64 = np.int32, np.uint8, np.uint32, np.uint64, np.float64
science, discrete = partial(family, source="science.cu"), partial(family, source="discrete.cu")
CASES = [
    *science(
        "lattice", lambda r: [uniform(r, 9 << 18), zeros(9 << 18)], alike("cells planes", 1024)
    ),
    *science(
        "wave",
        lambda r: [uniform(r, 132**3, dtype=f64), zeros(132**3, dtype=f64), i32(32)],
        {"point": ((4, 16, 128), (32, 8)), "column": ((4, 16, 4), (32, 8))},
    ),
    *science("fft", lambda r: [uniform(r, 1056, 1024)], alike("reversed stockham", 1056)),
    *science(
        "layer",
        lambda r: [uniform(r, 16, 130, 130), uniform(r, 16, 9, 16), zeros(1 << 18), i32(16)],
        {"one": ((64, 16), 256), "eight": ((128, 2), 128)},
    ),
    *science(
        "bilateral",
        lambda r: [integers(r, 0, 256, 1 << 17, dtype=u8), zeros(1 << 17), i32(3)],
        alike("computed table", 512),
    ),
    *science(
        "deposit",
        lambda r: [uniform(r, 1 << 17), zeros(64), i32(1 << 17)],
        alike("global shared double", 132),
    ),
    *science(
        "kepler", lambda r: [uniform(r, 2, 135168), zeros(135168)], alike("float double", 528)
    ),
    *science(
        "eigen",
        lambda r: [uniform(r, 64, 67584), zeros(67584), i32(32)],
        alike("free bounded", 264),
    ),
    *science(
        "running",
        lambda r: [uniform(r, 4096, 256), zeros(4096, 256), i32(256)],
        {"thread": (64, 64), "warp": (512, 256)},
    ),
    *discrete(
        "cipher",
        lambda r: [integers(r, 0, 2**32, 67584, dtype=u32), i32(12)],
        alike("constant shared", 264),
    ),
    *discrete(
        "sha",
        lambda r: [integers(r, 0, 2**32, 16, 135168, dtype=u32), zeros(135168, dtype=u32)],
        alike("rolled unrolled", 528),
    ),
    *discrete(
        "frontier",
        lambda r: [
            integers(r, 0, 1 << 18, 1 << 18, 12),
            integers(r, 0, 5, 1 << 18),
            zeros(1 << 18, dtype=i32),
            i32(12),
        ],
        alike("down up", 1024),
    ),
    *discrete(
        "insert",
        lambda r: [integers(r, 1, 2**32, 6, 65536, dtype=u32), zeros(1 << 19, dtype=u32)],
        alike("global shared", 256),
    ),
    *discrete(
        "knapsack",
        lambda r: [integers(r, 1, 24, 8448, 16, 2), zeros(8448, dtype=i32), i32(16)],
        {"thread": (132, 64), "block": (8448, 64)},
    ),
    *discrete(
        "digits",
        lambda r: [integers(r, 0, 2**32, 1 << 19, dtype=u64), zeros(1 << 19, dtype=i32), i32(7)],
        alike("narrow wide fixed", 2048),
    ),
    *discrete(
        "interpret",
        lambda r: [integers(r, 0, 8, 32, 67584, dtype=u8), zeros(67584), i32(32)],
        alike("thread warp", 264),
    ),
    *discrete(
        "peaks",
        lambda r: [np.sort(integers(r, 0, 1 << 16, 1 << 20)), uniform(r, 1 << 20), zeros(1 << 16)],
        alike("swap atomic matched", 4096),
    ),
    *discrete("sieve", lambda _: [zeros(264 << 14, dtype=u8), i32(65)], alike("bytes bits", 264)),
    *discrete("order", lambda r: [integers(r, 0, 256, 528, 256)], alike("swaps radix", 528)),
    *discrete("choose", lambda r: [integers(r, 0, 8, 33792)], alike("calls stack", 132)),
]
