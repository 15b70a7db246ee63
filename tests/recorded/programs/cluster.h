// The instructions of clusters that CUDA C++ has no function for.
#pragma once
#include <cooperative_groups.h>

#include "common.h"

#define PTX(...) asm volatile(__VA_ARGS__ : "memory")
#define SIGNALS "mbarrier::complete_tx::bytes"

__device__ inline unsigned own(const void* p) { return __cvta_generic_to_shared(p); }
__device__ inline unsigned in_block(const void* p, unsigned rank) {
  unsigned address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(own(p)), "r"(rank));
  return address;
}
__device__ inline void initialize(uint64_t* barrier, int count) {
  PTX("mbarrier.init.shared.b64 [%0], %1;\nfence.mbarrier_init.release.cluster;" ::"r"(own(barrier)), "r"(count));
}
__device__ inline void expect(uint64_t* barrier, int bytes) {
  PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(own(barrier)), "r"(bytes));
}
__device__ inline void arrive_in(uint64_t* barrier, unsigned rank) {
  PTX("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" ::"r"(in_block(barrier, rank)));
}
__device__ inline void wait(uint64_t* barrier, int parity) {
  for (int done = 0; !done;)
    PTX("{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }"
        : "=r"(done) : "r"(own(barrier)), "r"(parity));
}
__device__ inline void send(unsigned to, int value, unsigned barrier) {
  PTX("st.async.shared::cluster." SIGNALS ".b32 [%0], %1, [%2];" ::"r"(to), "r"(value), "r"(barrier));
}
__device__ inline void multicast(unsigned to, const void* source, int bytes, unsigned barrier, uint16_t ranks) {
  PTX("cp.async.bulk.shared::cluster.global." SIGNALS ".multicast::cluster [%0], [%1], %2, [%3], %4;" ::"r"(to),
      "l"(source), "r"(bytes), "r"(barrier), "h"(ranks));
}
