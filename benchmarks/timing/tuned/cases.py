"""Tuned kernels: register tiles, double buffers, launch bounds and spills."""

import numpy as np
from workloads import alike, family, integers, uniform, zeros

i32, u8, u32, f16, f64 = np.int32, np.uint8, np.uint32, np.float16, np.float64


def tiles(m, n, **variants):
    """Each variant is the rows and columns of a block's tile, and its threads."""
    return {name: ((n // w, m // h), threads) for name, (h, w, threads) in variants.items()}


def product(name, m, n, k, make, dtype, source="gemm.cu", **variants):
    def arguments(r):
        return [make(r, m, k), make(r, k, n), zeros(m, n, dtype=dtype), i32(n), i32(k)]

    return family(name, arguments, tiles(m, n, **variants), source)


def in_place_of(make, *counts):
    return lambda r: [x := make(r), np.zeros_like(x), *map(i32, counts)]


def near(r, each, count):
    """For each of `count` things, so many others that are not far from it."""
    return (np.arange(count, dtype=i32) + integers(r, -256, 256, each, count)) % count


def sparse(rows, width):
    def arguments(r):
        starts = np.append(0, integers(r, 8, 49, rows).cumsum()).astype(i32)
        close = np.repeat(np.arange(rows), np.diff(starts)) + integers(r, -512, 512, starts[-1])
        dense = uniform(r, rows, width)
        return [starts, (close % rows).astype(i32), uniform(r, starts[-1]), dense, dense * 0]

    return arguments


LARGE, SMALL = (128, 128, 256), (64, 64, 256)
CASES = [
    *product(
        *("sgemm", 2048, 1024, 128, uniform, np.float32),
        column=(64, 64, 512),
        four=SMALL,
        eight=LARGE,
        eight_spilt=LARGE,
        vector=LARGE,
        split=LARGE,
        wide=(128, 128, 128),
        double=LARGE,
        double_spilt=LARGE,
        small=SMALL,
        oblong=(64, 64, 128),
        async_narrow=(128, 64, 128),
        **{"async": LARGE},
    ),
    *product(
        *("dgemm", 1024, 512, 256, lambda r, *shape: uniform(r, *shape, dtype=f64), f64),
        two=(32, 32, 256),
        four=SMALL,
        spilt=SMALL,
    ),
    *product(
        *("igemm", 1024, 1024, 128, lambda r, *shape: integers(r, 0, 2**31, *shape), i32),
        four=SMALL,
        tall=(64, 64, 128),
    ),
    *product(
        *("hgemm", 2048, 2048, 512, lambda r, *shape: uniform(r, *shape, dtype=f16), np.float32),
        source="tensor.cu",
        conflicts=LARGE,
        padded=LARGE,
        double=LARGE,
        square=(128, 128, 128),
        deep=(64, 64, 128),
        spilt=LARGE,
        fragments=(64, 64, 128),
    ),
    *family(
        "flash",
        lambda r: [*uniform(r, 3, 32, 512, 64, dtype=f16), zeros(32, 512, 64), i32(512)],
        alike("single double spilt", (8, 32), 128) | {"wide": ((4, 32), 256)},
        "tensor.cu",
    ),
    *family(
        "star",
        in_place_of(lambda r: uniform(r, 40, 264, 264)),
        alike("cached tiled", (8, 32, 2), (32, 8)) | alike("rows spilt", (8, 8, 2), (32, 8)),
        "numeric.cu",
    ),
    *family(
        "jacobi",
        in_place_of(lambda r: uniform(r, 1072, 1072)),
        {"four": ((19, 19), (64, 16)), "sixteen": ((19, 19), (64, 4))},
        "numeric.cu",
    ),
    *family(
        "filter",
        lambda r: [uniform(r, 1030, 1032), zeros(1024, 1024), uniform(r, 49)],
        {"column": ((64, 16), (16, 16))} | alike("square spilt", (16, 16), (16, 16)),
        "numeric.cu",
    ),
    *family(
        "gravity",
        lambda r: [uniform(r, 132 * 1024, 4), zeros(132 * 1024, 4), i32(128)],
        {"two": (528, 128)} | alike("eight spilt", 132, 128),
        "numeric.cu",
    ),
    *family(
        "cholesky",
        lambda r: [uniform(r, 78, 1 << 16), zeros(12, 1 << 16)],
        alike("free tight spilt", 512, 128),
        "numeric.cu",
    ),
    *family(
        "radix",
        in_place_of(lambda r: uniform(r, 1 << 20, 2)),
        {"eight": (1024, 128)} | alike("sixteen spilt", 512, 128),
        "numeric.cu",
    ),
    *family(
        "layernorm",
        in_place_of(lambda r: uniform(r, 4096, 2048, dtype=f16)),
        {"block": (4096, 256), "warp": (512, 256)},
        "numeric.cu",
    ),
    *family(
        "keys",
        in_place_of(lambda r: integers(r, 0, 2**32, 1 << 20, dtype=u32)),
        alike("network merge", 1024, 128) | alike("long_network radix radix_spilt", 512, 128),
        "discrete.cu",
    ),
    *family(
        "prefix",
        in_place_of(lambda r: integers(r, 0, 100, 1 << 22, dtype=u32)),
        {"four": (4096, 256), "transposed": (2048, 128)} | alike("long spilt", 512),
        "discrete.cu",
    ),
    *family(
        "csr",
        sparse(1 << 16, 1),
        alike("quad streamed", 1024) | {"sixteen": (4096, 256)},
        "discrete.cu",
    ),
    *family("spmm", sparse(1 << 13, 128), alike("vector shuffled", 1024), "discrete.cu"),
    *family(
        "bins",
        lambda r: [r.binomial(255, 0.5, 1 << 24).astype(u8), zeros(256, dtype=u32), i32(1 << 20)],
        alike("block warps lanes", 528),
        "discrete.cu",
    ),
    *product(
        *("dense", 2048, 1024, 128, uniform, np.float32),
        source="learning.cu",
        small=(64, 64, 128),
        **dict.fromkeys(("oblong", "tight"), (64, 128, 128)),
        **dict.fromkeys(("large", "spilt"), (128, 128, 128)),
    ),
    *product(
        *("tf32", 2048, 2048, 128, uniform, np.float32),
        source="learning.cu",
        **dict.fromkeys(("conflicts", "padded"), (64, 64, 128)),
        ahead=LARGE,
        spilt=LARGE,
    ),
    *product(
        *("bytes", 2048, 1024, 1024, lambda r, *s: integers(r, -9, 9, *s, dtype=np.int8), i32),
        source="learning.cu",
        small=(64, 128, 256),
        large=LARGE,
        spilt=LARGE,
    ),
    *family(
        "conv",
        lambda r: [uniform(r, 12, 258, 264), uniform(r, 108, 32), zeros(32, 256, 256), i32(12)],
        {"narrow": ((8, 64, 4), (32, 4))} | alike("wide spilt", (8, 16, 2), (32, 4)),
        "learning.cu",
    ),
    *family(
        "attention",
        lambda r: [uniform(r, 33792, 32), *uniform(r, 2, 64, 32), zeros(33792, 32), i32(64)],
        alike("thread spilt", 264, 128) | {"quad": (1056, 128)},
        "learning.cu",
    ),
    *family(
        "decode",
        lambda r: [*uniform(r, 3, 512, 128, 64, dtype=f16), zeros(512, 64), i32(128)],
        alike("one eight", 128, 128),
        "learning.cu",
    ),
    *family(
        "softmax",
        in_place_of(lambda r: uniform(r, 4096, 1024)),
        {"block": (4096, 128)} | alike("warp spilt", 1024, 128),
        "learning.cu",
    ),
    *family(
        "fluid",
        in_place_of(lambda r: uniform(r, 27 << 17)),
        alike("free spilt", 1024, 128),
        "physics.cu",
    ),
    *family(
        "box",
        in_place_of(lambda r: uniform(r, 34, 258, 264)),
        {"one": ((8, 64, 2), (32, 4))} | alike("four spilt", (8, 16, 2), (32, 4)),
        "physics.cu",
    ),
    *family(
        "weno",
        in_place_of(lambda r: uniform(r, 1028, 1024, dtype=f64)),
        {"two": ((8, 512), 128)} | alike("sixteen spilt", (8, 64), 128),
        "physics.cu",
    ),
    *family(
        "molecules",
        lambda r: [uniform(r, 1 << 16, 4), near(r, 48, 1 << 16), zeros(1 << 16, 4), i32(48)],
        alike("one eight", 512, 128),
        "physics.cu",
    ),
    *family(
        "lorenz",
        in_place_of(lambda r: uniform(r, 20, 1 << 16), 8),
        alike("free tight spilt", 512, 128),
        "physics.cu",
    ),
    *family(
        "power",
        in_place_of(lambda r: uniform(r, 36, 1 << 16), 12),
        alike("free spilt", 1024, 64),
        "physics.cu",
    ),
    *family(
        "cosine",
        in_place_of(lambda r: uniform(r, 2048, 2048)),
        alike("thread spilt", (2, 256), 128) | {"shared": ((16, 256), 128)},
        "physics.cu",
    ),
    *family(
        "bitonic",
        in_place_of(lambda r: integers(r, 0, 2**32, 1 << 20, dtype=u32)),
        {"four": (1024, 256)} | alike("many spilt", 1024, 32),
        "records.cu",
    ),
    *family(
        "recurrence",
        lambda r: [uniform(r, 768, 4096, 2), zeros(768, 4096)],
        {"four": (768, 256)} | alike("sixteen spilt", 768, 128),
        "records.cu",
    ),
    *family(
        "top",
        in_place_of(lambda r: integers(r, 0, 2**32, 64, 1 << 16, dtype=u32), 64),
        alike("free spilt", 512, 128),
        "records.cu",
    ),
    *family(
        "ell",
        lambda r: [
            *(near(r, 16, 1 << 14), uniform(r, 16, 1 << 14, 16)),
            *(uniform(r, 1 << 16), zeros(1 << 16), i32(16)),
        ],
        alike("row batched", 512, 128) | {"block": (128, 128)},
        "records.cu",
    ),
    *family(
        "sddmm",
        lambda r: [near(r, 32, 8192).T.copy(), *uniform(r, 2, 8192, 64), zeros(8192, 32)],
        alike("lane eight", 2048, 128),
        "records.cu",
    ),
    *family(
        "shades",
        lambda r: [integers(r, 0, 2**32, 1 << 22, dtype=u32), zeros(32, dtype=u32), i32(1 << 20)],
        alike("registers spilt columns", 264),
        "records.cu",
    ),
    *family(
        "sponge",
        lambda r: [
            integers(r, 0, 2**63, 25, 1 << 15, dtype=np.uint64),
            *(zeros(8, 1 << 15, dtype=u32), i32(24)),
        ],
        alike("free spilt", 256, 128),
        "records.cu",
    ),
    *family(
        "align",
        lambda r: [integers(r, 0, 4, 56, 1 << 15, dtype=u8), zeros(1 << 15, dtype=i32), i32(32)],
        alike("free spilt", 256, 128),
        "records.cu",
    ),
]
