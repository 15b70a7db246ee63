"""A tensor-core GEMM with a cp.async pipeline, with and without a swizzled tile."""

from pathlib import Path

import numpy as np

import simwarp

TILE, THREADS = 64, 128


def multiply(gemm, a, b, swizzle, **options):
    (m, k), n = a.shape, b.shape[1]
    c = np.zeros((m, n), np.float32)
    grid = -(-n // TILE), -(-m // TILE)
    report = simwarp.launch(gemm, grid, THREADS, (a, b, c, m, n, k, swizzle), **options)
    return c, report


def main():
    gemm = simwarp.load(Path(__file__).with_suffix(".cu"))["gemm"]
    rng = np.random.default_rng(0)
    a = rng.standard_normal((150, 328)).astype(np.float16)
    b = rng.standard_normal((328, 136)).astype(np.float16)
    exact = a.astype(np.float64) @ b.astype(np.float64)

    print(f"A is {a.shape} and B is {b.shape}, so every edge is ragged.\n")
    print(f"{'tile':10}{'shared load wavefronts':>24}{'cycles':>10}{'largest error':>16}")
    for swizzle in (False, True):
        c, report = multiply(gemm, a, b, swizzle, timing=True)
        np.testing.assert_allclose(c, exact, atol=2e-4)
        wavefronts, error = report.counters.shared_load_wavefronts, np.abs(c - exact).max()
        name = "swizzled" if swizzle else "plain"
        print(f"{name:10}{wavefronts:24,}{report.cycles:10,}{error:16.1e}")

    smaller = np.mean(np.abs(c) < np.abs(exact))
    print(f"\nTensor cores cut towards zero: {smaller:.0%} of the results are short of the truth.")


if __name__ == "__main__":
    main()
