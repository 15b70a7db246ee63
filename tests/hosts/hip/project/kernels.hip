#include "kernels.h"

void set_factor(int by);
static __device__ int offset() { return 1; }
static __global__ void kernel(const int* x, int* out) { out[threadIdx.x] = scaled(x, threadIdx.x) + offset(); }

void scale(const std::vector<int>& x, int* out, int by, int extra) {
  int* in;
  set_factor(by);
  hipMalloc(&in, x.size() * sizeof(int));
  hipMemcpy(in, x.data(), x.size() * sizeof(int), hipMemcpyHostToDevice);
  kernel<<<1, x.size() + extra>>>(in, out);
}
