"""A blind test of selection, sampling and merging: see docs/timing-accuracy.md."""

from functools import partial

import numpy as np
from workloads import family, integers, uniform, zeros

i32, u8, u32 = np.int32, np.uint8, np.uint32
pair = partial(family, source="kernels.cu")
CASES = [
    *pair(
        "smallest",
        lambda r: [uniform(r, 128, 33792), zeros(33792), i32(128)],
        dict.fromkeys(["insertion", "chain"], (132, 256)),
    ),
    *pair(
        "darts",
        lambda _: [zeros(67584, dtype=u32), i32(128)],
        dict.fromkeys(["linear", "mixed"], (264, 256)),
    ),
    *pair(
        "turn",
        lambda r: [uniform(r, 1280, 1280), zeros(1280, 1280), i32(1280)],
        {"rows": ((5, 1280), 256), "tiles": ((160, 40), (8, 32))},
    ),
    *pair(
        "columns",
        lambda r: [uniform(r, 512, 8192), zeros(8192), i32(512), i32(8192)],
        {"thread": (64, 128), "atomic": ((32, 32), 256)},
    ),
    *pair(
        "find",
        lambda r: [
            integers(r, 0, 4, (1 << 21) + 8, dtype=u8),
            integers(r, 0, 4, 8, dtype=u8),
            zeros(1, dtype=i32),
            i32(8),
        ],
        {"early": (8192, 256), "shift": (256, 256)},
    ),
    *pair(
        "eliminate",
        lambda r: [uniform(r, 1056, 32, 32)],
        {"shared": (1056, 256), "warp": (264, 128)},
    ),
    *pair(
        "grey",
        lambda r: [integers(r, 0, 256, 3 << 22, dtype=u8), zeros(1 << 22, dtype=u8)],
        {"bytes": (16384, 256), "words": (4096, 256)},
    ),
    *pair(
        "forest",
        lambda r: [uniform(r, 16, 1024), uniform(r, 67584, 16), zeros(67584, dtype=i32), i32(16)],
        dict.fromkeys(["global", "shared"], (264, 256)),
    ),
    *pair(
        "hamming",
        lambda r: [
            integers(r, 0, 2**32, 16896 + 64, 16, dtype=u32),
            zeros(16896, dtype=i32),
            i32(64),
        ],
        {"words": (132, 128), "lanes": (1056, 256)},
    ),
    *pair(
        "merge",
        lambda r: [np.sort(integers(r, 0, 1 << 20, 256, 4096)), zeros(1 << 20, dtype=i32)],
        {"ranks": (4096, 256), "path": (512, 128)},
    ),
]
