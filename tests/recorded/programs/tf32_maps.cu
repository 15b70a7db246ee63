// A tensor map of tf32 elements rounds what it loads. Each line has an element, and then what maps of
// f32 with flushing, tf32 and tf32 with flushing load; the last digests say the same of many more.
// nvcc: -lcuda
#include <cuda.h>

#include <cstdint>
#include <cstdio>

constexpr int COUNT = 256;

__global__ void through(const __grid_constant__ CUtensorMap in, const __grid_constant__ CUtensorMap out, int first) {
  __shared__ __align__(128) uint32_t tile[COUNT];
  __shared__ uint64_t full;
  uint32_t to = __cvta_generic_to_shared(tile), barrier = __cvta_generic_to_shared(&full);
  asm volatile(
      "{ .reg .pred p;\n"
      "mbarrier.init.shared.b64 [%1], 1; fence.proxy.async;\n"
      "mbarrier.arrive.expect_tx.shared.b64 _, [%1], %4;\n"
      "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%2, {%5}], [%1];\n"
      "AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%1], 0; @!p bra AGAIN;\n"
      "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%3, {0}], [%0];\n"
      "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; }" ::"r"(to), "r"(barrier), "l"(&in), "l"(&out),
      "n"(4 * COUNT), "r"(first) : "memory");
}

CUtensorMap describe(CUtensorMapDataType type, void* data, bool nans = false) {
  CUtensorMap map;
  cuuint64_t size = COUNT, stride = 0;
  cuuint32_t box = COUNT, step = 1;
  cuTensorMapEncodeTiled(&map, type, 1, data, &size, &stride, &box, &step, CU_TENSOR_MAP_INTERLEAVE_NONE,
                         CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE, CUtensorMapFloatOOBfill(nans));
  return map;
}

int main() {
  uint32_t tops[] = {0, 0x2000, 0x7FE000, 0x3F800000, 0x3F802000, 0x7F7FE000, 0x7F800000, 0x7FFFE000};
  uint32_t tails[] = {0, 1, 0xFFF, 0x1000, 0x1001, 0x1FFF}, given[COUNT], got[6][COUNT], *in, *out, seed = 1;
  for (int i = 0; i < COUNT; i++) given[i] = i < 96 ? tops[i / 6 % 8] | tails[i % 6] | i / 48 << 31 : seed = seed * 1664525 + 1013904223;
  cudaMalloc(&in, sizeof given), cudaMalloc(&out, sizeof given);
  cudaMemcpy(in, given, sizeof given, cudaMemcpyHostToDevice);
  CUtensorMapDataType plain = CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  CUtensorMapDataType types[] = {CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ, CU_TENSOR_MAP_DATA_TYPE_TFLOAT32, CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ};
  for (int n = 0; n < 6; n++) {
    through<<<1, 1>>>(describe(n < 3 ? types[n] : plain, in), describe(n < 3 ? plain : types[n - 3], out), 0);
    cudaMemcpy(got[n], out, sizeof given, cudaMemcpyDeviceToHost);
  }
  for (int i = 0; i < 112; i++) printf("%08x: %08x %08x %08x\n", given[i], got[0][i], got[1][i], got[2][i]);
  for (int n = 0; n < 6; n++) {
    uint32_t digest = 0, changed = 0;
    for (int i = 0; i < COUNT; i++) digest = digest * 31 + got[n][i], changed += got[n][i] != given[i];
    printf("%s %d: %08x, %u changed\n", n < 3 ? "load" : "store", n % 3, digest, changed);
  }
  through<<<1, 1>>>(describe(types[1], in, true), describe(plain, out), 4);
  cudaMemcpy(got[0], out, sizeof given, cudaMemcpyDeviceToHost);
  printf("fill: %08x\n", got[0][COUNT - 1]);
  return cudaGetLastError();
}
