"""The workloads of kernels.cu in Python, for simwarp or for Numba's simulator."""

from numpy import float32, int32
from workloads import NAMES

FULL = 0xFFFFFFFF
cuda = None
"""A global, since Numba's simulator fails when it is held in a closure."""


def make_kernels(module):
    """By name, compiled by this `cuda` module."""
    global cuda
    cuda = module
    return {name: cuda.jit(globals()[name]) for name in NAMES}


def saxpy(a, x, y, n):
    i = cuda.grid(1)
    if i < n:
        y[i] = a * x[i] + y[i]


def copy(x, y, n):
    i = cuda.grid(1)
    if i < n:
        y[i] = x[i]


def stencil(x, y, n):
    column, row = cuda.grid(2)
    if 0 < row < n - 1 and 0 < column < n - 1:
        around = x[row - 1, column] + x[row, column - 1] + x[row, column + 1] + x[row + 1, column]
        y[row, column] = float32(0.25) * around


def matmul(a, b, c, n):
    left = cuda.shared.array((16, 16), float32)
    right = cuda.shared.array((16, 16), float32)
    column, row = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for base in range(0, n, 16):
        left[y, x] = a[row, base + x]
        right[y, x] = b[base + y, column]
        cuda.syncthreads()
        for k in range(16):
            total += left[y, k] * right[k, x]
        cuda.syncthreads()
    c[row, column] = total


def tree_reduction(x, sums):
    part = cuda.shared.array(256, float32)
    t = cuda.threadIdx.x
    part[t] = x[cuda.grid(1)]
    cuda.syncthreads()
    step = 128
    while step > 0:
        if t < step:
            part[t] += part[t + step]
        cuda.syncthreads()
        step //= 2
    if t == 0:
        sums[cuda.blockIdx.x] = part[0]


def shuffle_reduction(x, sums):
    part = cuda.shared.array(8, float32)
    t = cuda.threadIdx.x
    total = x[cuda.grid(1)]
    for step in (16, 8, 4, 2, 1):
        total += cuda.shfl_down_sync(FULL, total, step)
    if t % 32 == 0:
        part[t // 32] = total
    cuda.syncthreads()
    if t < 32:
        total = part[t] if t < 8 else float32(0)
        for step in (4, 2, 1):
            total += cuda.shfl_down_sync(FULL, total, step)
        if t == 0:
            sums[cuda.blockIdx.x] = total


def mandelbrot(image, n, limit):
    column, row = cuda.grid(2)
    cx = float32(-2) + float32(3) * float32(column) / float32(n)
    cy = float32(-1.5) + float32(3) * float32(row) / float32(n)
    x = y = float32(0)
    steps = 0
    while steps < limit and x * x + y * y < float32(4):
        x, y = x * x - y * y + cx, float32(2) * x * y + cy
        steps += 1
    image[row, column] = steps


def histogram(keys, bins, n):
    counts = cuda.shared.array(256, int32)
    t = cuda.threadIdx.x
    counts[t] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), n, cuda.gridsize(1)):
        cuda.atomic.add(counts, keys[i], 1)
    cuda.syncthreads()
    cuda.atomic.add(bins, t, counts[t])
