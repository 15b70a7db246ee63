"""A matrix product through shared tiles: one CUDA C++ template, compiled by name."""

from pathlib import Path

import numpy as np

import simwarp

M, N, K = 100, 72, 90


def main():
    module = simwarp.load(Path(__file__).with_suffix(".cu"))
    rng = np.random.default_rng(0)
    print(f"{'kernel':22}{'warp instructions':>20}{'largest error':>16}")
    for c_type, dtype, tile in [("float", "f4", 8), ("float", "f4", 16), ("double", "f8", 16)]:
        a, b = rng.random((M, K), dtype), rng.random((K, N), dtype)
        c = np.zeros((M, N), dtype)
        kernel = module[f"matmul<{c_type}, {tile}>"]
        grid = -(-N // tile), -(-M // tile)
        report = simwarp.launch(kernel, grid, (tile, tile), (a, b, c, M, N, K))
        exact = a.astype(np.float64) @ b
        np.testing.assert_allclose(c, exact, rtol=K * np.finfo(dtype).eps)
        print(f"{kernel.name:22}{report.warp_instructions:20,}{np.abs(c - exact).max():16.1e}")


if __name__ == "__main__":
    main()
