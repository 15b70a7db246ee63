"""What tracing one block adds to a large launch, as a ratio of CPU times.

python benchmarks/tracing.py
"""

import time

import numpy as np

import simwarp
from simwarp import cuda

SIZE, TILE, REPEATS = 512, 16, 9
SOURCE = """
__global__ void matmul(const float* a, const float* b, float* c, int size) {
  __shared__ float left[16][16], right[16][16];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float total = 0;
  for (int start = 0; start < size; start += 16) {
    left[y][x] = a[row * size + start + x];
    right[y][x] = b[(start + y) * size + column];
    __syncthreads();
    for (int k = 0; k < 16; k++) total += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * size + column] = total;
}
"""


@cuda.jit
def matmul(a, b, c, size):
    left = cuda.shared.array((TILE, TILE), np.float32)
    right = cuda.shared.array((TILE, TILE), np.float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    column, row = cuda.grid(2)
    total = np.float32(0)
    for start in range(0, size, TILE):
        left[y, x] = a[row, start + x]
        right[y, x] = b[start + y, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += left[y, k] * right[k, x]
        cuda.syncthreads()
    c[row, column] = total


def seconds(kernel, **options):
    a, b = np.random.default_rng(0).random((2, SIZE, SIZE), np.float32)
    c, grid = np.zeros_like(a), (SIZE // TILE, SIZE // TILE)
    began = time.process_time()
    simwarp.launch(kernel, grid, (TILE, TILE), (a, b, c, np.int32(SIZE)), **options)
    spent = time.process_time() - began
    np.testing.assert_allclose(c, a @ b, rtol=1e-4)
    return spent


def main():
    for language, kernel in (
        ("CUDA C++", simwarp.load_source(SOURCE)["matmul"]),
        ("Python", matmul),
    ):
        for check in (True, False):
            choices = (False, True, {"blocks": (SIZE // TILE) ** 2 - 1})
            runs = [
                [seconds(kernel, check=check, trace=t) for t in choices] for _ in range(REPEATS)
            ]
            plain, first, last = np.min(runs, 0)
            print(
                f"{language:8} check={check!s:5} {plain:6.3f} s; tracing the first block "
                f"{first / plain:.2f}x, the last {last / plain:.2f}x"
            )


if __name__ == "__main__":
    main()
