"""Python kernels, recorded with numba-cuda 0.30."""

from functools import partial

import numpy as np
from workloads import family, integers, uniform, zeros

python = partial(family, source="kernels.py")
CASES = [
    *python(
        "add",
        lambda r: [*uniform(r, 2, 3 << 20), zeros(3 << 20)],
        {"each": (12288, 256), "strided": (528, 256)},
    ),
    *python(
        "matmul",
        lambda r: [uniform(r, 384, 128), uniform(r, 128, 384), zeros(384, 384)],
        dict.fromkeys(["naive", "tiled"], ((24, 24), (16, 16))),
    ),
    *python(
        "transpose",
        lambda r: [uniform(r, 1536, 1536), zeros(1536, 1536)],
        {"naive": ((48, 192), (32, 8)), "tiled": ((48, 48), (32, 8))},
    ),
    *python(
        "total",
        lambda r: [np.abs(uniform(r, 1 << 21)), zeros(1)],
        {"tree": (8192, 256), "shuffle": (264, 256)},
    ),
    *python(
        "histogram",
        lambda r: [integers(r, 0, 256, 1 << 20), zeros(256, dtype=np.int32)],
        dict.fromkeys(["global", "shared"], (264, 256)),
    ),
    *python(
        "jacobi",
        lambda r: [uniform(r, 1536, 1536), zeros(1536, 1536)],
        {"step": ((48, 192), (32, 8))},
    ),
    *python(
        "mandelbrot",
        lambda _: [zeros(512, 512, dtype=np.int32), 200],
        {"complex": ((32, 32), (16, 16))},
    ),
    *python(
        "density",
        lambda r: [uniform(r, 65536), uniform(r, 128), zeros(65536)],
        {"gaussian": (512, 128)},
    ),
    *python(
        "distance",
        lambda r: [*uniform(r, 2, 1 << 20, dtype=float), zeros(1 << 20, dtype=float)],
        {"haversine": (4096, 256)},
    ),
]
