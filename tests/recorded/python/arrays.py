import math

import numpy as np
from numba import float32, int32

from simwarp import cuda

TILE = 8
WEIGHTS = np.array([1, 4, 6, 4, 1], np.int32)
OFFSETS = ((-1, 0), (1, 0), (0, -1), (0, 1))


@cuda.jit
def vector_add(a, b, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = a[i] + b[i]


@cuda.jit
def grid_stride(x, y, scale):
    for i in range(cuda.grid(1), len(x), cuda.gridsize(1)):
        y[i] += scale * x[i]


@cuda.jit
def laplace_2d(field, out):
    row, column = cuda.grid(2)
    rows, columns = field.shape
    if 0 < row < rows - 1 and 0 < column < columns - 1:
        total = 0
        for dr, dc in OFFSETS:
            total += field[row + dr, column + dc]
        out[row, column] = total - 4 * field[row, column]


@cuda.jit
def permute_3d(volume, out):
    x, y, z = cuda.grid(3)
    nx, ny, nz = cuda.gridsize(3)
    if x < volume.shape[0] and y < volume.shape[1] and z < volume.shape[-1]:
        out[z, x, y] = volume[x, y, z] + volume.ndim * nx + ny * nz + volume.strides[1]


@cuda.jit
def negative_indices(table, out):
    i = cuda.threadIdx.x
    out[i, 0] = table[-1, i]
    out[i, 1] = table[i % 4 - 4, -i - 1]
    out[-1 - i, -1] = table[2][i - 16]


@cuda.jit(device=True)
def total(values):
    result = 0
    for value in values:
        result += value
    return result


@cuda.jit
def row_slices(table, out):
    i = cuda.grid(1)
    if i >= table.shape[0]:
        return
    row, mine = table[i], out[i, :]
    mine[0] = total(row)
    mine[1] = total(row[i % 5 : -2])
    mine[2] = total(row[::-3])
    mine[3] = total(table[:, i % 12])
    mine[4] = len(row[i:100])
    mine[5:] = i


@cuda.jit
def tiled_matmul(a, b, c):
    sa = cuda.shared.array(shape=(TILE, TILE), dtype=float32)
    sb = cuda.shared.array(shape=(TILE, TILE), dtype=float32)
    x, y = cuda.grid(2)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    acc = float32(0.0)
    for base in range(0, a.shape[1], TILE):
        sa[ty, tx] = a[y, base + tx] if y < a.shape[0] and base + tx < a.shape[1] else 0
        sb[ty, tx] = b[base + ty, x] if x < b.shape[1] and base + ty < b.shape[0] else 0
        cuda.syncthreads()
        for k in range(TILE):
            acc += sa[ty, k] * sb[k, tx]
        cuda.syncthreads()
    if y < c.shape[0] and x < c.shape[1]:
        c[y, x] = acc


@cuda.jit
def block_sum(x, out):
    cache = cuda.shared.array(128, np.float32)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    cache[t] = x[i] if i < x.size else 0.0
    cuda.syncthreads()
    step = cuda.blockDim.x // 2
    while step > 0:
        if t < step:
            cache[t] += cache[t + step]
        cuda.syncthreads()
        step >>= 1
    if t == 0:
        out[cuda.blockIdx.x] = cache[0]


@cuda.jit
def dynamic_shared(x, keys, out):
    reals = cuda.shared.array(0, float32)
    words = cuda.shared.array(0, int32)[cuda.blockDim.x :]
    t, i = cuda.threadIdx.x, cuda.grid(1)
    reals[t], words[t] = x[i], keys[i]
    cuda.syncthreads()
    out[i] = reals[words[cuda.blockDim.x - 1 - t]] + reals.size


@cuda.jit
def local_median(x, out):
    window = cuda.local.array(7, int32)
    i = cuda.grid(1)
    for k in range(len(window)):
        window[k] = x[min(max(i + k - 3, 0), x.size - 1)]
        while k > 0 and window[k - 1] > window[k]:
            window[k - 1], window[k] = window[k], window[k - 1]
            k -= 1
    out[i] = window[3]


@cuda.jit
def const_filter(x, out):
    weights = cuda.const.array_like(WEIGHTS)
    i = cuda.grid(1)
    for k, weight in enumerate(weights):
        out[i] += weight * x[(i + k - 2) % x.size]


@cuda.jit
def boolean_arrays(x, allowed, flags, out):
    i = cuda.grid(1)
    flags[i] = x[i] > 0 and not allowed[i]
    out[i] = allowed[i] + allowed[-i] + 4 * (flags[i] ^ allowed[i]) + 8 * math.isnan(x[i])
