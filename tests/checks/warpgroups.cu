// Correct kernels. A test plants a fault by the comment at the end of a line: see test_warpgroups.py.
#include <cuda_fp16.h>
#include <cuda/std/cstdint>

using cuda::std::uint32_t;
using cuda::std::uint64_t;

#define PTX(text) asm volatile(text ::: "memory")
#define FENCE() PTX("wgmma.fence.sync.aligned;")
#define COMMIT() PTX("wgmma.commit_group.sync.aligned;")
#define WAIT(newest) PTX("wgmma.wait_group.sync.aligned " #newest ";")
#define PROXY_FENCE() PTX("fence.proxy.async;")
#define TOTALS "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
#define PRODUCT "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, "
#define FROM_SHARED(a, b, adds) \
  asm volatile(PRODUCT "%4, %5, " #adds ", 1, 1, 0, 0;" : TOTALS : "l"(describe(a)), "l"(describe(b)))
#define FROM_REGISTERS(a, b)                                 \
  asm volatile(PRODUCT "{%4, %5, %6, %7}, %8, 1, 1, 1, 0;" \
               : TOTALS : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(describe(b)))

// Unswizzled: each 8 rows are 256 bytes, their first 8 terms and then the rest.
__device__ uint64_t describe(const half* tile) {
  return (__cvta_generic_to_shared(tile) & 0x3FFFF) >> 4 | 8 << 16 | 16ull << 32;  // describes
}
__device__ int place(int i) { return i / 128 * 128 + i % 16 / 8 * 64 + i % 128 / 16 * 8 + i % 8; }
__device__ void store(float* out, const float* d, int rows) {
  int row = threadIdx.x % 128 / 32 * 16 + threadIdx.x % 32 / 4, column = threadIdx.x % 4 * 2;
  for (int i = 0; i < 4; i++)
    if (row + i / 2 * 8 < rows) out[(row + i / 2 * 8) * 8 + column + i % 2] = d[i];
}

// a is [steps][64][16], b is [steps][8][16], and out is 64 by 8.
extern "C" __global__ void staged(const half* a, const half* b, float* out, int steps) {
  __shared__ __align__(128) half sb[128], sa[1024];
  float d[4] = {};
  for (int step = 0; step < steps; step++) {
    for (int i = threadIdx.x; i < 1024; i += 128) sa[place(i)] = a[step * 1024 + i];  // fills A
    sb[place(threadIdx.x)] = b[step * 128 + threadIdx.x];                             // fills B
    PROXY_FENCE();                                                                    // proxy
    __syncthreads();                                                                  // filled
    FENCE();                                                                          // fence
    FROM_SHARED(sa, sb, 1);                                                           // product
    COMMIT();                                                                         // commit
    WAIT(0);                                                                          // wait
  }
  store(out, d, 64);
}

extern "C" __global__ void in_registers(const half* a, const half* b, float* out, int steps) {
  __shared__ __align__(128) half sb[4][128];
  for (int step = 0; step < steps; step++) sb[step][place(threadIdx.x)] = b[step * 128 + threadIdx.x];
  PROXY_FENCE();
  __syncthreads();
  float d[4] = {};
  uint32_t held[4];
  const uint32_t* mine = (const uint32_t*)a + threadIdx.x / 32 * 128 + threadIdx.x % 32 / 4 * 8 + threadIdx.x % 4;
  FENCE();
  for (int step = 0; step < steps; step++) {
    for (int i = 0; i < 4; i++) held[i] = mine[step * 512 + i % 2 * 64 + i / 2 * 4];  // loads A
    FENCE();                                                                          // refence
    FROM_REGISTERS(held, sb[step]);                                                   // uses A
    COMMIT();
    WAIT(0);                                                                          // frees A
  }
  WAIT(0);
  store(out, d, 64);
}

__device__ uint32_t shared(const void* p) { return __cvta_generic_to_shared(p); }
__device__ void arrive(uint64_t* barrier) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared(barrier)) : "memory");
}
__device__ void await(uint64_t* barrier, int parity) {
  asm volatile("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra AGAIN; }"
               ::"r"(shared(barrier)), "r"(parity) : "memory");
}

// The last warp fills two stages. One thread of each warpgroup before it gives a stage back.
extern "C" __global__ void specialised(const half* a, const half* b, float* out, int steps) {
  __shared__ __align__(128) half sa[2][1024], sb[2][128];
  __shared__ uint64_t full[2], empty[2];
  int consumers = blockDim.x / 128;
  if (threadIdx.x < 2) {
    asm volatile("mbarrier.init.shared.b64 [%0], 32;" ::"r"(shared(full + threadIdx.x)));
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared(empty + threadIdx.x)), "r"(consumers));
  }
  __syncthreads();
  if (threadIdx.x / 128 == consumers) {
    for (int step = 0; step < steps; step++) {
      await(empty + step % 2, step / 2 % 2 ^ 1);
      for (int i = threadIdx.x % 32; i < 1024; i += 32) sa[step % 2][place(i)] = a[step * 1024 + i];  // refills A
      for (int i = threadIdx.x % 32; i < 128; i += 32) sb[step % 2][place(i)] = b[step * 128 + i];
      PROXY_FENCE();
      arrive(full + step % 2);
    }
    return;
  }
  float d[4];
  for (int step = 0; step < steps; step++) {
    await(full + step % 2, step / 2 % 2);  // awaits
    FENCE();
    if (step == 0) FROM_SHARED(sa[0], sb[0], 0);  // starts
    else FROM_SHARED(sa[step % 2], sb[step % 2], 1);
    COMMIT();
    WAIT(1);  // trails
    if (step > 0 && threadIdx.x % 128 == 0) arrive(empty + (step - 1) % 2);
  }
  WAIT(0);  // drains
  if (threadIdx.x < 128) store(out, d, 64);
}

// Only 40 rows of A are written, and only those of the product are stored.
extern "C" __global__ void short_tile(const half* a, const half* b, float* out, int) {
  __shared__ __align__(128) half sa[1024], sb[128];
  for (int i = threadIdx.x; i < 40 * 16; i += 128) sa[place(i)] = a[i];
  sb[place(threadIdx.x)] = b[threadIdx.x];
  PROXY_FENCE();
  __syncthreads();
  float d[4] = {};
  FENCE();
  FROM_SHARED(sa, sb, 1);  // reads all
  COMMIT();
  WAIT(0);
  store(out, d, 40);  // stores
}

// No barrier follows the copies, as in CuTe's tutorial.
extern "C" __global__ void copied(const half* a, const half* b, float* out, int) {
  __shared__ __align__(128) half sa[1024], sb[128];
  int i = threadIdx.x * 8;
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared(sa + place(i))), "l"(a + i));
  if (i < 128) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared(sb + place(i))), "l"(b + i));  // copies B
  PTX("cp.async.wait_all;");  // lands
  float d[4] = {};
  FENCE();
  FROM_SHARED(sa, sb, 1);  // reads copies
  COMMIT();
  WAIT(0);
  store(out, d, 64);
}
