"""Times a 1024x1024x1024 f16 GEMM of `wgmma` beside the scalar loop of that size, in one run.

    python benchmarks/warpgroup_speed.py

It needs the `triton` extra, whose compiler makes the kernel. Times are of the processor.
"""

import time
from collections.abc import Callable

import numpy as np
import triton
import triton.language as tl
from numba import njit

import simwarp

N, TILE, DEPTH = 1024, 128, 64


@triton.jit
def gemm(a, b, c, N: tl.constexpr, TILE: tl.constexpr, DEPTH: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for first in range(0, N, DEPTH):
        k = first + tl.arange(0, DEPTH)
        left, right = tl.load(a + rows * N + k[None, :]), tl.load(b + k[:, None] * N + columns)
        total = tl.dot(left, right, total)
    tl.store(c + rows * N + columns, total)


@njit
def scalar_loop(a, b, c):
    for i in range(N):
        for j in range(N):
            total = np.float32(0)
            for k in range(N):
                total += a[i, k] * b[k, j]
            c[i, j] = total


def least_seconds(run: Callable[[], object]) -> float:
    """Of three runs. The first compiles."""
    times = []
    for _ in range(3):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, N, N)).astype(np.float16)
    wide = a.astype(np.float32), b.astype(np.float32)
    c, expected = np.zeros((2, N, N), np.float32)
    scalar = least_seconds(lambda: scalar_loop(*wide, expected))
    print(f"scalar loop: {scalar:.2f} s")

    def launch(**options: bool) -> simwarp.Report:
        grid, args = (N // TILE, N // TILE), (a, b, c, N, TILE, DEPTH)
        return simwarp.launch(gemm, grid, None, args, **options)

    assert any(name.startswith("wgmma.mma_async") for name in launch(check=False).opcodes)
    np.testing.assert_allclose(c, expected, atol=1e-3)
    modes = {
        "unchecked": {"check": False},
        "checked": {},
        "timed": {"check": False, "timing": True},
    }
    for name, options in modes.items():
        seconds = least_seconds(lambda options=options: launch(**options))
        print(f"{name}: {seconds:.2f} s, {seconds / scalar:.2f} of the scalar loop's time")


if __name__ == "__main__":
    main()
