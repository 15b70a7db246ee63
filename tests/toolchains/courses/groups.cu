#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__device__ int group_sum(cg::thread_group group, int* scratch, int value) {
  int lane = group.thread_rank();
  for (int i = group.size() / 2; i > 0; i /= 2) {
    scratch[lane] = value;
    group.sync();
    if (lane < i) value += scratch[lane + i];
    group.sync();
  }
  return value;
}

__global__ void by_groups(const int* in, int* total) {
  __shared__ int scratch[64];
  cg::thread_group block = cg::this_thread_block();
  int sum = group_sum(block, scratch, in[blockIdx.x * 64 + threadIdx.x]);
  if (block.thread_rank() == 0) atomicAdd(total, sum);
  cg::thread_group tile = cg::tiled_partition(block, 16);
  sum = group_sum(tile, scratch + (threadIdx.x & ~15), in[blockIdx.x * 64 + threadIdx.x]);
  if (tile.thread_rank() == 0) atomicAdd(total + 1, sum);
}

__global__ void by_clusters() { cg::this_cluster().sync(); }
