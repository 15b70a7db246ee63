// Managed and mapped memory: host and device use the same pointers, also inside structures.
#include "common.h"

struct Row { int length; float* values; };
__managed__ int longest;

__global__ void scale(Row* rows, float* sums) {
  Row row = rows[blockIdx.x];
  for (int i = threadIdx.x; i < row.length; i += blockDim.x) row.values[i] *= 2;
  __syncthreads();
  if (threadIdx.x) return;
  float sum = 0;
  for (int i = 0; i < row.length; i++) sum += row.values[i];
  sums[blockIdx.x] = sum;
  atomicMax(&longest, row.length);
}

int main() {
  Row* rows;
  float *sums, *mapped;
  CHECK(cudaMallocManaged(&rows, 8 * sizeof(Row)));
  CHECK(cudaHostAlloc(&sums, 8 * sizeof(float), cudaHostAllocMapped));
  CHECK(cudaHostGetDevicePointer(&mapped, sums, 0));
  for (int r = 0; r < 8; r++) {
    rows[r].length = 10 + 37 * r;
    CHECK(cudaMallocManaged(&rows[r].values, rows[r].length * sizeof(float)));
    for (int i = 0; i < rows[r].length; i++) rows[r].values[i] = i * 0.1f;
  }
  longest = 5;
  for (int round = 0; round < 3; round++) {
    scale<<<8, 64>>>(rows, mapped);
    CHECK(cudaDeviceSynchronize());
    rows[round].values[0] += 1;
    printf("%d %a %a\n", longest, sums[round], rows[7].values[100]);
  }
  cudaPointerAttributes what;
  for (void* pointer : {(void*)rows, (void*)sums, (void*)&what, (void*)upload(sample<int>(4, 1))}) {
    CHECK(cudaPointerGetAttributes(&what, pointer));
    printf("type %d\n", what.type);
  }
}
