#include "kernels.h"

__device__ int factor;
static __device__ int offset() { return 1; }
static __global__ void kernel(const int* x, int* out) { out[threadIdx.x] = scaled(x, threadIdx.x) + offset(); }

void scale(const std::vector<int>& x, int* out, int by, int extra) {
  int* in;
  hipMemcpyToSymbol(factor, &by, sizeof by);
  hipMalloc(&in, x.size() * sizeof(int));
  hipMemcpy(in, x.data(), x.size() * sizeof(int), hipMemcpyHostToDevice);
  kernel<<<1, x.size() + extra>>>(in, out);
}
