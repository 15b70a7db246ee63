"""Kernels as numba.cuda's users write them."""

import math

from numba import cuda, float32, int32


@cuda.jit
def add_each(x, y, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = x[i] + y[i]


@cuda.jit
def add_strided(x, y, out):
    for i in range(cuda.grid(1), out.size, cuda.gridsize(1)):
        out[i] = x[i] + y[i]


@cuda.jit
def matmul_naive(a, b, c):
    col, row = cuda.grid(2)
    if row < c.shape[0] and col < c.shape[1]:
        total = float32(0)
        for k in range(a.shape[1]):
            total += a[row, k] * b[k, col]
        c[row, col] = total


@cuda.jit
def matmul_tiled(a, b, c):
    left = cuda.shared.array((16, 16), float32)
    right = cuda.shared.array((16, 16), float32)
    col, row = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for base in range(0, a.shape[1], 16):
        left[y, x] = a[row, base + x]
        right[y, x] = b[base + y, col]
        cuda.syncthreads()
        for k in range(16):
            total += left[y, k] * right[k, x]
        cuda.syncthreads()
    c[row, col] = total


@cuda.jit
def transpose_naive(a, out):
    x, y = cuda.grid(2)
    out[x, y] = a[y, x]


@cuda.jit
def transpose_tiled(a, out):
    tile = cuda.shared.array((32, 33), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    left, top = cuda.blockIdx.x * 32, cuda.blockIdx.y * 32
    for j in range(0, 32, 8):
        tile[y + j, x] = a[top + y + j, left + x]
    cuda.syncthreads()
    for j in range(0, 32, 8):
        out[left + y + j, top + x] = tile[x, y + j]


@cuda.jit
def total_tree(x, out):
    part = cuda.shared.array(256, float32)
    t = cuda.threadIdx.x
    part[t] = x[cuda.grid(1)]
    cuda.syncthreads()
    step = cuda.blockDim.x // 2
    while step > 0:
        if t < step:
            part[t] += part[t + step]
        cuda.syncthreads()
        step //= 2
    if t == 0:
        cuda.atomic.add(out, 0, part[0])


@cuda.jit
def total_shuffle(x, out):
    total = float32(0)
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        total += x[i]
    for step in (16, 8, 4, 2, 1):
        total += cuda.shfl_down_sync(0xFFFFFFFF, total, step)
    if cuda.laneid == 0:
        cuda.atomic.add(out, 0, total)


@cuda.jit
def histogram_global(x, bins):
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        cuda.atomic.add(bins, x[i], 1)


@cuda.jit
def histogram_shared(x, bins):
    local = cuda.shared.array(256, int32)
    local[cuda.threadIdx.x] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        cuda.atomic.add(local, x[i], 1)
    cuda.syncthreads()
    cuda.atomic.add(bins, cuda.threadIdx.x, local[cuda.threadIdx.x])


@cuda.jit
def jacobi_step(a, out):
    x, y = cuda.grid(2)
    if 0 < x < a.shape[1] - 1 and 0 < y < a.shape[0] - 1:
        out[y, x] = 0.25 * (a[y - 1, x] + a[y + 1, x] + a[y, x - 1] + a[y, x + 1])


@cuda.jit
def mandelbrot_complex(image, most):
    x, y = cuda.grid(2)
    c = complex(3 * x / image.shape[1] - 2, 3 * y / image.shape[0] - 1.5)
    z, steps = 0j, 0
    while steps < most and z.real * z.real + z.imag * z.imag < 4:
        z = z * z + c
        steps += 1
    image[y, x] = steps


@cuda.jit
def density_gaussian(points, samples, out):
    i = cuda.grid(1)
    total = float32(0)
    for j in range(samples.size):
        gap = points[i] - samples[j]
        total += math.exp(-gap * gap)
    out[i] = total


@cuda.jit
def distance_haversine(latitude, longitude, out):
    i = cuda.grid(1)
    a = math.sin(latitude[i] / 2) ** 2 + math.cos(latitude[i]) * math.sin(longitude[i] / 2) ** 2
    out[i] = 12742 * math.asin(math.sqrt(a))
