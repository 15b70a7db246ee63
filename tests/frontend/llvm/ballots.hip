// Masks that are too narrow for a wave, and code that looks like it. 64 threads, of which all vote.
#include <hip/hip_cooperative_groups.h>

#define KERNEL(name) __global__ void name(const int* x, int* out)
#define VOTE (x[threadIdx.x] > 0)
__device__ __attribute__((noinline)) unsigned long long votes(bool vote) { return __ballot(vote); }

KERNEL(narrow_variable) { unsigned mask = __ballot(VOTE); out[threadIdx.x] = __popc(mask); }
KERNEL(narrow_count) {
  auto mask = __ballot(VOTE);  // votes
  out[threadIdx.x] = __popc(mask);  // cuts
}
KERNEL(narrow_rank) { out[threadIdx.x] = __popc(__ballot(VOTE) & __lanemask_lt()); }
KERNEL(narrow_store) { out[threadIdx.x] = __ballot_sync(~0ull, VOTE); }
KERNEL(narrow_active) { out[threadIdx.x] = __ffs(__activemask()); }
KERNEL(narrow_result) { out[threadIdx.x] = __popc(votes(VOTE)); }
KERNEL(narrow_tile) {
  using namespace cooperative_groups;
  out[threadIdx.x] = tiled_partition<64>(this_thread_block()).ballot(VOTE);
}

KERNEL(whole) { out[threadIdx.x] = __popcll(__ballot(VOTE) & __lanemask_lt()) + __ffsll(__ballot(VOTE)); }
KERNEL(halves) {
  auto mask = __ballot(VOTE);
  out[threadIdx.x] = __mbcnt_hi(mask >> 32, __mbcnt_lo(mask, 0));
}
KERNEL(own_half) { out[threadIdx.x] = __ballot(VOTE) >> (threadIdx.x & 32); }
KERNEL(low_half_by_a_mask) { out[threadIdx.x] = __ballot(VOTE) & 0xFFFFFFFF; }
KERNEL(low_lanes_alone) { out[threadIdx.x] = __ballot(threadIdx.x < 32 && VOTE); }
KERNEL(as_a_test) { out[threadIdx.x] = bool(__ballot(VOTE)) + __any(VOTE); }
KERNEL(small_tile) {
  using namespace cooperative_groups;
  out[threadIdx.x] = tiled_partition<32>(this_thread_block()).ballot(VOTE) + coalesced_threads().size();
}
