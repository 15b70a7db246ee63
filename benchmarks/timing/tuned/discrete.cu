// Sorts, scans, sparse products and histograms.
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

#include "kernel.h"
#define WORDS const unsigned* __restrict__ in, unsigned* __restrict__ out

// Each warp sorts 32 * N keys, by a bitonic network.
template <int N> INLINE void network(WORDS) {
  int lane = threadIdx.x % 32, first = (blockIdx.x * blockDim.x + threadIdx.x) * N;
  __align__(16) unsigned x[N];
  EACH(i, N / 4) as<uint4>(x + 4 * i) = as<uint4>(in + first + 4 * i);
  UNROLL for (int size = 2; size <= 32 * N; size *= 2) UNROLL for (int step = size / 2; step; step /= 2) EACH(i, N) {
    bool rises = !((lane * N + i) & size);
    if (step >= N) {
      unsigned other = __shfl_xor_sync(~0u, x[i], step / N);
      x[i] = rises == !(lane & step / N) ? min(x[i], other) : max(x[i], other);
    } else if (!(i & step)) {
      unsigned low = min(x[i], x[(i | step) % N]), high = max(x[i], x[(i | step) % N]);
      x[i] = rises ? low : high, x[(i | step) % N] = rises ? high : low;
    }
  }
  EACH(i, N / 4) as<uint4>(out + first + 4 * i) = as<uint4>(x + 4 * i);
}
template <int N, bool Merges> INLINE void block_sort(WORDS) {
  using Radix = cub::BlockRadixSort<unsigned, 128, N>;
  using Merge = cub::BlockMergeSort<unsigned, 128, N>;
  unsigned x[N], first = blockIdx.x * 128 * N;
  cub::LoadDirectStriped<128>(threadIdx.x, in + first, x);
  if constexpr (Merges) {
    __shared__ typename Merge::TempStorage room;
    Merge(room).Sort(x, [](unsigned a, unsigned b) { return a < b; });
  } else {
    __shared__ typename Radix::TempStorage room;
    Radix(room).SortBlockedToStriped(x);
  }
  cub::StoreDirectStriped<128>(threadIdx.x, out + first, x);
}
KERNEL(keys_network, 128)(WORDS) { network<8>(in, out); }
KERNEL(keys_long_network, 128)(WORDS) { network<16>(in, out); }
KERNEL(keys_radix, 128)(WORDS) { block_sort<16, false>(in, out); }
BOUNDED(keys_radix_spilt, 128, 12)(WORDS) { block_sort<16, false>(in, out); }
KERNEL(keys_merge, 128)(WORDS) { block_sort<8, true>(in, out); }

// Each block scans its own tile.
template <int N> INLINE void scan_vectors(WORDS) {
  __shared__ unsigned totals[8];
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32, first = (blockIdx.x * 256 + threadIdx.x) * N;
  __align__(16) unsigned x[N];
  EACH(i, N / 4) as<uint4>(x + 4 * i) = as<uint4>(in + first + 4 * i);
  EACH(i, N - 1) x[i + 1] += x[i];
  unsigned sum = x[N - 1];
  EACH(i, 5) { unsigned other = __shfl_up_sync(~0u, sum, 1 << i); if (lane >= 1 << i) sum += other; }
  if (lane == 31) totals[warp] = sum;
  __syncthreads(), sum -= x[N - 1];
  EACH(i, 7) if (i < warp) sum += totals[i];
  EACH(i, N) x[i] += sum;
  EACH(i, N / 4) as<uint4>(out + first + 4 * i) = as<uint4>(x + 4 * i);
}
KERNEL(prefix_four, 256)(WORDS) { scan_vectors<4>(in, out); }
KERNEL(prefix_long, 256)(WORDS) { scan_vectors<32>(in, out); }
BOUNDED(prefix_spilt, 256, 8)(WORDS) { scan_vectors<32>(in, out); }
KERNEL(prefix_transposed, 128)(WORDS) {
  using Load = cub::BlockLoad<unsigned, 128, 16, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Scan = cub::BlockScan<unsigned, 128, cub::BLOCK_SCAN_WARP_SCANS>;
  using Store = cub::BlockStore<unsigned, 128, 16, cub::BLOCK_STORE_WARP_TRANSPOSE>;
  __shared__ union { Load::TempStorage load; Scan::TempStorage scan; Store::TempStorage store; } room;
  unsigned x[16];
  Load(room.load).Load(in + blockIdx.x * 2048, x), __syncthreads();
  Scan(room.scan).InclusiveSum(x, x), __syncthreads();
  Store(room.store).Store(out + blockIdx.x * 2048, x);
}

#define SPARSE const int* __restrict__ starts, const int* __restrict__ columns, const float* __restrict__ values, \
               const float* __restrict__ x, float* __restrict__ y
template <int Lanes> INLINE void rows_by_lanes(SPARSE) {
  int t = blockIdx.x * 256 + threadIdx.x, row = t / Lanes, end = starts[row + 1];
  float sum = 0;
#pragma unroll 4
  for (int at = starts[row] + t % Lanes; at < end; at += Lanes) sum += __ldcs(values + at) * x[__ldcs(columns + at)];
  UNROLL for (int step = Lanes / 2; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
  if (t % Lanes == 0) y[row] = sum;
}
KERNEL(csr_quad, 256)(SPARSE) { rows_by_lanes<4>(starts, columns, values, x, y); }
KERNEL(csr_sixteen, 256)(SPARSE) { rows_by_lanes<16>(starts, columns, values, x, y); }
KERNEL(csr_streamed, 256)(SPARSE) {
  __shared__ float products[64 * 48];
  int first = starts[blockIdx.x * 64], count = starts[blockIdx.x * 64 + 64] - first, row = blockIdx.x * 64 + threadIdx.x / 4;
  EACH(i, 12) if (int at = threadIdx.x + 256 * i; at < count) products[at] = values[first + at] * x[columns[first + at]];
  __syncthreads();
  float sum = 0;
  for (int at = starts[row] + threadIdx.x % 4, end = starts[row + 1]; at < end; at += 4) sum += products[at - first];
  EACH(i, 2) sum += __shfl_xor_sync(~0u, sum, 1 << i);
  if (threadIdx.x % 4 == 0) y[row] = sum;
}

// The dense factor has 128 columns, and a warp has a row.
KERNEL(spmm_vector, 256)(SPARSE) {
  int row = blockIdx.x * 8 + threadIdx.x / 32, lane = threadIdx.x % 32;
  float4 sum = {};
#pragma unroll 4
  for (int at = starts[row]; at < starts[row + 1]; at++) {
    float4 v = as<float4>(x + columns[at] * 128 + 4 * lane);
    sum.x += values[at] * v.x, sum.y += values[at] * v.y, sum.z += values[at] * v.z, sum.w += values[at] * v.w;
  }
  as<float4>(y + row * 128 + 4 * lane) = sum;
}
KERNEL(spmm_shuffled, 256)(SPARSE) {
  int row = blockIdx.x * 8 + threadIdx.x / 32, lane = threadIdx.x % 32, end = starts[row + 1];
  float sum[4] = {};
  for (int at = starts[row]; at < end; at += 8) {
    int own = at + lane % 8, column = own < end ? columns[own] : 0;
    float value = own < end ? values[own] : 0;
    EACH(i, 8) {
      const float* from = x + __shfl_sync(~0u, column, i) * 128 + lane;
      float weight = __shfl_sync(~0u, value, i);
      EACH(j, 4) sum[j] += weight * from[32 * j];
    }
  }
  EACH(j, 4) y[row * 128 + lane + 32 * j] = sum[j];
}

// Bytes, into 256 bins. A block has several copies of them, one for each warp or for some lanes.
template <int Copies, bool ByLane> INLINE void count_bytes(const uint4* __restrict__ in, unsigned* out, int n) {
  __shared__ unsigned bins[256 * Copies];
  EACH(i, Copies) bins[threadIdx.x + 256 * i] = 0;
  __syncthreads();
  unsigned* own = bins + (ByLane ? threadIdx.x % Copies : threadIdx.x / 32 % Copies * 256);
  for (int at = blockIdx.x * 256 + threadIdx.x; at < n; at += gridDim.x * 256) {
    uint4 v = in[at];
    unsigned words[] = {v.x, v.y, v.z, v.w};
    EACH(i, 16) atomicAdd(own + (words[i / 4] >> i % 4 * 8 & 255) * (ByLane ? Copies : 1), 1);
  }
  __syncthreads();
  unsigned sum = 0;
  EACH(i, Copies) sum += bins[ByLane ? threadIdx.x * Copies + (i + threadIdx.x) % Copies : 256 * i + threadIdx.x];
  atomicAdd(out + threadIdx.x, sum);
}
KERNEL(bins_block, 256)(const uint4* in, unsigned* out, int n) { count_bytes<1, false>(in, out, n); }
KERNEL(bins_warps, 256)(const uint4* in, unsigned* out, int n) { count_bytes<8, false>(in, out, n); }
KERNEL(bins_lanes, 256)(const uint4* in, unsigned* out, int n) { count_bytes<32, true>(in, out, n); }
