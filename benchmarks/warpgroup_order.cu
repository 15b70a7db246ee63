// What wgmma orders among the warps of a warpgroup, on a real GPU.
//
//     nvcc -gencode=arch=compute_90a,code=sm_90a benchmarks/warpgroup_order.cu -o order && ./order
//
// One warp is held up, and only then writes B, with no barrier. For each warp, a line shows whether
// its product saw that write, and the cycles until it was past its wgmma and past its wait.
#include <cstdint>
#include <cstdio>

#define PTX(text) asm volatile(text ::: "memory")
#define PRODUCT "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, "
#define TOTALS "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
constexpr int DELAY = 200000, ONES = 0x3C003C00;
enum Place { BEFORE_FENCE, AFTER_FENCE, AFTER_PRODUCT };

__device__ __forceinline__ void write_late(volatile int* b, bool is_slow) {
  for (int start = clock(); is_slow && int(clock()) - start < DELAY;) {
  }
  if (is_slow) b[threadIdx.x % 32] = b[32 + threadIdx.x % 32] = ONES;
  PTX("fence.proxy.async;");
}

template <Place place, bool in_registers>
__global__ void race(int slow, int* out) {
  __shared__ __align__(128) int a[512], b[64];
  for (int i = threadIdx.x; i < 512; i += 128) a[i] = ONES, b[i % 64] = 0;
  PTX("fence.proxy.async;");
  __syncthreads();
  auto describe = [](int* tile) { return __cvta_generic_to_shared(tile) >> 4 | 8 << 16 | 16ull << 32; };
  int warp = __shfl_sync(~0u, threadIdx.x / 32, 0), ones = a[threadIdx.x], start = clock();
  float d[4] = {};
  asm volatile("" : TOTALS, "+r"(ones)::"memory");
  if (place == BEFORE_FENCE) write_late(b, warp == slow);
  PTX("wgmma.fence.sync.aligned;");
  if (place == AFTER_FENCE) write_late(b, warp == slow);
  if (in_registers)
    asm volatile(PRODUCT "{%4, %4, %4, %4}, %5, 1, 1, 1, 0;" : TOTALS : "r"(ones), "l"(describe(b)) : "memory");
  else
    asm volatile(PRODUCT "%4, %5, 1, 1, 1, 0, 0;" : TOTALS : "l"(describe(a)), "l"(describe(b)) : "memory");
  PTX("wgmma.commit_group.sync.aligned;");
  int issued = clock();
  if (place == AFTER_PRODUCT) write_late(b, warp == slow);
  asm volatile("wgmma.wait_group.sync.aligned 0;" : TOTALS::"memory");
  int waited = clock();
  if (threadIdx.x % 32 == 0) out[3 * warp] = d[0] != 0, out[3 * warp + 1] = issued - start, out[3 * warp + 2] = waited - start;
}

template <Place place, bool in_registers>
void show(const char* name) {
  int *out, seen[12];
  cudaMalloc(&out, sizeof seen);
  for (int slow = 0; slow < 4; slow++) {
    race<place, in_registers><<<1, 128>>>(slow, out);
    cudaMemcpy(seen, out, sizeof seen, cudaMemcpyDeviceToHost);
    printf("%-14s A in %-9s warp %d is slow:", name, in_registers ? "registers" : "shared", slow);
    for (int w = 0; w < 4; w++) printf("  %s %6d %6d", seen[3 * w] ? "new" : "old", seen[3 * w + 1], seen[3 * w + 2]);
    printf("\n");
  }
}

int main() {
  show<BEFORE_FENCE, false>("before fence"), show<BEFORE_FENCE, true>("before fence");
  show<AFTER_FENCE, false>("after fence"), show<AFTER_FENCE, true>("after fence");
  show<AFTER_PRODUCT, false>("after product"), show<AFTER_PRODUCT, true>("after product");
  return cudaGetLastError();
}
