"""The Python kernels that the benchmarks run, on simwarp or on Numba's simulator."""

from types import SimpleNamespace

import numpy as np

TILE = 16
BLOCK = 256
"""Threads in a block of each kernel that has one dimension."""
BINS = 64
FULL = 0xFFFFFFFF


def make_kernels(cuda):
    """The kernels, compiled by this `cuda` module."""

    @cuda.jit
    def saxpy(a, x, y):
        """`y += a * x`, a thread for each element."""
        i = cuda.grid(1)
        if i < x.size:
            y[i] = a * x[i] + y[i]

    @cuda.jit
    def matmul(a, b, c):
        """`c = a @ b` in float32, by blocks of (TILE, TILE). Every size is a multiple of TILE."""
        left = cuda.shared.array((TILE, TILE), np.float32)
        right = cuda.shared.array((TILE, TILE), np.float32)
        column, row = cuda.grid(2)
        tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
        total = np.float32(0)
        for base in range(0, a.shape[1], TILE):
            left[ty, tx] = a[row, base + tx]
            right[ty, tx] = b[base + ty, column]
            cuda.syncthreads()
            for k in range(TILE):
                total += left[ty, k] * right[k, tx]
            cuda.syncthreads()
        c[row, column] = total

    @cuda.jit
    def tree_sum(x, sums):
        """The sum of each BLOCK float32 numbers, through shared memory."""
        cells = cuda.shared.array(BLOCK, np.float32)
        t, i = cuda.threadIdx.x, cuda.grid(1)
        cells[t] = x[i] if i < x.size else np.float32(0)
        cuda.syncthreads()
        half = BLOCK // 2
        while half > 0:
            if t < half:
                cells[t] += cells[t + half]
            cuda.syncthreads()
            half //= 2
        if t == 0:
            sums[cuda.blockIdx.x] = cells[0]

    @cuda.jit
    def shuffle_sum(x, sums):
        """The sum of each 32 float32 numbers, through shuffles."""
        i = cuda.grid(1)
        total = x[i] if i < x.size else np.float32(0)
        for distance in (16, 8, 4, 2, 1):
            total += cuda.shfl_down_sync(FULL, total, distance)
        if cuda.laneid == 0:
            sums[i // 32] = total

    @cuda.jit
    def mandelbrot(image, limit):
        """Steps to escape, for [-2, 1] x [-1, 1], by blocks of two dimensions."""
        column, row = cuda.grid(2)
        height, width = image.shape
        if row < height and column < width:
            cx, cy = 3 * column / width - 2, 2 * row / height - 1
            x = y = 0.0
            steps = 0
            while steps < limit and x * x + y * y < 4:
                x, y = x * x - y * y + cx, 2 * x * y + cy
                steps += 1
            image[row, column] = steps

    @cuda.jit
    def histogram(x, bins):
        """Counts integers below BINS into int32 bins, by a grid of any size."""
        counts = cuda.shared.array(BINS, np.int32)
        t = cuda.threadIdx.x
        if t < BINS:
            counts[t] = 0
        cuda.syncthreads()
        for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
            cuda.atomic.add(counts, x[i], 1)
        cuda.syncthreads()
        if t < BINS:
            cuda.atomic.add(bins, t, counts[t])

    return SimpleNamespace(
        saxpy=saxpy,
        matmul=matmul,
        tree_sum=tree_sum,
        shuffle_sum=shuffle_sum,
        mandelbrot=mandelbrot,
        histogram=histogram,
    )
