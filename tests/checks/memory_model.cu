// The finer rules of the memory model. The head of kernels.cu comes first, and explains the form.
__device__ __forceinline__ void bulk_store_and_wait(int* to, int* from, int bytes) {
  PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
      "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
      ::"l"(to), "r"(SHARED(from)), "r"(bytes));
}

// Lanes meet at two kinds of shuffle: 1 32 sync-mask
KERNEL(shuffles_differ) {
  if (T & 1) out[T] = __shfl_up_sync(ALL, in[T], 1);  // FAULT
  else atomicAdd(flags + T, __shfl_down_sync(ALL, T, 1));  // FAULT
}

// A producer arrives again before the consumers have come: 1 96 barrier-divergence
KERNEL(second_arrival) {
  if (T >= 32) return;
  PTX("bar.arrive 1, 96;" ::);  // FAULT
  PTX("bar.arrive 1, 96;" ::);  // FAULT
}

// One thread of each block raises a volatile maximum: 3 32 race
KERNEL(volatile_most) {
  if (T == 0 && in[B] + 1 > VOLATILE(out[0])) VOLATILE(out[0]) = in[B] + 1;  // FAULT
}

// Two warps store different volatile values: 1 64 race
KERNEL(volatile_stores) {
  __shared__ volatile int s;
  if (T == 0) s = 1;
  __syncthreads();  // needed
  if (T == 32) s = 2;
  __syncthreads();
  out[T] = s;
}

// Blocks take turns by a volatile counter: 4 32
KERNEL(volatile_turns) {
  if (T) return;
  while (VOLATILE(flags[0]) != B) continue;
  VOLATILE(flags[0]) = B + 1;
}

// Peterson's lock, whose threads both store the turn: 2 1
KERNEL(peterson) {
  VOLATILE(flags[B]) = 1;
  __threadfence();
  VOLATILE(flags[2]) = 1 - B;
  __threadfence();
  while (VOLATILE(flags[1 - B]) && VOLATILE(flags[2]) == 1 - B) continue;
  VOLATILE(flags[B]) = 0;
}

// A volatile flag moves on a step if it is seen, with no waiting: 2 1
KERNEL(volatile_steps) {
  if (B == 0) VOLATILE(flags[0]) = 1;
  else if (VOLATILE(flags[0]) == 1) VOLATILE(flags[0]) = 2;
}

// One thread polls for its block, through shared memory: 2 64 race
KERNEL(relayed_flag) {
  __shared__ int seen;
  if (B == 1) {
    if (T == 0) out[0] = n, __threadfence(), VOLATILE(flags[0]) = 1;
    return;
  }
  for (int go = 0; !go;) {
    if (T == 0) seen = VOLATILE(flags[0]);
    if (T == 0) __threadfence();  // needed
    __syncthreads();
    go = seen;
    __syncthreads();
  }
  out[1 + T] = out[0];
}

// One thread looks at a flag to stop, for its block: 4 64
KERNEL(relayed_stop) {
  __shared__ int stop;
  if (T == 0) stop = VOLATILE(flags[0]);
  __syncthreads();
  if (stop) return;
  if (in[I] == 70) VOLATILE(flags[0]) = 1;
}

// Volatile data is no flag for passing through shared memory: 2 32 race
KERNEL(relayed_data) {
  __shared__ int s;
  if (I == 0) VOLATILE(flags[0]) = n;  // FAULT
  if (I == 32) s = VOLATILE(flags[0]);  // FAULT
  __syncthreads();
  if (B == 1 && s != 3) out[T] = s;
}

// A release goes on in its thread's later stores to the flag: 2 1 race
KERNEL(release_sequence) {
  if (B == 0) {
    out[0] = n;
    PTX("st.release.gpu.b32 [%0], 1;" ::"l"(flags));  // needed
    PTX("st.relaxed.gpu.b32 [%0], 2;" ::"l"(flags));
  } else {
    for (int seen = 0; seen != 2;) PTX("ld.acquire.gpu.b32 %0, [%1];" : "=r"(seen) : "l"(flags));
    out[1] = out[0];
  }
}

// But it covers nothing after itself, and no other flag: 2 1 race
KERNEL(beyond_a_release) {
  if (B == 0) {
    out[0] = n;  // FAULT
    PTX("st.release.gpu.b32 [%0], 1;" ::"l"(flags));
    PTX("st.release.gpu.b32 [%0], 1;" ::"l"(flags + 1));
    in[0] = n;  // FAULT
    PTX("st.relaxed.gpu.b32 [%0], 2;" ::"l"(flags + 1));
    PTX("st.relaxed.gpu.b32 [%0], 2;" ::"l"(flags + 2));
  } else {
    int seen = 0;
    while (seen != 2) PTX("ld.acquire.gpu.b32 %0, [%1];" : "=r"(seen) : "l"(flags + 2));
    out[1] = out[0];  // FAULT
    do PTX("ld.acquire.gpu.b32 %0, [%1];" : "=r"(seen) : "l"(flags + 1)); while (seen != 2);
    out[2] = in[0];  // FAULT
  }
}

// An acquire takes in what its thread saw there before: 2 1 race
KERNEL(acquire_after_relaxed) {
  int seen = 0;
  if (B == 0) {
    out[0] = n;
    PTX("st.release.gpu.b32 [%0], 1;" ::"l"(flags));
  } else {
    while (!seen) PTX("ld.relaxed.gpu.b32 %0, [%1];" : "=r"(seen) : "l"(flags));
    PTX("st.relaxed.gpu.b32 [%0], 2;" ::"l"(flags));
    PTX("ld.acquire.gpu.b32 %0, [%1];" : "=r"(seen) : "l"(flags));  // needed
    out[1] = out[0] + seen;
  }
}

// Atomics of two sizes overlap: 1 64 race
KERNEL(atomics_of_two_sizes) {
  if (T == 0) atomicAdd((unsigned long long*)flags, 1);  // FAULT
  if (T == 32) atomicAdd(flags + 1, 1);  // FAULT
}

// Atomics of two sizes lie side by side, and a packed pair is two elements: 2 64
KERNEL(atomics_side_by_side) {
  atomicAdd((unsigned long long*)flags, 1);
  atomicAdd(flags + 2, 1);
  PTX("red.add.noftz.f16x2 [%0], %1;" ::"l"(out), "r"(0x3c003c00));
  PTX("red.add.noftz.f16 [%0], %1;" ::"l"(out), "h"((short)0x3c00));
}

// Only what follows the sight of a flag may read it plainly: 2 64 race
KERNEL(plain_read_of_a_flag) {
  if (I == 0) atomicExch(flags, 1);
  if (B == 0) return;
  if (T == 0) while (VOLATILE(flags[0]) == 0) continue;
  __syncthreads();  // needed
  out[T] = flags[0];
}

// Another block's sight of it does not count: 3 1 race
KERNEL(seen_by_another_block) {
  if (B == 0) atomicExch(flags, 1);  // FAULT
  if (B == 1) while (VOLATILE(flags[0]) == 0) continue;
  if (B == 2) out[0] = flags[0];  // FAULT
}

// The thread that starts a bulk store may fence, after the barrier: 1 64 race
KERNEL(copier_fences) {
  __shared__ __align__(16) int s[64];
  s[T] = T;
  PTX("fence.proxy.async.global;" ::);
  if (T == 63) PTX("fence.proxy.async;" ::);
  __syncthreads();
  if (T == 63) PTX("fence.proxy.async.shared::cta;" ::);  // needed
  if (T == 63) bulk_store_and_wait(out, s, 256);
}

// So may a third thread: 1 96 race
KERNEL(third_thread_fences) {
  __shared__ __align__(16) int s[32];
  if (T < 32) s[T] = T;
  __syncthreads();  // needed
  if (T == 32) PTX("fence.proxy.async;" ::);  // needed
  __syncthreads();  // needed
  if (T == 64) bulk_store_and_wait(out, s, 128);
}

// The writers fence too late: 1 64 race
KERNEL(late_proxy_fence) {
  __shared__ __align__(16) int s[32];
  if (T < 32) s[T] = T;
  __syncthreads();
  if (T < 32) PTX("fence.proxy.async;" ::);
  if (T == 32) bulk_store_and_wait(out, s, 128);
}

// A bulk load of what the kernel has written to global memory: 1 32 race
KERNEL(bulk_load_of_own_data) {
  __shared__ __align__(16) int s[32];
  __shared__ long long barrier;
  unsigned full = SHARED(&barrier);
  if (T == 0) PTX("mbarrier.init.shared.b64 [%0], 1;" ::"r"(full));
  flags[T] = T;
  PTX("fence.proxy.async.shared::cta;" ::);
  PTX("fence.proxy.async.global;" ::);  // needed
  __syncthreads();
  if (T == 0) {
    PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 128;" ::"r"(full));
    PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 128, [%2];"
        ::"r"(SHARED(s)), "l"(flags), "r"(full));
  }
  wait(full, 0);
  out[T] = s[T];
}

// A fence for mbarrier.init releases just that: 1 64 race
KERNEL(init_fence) {
  __shared__ long long barriers[2];
  unsigned first = SHARED(barriers), second = first + 8;
  if (T == 0) PTX("mbarrier.init.shared.b64 [%0], 1;" ::"r"(first));
  __syncthreads();
  if (T == 0) {
    PTX("mbarrier.init.shared.b64 [%0], 1;" ::"r"(second));
    PTX("fence.mbarrier_init.release.cluster;" ::);  // needed
    PTX("mbarrier.arrive.relaxed.cta.shared.b64 _, [%0];" ::"r"(first));
  } else if (T == 32) {
    wait(first, 0);
    PTX("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(second));
  }
}

// It releases no data: 1 64 race
KERNEL(init_fence_and_data) {
  __shared__ long long barrier;
  if (T == 0) PTX("mbarrier.init.shared.b64 [%0], 1;" ::"r"(SHARED(&barrier)));
  __syncthreads();
  if (T == 0) {
    out[0] = n;  // FAULT
    PTX("fence.mbarrier_init.release.cluster;" ::);
    PTX("mbarrier.arrive.relaxed.cta.shared.b64 _, [%0];" ::"r"(SHARED(&barrier)));
  } else if (T == 32) {
    wait(SHARED(&barrier), 0);
    out[1] = out[0];  // FAULT
  }
}

// A block reads what one far down the chain wrote: 40 1 race
KERNEL(far_down_the_chain) {
  out[B] = n;
  for (int seen = B == 0; !seen;) PTX("ld.acquire.gpu.b32 %0, [%1];" : "=r"(seen) : "l"(flags + B - 1));  // needed
  out[64 + B] = out[B / 2];
  PTX("st.release.gpu.b32 [%0], 1;" ::"l"(flags + B));
}

// But not what it wrote after its release: 40 1 race
KERNEL(after_a_far_release) {
  int seen = B == 0;
  while (!seen) PTX("ld.acquire.gpu.b32 %0, [%1];" : "=r"(seen) : "l"(flags + B - 1));
  PTX("st.release.gpu.b32 [%0], 1;" ::"l"(flags + B));
  if (B == 3) out[0] = n;  // FAULT
  if (B == 39) out[1] = out[0];  // FAULT
}
