"""A blind test: nothing in the model was changed after looking at these."""

from functools import partial

import numpy as np
from workloads import family, integers, uniform, zeros

i32, u8, u32 = np.int32, np.uint8, np.uint32
pair = partial(family, source="kernels.cu")


def lookups(rng, slots=1 << 20, keys=1 << 18):
    table = integers(rng, 1, 2**32, slots, dtype=u32) * integers(rng, 0, 2, slots, dtype=u32)
    return [table, integers(rng, 1, 2**32, keys, dtype=u32), zeros(keys, dtype=i32), u32(slots - 1)]


CASES = [
    *pair(
        "norm",
        lambda r: [uniform(r, 3072, 1024), zeros(3072, 1024)],
        {"tree": (3072, 256), "vector": (768, 128)},
    ),
    *pair(
        "walsh",
        lambda r: [uniform(r, 1024, 1024)],
        dict.fromkeys(["global", "shared"], (1024, 512)),
    ),
    *pair(
        "fir",
        lambda r: [uniform(r, (1 << 19) + 64), uniform(r, 64), zeros(1 << 19), i32(64)],
        {"global": (2048, 256), "window": (512, 256)},
    ),
    *pair(
        "life",
        lambda r: [integers(r, 0, 2, 1024, 1024, dtype=u8), zeros(1024, 1024, dtype=u8), i32(1024)],
        dict.fromkeys(["modulo", "columns"], ((32, 128), (32, 8))),
    ),
    *pair(
        "collatz",
        lambda _: [zeros(600 * 256, dtype=i32)],
        dict.fromkeys(["narrow", "wide"], (600, 256)),
    ),
    *pair("probe", lookups, {"plain": (1024, 256), "quad": (4096, 256)}),
    *pair(
        "rank",
        lambda r: [integers(r, 0, 65536, 65536, 16), uniform(r, 65536), zeros(65536), i32(16)],
        dict.fromkeys(["push", "pull"], (512, 128)),
    ),
    *pair(
        "thomas",
        lambda r: [*uniform(r, 2, 16896 * 64), i32(64)],
        dict.fromkeys(["rows", "interleaved"], (132, 128)),
    ),
    *pair(
        "rays",
        lambda r: [uniform(r, 64, 4), zeros(384, 384), i32(64)],
        dict.fromkeys(["exact", "fast"], ((24, 24), (16, 16))),
    ),
    *pair(
        "median",
        lambda r: [uniform(r, 771, 768), zeros(768, 768), i32(768)],
        dict.fromkeys(["insertion", "network"], ((24, 96), (32, 8))),
    ),
]
