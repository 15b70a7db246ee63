"""Forty kernels as courses and textbooks have them, written without sight of the model."""

import numpy as np
from workloads import alike, family, integers, uniform, zeros

f32, i32, u8 = np.float32, np.int32, np.uint8
K, M = 1 << 10, 1 << 20


def matrix(rng, n=128 * K, widest=20):
    lengths = integers(rng, 4, widest + 1, n)
    start = np.r_[0, lengths.cumsum()].astype(i32)
    row = np.repeat(np.arange(n, dtype=i32), lengths)
    col, val = (row + integers(rng, -2000, 2000, row.size)) % n, uniform(rng, row.size)
    ell_col, ell_val = zeros(widest, n, dtype=i32), zeros(widest, n)
    slot = np.arange(row.size) - start[row]
    ell_col[slot, row], ell_val[slot, row] = col, val
    return [start, row, col, val, ell_col, ell_val, uniform(rng, n), zeros(n), i32(n)]


def graph(rng, n=256 * K):
    a, b = integers(rng, 0, n, 2, 4 * n)
    row, col = np.r_[a, b], np.r_[b, a]
    order = row.argsort(kind="stable")
    start = np.r_[0, np.bincount(row, minlength=n).cumsum()].astype(i32)
    level = rng.choice([-1, 2, 3], n, p=[0.75, 0.05, 0.2]).astype(i32)
    return [start, row[order], col[order], level, level.copy(), i32(3), i32(n)]


CASES = [
    *family(
        "axpy",
        lambda r: [uniform(r, 5 * M), uniform(r, 5 * M), f32(1.5), i32(5 * M)],
        {"element": (20 * K, 256), "stride": (1056, 256)},
        "dense.cu",
    ),
    *family(
        "product",
        lambda r: [uniform(r, 704, 128), uniform(r, 128, 704), zeros(704, 704), i32(704), i32(128)],
        {
            "plain": ((44, 44), (16, 16)),
            "tiled": ((22, 22), (32, 32)),
            "coarse": ((11, 22), (32, 32)),
        },
        "dense.cu",
    ),
    *family(
        "mv",
        lambda r: [uniform(r, 16 * K, 400), uniform(r, 400), zeros(16 * K), i32(400)],
        {"thread": (128, 128), "warp": (2048, 256), "block": (16 * K, 64)},
        "dense.cu",
    ),
    *family(
        "inner",
        lambda r: [uniform(r, 6 * M) + 1, uniform(r, 6 * M) + 1, zeros(1), i32(6 * M)],
        alike("tree shuffle", 1024),
        "dense.cu",
    ),
    *family(
        "luma",
        lambda r: [
            integers(r, 0, 256, 2048, 3072, 3, dtype=u8),
            zeros(2048, 3072, dtype=u8),
            i32(3072),
        ],
        {"pixel": ((192, 128), (16, 16)), "row": (2048, 256)},
        "grids.cu",
    ),
    *family(
        "box",
        lambda r: [
            integers(r, 0, 256, 1568, 1568, dtype=u8),
            zeros(1568, 1568, dtype=u8),
            i32(1568),
        ],
        {"global": ((98, 98), (16, 16)), "shared": ((112, 112), (16, 16))},
        "grids.cu",
    ),
    *family(
        "smooth",
        lambda r: [uniform(r, 3 * M), zeros(3 * M), i32(3 * M)],
        alike("global halo", 6 * K, 512),
        "grids.cu",
    ),
    *family(
        "diffuse",
        lambda r: [uniform(r, 160, 160, 160), zeros(160, 160, 160), i32(160)],
        {"point": ((5, 40, 40), (32, 4, 4)), "column": ((5, 20, 8), (32, 8))},
        "grids.cu",
    ),
    *family(
        "sections",
        lambda r: [integers(r, 0, 100, 3000, 512), zeros(3000, 512, dtype=i32)],
        {"kogge": (3000, 512), "brent": (3000, 256)},
        "patterns.cu",
    ),
    *family(
        "tally",
        lambda r: [integers(r, 0, 4096, M), zeros(4096, dtype=i32), i32(M)],
        {"global": (4 * K, 256), "private": (264, 256)},
        "patterns.cu",
    ),
    *family(
        "join",
        lambda r: [*np.sort(integers(r, 0, 1 << 30, 2, M // 2)), zeros(M, dtype=i32), i32(M // 2)],
        {"rank": (2048, 256), "corank": (1024, 128)},
        "patterns.cu",
    ),
    *family("formats", matrix, {"coo": (6200, 256), **alike("csr ell", 512)}, "patterns.cu"),
    *family("level", graph, {**alike("push pull", 1024), "edge": (8192, 256)}, "patterns.cu"),
    *family(
        "charges",
        lambda r: [uniform(r, 64, 4) + f32(1.1), zeros(512, 512), i32(64)],
        {"gather": ((32, 32), (16, 16)), "coarse": ((8, 32), (16, 16))},
        "science.cu",
    ),
    *family(
        "stars",
        lambda r: [uniform(r, 32 * K, 4) + 1, zeros(32 * K, 4), i32(512)],
        alike("global tiled", 256, 128),
        "science.cu",
    ),
    *family(
        "fractal",
        lambda r: [zeros(640, 768, dtype=i32), i32(160)],
        alike("float double", (48, 40), (16, 16)),
        "science.cu",
    ),
    *family(
        "cluster",
        lambda r: [
            uniform(r, 96 * K, 16),
            uniform(r, 12, 16),
            zeros(96 * K, dtype=i32),
            i32(12),
            i32(16),
        ],
        alike("global shared", 384),
        "science.cu",
    ),
    *family(
        "option",
        lambda r: [*(uniform(r, 3, 2 * M) + 2), zeros(2 * M)],
        alike("library intrinsics", 16 * K, 128),
        "science.cu",
    ),
]
