"""Tuned kernels in varied styles.

The `capped` variants have launch bounds that make them spill.
"""

import numpy as np
from workloads import alike, family, integers, uniform, zeros

i8, i32, u32, f16, f32 = np.int8, np.int32, np.uint32, np.float16, np.float32
ROWS, LONGEST = 132 * 1024, 40


def sgemm(m, n, k):
    return lambda r: [
        *(i32(m), i32(n), i32(k), f32(1.5), uniform(r, m, k), uniform(r, k, n)),
        *(f32(0.5), uniform(r, m, n)),
    ]


def halves(rng, *shape):
    return uniform(rng, *shape, dtype=f16)


def small_bytes(rng, *shape):
    return integers(rng, -127, 128, *shape, dtype=i8)


def layer(m, n, k, make, result):
    return lambda r: [make(r, m, k), make(r, n, k), zeros(m, n, dtype=result), i32(n), i32(k)]


def with_output(x, *counts):
    return [x, np.zeros_like(x), *map(i32, counts)]


def ell(r):
    lengths = integers(r, 12, LONGEST + 1, ROWS)
    columns = np.sort(
        (np.arange(ROWS, dtype=i32) + integers(r, -900, 900, LONGEST, ROWS)) % ROWS, 0
    )
    return [lengths, columns, uniform(r, LONGEST, ROWS), uniform(r, ROWS), zeros(ROWS)]


def csr(r):
    """The same matrix as `ell` makes."""
    lengths, columns, values, *vectors = ell(r)
    used = np.arange(LONGEST) < lengths[:, None]
    return [np.append(0, lengths.cumsum()).astype(i32), columns.T[used], values.T[used], *vectors]


def picture(r, count=6 << 20):
    """Runs of 512 pixels have nearly the same colour."""
    shades = integers(r, 0, 232, count // 512, 1, 4, dtype=np.uint8)
    noise = integers(r, 0, 24, count // 512, 512, 4, dtype=np.uint8)
    return [shades + noise, zeros(768, dtype=u32), i32(count)]


CASES = [
    *family(
        "ladder",
        sgemm(1536, 1408, 112),
        alike("tiles vectors capped", (11, 12)) | {"warps": ((11, 12), 128)},
        "blas.cu",
    ),
    *family(
        "ragged",
        sgemm(1500, 1400, 120),
        alike("single double async capped", (22, 12), 128),
        "blas.cu",
    ),
    *family(
        "matvec",
        lambda r: [halves(r, 4224, 4096), halves(r, 4096), zeros(4224), i32(4096)],
        {"pairs": (528, 256), "vectors": (528, 128)},
        "blas.cu",
    ),
    *family(
        "linear",
        layer(1536, 2816, 512, halves, f16),
        {"plain": ((22, 12), 256)} | alike("staged capped", (22, 12), 128),
        "mma.cu",
    ),
    *family(
        "relu", layer(1536, 1408, 512, halves, f32), alike("direct staged", (22, 24), 128), "mma.cu"
    ),
    *family(
        "skinny",
        layer(16, 4224, 7168, small_bytes, i32),
        {"whole": (132, 128), "split": ((132, 8), 128)},
        "mma.cu",
    ),
    *family(
        "masked",
        lambda r: [*halves(r, 3, 33, 768, 64), zeros(33, 768, 64, dtype=f16), i32(768)],
        alike("plain async capped", (33, 12), 128),
        "mma.cu",
    ),
    *family(
        "logits",
        lambda r: with_output(8 * uniform(r, 3168, 2000), 2000),
        {"online": (3168, 128), "block": (3168, 256), "capped": (792, 128)},
        "layers.cu",
    ),
    *family(
        "residual",
        lambda r: [*halves(r, 2, 3696, 2048), halves(r, 2, 2048), zeros(3696, 2048, dtype=f16)],
        {"block": (3696, 256), "capped": (924, 128)},
        "layers.cu",
    ),
    *family(
        "depthwise",
        lambda r: [uniform(r, 1056, 56, 56), uniform(r, 1056, 7, 7), zeros(1056, 56, 56)],
        alike("strip patch", 1056, 224),
        "layers.cu",
    ),
    *family(
        "wave",
        lambda r: [*uniform(r, 3, 48, 200, 360), i32(10)],
        alike("queue slab", (11, 24, 4), (32, 8)) | {"capped": ((11, 6, 4), (32, 8))},
        "simulation.cu",
    ),
    *family(
        "bodies",
        lambda r: [np.abs(uniform(r, 4608, 4)), zeros(3, 4608), i32(4608), f32(0.01)],
        {"one": ((18, 36), 256), "four": ((9, 72), 128), "capped": ((6, 144), 96)},
        "simulation.cu",
    ),
    *family(
        "spectrum",
        lambda r: with_output(uniform(r, 660, 4096, 2)),
        {"eight": (660, 512), "sixteen": (660, 256), "capped": (660, 64)},
        "simulation.cu",
    ),
    *family("sparse", csr, {"warp": (ROWS // 8, 256), "eight": (ROWS // 32, 256)}, "simulation.cu"),
    *family("sparse", ell, alike("ell", ROWS // 256), "simulation.cu"),
    *family(
        "sort",
        lambda r: with_output(integers(r, 0, 2**32, 792, 1024, dtype=u32)),
        alike("shared shuffles radix", 792),
        "primitives.cu",
    ),
    *family(
        "cumsum",
        lambda r: with_output(integers(r, 0, 1000, 660, 8192, dtype=u32), 8192),
        alike("scalar ahead", 660),
        "primitives.cu",
    ),
    *family("colours", picture, alike("block copies", 528), "primitives.cu"),
    *family(
        "flip",
        lambda r: [uniform(r, 2112, 3072), zeros(3072, 2112), i32(2112), i32(3072)],
        alike("registers swizzled", (48, 33)),
        "primitives.cu",
    ),
]
