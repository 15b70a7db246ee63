"""Randomly generated kernels: float expressions that ptxas may fuse, and nests of branches, loops
and jumps that store `__activemask()` after every statement."""

import numpy as np

from tests.support.recorded import Case


def sums(number):
    dtype, name = np.float64 if number % 4 == 3 else np.float32, f"sum{number}"

    def args(r):
        return [r.uniform(-2, 2, 128).astype(dtype), np.zeros(256, dtype), np.int32(5)]

    return Case(name, "sums.cu", name, 1, 32, args)


def masks(number):
    def args(r):
        return [r.randint(0, 4096, 64).astype(np.int32), np.zeros(1024, np.uint32)]

    return Case(f"mask{number}", "masks.cu", f"mask{number}", 1, 32, args)


CASES = [*map(sums, range(40)), *map(masks, range(90))]
