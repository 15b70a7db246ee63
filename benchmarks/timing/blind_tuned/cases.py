"""Forty-eight tuned kernels in seventeen families, written without sight of the model."""

import numpy as np
from workloads import alike, family, integers, uniform, zeros

f16, f32, i32, u8 = np.float16, np.float32, np.int32, np.uint8


def sgemm(r, m=1536, n=1408, k=112):
    return [uniform(r, k, m), uniform(r, k, n), zeros(m, n), i32(m), i32(n), i32(k)]


def hgemm(r, n=2048, k=384):
    return [*uniform(r, 2, n, k, dtype=f16), zeros(n, n), i32(n), i32(k)]


def attention(r, heads=32, n=512):
    return [*uniform(r, 3, heads, n, 64, dtype=f16), zeros(heads, n, 64), i32(n)]


def layernorm(r):
    return [uniform(r, 2560, 2048), uniform(r, 2048), zeros(2560, 2048)]


def softmax(r):
    return [4 * uniform(r, 1024, 8192, dtype=f16), zeros(1024, 8192, dtype=f16)]


def energy(r, n=9 << 20):
    return [uniform(r, n), zeros(1), i32(n)]


def spmv(r, n=98304):
    lengths = integers(r, 4, 49, n)
    start = np.append(0, lengths.cumsum()).astype(i32)
    column = (np.arange(n, dtype=i32).repeat(lengths) + integers(r, -900, 900, start[-1])) % n
    return [start, column, uniform(r, start[-1]), uniform(r, n), zeros(n)]


def gemv4(r, n=14336):
    weights = integers(r, 0, 256, n, 2048, dtype=u8)
    return [weights, integers(r, -127, 128, 4096, dtype=np.int8), zeros(n)]


def conv(r):
    return [uniform(r, 1286, 2056), uniform(r, 7, 7), zeros(1280, 2048)]


def star(r):
    return [uniform(r, 72, 136, 264), zeros(64, 128, 256)]


def lattice(r):
    f = r.uniform(0.02, 0.05, (27, 32, 32, 128))
    return [f, np.zeros_like(f)]


def sort(r):
    return [integers(r, 0, 1 << 30, 1320, 512), zeros(1320, 512, dtype=i32)]


def scan(r):
    return [integers(r, 0, 100, 640, 8192), zeros(640, 8192, dtype=i32)]


def histogram(r, n=16 << 20):
    return [r.normal(128, 30, n).clip(0, 255).astype(u8), zeros(256, dtype=i32), i32(n // 16)]


def gravity(r, n=132 * 1024):
    return [uniform(r, n, 4), abs(uniform(r, 128, 4)), zeros(n, 4), i32(128)]


def cholesky(r, n=396 * 128):
    a = uniform(r, 105, n)
    a[np.equal(*np.tril_indices(14))] += 15
    return [a, zeros(105, n), i32(n)]


def nearest(r, n=396 * 256):
    return [uniform(r, 32, n), uniform(r, 32, 32), zeros(n, dtype=i32), i32(n)]


SOURCES = {
    "matrices.cu": {
        sgemm: alike("small", (22, 24)) | alike("double capped async", (11, 12)),
        hgemm: alike("wmma", (16, 16)) | alike("swizzled capped", (16, 16), 128),
        attention: alike("narrow capped", (8, 32), 128) | alike("wide", (4, 32)),
    },
    "rows.cu": {
        layernorm: alike("block", 2560) | alike("warp capped", 640, 128),
        softmax: {"reread": (1024, 512), "packed": (1024, 256)},
        energy: {"atomic": (1056, 256), "vector": (264, 512)},
        spmv: {"pair": (768, 256), "subwarp": (3072, 256), "stream": (1536, 256)},
        gemv4: {"one": (3584, 128), "four": (896, 128)},
    },
    "grids.cu": {
        conv: alike("shared", (64, 40)) | alike("registers capped", (4, 160), 128),
        star: alike("pairs", (8, 16, 32), (32, 8)) | alike("march tiled", (8, 16, 4), (32, 8)),
        lattice: alike("free capped", (32, 32), 128),
    },
    "keys.cu": {
        sort: {"shared": (1320, 256), "shuffle": (330, 128), "merge": (1320, 64)},
        scan: alike("rounds whole capped", 640),
        histogram: {"block": (1056, 256), "copies": (528, 512), "lanes": (132, 1024)},
    },
    "points.cu": {
        gravity: alike("one", 1056, 128) | alike("four capped", 264, 128),
        cholesky: alike("free capped tight", 396, 128),
        nearest: alike("one", 792, 128) | alike("two capped", 396, 128),
    },
}
CASES = [
    case
    for source, families in SOURCES.items()
    for args, variants in families.items()
    for case in family(args.__name__, args, variants, source)
]
