"""rocRoller's four store paths in a GEMM epilogue: the same ragged matrix, with other traffic."""

import numpy as np

import simwarp
from simwarp import cuda
from simwarp.lib import StorePath, TileStore

M, N, K = 250, 203, 2
LEADING = 256
TILES_IN_TURN = 2


@cuda.jit
def gemm(store, alpha, a, b, d):
    """D = alpha * A @ B. K is small, so that the epilogue is most of the work."""
    accumulators = cuda.local.array(store.registers, np.float32)
    top = cuda.blockIdx.x * store.shape[0]
    for turn in range(TILES_IN_TURN):
        left = (cuda.blockIdx.y * TILES_IN_TURN + turn) * store.shape[1]
        for register in cuda.literal_unroll(range(store.registers)):
            row, column = store.position(register)
            row, column, total = min(top + row, M - 1), min(left + column, N - 1), np.float32(0)
            for k in range(K):
                total += a[row, k] * b[k, column]
            accumulators[register] = alpha * total
        store(d, top, left, accumulators)


def main():
    random = np.random.default_rng(0)
    a, b = (random.integers(-8, 9, shape).astype(np.float32) for shape in ((M, K), (K, N)))
    reports = {}
    for path in StorePath:
        store = TileStore(path, np.float32, wave_tile=32, waves=(2, 2))
        memory = np.full((LEADING, N), np.nan, np.float32, order="F")
        grid = -(-M // store.shape[0]), -(-N // (TILES_IN_TURN * store.shape[1]))
        arguments = store, np.float32(0.5), a, b, memory[:M]
        reports[str(path).removeprefix("VGPRToGlobalMemory")] = simwarp.launch(
            gemm, grid, store.threads, arguments, target="mi300x", timing=True
        )
        np.testing.assert_array_equal(memory[:M], 0.5 * (a @ b))
        np.testing.assert_array_equal(memory[M:], np.nan)
    print(f"A column-major {M} x {N} result on mi300x. All four paths match NumPy.\n")
    print(simwarp.compare(reports))
    print("\nA lane's accumulators are scattered over columns; LDS regroups them into whole lines.")


if __name__ == "__main__":
    main()
