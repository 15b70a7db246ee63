// Errors that a program asks for and handles: they are return values, not findings.
#include "common.h"

__global__ void fill(int* x) {
  extern __shared__ int scratch[];
  scratch[threadIdx.x] = threadIdx.x;
  x[threadIdx.x] = scratch[threadIdx.x];
}
__global__ void __launch_bounds__(64) narrow(int* x) { x[threadIdx.x] = 1; }
void say(const char* what, cudaError_t status) {
  printf("%s: %d %s (%s)\n", what, status, cudaGetErrorName(status), cudaGetErrorString(status));
}

int main() {
  int *x = upload(std::vector<int>(1024)), *huge;
  fill<<<1, 2048, 8192>>>(x);
  say("peek", cudaPeekAtLastError());
  say("block of 2048", cudaGetLastError());
  say("cleared", cudaGetLastError());
  fill<<<0, 32, 128>>>(x);
  say("empty grid", cudaGetLastError());
  fill<<<1, 32, 100000>>>(x);
  say("100 KB without asking", cudaGetLastError());
  say("asking", cudaFuncSetAttribute(fill, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
  fill<<<1, 32, 100000>>>(x);
  say("100 KB", cudaGetLastError());
  say("asking too much", cudaFuncSetAttribute(fill, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
  cudaGetLastError();
  narrow<<<1, 128>>>(x);
  say("over the launch bounds", cudaGetLastError());
  say("a petabyte", cudaMalloc(&huge, 1ull << 50));
  say("device 9", cudaSetDevice(9));
  say("free of null", cudaFree(nullptr));
  say("last", cudaGetLastError());
  say("synchronize", cudaDeviceSynchronize());
  show_device("x", x, 1024);
}
