// Cooperative groups, against what each thread must get.
#include <hip/hip_cooperative_groups.h>

#include "expect.h"

namespace cg = cooperative_groups;
#define SAME(a, b) assert((a) == (b))

__device__ int sum_in(cg::thread_group group, int* room, int value) {
  for (unsigned step = group.size() / 2; step; step /= 2) {
    room[group.thread_rank()] = value;
    group.sync();
    if (group.thread_rank() < step) value += room[group.thread_rank() + step];
    group.sync();
  }
  return value;
}

__global__ void in_a_block(int* sums) {
  __shared__ int room[128];
  cg::thread_block block = cg::this_thread_block();
  unsigned t = block.thread_rank();
  SAME(t, threadIdx.x + 32 * threadIdx.y);
  int all = sum_in(block, room, t), part = sum_in(cg::tiled_partition(block, 8), room + t / 8 * 8, t);
  if (t % 8 == 0) sums[t / 8] = t ? part : all;

  cg::thread_block_tile<16> tile = cg::tiled_partition<16>(block);
  SAME(tile.meta_group_rank(), t / 16), SAME(tile.meta_group_size(), 8);
  SAME(tile.shfl(t, 3), t / 16 * 16 + 3), SAME(tile.shfl_xor(t, 5), t ^ 5);
  unsigned next = tile.shfl_down(t, 1);
  SAME(next, t % 16 == 15 ? t : t + 1);
  SAME(tile.ballot(t % 4 == 1), 0x2222), SAME(tile.any(t == 50), t / 16 == 3), SAME(tile.all(t != 50), t / 16 != 3);
  SAME(tile.match_any(t / 2), 3ull << (t & 14));
  SAME(cg::tiled_partition<4>(tile).meta_group_rank(), t % 16 / 4);
  SAME(cg::tiled_partition<64>(block).ballot(t % 64 == 63), 1ull << 63);
  SAME(cg::binary_partition(tile, t % 16 < 5).size(), t % 16 < 5 ? 5 : 11);

  if (t % 64 % 3 == 0) {
    cg::coalesced_group active = cg::coalesced_threads();
    unsigned first = t / 64 * 64, before = active.shfl_up(t, 2);
    SAME(active.size(), 22), SAME(active.thread_rank(), t % 64 / 3), SAME(active.shfl(t, 21), first + 63);
    SAME(before, t - first < 6 ? t : t - 6), SAME(active.ballot(t - first == 60), 1u << 20);
    SAME(cg::tiled_partition(active, 4).size(), t - first < 60 ? 4 : 2);
  }
}

__global__ void rotate(int* x, int rounds) {
  cg::grid_group grid = cg::this_grid();
  while (rounds--) {
    int next = x[(grid.thread_rank() + 70) % grid.size()];
    grid.sync();
    x[grid.thread_rank()] = next;
    cg::sync(grid);
  }
}

int main(int count, char**) {
  std::vector<int> numbers(3 * 96);
  for (int n = 0; n < 3 * 96; n++) numbers[n] = n;
  int *sums = upload(std::vector<int>(16)), *x = upload(numbers), rounds = 3;
  if (count > 1) return rotate<<<3, 96>>>(x, rounds), hipDeviceSynchronize();
  in_a_block<<<1, dim3(32, 4)>>>(sums);
  EXPECT(download(sums, 16)[0] == 127 * 64 && download(sums, 16)[15] == 8 * 120 + 28);
  void* arguments[] = {&x, &rounds};
  OK(hipLaunchCooperativeKernel(rotate, 3, 96, arguments, 0, nullptr));
  EXPECT(download(x, 288)[100] == (100 + 210) % 288);
  EXPECT(hipLaunchCooperativeKernel(rotate, 5000, 1024, arguments, 0, nullptr) == hipErrorCooperativeLaunchTooLarge);
  puts("passed");
}
