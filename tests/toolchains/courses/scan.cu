// Decoupled look-back, and compaction by warp-aggregated atomics.
#include <cassert>
#include <cstdint>
#include <cstdio>
#include <numeric>
#include <vector>
#include <cooperative_groups.h>
#include <cooperative_groups/scan.h>
#include <cuda/atomic>
namespace cg = cooperative_groups;

#define gpuErrchk(ans) { gpuAssert((ans), __FILE__, __LINE__); }
inline void gpuAssert(cudaError_t code, const char *file, int line, bool abort=true)
{
   if (code != cudaSuccess)
   {
      fprintf(stderr, "GPUassert: %s %s %d\n", cudaGetErrorString(code), file, line);
      if (abort) exit(code);
   }
}

static const int BLOCK = 128;
constexpr int WARPS = BLOCK / 32;
enum class State : uint32_t { Invalid, Aggregate, Prefix };
using Flag = cuda::atomic_ref<uint64_t, cuda::thread_scope_device>;

__host__ __device__ constexpr uint64_t packed(State state, int value) {
  return uint64_t(state) << 32 | uint32_t(value);
}

__global__ void scan(const int* in, int* out, uint64_t* states, int* ticket, int n) {
  __shared__ int tile, sums[WARPS], before;
  if (threadIdx.x == 0) tile = atomicAdd(ticket, 1);
  __syncthreads();
  int i = tile * BLOCK + threadIdx.x;
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  int x = cg::inclusive_scan(warp, i < n ? in[i] : 0);
  if (warp.thread_rank() == 31) sums[warp.meta_group_rank()] = x;
  __syncthreads();
  for (int w = 0; w < warp.meta_group_rank(); ++w) x += sums[w];
  if (threadIdx.x == BLOCK - 1) {
    Flag(states[tile]).store(packed(State::Aggregate, x), cuda::memory_order_release);
    int sum = 0;
    for (int t = tile - 1; t >= 0; --t) {
      uint64_t seen;
      while (State((seen = Flag(states[t]).load(cuda::memory_order_acquire)) >> 32) == State::Invalid) {}
      sum += int(seen);
      if (State(seen >> 32) == State::Prefix) break;
    }
    Flag(states[tile]).store(packed(State::Prefix, sum + x), cuda::memory_order_release);
    before = sum;
  }
  __syncthreads();
  if (i < n) out[i] = before + x;
}

// The textbook's domino scan: flags by atomics, and a fence.
__global__ void domino(int* x, int* carried, int* flags) {
  __shared__ int before;
  int i = blockIdx.x * 32 + threadIdx.x, v = x[i];
  for (int d = 1; d < 32; d *= 2) {
    int other = __shfl_up_sync(0xffffffff, v, d);
    if (threadIdx.x >= d) v += other;
  }
  if (threadIdx.x == 31) {
    while (blockIdx.x > 0 && atomicAdd(&flags[blockIdx.x], 0) == 0) {}
    __threadfence();
    before = blockIdx.x ? carried[blockIdx.x] : 0;
    carried[blockIdx.x + 1] = before + v;
    __threadfence();
    atomicAdd(&flags[blockIdx.x + 1], 1);
  }
  __syncthreads();
  x[i] = v + before;
}

__device__ int reserve(int* counter) {
  auto g = cg::coalesced_threads();
  int first;
  if (g.thread_rank() == 0) first = atomicAdd(counter, g.size());
  return g.shfl(first, 0) + g.thread_rank();
}

__global__ void keep_positive(int* out, int* count, const int* in, int n) {
  int i = threadIdx.x + blockIdx.x * blockDim.x;
  if (i >= n) return;
  if (in[i] > 0) out[reserve(count)] = in[i];
}

__global__ void count_keys(int* counts, const int* keys) {
  int key = keys[threadIdx.x + blockIdx.x * blockDim.x] & 7;
  auto peers = cg::labeled_partition(cg::coalesced_threads(), key);
  if (peers.thread_rank() == 0) atomicAdd(counts + key, peers.size());
}

int main() {
  std::vector<int> x(1000);
  std::iota(x.begin(), x.end(), 0);
  int* d;
  gpuErrchk(cudaMallocManaged(&d, 4000));
  keep_positive<<<8, BLOCK>>>(d, d, d, 1000);
  return 0;
}
