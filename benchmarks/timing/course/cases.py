"""Textbook kernels, as a course has them."""

import numpy as np
from workloads import alike, family, integers, uniform, zeros

f64, i32, u8 = np.float64, np.int32, np.uint8
M = 1 << 20
CASES = []


def add(name, args, variants):
    CASES.extend(family(name, args, variants, "course.cu"))


def sparse(r, n=3 << 16, widest=16):
    lengths = integers(r, 4, widest + 1, n)
    columns = ((np.arange(n) + integers(r, -2000, 2000, widest, n)) % n).astype(i32)
    values = uniform(r, widest, n)
    used = np.arange(widest) < lengths[:, None]
    starts, rows = np.append(0, lengths.cumsum()).astype(i32), used.nonzero()[0].astype(i32)
    by_rows = [starts, rows, columns.T[used], values.T[used]]
    return [*by_rows, columns, values, uniform(r, n), zeros(n), i32(n)]


def sorted_halves(r, n=M // 2):
    return [*(np.sort(integers(r, 0, 1 << 24, n)) for _ in "ab"), zeros(2 * n, dtype=i32), i32(n)]


add(
    "vadd",
    lambda r: [uniform(r, 4 * M), uniform(r, 4 * M), zeros(4 * M), i32(4 * M)],
    alike("each", 16384) | alike("strided", 1024) | alike("chunked", 4096),
)
add(
    "matvec",
    lambda r: [uniform(r, 20480, 300), uniform(r, 300), zeros(20480), i32(300)],
    alike("thread", 160, 128) | alike("warp", 2560),
)
add(
    "square",
    lambda r: [uniform(r, 376, 376), uniform(r, 376, 376), zeros(376, 376), i32(376)],
    alike("global shared", (24, 24), (16, 16)),
)
add(
    "filter",
    lambda r: [uniform(r, 3 * M), uniform(r, 9), zeros(3 * M), i32(3 * M)],
    alike("global halo", 12288),
)
add(
    "blur",
    lambda r: [integers(r, 0, 256, 1408, 1408, dtype=u8), zeros(1408, 1408, dtype=u8), i32(1408)],
    alike("rows columns", (88, 88), (16, 16)),
)
add(
    "heat",
    lambda r: [uniform(r, 1600, 1600, dtype=f64), zeros(1600, 1600, dtype=f64), i32(1600)],
    alike("global", (50, 200), (32, 8)) | alike("shared", (54, 115), (32, 16)),
)
add(
    "tally",
    lambda r: [integers(r, 0, 2048, M), zeros(2048, dtype=i32), i32(M)],
    alike("global", 4096) | alike("sections interleaved", 256),
)
add(
    "inner",
    lambda r: [uniform(r, 5 * M // 4) + 1, uniform(r, 5 * M // 4) + 1, zeros(1), i32(5 * M // 4)],
    alike("neighbours halves", 5120) | alike("coarse", 256),
)
add(
    "prefix",
    lambda r: [uniform(r, 3584, 512), zeros(3584, 512)],
    alike("kogge", 3584, 512) | alike("brent", 3584),
)
add("sparse", sparse, alike("csr ell", 768) | alike("coo", 4096))
add(
    "charges",
    lambda r: [uniform(r, 96, 4) * 2 + 2.5, zeros(512, 512), i32(96), i32(512)],
    alike("point", (16, 64), (32, 8)) | alike("coarse", (4, 64), (32, 8)),
)
add("merge", sorted_halves, alike("element", 4096) | alike("segment", 512))
