"""A blind test of the same model as `varied`: see docs/timing-accuracy.md."""

from functools import partial

import numpy as np
from workloads import alike, family, integers, uniform, zeros

i32, u8, u32, u64, f16 = np.int32, np.uint8, np.uint32, np.uint64, np.float16
pair = partial(family, source="kernels.cu")
CASES = [
    *pair(
        "gelu",
        lambda r: [uniform(r, 1 << 21, dtype=f16), zeros(1 << 21, dtype=f16)],
        {"single": (8192, 256), "power": (4096, 256)},
    ),
    *pair(
        "attend",
        lambda r: [uniform(r, 16896, 16), uniform(r, 128, 16), zeros(16896, 16), i32(128)],
        alike("global shared", 132, 128),
    ),
    *pair(
        "argmax",
        lambda r: [integers(r, 0, 2**32, 1 << 19, dtype=u32), zeros(1024, dtype=u64)],
        alike("each block", 512, 1024),
    ),
    *pair(
        "roots",
        lambda r: [(np.arange(1 << 18) * r.rand(1 << 18)).astype(i32), zeros(1 << 18, dtype=i32)],
        {"chase": (1024, 256), "pair": (512, 256)},
    ),
    *pair(
        "pool",
        lambda r: [uniform(r, 32, 257, 257), zeros(1 << 19)],
        alike("along across", 2048),
    ),
    *pair(
        "expand",
        lambda r: [integers(r, 1, 64, 65537).cumsum(dtype=i32), zeros(1 << 22, dtype=np.int16)],
        {"thread": (256, 256), "warp": (8192, 256)},
    ),
    *pair(
        "viterbi",
        lambda r: [uniform(r, 32, 32), uniform(r, 32, 67584), zeros(67584), i32(32)],
        alike("shared shuffle", 528, 128),
    ),
    *pair(
        "automaton",
        lambda r: [
            integers(r, 0, 256, 33792, 128, dtype=u8),
            integers(r, 0, 32, 32, 256, dtype=u8),
            zeros(33792, dtype=i32),
            i32(128),
        ],
        alike("bytes words", 132),
    ),
    *pair(
        "residue",
        lambda r: [integers(r, 0, 2**60, 33792, dtype=u64), u64(2**61 - 1), i32(8)],
        alike("division folding", 132),
    ),
    *pair(
        "buckets",
        lambda r: [
            integers(r, 0, 1 << 20, 1 << 18),
            zeros(64, dtype=i32),
            zeros(1 << 19, dtype=i32),
        ],
        alike("global block", 512, 512),
    ),
    *pair("lorenz", lambda r: [uniform(r, 33792), i32(200)], alike("float double", 264, 128)),
    *pair("unit", lambda r: [uniform(r, 1 << 20, 3)], alike("fields staged", 4096)),
]
