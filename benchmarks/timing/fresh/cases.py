"""Other algorithms than the corpus's. Each was a blind test once, and outliers were mended."""

from functools import partial

import numpy as np
from workloads import family, integers, uniform, zeros

f16, i32, u8, u32 = np.float16, np.int32, np.uint8, np.uint32
grids, irregular, numeric, assorted = (
    partial(family, source=f"{name}.cu") for name in ("grids", "irregular", "numeric", "assorted")
)


def sparse(rng, rows=32768):
    starts = np.cumsum([0, *integers(rng, 4, 60, rows)]).astype(i32)
    count = starts[-1]
    columns = integers(rng, 0, rows, count)
    return [starts, columns, uniform(rng, count), uniform(rng, rows), zeros(rows)]


def searches(rng, n=1 << 20, keys=132 * 1024):
    table = np.sort(integers(rng, 0, 1 << 30, n))
    return [table, integers(rng, 0, 1 << 30, keys), zeros(keys, dtype=i32), i32(n)]


def messages(rng):
    table = np.arange(256, dtype=u32)
    for _ in range(8):
        table = table >> 1 ^ (table & 1) * u32(0xEDB88320)
    return [integers(rng, 0, 2**32, 16, 65536, dtype=u32), table, zeros(65536, dtype=u32), i32(16)]


def lookups(rng, slots=1 << 20, keys=1 << 18):
    table = integers(rng, 1, 2**32, slots, dtype=u32) * integers(rng, 0, 2, slots, dtype=u32)
    return [table, integers(rng, 1, 2**32, keys, dtype=u32), zeros(keys, dtype=i32), u32(slots - 1)]


CASES = [
    *grids(
        "heat",
        lambda r: [uniform(r, 1536, 1536), zeros(1536, 1536), i32(1536)],
        {"global": ((48, 192), (32, 8)), "marching": ((12, 48), 128)},
    ),
    *grids(
        "blur",
        lambda r: [uniform(r, 640, 640), uniform(r, 49), zeros(640, 640), i32(640)],
        dict.fromkeys(["checked", "tiled"], ((40, 40), (16, 16))),
    ),
    *grids(
        "mandelbrot",
        lambda _: [zeros(512, 512, dtype=i32), i32(512), i32(256)],
        dict.fromkeys(["float", "double"], ((32, 32), (16, 16))),
    ),
    *grids(
        "drift",
        lambda r: [uniform(r, 6 << 20), i32(1 << 20)],
        dict.fromkeys(["structs", "arrays"], (4096, 256)),
    ),
    *grids(
        "gemv",
        lambda r: [uniform(r, 8192, 512), uniform(r, 512), zeros(8192), i32(512)],
        {"thread": (64, 128), "warp": (1024, 256)},
    ),
    *grids(
        "edit",
        lambda r: [*integers(r, 0, 4, 2, 1024, 64, dtype=u8), zeros(1024, dtype=i32), i32(64)],
        {"local": (16, 64), "diagonals": (1024, 64)},
    ),
    *irregular(
        "scan",
        lambda r: [integers(r, -9, 10, 1 << 20), zeros(1 << 20, dtype=i32)],
        {"doubling": (2048, 512), "tree": (2048, 256)},
    ),
    *irregular(
        "sort",
        lambda r: [integers(r, 0, 1 << 20, 792 * 256)],
        dict.fromkeys(["bitonic", "ranks"], (792, 256)),
    ),
    *irregular("spmv", sparse, {"thread": (256, 128), "warp": (4096, 256)}),
    *irregular("search", searches, {"plain": (528, 256), "sampled": (132, 1024)}),
    *irregular(
        "histogram",
        lambda r: [integers(r, 0, 256, 1 << 21, dtype=u8), zeros(256, dtype=u32), i32(1 << 21)],
        dict.fromkeys(["global", "shared"], (264, 256)),
    ),
    *irregular(
        "filter",
        lambda r: [integers(r, -99, 100, 1 << 21), zeros(1 << 21, dtype=i32), zeros(1, dtype=i32)],
        dict.fromkeys(["atomic", "block"], (4096, 512)),
    ),
    *irregular("crc", messages, dict.fromkeys(["bits", "table"], (256, 256))),
    *numeric(
        "nbody",
        lambda r: [uniform(r, 16896, 4), zeros(16896, 3), i32(512)],
        dict.fromkeys(["global", "tiled"], (132, 128)),
    ),
    *numeric(
        "softmax",
        lambda r: [uniform(r, 4096, 512), zeros(4096, 512), i32(512)],
        dict.fromkeys(["passes", "held"], (1024, 128)),
    ),
    *numeric(
        "option",
        lambda r: [*uniform(r, 2, 1 << 19), zeros(1 << 19)],
        dict.fromkeys(["float", "double"], (2048, 256)),
    ),
    *numeric(
        "power",
        lambda r: [
            integers(r, 1, 2**32, 1 << 16, dtype=u32),
            zeros(1 << 16, dtype=u32),
            u32(998244353),
        ],
        dict.fromkeys(["remainder", "constant"], (512, 128)),
    ),
    *numeric(
        "hgemm",
        lambda r: [*uniform(r, 2, 768, 256, dtype=f16), zeros(768, 768), i32(768), i32(256)],
        {"one": ((24, 24), 128), "four": ((12, 12), 128)},
    ),
    *assorted(
        "norm",
        lambda r: [uniform(r, 3072, 1024), zeros(3072, 1024)],
        {"tree": (3072, 256), "vector": (768, 128)},
    ),
    *assorted(
        "walsh",
        lambda r: [uniform(r, 1024, 1024)],
        dict.fromkeys(["global", "shared"], (1024, 512)),
    ),
    *assorted(
        "fir",
        lambda r: [uniform(r, (1 << 19) + 64), uniform(r, 64), zeros(1 << 19), i32(64)],
        {"global": (2048, 256), "window": (512, 256)},
    ),
    *assorted(
        "life",
        lambda r: [integers(r, 0, 2, 1024, 1024, dtype=u8), zeros(1024, 1024, dtype=u8), i32(1024)],
        dict.fromkeys(["modulo", "columns"], ((32, 128), (32, 8))),
    ),
    *assorted(
        "collatz",
        lambda _: [zeros(600 * 256, dtype=i32)],
        dict.fromkeys(["narrow", "wide"], (600, 256)),
    ),
    *assorted("probe", lookups, {"plain": (1024, 256), "quad": (4096, 256)}),
    *assorted(
        "rank",
        lambda r: [integers(r, 0, 65536, 65536, 16), uniform(r, 65536), zeros(65536), i32(16)],
        dict.fromkeys(["push", "pull"], (512, 128)),
    ),
    *assorted(
        "thomas",
        lambda r: [*uniform(r, 2, 16896 * 64), i32(64)],
        dict.fromkeys(["rows", "interleaved"], (132, 128)),
    ),
    *assorted(
        "rays",
        lambda r: [uniform(r, 64, 4), zeros(384, 384), i32(64)],
        dict.fromkeys(["exact", "fast"], ((24, 24), (16, 16))),
    ),
    *assorted(
        "median",
        lambda r: [uniform(r, 771, 768), zeros(768, 768), i32(768)],
        dict.fromkeys(["insertion", "network"], ((24, 96), (32, 8))),
    ),
]
