"""Right kernels. See run.py for the comments that launch them and judge their mutants."""

import numpy as np

from simwarp import cuda


# launch: 2, 64, floats(100), floats(2)
@cuda.jit
def python_sum(x, out):
    tile = cuda.shared.array(64, np.float32)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    tile[t] = 0
    if i < len(x):
        tile[t] = x[i]
    cuda.syncthreads()
    step = 32
    while step:
        if t < step:
            tile[t] += tile[t + step]
        cuda.syncthreads()
        step //= 2
    if t == 0:
        out[cuda.blockIdx.x] = tile[0]


# launch: 1, 64, integers(150, 8), integers(8, 1)
@cuda.jit
def python_histogram(x, out):
    bins, t = cuda.shared.array(8, np.int32), cuda.threadIdx.x
    if t < 8:  # short is a fault: the last bin is never cleared
        bins[t] = 0
    cuda.syncthreads()
    for i in range(t, len(x), 64):
        cuda.atomic.add(bins, x[i], 1)
    cuda.syncthreads()
    if t < 8:
        out[t] = bins[t]


# launch: 1, 32, floats(32, 6), floats(32, 3)
@cuda.jit
def python_pooling(x, out):
    sums, t = cuda.local.array(3, np.float32), cuda.threadIdx.x
    for k in range(3):  # short is a fault: the last sum starts unset
        sums[k] = 0
    for k in range(6):
        sums[k // 2] += x[t, k]
    for k in range(3):
        out[t, k] = sums[k]


# launch: 1, (8, 8), floats(8, 16), floats(16, 8), floats(8, 8)
@cuda.jit
def python_product(a, b, c):
    left, right = cuda.shared.array((8, 8), np.float32), cuda.shared.array((8, 8), np.float32)
    u, v, total = cuda.threadIdx.x, cuda.threadIdx.y, 0.0
    for tile in range(2):
        left[v, u], right[v, u] = a[v, 8 * tile + u], b[8 * tile + v, u]
        cuda.syncthreads()
        for k in range(8):
            total += left[v, k] * right[k, u]
        cuda.syncthreads()
    c[v, u] = total
