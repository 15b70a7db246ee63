"""Estimates pi with cuda.random, and sums the hits by shuffles and through shared memory."""

import numpy as np

from simwarp import cuda
from simwarp.cuda.random import create_xoroshiro128p_states, xoroshiro128p_uniform_float32

BLOCKS, THREADS, THROWS = 16, 128, 100


@cuda.jit(device=True)
def warp_sum(value):
    distance = cuda.warpsize // 2
    while distance:
        value += cuda.shfl_xor_sync(cuda.full_mask, value, distance)
        distance //= 2
    return value


@cuda.jit
def throw_darts(states, thread_hits, total):
    warp_hits = cuda.shared.array(THREADS // cuda.warpsize, np.int64)
    i, hits = cuda.grid(1), 0
    for _ in range(THROWS):
        x = xoroshiro128p_uniform_float32(states, i)
        y = xoroshiro128p_uniform_float32(states, i)
        hits += x * x + y * y < 1
    thread_hits[i] = hits
    hits = warp_sum(hits)
    if cuda.laneid == 0:
        warp_hits[cuda.threadIdx.x // cuda.warpsize] = hits
    cuda.syncthreads()
    if cuda.threadIdx.x == 0:
        cuda.atomic.add(total, 0, warp_hits.sum())


def main():
    states = create_xoroshiro128p_states(BLOCKS * THREADS, seed=1)
    thread_hits, total = np.zeros(len(states), np.int64), np.zeros(1, np.int64)
    throw_darts[BLOCKS, THREADS](states, thread_hits, total)
    throws = len(states) * THROWS
    estimate, error = 4 * total[0] / throws, np.sqrt(np.pi * (4 - np.pi) / throws)
    np.testing.assert_equal(total[0], thread_hits.sum())
    np.testing.assert_allclose(estimate, np.pi, atol=4 * error)
    print(f"pi is about {estimate:.4f}, give or take {error:.4f}, from {throws:,} darts")


if __name__ == "__main__":
    main()
