"""Small kernels for the tests of traces and pictures, and launches of them on one warp."""

import numpy as np
import pytest

import simwarp
from simwarp import cuda

LANES = {"h100": 32, "mi300x": 64}
each_width = pytest.mark.parametrize(("target", "size"), LANES.items())


@cuda.jit
def branches(out):
    lane = cuda.threadIdx.x
    if lane >= 28:
        return
    value = 0
    if lane % 2 == 0:
        value = lane * 10
        if lane < 12:
            value += 1
    else:
        value = -lane
    for _ in range(lane // 8):
        value += 100
    out[lane] = value


@cuda.jit
def warp_sum(x, out):
    total = x[cuda.laneid]
    distance = cuda.warpsize // 2
    while distance > 0:
        total += cuda.shfl_down_sync(-1, total, distance)
        distance //= 2
    out[cuda.laneid] = total


@cuda.jit
def strided(x, out, stride):
    tile = cuda.shared.array(2048, x.dtype)
    lane = cuda.threadIdx.x
    tile[lane * stride] = x[lane * stride]
    out[lane] = tile[lane * stride]


@cuda.jit
def blocked_to_striped(x, out):
    tile = cuda.shared.array(256, np.float32)
    lane, lanes = cuda.threadIdx.x, cuda.blockDim.x
    for item in range(4):
        tile[lane * 4 + item] = x[lane * 4 + item]
    cuda.syncthreads()
    for item in range(4):
        out[item * lanes + lane] = tile[item * lanes + lane]


@cuda.jit
def racy_rotate(out):
    tile = cuda.shared.array(128, np.int32)
    thread = cuda.threadIdx.x
    tile[thread] = thread + 1000
    out[thread] = tile[(thread + 8) % cuda.blockDim.x]


def line_of(kernel, text):
    """The number of the first line in the kernel that holds the text."""
    with open(__file__, encoding="utf-8") as stream:
        lines = list(stream)
    start = next(n for n, line in enumerate(lines) if line.startswith(f"def {kernel.name}("))
    return next(n for n, line in enumerate(lines[start:], start + 1) if text in line)


def traced(kernel, *args, target="h100", **options):
    options.setdefault("trace", True)
    return simwarp.launch(kernel, 1, LANES[target], args, target=target, **options)


def run_branches(target="h100", **options):
    return traced(branches, np.zeros(LANES[target], np.int32), target=target, **options)


def run_warp_sum(target="h100"):
    x = np.arange(LANES[target], dtype=np.float32)
    return traced(warp_sum, x, np.zeros_like(x), target=target)


def run_strided(stride, target="h100", dtype=np.float32, **options):
    x = np.arange(2048).astype(dtype)
    return traced(strided, x, np.zeros(64, dtype), stride, target=target, **options)


def run_exchange(target="h100"):
    x = np.zeros(4 * LANES[target], np.float32)
    return traced(blocked_to_striped, x, x.copy(), target=target)


def run_race(target="h100", trace=True):
    with pytest.raises(simwarp.KernelError) as raised:
        out = np.zeros(128, np.int32)
        simwarp.launch(racy_rotate, 1, 2 * LANES[target], (out,), target=target, trace=trace)
    return raised.value
