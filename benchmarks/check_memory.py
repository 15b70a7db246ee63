"""Measures the memory that checks add, as a multiple of the bytes that a kernel touches.

    python benchmarks/check_memory.py

Each launch runs in a new process, and the figure is the growth of its peak resident size. The
exit status is 1 if a limit is passed, or if the growth is not linear.
"""

import resource
import subprocess
import sys

import numpy as np

import simwarp
from simwarp import cuda

SIZES = (1_000_000, 10_000_000)
LIMITS = {4: 10, 1: 40}
"""By the bytes of an element."""


@cuda.jit
def update(x):
    i = cuda.grid(1)
    if i < len(x):
        x[i] += 1


@cuda.jit
def exchange(x):
    i = cuda.grid(1)
    neighbour = x[i ^ 1] if i < len(x) else 0
    cuda.syncthreads()
    if i < len(x):
        x[i] += neighbour


@cuda.jit
def scatter(x):
    i = cuda.grid(1)
    if i < len(x):
        cuda.atomic.add(x, i * 7919 % len(x), 1)


CASES = [(update, "float32"), (exchange, "float32"), (scatter, "int32"), (update, "uint8")]


def peak_bytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure(case: int, size: int) -> float:
    kernel, dtype = CASES[case]
    simwarp.launch(kernel, 1, 256, (np.ones(256, dtype),))
    x = np.ones(size, dtype)
    before = peak_bytes()
    simwarp.launch(kernel, -(-size // 256), 256, (x,))
    assert (x == 2).all()
    return (peak_bytes() - before) / x.nbytes


def in_new_process(case: int, size: int) -> float:
    return float(subprocess.check_output([sys.executable, __file__, str(case), str(size)]))


def main() -> int:
    print(
        "| Kernel | Elements |", *(f"{size:,} |" for size in SIZES), "Limit |\n" + "|---" * 5 + "|"
    )
    failed = False
    for case, (kernel, dtype) in enumerate(CASES):
        in_new_process(case, 256)  # compiling would raise the peak before the launch
        small, large = (in_new_process(case, size) for size in SIZES)
        limit = LIMITS[np.dtype(dtype).itemsize]
        print(f"| {kernel.name} | {dtype} | {small:.1f}x | {large:.1f}x | {limit}x |")
        failed |= max(small, large) >= limit or large > 1.1 * small
    return int(failed)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(measure(*map(int, sys.argv[1:])))
    else:
        sys.exit(main())
