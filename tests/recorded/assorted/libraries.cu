// More of CUB, cooperative groups and libcu++. 128 threads each, with 512 inputs and 2048 outputs.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cub/block/block_adjacent_difference.cuh>
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_shuffle.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cuda/atomic>
#include <cuda/latch>
#include <cuda/semaphore>
#include <cuda/std/bit>
#include <cuda/std/complex>

namespace cg = cooperative_groups;
#define KERNEL(name) extern "C" __global__ void name(const int* in, int* all)
#define BEGIN const int t = threadIdx.x; int* out = all + 16 * t
#define LOAD(v) int v[4]; cub::LoadDirectBlockedVectorized(t, const_cast<int*>(in), v)

struct Less { __device__ bool operator()(int a, int b) const { return a < b; } };
struct Minus { __device__ int operator()(int a, int b) const { return a - b; } };
struct Differ { __device__ bool operator()(int a, int b) const { return a / 500 != b / 500; } };

KERNEL(neighbours) {
  BEGIN; LOAD(v);
  __shared__ cub::BlockDiscontinuity<int, 128>::TempStorage a;
  __shared__ cub::BlockAdjacentDifference<int, 128>::TempStorage b;
  __shared__ cub::BlockShuffle<int, 128>::TempStorage c;
  int heads[4], tails[4], steps[4];
  cub::BlockDiscontinuity<int, 128>(a).FlagHeadsAndTails(heads, tails, v, Differ());
  cub::BlockAdjacentDifference<int, 128>(b).SubtractLeft(v, steps, Minus());
  cub::BlockShuffle<int, 128>(c).Rotate(v[0], out[12], 37);
  for (int i = 0; i < 4; ++i) out[i] = heads[i], out[4 + i] = tails[i], out[8 + i] = steps[i];
}

KERNEL(sort_pairs) {
  BEGIN; LOAD(v);
  using Merge = cub::BlockMergeSort<int, 128, 4, short>;
  using Radix = cub::BlockRadixSort<double, 128, 4, unsigned char, 5>;
  __shared__ union { Merge::TempStorage merge; Radix::TempStorage radix; } temp;
  short places[4]; double keys[4]; unsigned char tags[4];
  for (int i = 0; i < 4; ++i) places[i] = tags[i] = 4 * t + i, keys[i] = v[i] / 7.0;
  Merge(temp.merge).StableSort(v, places, Less());
  __syncthreads();
  Radix(temp.radix).SortDescendingBlockedToStriped(keys, tags);
  for (int i = 0; i < 4; ++i) out[i] = v[i], out[4 + i] = places[i], out[8 + i] = keys[i], out[12 + i] = tags[i];
}

struct Affine { int scale; long long shift; };
struct Compose {
  __device__ Affine operator()(Affine f, Affine g) const {
    return {(int)((unsigned)f.scale * g.scale), (long long)((unsigned long long)f.shift * g.scale + g.shift)};
  }
};
struct Running { int total; __device__ int operator()(int sum) { total += sum; return total - sum; } };
KERNEL(scan_structs_and_tiles) {
  BEGIN;
  __shared__ cub::BlockScan<Affine, 128>::TempStorage a;
  __shared__ cub::BlockScan<int, 128, cub::BLOCK_SCAN_RAKING_MEMOIZE>::TempStorage b;
  Affine f{in[t] | 1, in[t + 128]};
  cub::BlockScan<Affine, 128>(a).InclusiveScan(f, f, Compose());
  out[0] = f.scale; out[1] = f.shift >> 20;
  Running running{5};
  for (int tile = 0; tile < 4; ++tile) {
    cub::BlockScan<int, 128, cub::BLOCK_SCAN_RAKING_MEMOIZE>(b).ExclusiveSum(in[128 * tile + t], out[2 + tile], running);
    __syncthreads();
  }
}

KERNEL(odd_warps_and_segments) {
  BEGIN;
  __shared__ cub::WarpReduce<int>::TempStorage a[4];
  __shared__ cub::WarpScan<long long, 8>::TempStorage b[16];
  __shared__ cub::WarpReduce<int, 7>::TempStorage c[4];
  __shared__ cub::BlockReduce<cub::KeyValuePair<int, int>, 128>::TempStorage d;
  bool head = in[t + 128] % 5 == 0;
  int sum = cub::WarpReduce<int>(a[t / 32]).HeadSegmentedSum(in[t], head);
  if (head) out[0] = sum;
  long long before, total;
  cub::WarpScan<long long, 8>(b[t / 8]).ExclusiveSum(in[t] * 5000000000ll, before, total);
  out[1] = before >> 20; out[2] = total >> 20;
  if (t % 32 < 7) {
    sum = cub::WarpReduce<int, 7>(c[t / 32]).Sum(in[t]);
    if (t % 32 == 0) out[3] = sum;
  }
  auto best = cub::BlockReduce<cub::KeyValuePair<int, int>, 128>(d).Reduce({t, in[t]}, cub::ArgMax(), 101);
  if (t == 0) out[4] = best.key;
}

KERNEL(tiles_of_several_warps) {
  BEGIN;
  auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  out[0] = cg::reduce(tile, in[t], cg::plus<int>());
  out[1] = cg::inclusive_scan(tile, in[t]);
  out[2] = tile.shfl(in[t], 41);
  out[3] = tile.any(in[t] > 980) + 2 * tile.all(in[t] > -990);
  tile.sync();
  out[4] = all[16 * (t ^ 33)] + tile.meta_group_rank();
}

KERNEL(irregular_groups) {
  BEGIN;
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  auto same = cg::labeled_partition(warp, in[t] & 3);
  out[0] = same.size(); out[1] = same.thread_rank(); out[2] = same.shfl(in[t], 0);
  out[3] = cg::reduce(same, in[t], cg::greater<int>()); out[4] = cg::exclusive_scan(same, in[t]);
  auto half = cg::binary_partition(warp, in[t] < 0);
  out[5] = half.ballot(in[t] & 1); out[6] = half.shfl_up(t, 2); out[7] = half.match_any(in[t] & 7);
  out[8] = cg::reduce(half, (long long)in[t] << 33, cg::bit_xor<long long>()) >> 30;
  out[9] = cg::invoke_one_broadcast(warp, [&] { return in[t / 32]; });
  cg::thread_group quad = cg::tiled_partition(cg::this_thread_block(), 4);
  quad.sync();
  out[10] = quad.thread_rank();
}

KERNEL(narrow_atomics) {
  BEGIN;
  __shared__ unsigned char bytes[8];
  __shared__ cuda::atomic<long long, cuda::thread_scope_block> lowest;
  __shared__ double sum;
  if (t < 8) bytes[t] = 0;
  if (t == 0) lowest.store(0), sum = 0;
  __syncthreads();
  cuda::atomic_ref<unsigned char, cuda::thread_scope_block>(bytes[t % 8]).fetch_add(in[t]);
  cuda::atomic_ref<short>(((short*)all)[30 + t % 2]).fetch_xor(in[t], cuda::memory_order_relaxed);
  lowest.fetch_min(in[t] * 5000000000ll);
  cuda::atomic_ref<double, cuda::thread_scope_block>(sum).fetch_sub(in[t]);
  __syncthreads();
  out[0] = bytes[t % 8]; out[1] = lowest.load() >> 20; out[2] = sum;
}

KERNEL(semaphore_and_latch) {
  BEGIN;
  using Lock = cuda::binary_semaphore<cuda::thread_scope_block>;
  using Latch = cuda::latch<cuda::thread_scope_block>;
  __shared__ alignas(8) char lock_bytes[sizeof(Lock)], latch_bytes[sizeof(Latch)];
  __shared__ int total;
  if (t == 0) new (lock_bytes) Lock(1), new (latch_bytes) Latch(128), total = 0;
  __syncthreads();
  if (t % 8 == 0) {
    ((Lock*)lock_bytes)->acquire();
    total += in[t];
    ((Lock*)lock_bytes)->release();
  }
  ((Latch*)latch_bytes)->arrive_and_wait();
  out[0] = total;
}

KERNEL(standard_library) {
  BEGIN;
  unsigned x = in[t] * 2654435761u;
  out[0] = cuda::std::rotl(x, t); out[1] = cuda::std::bit_ceil(x >> 4); out[2] = cuda::std::countr_one(x);
  out[3] = cuda::std::byteswap(x); out[4] = cuda::std::bit_width(x >> t % 32);
  cuda::std::complex<double> z(in[t], in[t + 1]), w(in[t + 2], 0.5);
  out[5] = (z * w).imag(); out[6] = (z / w).real() * 100; out[7] = abs(z);
}
