// One misuse of a cluster, by its number, and the status that it leaves.
// nvcc: -arch=sm_90a
#include "cluster.h"

__device__ void sleep() {
  for (int i = 0; i < 100; i++) __nanosleep(10000);
}

__global__ void misuse(int which, int* x) {
  __shared__ alignas(16) int cells[8];
  __shared__ uint64_t barrier;
  auto cluster = cooperative_groups::this_cluster();
  int rank = cluster.block_rank(), value = 0;
  for (int& cell : cells) cell = 100 + rank;
  initialize(&barrier, 1);
  PTX("fence.proxy.async;" ::);
  cluster.sync();
  if (rank && which < 7) return;
  if (!rank) {
    unsigned theirs = in_block(cells, 1), their_barrier = in_block(&barrier, 1);
    sleep();
    switch (which) {
      // The other block has exited.
      case 0: value = *cluster.map_shared_rank(cells, 1); break;
      case 1: *cluster.map_shared_rank(cells, 1) = 1; break;
      case 2: atomicAdd(cluster.map_shared_rank(cells, 1), 1); break;
      case 3: arrive_in(&barrier, 1); break;
      case 4: send(theirs, 1, their_barrier); break;
      case 5: multicast(own(cells), x, 16, own(&barrier), 2); break;
      case 6: PTX("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(their_barrier)); break;
      // There is no such block.
      case 7: value = *cluster.map_shared_rank(cells, 2); break;
      case 8: value = *cluster.map_shared_rank(cells, 257); break;
      case 9: multicast(own(cells), x, 16, own(&barrier), 6); break;
      case 10: multicast(own(cells), x, 16, own(&barrier), 0); break;
      // The instruction is for the block's own shared memory.
      case 11: PTX("ld.shared.b32 %0, [%1];" : "=r"(value) : "r"(theirs)); break;
      case 12: PTX("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(their_barrier)); break;
      case 13: PTX("{ .reg .pred p; mbarrier.test_wait.parity.b64 p, [%1], 1; selp.b32 %0, 1, 0, p; }"
                   : "=r"(value) : "l"(cluster.map_shared_rank(&barrier, 1))); break;
      // The mbarrier is not in the block that is written.
      case 14: send(theirs, 1, own(&barrier)); break;
      case 15:
        PTX("cp.async.bulk.shared::cluster.global." SIGNALS " [%0], [%1], 16, [%2];" ::"r"(theirs), "l"(x), "r"(own(&barrier)));
        break;
      // A block sends to itself, in a cluster of two or of one.
      case 16: case 17: send(own(cells), 1, own(&barrier)); break;
      // A multicast is given another block's addresses.
      case 18: multicast(theirs, x, 16, their_barrier, 1); break;
    }
    sleep();
    x[4] = value;
  }
  if (which < 7) return;
  cluster.sync();
  x[5 + rank] = cells[0];
}

int main(int, char** words) {
  int which = atoi(words[1]), *x = upload(std::vector<int>(8, 7)), host[8] = {};
  cudaLaunchAttribute size = {cudaLaunchAttributeClusterDimension};
  size.val.clusterDim = {which == 17 ? 1u : 2u, 1, 1};
  cudaLaunchConfig_t config = {size.val.clusterDim.x, 1, 0, nullptr, &size, 1};
  CHECK(cudaLaunchKernelEx(&config, misuse, which, x));
  cudaError_t status = cudaMemcpy(host, x, 32, cudaMemcpyDefault);
  printf("%d: %s %d %d %d\n", which, cudaGetErrorName(status), host[4], host[5], host[6]);
}
