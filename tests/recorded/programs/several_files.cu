// Three files: device code linked across two of them, and plain C++ that calls the runtime.
// nvcc: -rdc=true parts/polynomial.cu parts/report.cpp
#include "common.h"

__device__ float polynomial(float x);
void report(const float* device, int n);
__global__ void evaluate(float* x) { x[threadIdx.x] = polynomial(x[threadIdx.x]); }

int main() {
  float* x = upload(sample<float>(128, 11, 100, 50, 3));
  evaluate<<<1, 128>>>(x);
  report(x, 128);
}
