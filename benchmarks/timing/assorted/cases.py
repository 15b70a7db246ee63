"""Applications of many kinds, most in a plain and an improved variant."""

from functools import partial

import numpy as np
from workloads import alike, family, integers, uniform, zeros

i32, u8, u32, u64, f16, f64 = np.int32, np.uint8, np.uint32, np.uint64, np.float16, np.float64
grids, irregular, numeric, mixed = (
    partial(family, source=f"{name}.cu") for name in ("grids", "irregular", "numeric", "mixed")
)
selection, science, discrete, patterns = (
    partial(family, source=f"{name}.cu")
    for name in ("selection", "science", "discrete", "patterns")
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
    *mixed(
        "norm",
        lambda r: [uniform(r, 3072, 1024), zeros(3072, 1024)],
        {"tree": (3072, 256), "vector": (768, 128)},
    ),
    *mixed(
        "walsh",
        lambda r: [uniform(r, 1024, 1024)],
        dict.fromkeys(["global", "shared"], (1024, 512)),
    ),
    *mixed(
        "fir",
        lambda r: [uniform(r, (1 << 19) + 64), uniform(r, 64), zeros(1 << 19), i32(64)],
        {"global": (2048, 256), "window": (512, 256)},
    ),
    *mixed(
        "life",
        lambda r: [integers(r, 0, 2, 1024, 1024, dtype=u8), zeros(1024, 1024, dtype=u8), i32(1024)],
        dict.fromkeys(["modulo", "columns"], ((32, 128), (32, 8))),
    ),
    *mixed(
        "collatz",
        lambda _: [zeros(600 * 256, dtype=i32)],
        dict.fromkeys(["narrow", "wide"], (600, 256)),
    ),
    *mixed("probe", lookups, {"plain": (1024, 256), "quad": (4096, 256)}),
    *mixed(
        "rank",
        lambda r: [integers(r, 0, 65536, 65536, 16), uniform(r, 65536), zeros(65536), i32(16)],
        dict.fromkeys(["push", "pull"], (512, 128)),
    ),
    *mixed(
        "thomas",
        lambda r: [*uniform(r, 2, 16896 * 64), i32(64)],
        dict.fromkeys(["rows", "interleaved"], (132, 128)),
    ),
    *mixed(
        "rays",
        lambda r: [uniform(r, 64, 4), zeros(384, 384), i32(64)],
        dict.fromkeys(["exact", "fast"], ((24, 24), (16, 16))),
    ),
    *mixed(
        "median",
        lambda r: [uniform(r, 771, 768), zeros(768, 768), i32(768)],
        dict.fromkeys(["insertion", "network"], ((24, 96), (32, 8))),
    ),
    *selection(
        "smallest",
        lambda r: [uniform(r, 128, 33792), zeros(33792), i32(128)],
        dict.fromkeys(["insertion", "chain"], (132, 256)),
    ),
    *selection(
        "darts",
        lambda _: [zeros(67584, dtype=u32), i32(128)],
        dict.fromkeys(["linear", "mixed"], (264, 256)),
    ),
    *selection(
        "turn",
        lambda r: [uniform(r, 1280, 1280), zeros(1280, 1280), i32(1280)],
        {"rows": ((5, 1280), 256), "tiles": ((160, 40), (8, 32))},
    ),
    *selection(
        "columns",
        lambda r: [uniform(r, 512, 8192), zeros(8192), i32(512), i32(8192)],
        {"thread": (64, 128), "atomic": ((32, 32), 256)},
    ),
    *selection(
        "find",
        lambda r: [
            integers(r, 0, 4, (1 << 21) + 8, dtype=u8),
            integers(r, 0, 4, 8, dtype=u8),
            zeros(1, dtype=i32),
            i32(8),
        ],
        {"early": (8192, 256), "shift": (256, 256)},
    ),
    *selection(
        "eliminate",
        lambda r: [uniform(r, 1056, 32, 32)],
        {"shared": (1056, 256), "warp": (264, 128)},
    ),
    *selection(
        "grey",
        lambda r: [integers(r, 0, 256, 3 << 22, dtype=u8), zeros(1 << 22, dtype=u8)],
        {"bytes": (16384, 256), "words": (4096, 256)},
    ),
    *selection(
        "forest",
        lambda r: [uniform(r, 16, 1024), uniform(r, 67584, 16), zeros(67584, dtype=i32), i32(16)],
        dict.fromkeys(["global", "shared"], (264, 256)),
    ),
    *selection(
        "hamming",
        lambda r: [
            integers(r, 0, 2**32, 16896 + 64, 16, dtype=u32),
            zeros(16896, dtype=i32),
            i32(64),
        ],
        {"words": (132, 128), "lanes": (1056, 256)},
    ),
    *selection(
        "merge",
        lambda r: [np.sort(integers(r, 0, 1 << 20, 256, 4096)), zeros(1 << 20, dtype=i32)],
        {"ranks": (4096, 256), "path": (512, 128)},
    ),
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
    *patterns(
        "gelu",
        lambda r: [uniform(r, 1 << 21, dtype=f16), zeros(1 << 21, dtype=f16)],
        {"single": (8192, 256), "power": (4096, 256)},
    ),
    *patterns(
        "attend",
        lambda r: [uniform(r, 16896, 16), uniform(r, 128, 16), zeros(16896, 16), i32(128)],
        alike("global shared", 132, 128),
    ),
    *patterns(
        "argmax",
        lambda r: [integers(r, 0, 2**32, 1 << 19, dtype=u32), zeros(1024, dtype=u64)],
        alike("each block", 512, 1024),
    ),
    *patterns(
        "roots",
        lambda r: [(np.arange(1 << 18) * r.rand(1 << 18)).astype(i32), zeros(1 << 18, dtype=i32)],
        {"chase": (1024, 256), "pair": (512, 256)},
    ),
    *patterns(
        "pool",
        lambda r: [uniform(r, 32, 257, 257), zeros(1 << 19)],
        alike("along across", 2048),
    ),
    *patterns(
        "expand",
        lambda r: [integers(r, 1, 64, 65537).cumsum(dtype=i32), zeros(1 << 22, dtype=np.int16)],
        {"thread": (256, 256), "warp": (8192, 256)},
    ),
    *patterns(
        "viterbi",
        lambda r: [uniform(r, 32, 32), uniform(r, 32, 67584), zeros(67584), i32(32)],
        alike("shared shuffle", 528, 128),
    ),
    *patterns(
        "automaton",
        lambda r: [
            integers(r, 0, 256, 33792, 128, dtype=u8),
            integers(r, 0, 32, 32, 256, dtype=u8),
            zeros(33792, dtype=i32),
            i32(128),
        ],
        alike("bytes words", 132),
    ),
    *patterns(
        "residue",
        lambda r: [integers(r, 0, 2**60, 33792, dtype=u64), u64(2**61 - 1), i32(8)],
        alike("division folding", 132),
    ),
    *patterns(
        "buckets",
        lambda r: [
            integers(r, 0, 1 << 20, 1 << 18),
            zeros(64, dtype=i32),
            zeros(1 << 19, dtype=i32),
        ],
        alike("global block", 512, 512),
    ),
    *patterns("lorenz", lambda r: [uniform(r, 33792), i32(200)], alike("float double", 264, 128)),
    *patterns("unit", lambda r: [uniform(r, 1 << 20, 3)], alike("fields staged", 4096)),
]
