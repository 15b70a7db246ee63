// Each instruction and register of clusters.
// nvcc: -arch=sm_90a
#include "cluster.h"

namespace cg = cooperative_groups;

__global__ void __cluster_dims__(2, 1, 3) places(int* out) {
  auto cluster = cg::this_cluster();
  auto grid = cg::this_grid();
  dim3 all[] = {cluster.block_index(), cluster.dim_blocks(),  cluster.dim_threads(),
                cluster.thread_index(), grid.cluster_index(), grid.dim_clusters()};
  int* mine = out + grid.thread_rank() * 24;
  for (dim3 each : all) *mine++ = each.x, *mine++ = each.y, *mine++ = each.z;
  *mine++ = cluster.block_rank(), *mine++ = cluster.num_blocks(), *mine++ = cluster.thread_rank();
  *mine++ = cluster.num_threads(), *mine++ = grid.cluster_rank(), *mine++ = grid.num_clusters();
}

// A block hands its neighbour a plain pointer to its own shared memory.
__global__ void __cluster_dims__(4) pointers(int* out) {
  __shared__ int value;
  __shared__ int* handed;
  auto cluster = cg::this_cluster();
  int rank = cluster.block_rank(), next = (rank + 1) % 4, *theirs = cluster.map_shared_rank(&value, next);
  value = 10 + rank;
  cluster.sync();
  *cluster.map_shared_rank(&handed, next) = &value;
  cluster.sync();
  out += blockIdx.x * 10;
  out[0] = *handed, out[1] = cluster.query_shared_rank(handed), out[2] = cluster.query_shared_rank(&value);
  out[3] = cluster.map_shared_rank(&value, rank) == &value, out[4] = *cluster.map_shared_rank(theirs, 2);
  out[5] = __isShared(handed), out[6] = __isClusterShared(handed), out[7] = __isGlobal(handed);
  out[8] = __isShared(cluster.map_shared_rank(handed, rank));
  asm("getctarank.shared::cluster.u32 %0, %1;" : "=r"(out[9]) : "r"(in_block(&value, next)));
  cluster.sync();
}

// The lanes of one instruction reach different blocks, and some threads exit before the barriers.
__global__ void __cluster_dims__(4) atomics(int* out) {
  extern __shared__ int cells[];
  auto cluster = cg::this_cluster();
  int t = threadIdx.x, *to = cluster.map_shared_rank(cells, t % 4);
  if (t >= 40) return;
  if (t < 8) cells[t] = 0;
  auto token = cluster.barrier_arrive();
  cluster.barrier_wait(std::move(token));
  atomicAdd(to, t), atomicMax(to + 1, t * blockIdx.x), atomicOr(to + 2, 1 << t % 31), atomicInc((unsigned*)to + 3, 6);
  atomicAdd((unsigned long long*)(to + 4), 1ull << 31), atomicAdd((float*)to + 6, 0.5f);
  atomicAdd((float*)to + 7, 1e-42f);
  cluster.sync();
  if (t < 8) out[blockIdx.x * 8 + t] = cells[t];
}

__global__ void __cluster_dims__(2) stores(int* out) {
  __shared__ alignas(16) int inbox[32 * 8], totals[10];
  __shared__ uint64_t full;
  int t = threadIdx.x, peer = blockIdx.x & 1 ^ 1, v = t * 7 + blockIdx.x - 90;
  if (t < 10) totals[t] = 50;
  if (!t) initialize(&full, 1), expect(&full, 32 * (32 + 40));
  cg::this_cluster().sync();
  unsigned to = in_block(inbox + 8 * t, peer), sums = in_block(totals, peer), barrier = in_block(&full, peer);
  PTX("st.async.weak.shared::cluster." SIGNALS ".v4.b32 [%0], {%1, 1, %1, 2}, [%2];" ::"r"(to), "r"(v), "r"(barrier));
  PTX("st.async.shared::cluster." SIGNALS ".f64 [%0+16], %1, [%2];" ::"r"(to), "d"(v / 3.0), "r"(barrier));
  send(to + 24, v, barrier);
  PTX("st.async." SIGNALS ".f32 [%0], %1, [%2];" ::"l"(cg::this_cluster().map_shared_rank(inbox + 8 * t + 7, peer)),
      "f"(v * 0.5f), "l"(cg::this_cluster().map_shared_rank(&full, peer)));
#define REDUCE(what, place, kind, value)                                                                           \
  PTX("red.async.relaxed.cluster.shared::cluster." SIGNALS "." what " [%0], %1, [%2];" ::"r"(sums + 4 * place), \
      kind(value), "r"(barrier))
  REDUCE("add.u64", 0, "l", (long long)v);
  REDUCE("add.s32", 2, "r", v);
  REDUCE("min.s32", 3, "r", v);
  REDUCE("max.u32", 4, "r", v);
  REDUCE("inc.u32", 5, "r", 60);
  REDUCE("dec.u32", 6, "r", 20);
  REDUCE("and.b32", 7, "r", v | 16);
  REDUCE("or.b32", 8, "r", t << 8);
  REDUCE("xor.b32", 9, "r", v);
  wait(&full, 0);
  for (int i = 0; i < 8; i++) out[blockIdx.x * 266 + 8 * t + i] = inbox[8 * t + i];
  if (t < 10) out[blockIdx.x * 266 + 256 + t] = totals[t];
  cg::this_cluster().sync();
}

// Each block copies its tile to the next, adds it to the one after, and gets a multicast.
__global__ void __cluster_dims__(4) copies(const int* x, int* out) {
  __shared__ alignas(16) int tile[64], copied[64], sum[64], spread[64];
  __shared__ uint64_t full;
  int t = threadIdx.x, rank = blockIdx.x % 4, next = (rank + 1) % 4, far = (rank + 2) % 4;
  tile[t] = x[blockIdx.x * 64 + t], sum[t] = t, spread[t] = -1;
  if (!t) initialize(&full, 1), expect(&full, rank == 2 ? 512 : 768);
  PTX("fence.proxy.async;" ::);
  cg::this_cluster().sync();
  if (!t) {
    PTX("cp.async.bulk.shared::cluster.shared::cta." SIGNALS " [%0], [%1], 256, [%2];" ::"r"(in_block(copied, next)),
        "r"(own(tile)), "r"(in_block(&full, next)));
    PTX("cp.reduce.async.bulk.shared::cluster.shared::cta." SIGNALS ".add.s32 [%0], [%1], 256, [%2];" ::"r"(
            in_block(sum, far)), "r"(own(tile)), "r"(in_block(&full, far)));
    if (rank == 2) multicast(own(spread), x + blockIdx.x * 32, 256, own(&full), 0b1011);
  }
  wait(&full, 0);
  out[blockIdx.x * 64 + t] = copied[t] + 1000 * sum[t] + 1000000 * spread[t];
  cg::this_cluster().sync();
}

// A ring, in which each block passes values on through one buffer, under two mbarriers.
__global__ void __cluster_dims__(3) ring(int* out) {
  __shared__ int inbox[64];
  __shared__ uint64_t full, empty;
  auto cluster = cg::this_cluster();
  int t = threadIdx.x, next = (cluster.block_rank() + 1) % 3, value = blockIdx.x * 64 + t;
  if (!t) initialize(&full, 64), initialize(&empty, 64);
  PTX("barrier.cluster.arrive.relaxed.aligned;\nbarrier.cluster.wait.aligned;" ::);
  for (int round = 0; round < 5; round++) {
    cluster.map_shared_rank(inbox, next)[t] = value;
    arrive_in(&full, next);
    wait(&full, round & 1);
    value = 3 * inbox[63 - t] + round;
    arrive_in(&empty, (next + 1) % 3);
    wait(&empty, round & 1);
  }
  out[blockIdx.x * 64 + t] = value;
}

int main() {
  int *x = upload(sample<int>(512, 1)), *out = upload(std::vector<int>(48 * 6 * 24));
  places<<<dim3(4, 2, 6), dim3(3, 2)>>>(out);
  show_device("places", out, 48 * 6 * 24);
  pointers<<<4, 1>>>(out);
  std::vector<int> host(40);
  CHECK(cudaMemcpy(host.data(), out, 160, cudaMemcpyDefault));
  for (int i = 0; i < 40; i++) printf("%d%c", host[i], i % 10 == 9 ? '\n' : ' ');
  atomics<<<8, 96, 32>>>(out);
  show_device("atomics", out, 64);
  CHECK(cudaMemcpy(host.data(), out, 32, cudaMemcpyDefault));
  for (int i = 0; i < 8; i++) printf("%x%c", host[i], i == 7 ? '\n' : ' ');
  stores<<<4, 32>>>(out);
  show_device("stores", out, 4 * 266);
  copies<<<8, 64>>>(x, out);
  show_device("copies", out, 512);
  ring<<<6, 64>>>(out);
  show_device("ring", out, 384);
}
