// Each kernel gets `in` (in[i] == i), `out` and `flags` (zeros), and n == 20. Its first comment ends
// with the grid, the block and a kind of finding. If lines are marked `needed`, the kernel is
// correct, and has that fault (or hangs) without any one of them. Otherwise the fault is on the
// lines marked FAULT, and with no kind there is none.
#define KERNEL(name) extern "C" __global__ void name(int* in, int* out, int* flags, int n)
#define T ((int)threadIdx.x)
#define B ((int)blockIdx.x)
#define I (B * (int)blockDim.x + T)
#define ALL 0xffffffffu
#define VOLATILE(x) (*(volatile int*)&(x))
#define SHARED(p) ((unsigned)__cvta_generic_to_shared(p))
#define PTX(...) asm volatile(__VA_ARGS__ : "memory")
struct Padded { char tag; double value; short more; };
struct Bits { unsigned low : 3, high : 5; };
__device__ int counter;
__device__ __noinline__ void put(int* to, int value) { *to = value; }
__device__ __forceinline__ void wait(unsigned barrier, int parity) {
  PTX("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again; }"
      ::"r"(barrier), "r"(parity));
}

// Tiles that are read from the log and then overwritten: 2 128 race
KERNEL(tiles) {
  __shared__ int a[128], b[128];
  int sum = 0;
  for (int k = 0; k < n / 5; k++) {
    a[T] = in[T + k], b[T] = in[T];
    __syncthreads();  // needed
    for (int j = 0; j < 8; j++) sum += a[T / 16 * 8 + j] * b[j * 16 + T % 16];
    __syncthreads();  // needed
  }
  out[I] = sum;
}

// More reads between two barriers than the log holds: 1 64 race
KERNEL(long_log) {
  __shared__ int s[64];
  s[T] = T;
  __syncthreads();
  int sum = T < 32 ? s[63] : 0;
  for (int k = 0; k < 250 * n; k++) sum += s[(sum + k) & 31];
  __syncthreads();  // needed
  if (T == 63) s[63] = sum;
  __syncthreads();
  out[T] = sum + s[T];
}

// The last of many readers overwrites what they all read: 1 96 race
KERNEL(last_reader_writes) {
  int v = flags[0];
  __syncthreads();  // needed
  if (T == 95) flags[0] = v + 1;
  out[T] = v;
}

// The last block overwrites what every block reads: 5 32 race
KERNEL(last_block_writes) {
  int v = flags[0];  // FAULT
  __syncthreads();
  if (I == 159) flags[0] = v + 1;  // FAULT
  out[I] = v;
}

// One block clears a counter that all add to: 3 64 race
KERNEL(cleared_by_one_block) {
  if (I == 0) flags[0] = 0;  // FAULT
  __syncthreads();
  atomicAdd(flags, 1);  // FAULT
}

// The last block reads a total without knowing that it is last: 4 32 race
KERNEL(total_read_too_soon) {
  if (T == 0) atomicAdd(flags, in[B]);  // FAULT
  if (I == 96) out[0] = flags[0];  // FAULT
}

// Bins are cleared, counted and read: 2 128 race
KERNEL(bins) {
  __shared__ int s[32];
  if (T < 32) s[T] = 0;
  __syncthreads();  // needed
  atomicAdd(s + in[I] * 7 % 32, 1);
  __syncthreads();  // needed
  if (T < 32) atomicAdd(out + T, s[T]);
}

// Atomics of block scope from two blocks: 2 32 race
KERNEL(narrow_atomics) {
  atomicAdd_block(flags, 1);  // FAULT
}

// Atomics of block scope within each block: 2 64
KERNEL(narrow_atomics_in_block) {
  atomicAdd_block(flags + B, 1);
}

// A byte inside another thread's word: 1 64 race
KERNEL(byte_in_word) {
  if (T == 0) out[1] = n;  // FAULT
  if (T == 40) ((char*)out)[6] = 1;  // FAULT
}

// A word inside another thread's vector: 2 32 race
KERNEL(word_in_vector) {
  if (B == 0) ((int4*)out)[T] = make_int4(n, n, n, n);  // FAULT
  if (B == 1 && T == 3) flags[0] = out[127];  // FAULT
}

// Vectors, words, shorts and bytes side by side: 2 32
KERNEL(mixed_widths) {
  int* mine = out + 8 * I;
  *(int4*)mine = make_int4(n, n, n, n);
  mine[4] = 1;
  ((short*)(out + 8 * (I ^ 33)))[10] = 2;
  ((char*)(out + 8 * (I ^ 1)))[22] = 3;
}

// A pointer that comes through memory: 1 64 race
KERNEL(pointer_in_memory) {
  __shared__ int* volatile to;
  if (T == 0) to = in;
  __syncthreads();
  int v = in[0];  // FAULT
  if (T == 63) *to = v + 1;  // FAULT
  out[T] = v;
}

// A global variable: 2 1 race
KERNEL(device_variable) {
  counter += n;  // FAULT
}

// Through a call and a generic pointer: 1 64 race
KERNEL(through_call) {
  __shared__ int s[64];
  put(n ? s + T : flags + T, T);
  __syncthreads();  // needed
  out[T] = s[63 - T];
}

// Syncwarp orders only its members: 1 32 race
KERNEL(halves_cross) {
  __shared__ int s[32];
  s[T] = T;  // FAULT
  __syncwarp(0xffffu << (T & 16));
  out[T] = s[T ^ 16];  // FAULT
}

// Order passes along a chain of overlapping masks: 1 32 race
KERNEL(chain_of_masks) {
  __shared__ int s;
  if (T == 0) s = n;
  if (T < 2) __syncwarp(3);  // needed
  if (T == 1 || T == 2) __syncwarp(6);  // needed
  if (T == 2) out[0] = s;
}

// A shuffle orders no memory: 1 32 race
KERNEL(shuffle_is_no_barrier) {
  __shared__ int s[32];
  s[T] = T;  // FAULT
  int v = __shfl_xor_sync(ALL, T, 1);
  out[T] = s[v];  // FAULT
}

// Volatile is no barrier: 1 64 race
KERNEL(volatile_data) {
  __shared__ volatile int s[64];
  s[T] = T;
  __syncthreads();  // needed
  out[T] = s[63 - T];
}

// A warp-synchronous maximum: 1 32 race
KERNEL(volatile_maximum) {
  __shared__ volatile int s[32];
  s[T] = in[T];
  __syncwarp();
  for (int d = 16; d; d /= 2) {
    if (T < d && s[T + d] > s[T]) s[T] = s[T + d];
    __syncwarp();  // needed
  }
  if (T == 0) out[0] = s[0];
}

// A volatile flag between blocks, and the whole block's data: 2 64 race
KERNEL(volatile_flag) {
  if (B == 1) {
    out[T] = in[T];
    __syncthreads();  // needed
    if (T == 0) {
      __threadfence();  // needed
      VOLATILE(flags[0]) = 1;
    }
  } else {
    if (T == 0) {
      while (VOLATILE(flags[0]) == 0) continue;
      __threadfence();  // needed
      flags[0] = 0;
    }
    __syncthreads();  // needed
    out[64 + T] = out[63 - T];
  }
}

// A fence of block scope releases nothing to other blocks: 2 1 race
KERNEL(narrow_fence) {
  if (B == 0) {
    out[0] = n;  // FAULT
    __threadfence_block();
    atomicExch(flags, 1);
  } else {
    while (atomicAdd(flags, 0) == 0) continue;
    __threadfence();
    out[1] = out[0];  // FAULT
  }
}

// A fence releases only what came before it: 2 1 race
KERNEL(write_after_fence) {
  if (B == 0) {
    __threadfence();
    out[0] = n;  // FAULT
    atomicExch(flags, 1);
  } else {
    while (atomicAdd(flags, 0) == 0) continue;
    __threadfence();
    out[1] = out[0];  // FAULT
  }
}

// One lane raises the flag for its warp: 2 32 race
KERNEL(flag_for_a_warp) {
  if (B == 0) {
    out[T] = n;
    __threadfence();
    __syncwarp();  // needed
    if (T == 0) atomicExch(flags, 1);
  } else {
    while (atomicAdd(flags, 0) == 0) continue;
    __threadfence();
    out[32 + T] = out[T];
  }
}

// The last block sums volatile results and resets the ticket, as in CUDA's guide: 7 64 race
KERNEL(guide_reduction) {
  __shared__ bool last;
  if (T == 0) {
    VOLATILE(out[B]) = in[B];
    __threadfence();  // needed
    last = atomicInc((unsigned*)flags, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();  // needed
  if (last) {
    if (T < gridDim.x) atomicAdd(out + 100, VOLATILE(out[T]));
    if (T == 0) flags[0] = 0;
  }
}

// Every thread fences, one takes the ticket, and every thread of the last block fences: 9 64 race
KERNEL(everyone_fences) {
  __shared__ bool last;
  out[I] = in[I];
  __threadfence();  // needed
  __syncthreads();  // needed
  if (T == 0) last = atomicAdd(flags, 1) == gridDim.x - 1;
  __syncthreads();
  if (!last) return;
  __threadfence();  // needed
  int sum = 0;
  for (int b = 0; b < gridDim.x; b++) sum += out[64 * b + T];
  out[1000 + T] = sum;
}

// Each lane takes a lock, and reads what the first holder left: 3 64 race
KERNEL(lock_per_thread) {
  while (atomicCAS(flags, 0, 1)) continue;
  __threadfence();  // needed
  if (out[0]++ == 0) out[1] = n;
  out[2] += out[1];
  __threadfence();  // needed
  atomicExch(flags, 0);
}

// Two locks do not guard one counter: 2 1 race
KERNEL(wrong_lock) {
  while (atomicCAS(flags + B, 0, 1)) continue;
  __threadfence();
  out[0] += n;  // FAULT
  __threadfence();
  atomicExch(flags + B, 0);
}

// Each block waits for the one before, by acquire and release: 6 32
KERNEL(chained_blocks) {
  int seen = B == 0;
  while (!seen) PTX("ld.acquire.gpu.b32 %0, [%1];" : "=r"(seen) : "l"(flags + B - 1));
  out[I] = B ? out[T] + out[I - 32] : 1;
  __syncwarp();
  if (T == 0) PTX("st.release.gpu.b32 [%0], 1;" ::"l"(flags + B));
}

// Relaxed flags order nothing: 2 1 race
KERNEL(relaxed_flag) {
  int seen = B == 0;
  while (!seen) PTX("ld.acquire.gpu.b32 %0, [%1];" : "=r"(seen) : "l"(flags));
  out[0] += n;  // FAULT
  PTX("st.relaxed.gpu.b32 [%0], 1;" ::"l"(flags));
}

// A release of block scope, to another block: 2 1 race
KERNEL(narrow_release) {
  int seen = B == 0;
  while (!seen) PTX("ld.acquire.gpu.b32 %0, [%1];" : "=r"(seen) : "l"(flags));  // FAULT
  out[0] += n;  // FAULT
  if (B == 0) PTX("st.release.cta.b32 [%0], 1;" ::"l"(flags));  // FAULT
}

// A barrier for the grid, used again and again: 4 64 race
KERNEL(grid_barrier) {
  for (int k = 0; k < n / 5; k++) {
    out[k % 2 * 256 + I] = k ? out[(k + 1) % 2 * 256 + 255 - I] + 1 : 0;
    __syncthreads();  // needed
    if (T == 0) {
      __threadfence();  // needed
      atomicAdd(flags, 1);
      while (VOLATILE(flags[0]) < 4 * (k + 1)) continue;
      __threadfence();  // needed
    }
    __syncthreads();  // needed
  }
}

// The compare-and-swap loop of CUDA's guide starts with a plain read: 2 64
KERNEL(swap_loop) {
  int old = *out, assumed;
  do {
    assumed = old;
    old = atomicCAS(out, assumed, assumed * 3 + in[I]);
  } while (old != assumed);
}

// Volatile looks at a bound and at a flag to stop: 3 64
KERNEL(search_and_stop) {
  if (VOLATILE(flags[0])) return;
  if (in[I] > VOLATILE(out[0])) atomicMax(out, in[I]);
  if (in[I] % 50 == 49) VOLATILE(flags[0]) = 1;
}

// A producer and two consumers, on named barriers: 1 96
KERNEL(named_barriers) {
  __shared__ int s[32];
  for (int k = 0; k < n / 5; k++) {
    if (T < 32) {
      if (k) PTX("bar.sync 2, 96;" ::);
      s[T] = k;
      PTX("bar.arrive 1, 96;" ::);
    } else {
      PTX("bar.sync 1, 96;" ::);
      out[T] += s[T % 32];
      PTX("bar.arrive 2, 96;" ::);
    }
  }
}

// An arrival does not wait: 1 64 race
KERNEL(arrival_acquires_nothing) {
  __shared__ int s[64];
  s[T] = T;  // FAULT
  if (T < 32) PTX("bar.sync 1, 64;" ::);
  else PTX("bar.arrive 1, 64;" ::);
  out[T] = s[T ^ 32];  // FAULT
}

// A named barrier orders only the warps that come to it: 1 128 race
KERNEL(two_teams) {
  __shared__ int s[128];
  s[T] = T;  // FAULT
  PTX("bar.sync %0, 64;" ::"r"(1 + T / 64));
  out[T] = s[T ^ 32];
  out[128 + T] = s[T ^ 64];  // FAULT
}

// Asynchronous copies through two stages: 1 64 race
KERNEL(copy_pipeline) {
  __shared__ int s[2][64];
  int sum = 0;
  for (int k = 0; k <= n / 5; k++) {
    PTX("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(SHARED(&s[k % 2][T])), "l"(in + T + k));
    PTX("cp.async.commit_group;" ::);  // needed
    PTX("cp.async.wait_group 1;" ::);  // needed
    __syncthreads();  // needed
    if (k) sum += s[(k + 1) % 2][63 - T];
    __syncthreads();  // needed
  }
  out[T] = sum;
}

// The source of a copy is overwritten: 1 32 race
KERNEL(copy_source) {
  __shared__ int s[32];
  PTX("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(SHARED(s + T)), "l"(in + T));
  PTX("cp.async.wait_all;" ::);  // needed
  in[T] = 0;
}

// Bulk loads with a full and an empty mbarrier: 1 96 race
KERNEL(bulk_pipeline) {
  __shared__ __align__(16) int s[64];
  __shared__ long long barriers[2];
  unsigned full = SHARED(barriers), empty = full + 8;
  if (T == 0) PTX("mbarrier.init.shared.b64 [%0], 1;" ::"r"(full));
  if (T == 0) PTX("mbarrier.init.shared.b64 [%0], 64;" ::"r"(empty));
  __syncthreads();  // needed
  for (int k = 0; k < 2; k++) {
    if (T == 0) {
      if (k) wait(empty, 0);  // needed
      PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 256;" ::"r"(full));
      PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 256, [%2];"
          ::"r"(SHARED(s)), "l"(in + 64 * k), "r"(full));
      wait(full, k);
    } else if (T >= 32) {
      wait(full, k);  // needed
      out[T] += s[95 - T];
      PTX("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(empty));
    }
  }
}

// A relaxed arrival orders memory only with a fence: 1 64 race
KERNEL(relaxed_arrival) {
  __shared__ int s[64];
  __shared__ long long barrier;
  if (T == 0) PTX("mbarrier.init.shared.b64 [%0], 64;" ::"r"(SHARED(&barrier)));
  __syncthreads();
  s[T] = T;
  __threadfence_block();  // needed
  PTX("mbarrier.arrive.relaxed.cta.shared.b64 _, [%0];" ::"r"(SHARED(&barrier)));
  wait(SHARED(&barrier), 0);
  out[T] = s[63 - T];
}

// A bulk store of a tile that is then used again: 1 64 race
KERNEL(bulk_store) {
  __shared__ __align__(16) int s[64];
  for (int k = 0; k < 2; k++) {
    s[T] = T + k;
    PTX("fence.proxy.async;" ::);  // needed
    __syncthreads();  // needed
    if (T == 0) {
      PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;"
          ::"l"(out + 64 * k), "r"(SHARED(s)));
      PTX("cp.async.bulk.commit_group;" ::);  // needed
      PTX("cp.async.bulk.wait_group.read 0;" ::);  // needed
    }
    __syncthreads();  // needed
  }
}

// A local array is filled in part: 1 32 uninitialized
KERNEL(local_tail) {
  int a[32];
  for (int k = 0; k < n; k++) a[k] = in[k];
  out[T] = a[in[T]] + 1;  // FAULT
}

// An accumulator is not cleared, though an earlier block cleared its own: 2 32 uninitialized
KERNEL(left_by_earlier_block) {
  __shared__ volatile int s[32];
  if (B == 0) s[T] = 0;
  s[T] += in[T];  // FAULT
  __syncthreads();
  out[I] = s[31 - T];  // FAULT
}

// A branch on an unwritten halo cell: 1 32 uninitialized
KERNEL(halo_decides) {
  __shared__ int s[33];
  s[T] = in[T];
  __syncthreads();
  if (s[T + 1] == 7) atomicAdd(out, 1);  // FAULT
}

// An unwritten index: 1 32 uninitialized
KERNEL(unwritten_index) {
  __shared__ int s[32];
  if (T < n) s[T] = T;
  __syncthreads();
  out[T] = in[s[31 - T] & 31];  // FAULT
}

// A tail that nothing wrote becomes the result: 1 32 uninitialized
KERNEL(unwritten_result) {
  __shared__ int s[32];
  if (T < n) s[T] = T;
  __syncthreads();
  out[T] = s[31 - T];  // FAULT
}

// Unwritten values are added, shuffled and kept, but never picked: 1 32
KERNEL(computed_and_dropped) {
  __shared__ volatile int s[32], r[32];
  if (T < n) s[T] = T;
  r[T] = 3 * s[T];
  __syncthreads();
  int v = __shfl_xor_sync(ALL, r[T ^ 1], 1);
  out[T] = T < n ? v : 0;
  out[32 + T] = v & (T - n) >> 31;
}

// Structures with padding are copied whole: 1 32
KERNEL(padding) {
  __shared__ Padded a[32], b[32];
  a[T].tag = T, a[T].value = n, a[T].more = 1;
  __syncthreads();
  b[T] = a[31 - T];
  __syncthreads();
  Padded mine = b[T ^ 1];
  ((Padded*)out)[T] = mine;
  flags[T] = mine.tag + mine.more;
  for (int k = T; k < sizeof b / 4; k += 32) out[512 + k] = ((int*)b)[k];
}

// One bit field is set, and read: 1 32
KERNEL(bit_field) {
  __shared__ Bits s[32];
  s[T].low = T;
  __syncthreads();
  out[T] = s[31 - T].low + 1;
}

// One bit field is set, and the other is read: 1 32 uninitialized
KERNEL(other_bit_field) {
  __shared__ Bits s[32];
  s[T].low = T;  // FAULT
  __syncthreads();
  out[T] = s[31 - T].high + 1;  // FAULT
}

// Three of a vector's four words are set and used: 1 32
KERNEL(vector_with_gap) {
  __shared__ int4 s[32];
  s[T].x = s[T].y = s[T].z = T;
  __syncthreads();
  int4 v = s[31 - T];
  out[T] = v.x + v.y + v.z;
}

// A whole warp skips a barrier: 1 64 barrier-divergence
KERNEL(warp_skips_barrier) {
  int v = in[T];
  if (T < 32) __syncthreads();  // FAULT
  out[T] = v;  // FAULT
}

// A warp skips the barrier in each round: 1 64 barrier-divergence
KERNEL(skipped_in_loop) {
  for (int k = 0; k < n; k++) {
    if (T < 32) __syncthreads();  // FAULT
    out[64 * k + T] = k;  // FAULT
  }
}

// The guard of a tile holds the barrier too: 1 32 barrier-divergence
KERNEL(barrier_inside_guard) {
  int v = 0;
  if (T < n) {
    v = in[T];
    __syncthreads();  // FAULT
  }
  atomicAdd(out, v);  // FAULT
}

// The barrier of a reduction is inside its `if`: 1 128 barrier-divergence
KERNEL(barrier_inside_reduction) {
  __shared__ int s[128];
  s[T] = in[T];
  __syncthreads();
  for (int d = blockDim.x / 2; d > 0; d /= 2) {
    if (T < d) {
      s[T] += s[T + d];
      __syncthreads();  // FAULT
    }
  }
  if (T == 0) out[0] = s[0];  // FAULT
}

// A whole warp skips a barrier, and then has no part in the result: 1 64 barrier-divergence
KERNEL(skip_then_test) {
  if (in[T] < 32) __syncthreads();  // FAULT
  if (T == 0) out[0] = 1;  // FAULT
}

// The compiler copies the code that follows a skipped barrier: 1 64 barrier-divergence
KERNEL(copied_tail) {
  if (T < 32) __syncthreads();  // FAULT
  out[T] = n;  // FAULT
  if (T < 32) flags[T] = n;
}

// The barriers of cooperative groups may pair up across a branch: 1 64
KERNEL(unaligned_barriers_pair) {
  __shared__ int s[64];
  for (int k = 0; k < n; k++) {
    if (T & 1) {
      s[T] = k;
      __barrier_sync(0);
    } else {
      PTX("barrier.sync 0;" ::);
      out[T] += s[T + 1];
    }
    __barrier_sync(0);
  }
}

// But one of them may not be skipped: 1 64 barrier-divergence
KERNEL(unaligned_barrier_skipped) {
  if (T < 32) __barrier_sync(0);  // FAULT
  flags[T] = n;
  __barrier_sync(0);  // FAULT
  out[T] = n;  // FAULT
}

// The guard holds all the rest of the kernel: 1 96
KERNEL(guard_to_the_end) {
  __shared__ int s[96];
  out[T] = 0;
  if (T < 2 * n) {
    s[T] = in[T];
    __syncthreads();
    if (T < n) out[T] = s[T + n] + __shfl_xor_sync(0xfffff, T, 1);
  }
}

// One warp finishes a reduction, and the rest go on to a last test: 1 128
KERNEL(first_warp_finishes) {
  __shared__ int s[4];
  if (T % 32 == 0) s[T / 32] = in[T];
  __syncthreads();
  int v = T < 4 ? s[T] : 0;
  if (T < 32) v = __reduce_add_sync(ALL, v);
  if (T == 0) out[0] = v;
}

// Threads leave a loop of barriers by exiting: 1 96
KERNEL(exit_from_loop) {
  __shared__ int s[96];
  for (int k = 0; k < n; k++) {
    if (T >= 96 - 4 * k) return;
    s[T] = k;
    __syncthreads();
    out[T] += s[T / 2];
    __syncthreads();
    flags[T] = k;
  }
  out[96 + T] = 1;
}

// Threads note when they are done, and return from a loop of barriers: 1 64
KERNEL(store_and_return_from_loop) {
  for (int k = 0;; k++) {
    if (in[T] <= 8 * k) {
      out[T] = k;
      return;
    }
    __syncthreads();
    if (T == 63 - k) { out[T] = -k; return; }
  }
}

// Threads break out of a loop of barriers, and go on: 1 64 barrier-divergence
KERNEL(break_from_loop) {
  int k = 0;
  for (; k < n; k++) {
    if (in[T] <= 8 * k) break;
    __syncthreads();  // FAULT
  }
  out[T] = k;  // FAULT
}

// An uneven loop with nothing after it: 1 64
KERNEL(uneven_then_exit) {
  for (int i = T; i < 7 * n; i += 64) {
    __syncthreads();
    out[i] = i;
  }
}

// An early return stores what the normal path stores: 1 64
KERNEL(merged_tails) {
  __shared__ int s[64];
  if (T >= n) {
    out[T] = in[T] * 3;
    return;
  }
  s[T] = in[T];
  __syncthreads();
  out[T] = s[n - 1 - T] * 3;
}

// Both arms of an `if` end in the same store: 1 64
KERNEL(merged_arms) {
  __shared__ int s[64];
  if (T >= n) {  // nothing to exchange
    out[T] = in[T] * 3;
  } else {
    s[T] = in[T];
    __syncthreads();
    out[T] = s[n - 1 - T] * 3;
  }
}

// An early return does not excuse a later skip: 1 64 barrier-divergence
KERNEL(return_and_skip) {
  if (T >= 2 * n) {
    out[T] = in[T] * 3;
    return;
  }
  if (T < n) __syncthreads();  // FAULT
  out[T] = in[T + 1] * 3;  // FAULT
}

// An early return with two stores and an atomic: 1 64
KERNEL(merged_longer_tails) {
  __shared__ int s[64];
  if (T >= n) {
    flags[T] = 1;
    out[T] = 0;
    atomicAdd(out + 99, 1);
    return;
  }
  s[T] = in[T];
  __syncthreads();
  flags[T] = 2;
  out[T] = s[n - 1 - T];
  atomicAdd(out + 99, 1);
}

// Threads fill a slot and exit, and the others read it: 1 64
KERNEL(write_then_exit) {
  __shared__ int s[64];
  s[T] = T < n ? in[T] : 0;
  if (T >= n) return;
  __syncthreads();
  out[T] = s[63 - T];
}

// Lanes in the mask go round the shuffle: 1 32 sync-mask
KERNEL(members_never_come) {
  int v = in[T];
  if (T < 16) v = __shfl_xor_sync(ALL, v, 1);  // FAULT
  out[T] = v;  // FAULT
}

// Those lanes go on to a test that they fail: 1 32 sync-mask
KERNEL(members_fail_a_test) {
  int v = in[T];
  if (v < 16) v = __shfl_xor_sync(ALL, v, 1);  // FAULT
  if (T == 0) out[0] = v;  // FAULT
}

// Lanes in the mask have exited, and nobody reads them: 1 32
KERNEL(members_have_exited) {
  if (T >= n) return;
  out[T] = __shfl_xor_sync(ALL, in[T], 1) + __popc(__ballot_sync(ALL, T & 1));
}

// A sum takes in lanes that have exited: 1 32 sync-mask
KERNEL(sum_of_exited_lanes) {
  if (T >= n) return;
  int v = in[T];
  for (int d = 16; d; d /= 2) v += __shfl_down_sync(ALL, v, d);  // FAULT
  if (T == 0) out[0] = v;  // FAULT
}

// The same sum, guarded: 1 20
KERNEL(guarded_sum) {
  int v = in[T];
  for (int d = 16; d; d /= 2) {
    int other = __shfl_down_sync(ALL, v, d);
    if (T + d < n) v += other;
  }
  if (T == 0) out[0] = v;
}

// Only the upper lanes' sums are spoilt, and they are dropped: 1 32
KERNEL(sum_of_half_a_warp) {
  if (T >= 16) return;
  int v = in[T];
  for (int d = 8; d; d /= 2) v += __shfl_down_sync(0xffff, v, d);
  if (T == 0) out[0] = v;
}

// Lanes disagree about the mask: 1 32 sync-mask
KERNEL(masks_differ) {
  out[T] = __any_sync(T < 16 ? ALL : 0xffff0000, in[T] > n);  // FAULT
}

// Two branches meet at their own syncwarps and shuffles: 1 32
KERNEL(branches_meet) {
  __shared__ int s[32];
  s[T] = T;
  if (T & 1) {
    __syncwarp();
    out[T] = __shfl_sync(ALL, s[T - 1], 0);
  } else {
    __syncwarp();
    atomicAdd(out + T, __shfl_sync(ALL, s[T + 1], 1));
  }
}

// A matrix instruction in part of a warp: 1 16 sync-mask
KERNEL(half_a_matrix) {
  int v = in[T];
  PTX("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(v) :);  // FAULT
  out[T] = v;
}
