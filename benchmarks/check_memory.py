"""Measures the memory that checks add, as a multiple of the array that a kernel updates.

    python benchmarks/check_memory.py

Each launch runs in a new process, and the figure is the growth of its peak resident size. It
counts the snapshot and the stamps for races between streams. The exit status is 1 if a limit is
passed.
"""

import resource
import subprocess
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import simwarp
from simwarp import cuda

SIZES = (1_000_000, 10_000_000)
SOURCE = """extern "C" __global__ void update(float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] += 1;
}"""


@cuda.jit
def update(x, n):
    for i in range(cuda.grid(1), n, cuda.gridsize(1)):
        x[i] += 1


@cuda.jit
def fill(x, n):
    for i in range(cuda.grid(1), n, cuda.gridsize(1)):
        x[i] = 1


@cuda.jit
def exchange(x, n):
    i = cuda.grid(1)
    neighbour = x[i ^ 1] if i < n else 0
    cuda.syncthreads()
    if i < n:
        x[i] += neighbour


@cuda.jit
def scatter(x, n):
    i = cuda.grid(1)
    if i < n:
        x[i * 7919 % n] += 1


@cuda.jit
def race(x, n):
    i = cuda.grid(1)
    if i < n:
        x[i] += 1
    if i == 1:
        x[0] = 2


class Case(NamedTuple):
    title: str
    kernel: Callable
    dtype: str = "float32"
    limit: int = 2
    blocks: int = 0
    in_stream: bool = False


CASES = [
    Case("updates in place", lambda: update),
    Case("the same, in CUDA C++", lambda: simwarp.load_source(SOURCE)["update"]),
    Case("the same, in a stream", lambda: simwarp.load_source(SOURCE)["update"], in_stream=True),
    Case("a grid-stride loop of 64 blocks, in a stream", lambda: update, blocks=64, in_stream=True),
    Case("exchanges across a barrier", lambda: exchange),
    Case("scatters", lambda: scatter),
    Case("updates in place", lambda: update, "uint8"),
    Case("has a race, so is checked in full", lambda: race, limit=10),
]


def peak_bytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def prepare(case: Case, size: int):
    """The array, and what launches the kernel on it."""
    kernel, blocks = case.kernel(), case.blocks or -(-size // 256)
    if not case.in_stream:
        x = np.ones(size, case.dtype)
        return x, lambda: simwarp.launch(kernel, blocks, 256, (x, size), allow="race")
    on_device = cuda.device_array(size, case.dtype)
    simwarp.launch(fill, 1, 256, (on_device, size), check=False)
    return on_device, lambda: kernel[blocks, 256, cuda.stream()](on_device, size)


def measure(number: int, size: int) -> float:
    prepare(CASES[number], 256)[1]()
    x, launch = prepare(CASES[number], size)
    before = peak_bytes()
    launch()
    growth = (peak_bytes() - before) / x.nbytes
    cuda.synchronize()
    assert ((x if isinstance(x, np.ndarray) else x.copy_to_host()) == 2).all()
    return growth


def in_new_process(number: int, size: int) -> float:
    """The second time, since compiling raises the peak too."""
    command = [sys.executable, __file__, str(number), str(size)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return float(subprocess.check_output(command))


def main() -> int:
    print("| Kernel | Elements |", *(f"{size:,} |" for size in SIZES))
    print("|---|---|--:|--:|")
    failed = False
    for number, case in enumerate(CASES):
        small, large = (in_new_process(number, size) for size in SIZES)
        print(f"| {case.title} | {case.dtype} | {small:.1f}x | {large:.1f}x |", flush=True)
        failed |= max(small, large) > case.limit
    return int(failed)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(measure(*map(int, sys.argv[1:])))
    else:
        sys.exit(main())
