// __constant__ and __device__ variables, and a function pointer taken from one.
#include "common.h"

__constant__ float taps[5];
__device__ unsigned calls = 10;
__device__ float edge[2];
__device__ float halve(float x) { return x / 2; }
__device__ float (*chosen)(float) = halve;

__global__ void filter(const float* in, float* out, int n, float (*after)(float)) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int k = 0; k < 5; k++) sum += taps[k] * in[min(max(i + k - 2, 0), n - 1)];
  out[i] = after(sum);
  if (i == 0 || i == n - 1) edge[i > 0] = sum, atomicAdd(&calls, 1);
}

int main() {
  float host_taps[5] = {0.1f, 0.2f, 0.4f, 0.2f, 0.1f}, centre = 0.7f, (*after)(float), *address;
  float *in = upload(sample<float>(1000, 1)), *out = upload(std::vector<float>(1000));
  CHECK(cudaMemcpyToSymbol(taps, host_taps, sizeof host_taps));
  CHECK(cudaMemcpyFromSymbol(&after, chosen, sizeof after));
  filter<<<4, 256>>>(in, out, 1000, after);
  CHECK(cudaMemcpyToSymbol(taps, &centre, 4, 8));
  filter<<<4, 256>>>(out, in, 1000, after);
  show_device("filtered", in, 1000);
  unsigned count;
  size_t size;
  CHECK(cudaMemcpyFromSymbol(&count, calls, 4));
  CHECK(cudaGetSymbolSize(&size, taps));
  CHECK(cudaGetSymbolAddress((void**)&address, edge));
  show_device("edge", address, 2);
  printf("%u %zu\n", count, size);
}
