"""Kernels that are tuned by hand: register tiles, double buffers, launch bounds and spills.

Every third, in the order of a hash of its name, is set aside: the model owes nothing to those.
"""

import zlib

import attrs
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


def in_place_of(make):
    return lambda r: [x := make(r), np.zeros_like(x)]


def sparse(rows, width):
    def arguments(r):
        starts = np.append(0, integers(r, 8, 49, rows).cumsum()).astype(i32)
        near = np.repeat(np.arange(rows), np.diff(starts)) + integers(r, -512, 512, starts[-1])
        dense = uniform(r, rows, width)
        return [starts, (near % rows).astype(i32), uniform(r, starts[-1]), dense, dense * 0]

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
]
_ASIDE = sorted(CASES, key=lambda case: zlib.crc32(case.name.encode()))[::3]
CASES = [attrs.evolve(case, aside=case in _ASIDE) for case in CASES]
