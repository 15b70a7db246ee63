"""Measures how the time of a checked launch grows with the length of a chain of blocks.

    python benchmarks/check_growth.py

Each kernel is a scan in one pass, in which a block waits for the flags of those before it. The
figures are CPU time. The exit status is 1 if ten times the blocks take over 15 times as long.
"""

import sys
import time

import numpy as np

import simwarp

BLOCKS, THREADS, LIMIT = (2_000, 20_000), 64, 15
SOURCE = r"""
#define SCAN(name) extern "C" __global__ void name(int* out, int* sums, int* totals, int* flags)
#define B blockIdx.x
#define T threadIdx.x
__device__ int acquire(int* p) {
  int v;
  asm volatile("ld.acquire.gpu.b32 %0, [%1];" : "=r"(v) : "l"(p) : "memory");
  return v;
}
__device__ void release(int* p, int v) {
  asm volatile("st.release.gpu.b32 [%0], %1;" ::"l"(p), "r"(v) : "memory");
}
__device__ void finish(int* out, int mine) {
  __shared__ int before;
  if (T == 0) before = mine;
  __syncthreads();
  out[B * blockDim.x + T] = before + T;
}

SCAN(acquire_and_release) {
  int before = 0;
  if (T == 0) {
    if (B) { while (!acquire(flags + B - 1)) {} before = totals[B - 1]; }
    totals[B] = before + blockDim.x;
    release(flags + B, 1);
  }
  finish(out, before);
}

SCAN(fences_and_atomics) {
  int before = 0;
  if (T == 0) {
    if (B) { while (!atomicAdd(flags + B - 1, 0)) {} __threadfence(); before = totals[B - 1]; }
    totals[B] = before + blockDim.x;
    __threadfence();
    atomicExch(flags + B, 1);
  }
  finish(out, before);
}

SCAN(one_flag_for_all) {
  int before = 0;
  if (T == 0) {
    while (acquire(flags) != B) {}
    before = totals[0];
    totals[0] = before + blockDim.x;
    release(flags, B + 1);
  }
  finish(out, before);
}

SCAN(look_back) {
  int before = 0;
  if (T == 0) {
    sums[B] = blockDim.x;
    release(flags + B, 1);
    for (int b = B - 1, state = 1; b >= 0 && state == 1; b--) {
      while (!(state = acquire(flags + b))) {}
      before += state == 1 ? sums[b] : totals[b];
    }
    totals[B] = before + blockDim.x;
    release(flags + B, 2);
  }
  finish(out, before);
}

SCAN(look_back_by_a_warp) {
  __shared__ int ticket;
  if (T == 0) ticket = atomicAdd(flags + gridDim.x, 1);
  __syncthreads();
  volatile int* states = flags;
  int before = 0, me = ticket;
  if (T == 0) { sums[me] = blockDim.x; __threadfence(); states[me] = 1; }
  for (int b = me - 1 - T, done = 0; T < 32 && !done; b -= 32) {
    int state = 2;
    if (b >= 0) while (!(state = states[b])) {}
    __threadfence();
    int value = b < 0 ? 0 : state == 1 ? sums[b] : totals[b];
    done = __ballot_sync(~0u, state == 2);
    before += __reduce_add_sync(~0u, !done || T < __ffs(done) ? value : 0);
  }
  if (T == 0) { totals[me] = before + blockDim.x; __threadfence(); states[me] = 2; }
  finish(out, before);
}

SCAN(volatile_flags_and_data) {
  volatile int *ready = flags, *first = sums, *total = totals;
  int before = 0;
  if (T == 0) {
    if (B) { while (!ready[B - 1]) {} before = total[B - 1]; }
    else *first = blockDim.x;
    total[B] = before + *first;
    __threadfence();
    ready[B] = 1;
  }
  finish(out, before);
}

SCAN(all_read_half_way_back) {
  int before = 0;
  if (T == 0) {
    sums[B] = blockDim.x;
    if (B) { while (!acquire(flags + B - 1)) {} before = totals[B - 1]; }
    totals[B] = before + sums[B / 2];
    release(flags + B, 1);
  }
  finish(out, before);
}
"""


def seconds(kernel, blocks: int) -> float:
    out = np.zeros(blocks * THREADS, np.int32)
    args = out, *(np.zeros(blocks + 1, np.int32) for _ in range(3))
    start = time.process_time()
    simwarp.launch(kernel, blocks, THREADS, args)
    spent = time.process_time() - start
    assert (out == np.arange(out.size)).all()
    return spent


def main() -> int:
    print("| Kernel |", *(f"{n:,} blocks |" for n in BLOCKS), "Growth |\n" + "|---" * 4 + "|")
    failed = False
    for name, kernel in simwarp.load_source(SOURCE, "cu").items():
        small, large = (min(seconds(kernel, n) for _ in range(3)) for n in BLOCKS)
        print(f"| {name} | {1e3 * small:.1f} ms | {1e3 * large:.1f} ms | {large / small:.1f}x |")
        failed |= large > LIMIT * small
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
