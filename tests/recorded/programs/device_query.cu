// What programs ask of the device, and of their own kernels, before they choose a launch.
#include "common.h"

template <int N>
__global__ void hungry(float* x) {
  __shared__ float tile[1024];
  float held[N];
  for (int i = 0; i < N; i++) held[i] = x[i * 1024 + threadIdx.x];
  tile[threadIdx.x] = held[0];
  __syncthreads();
  for (int round = 0; round < int(x[0]); round++)
    for (int i = 0; i < N; i++) held[i] = held[i] * held[(i + 7) % N] + tile[round];
  for (int i = 0; i < N; i++) x[(i + N) * 1024 + threadIdx.x] = held[i];
}

template <int N>
void describe(float* x) {
  cudaFuncAttributes f;
  int blocks, grid, block;
  CHECK(cudaFuncGetAttributes(&f, hungry<N>));
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, hungry<N>, 256, 20000));
  CHECK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, hungry<N>));
  printf("%d registers, %zu shared, %d threads at most; %d blocks; best %d x %d\n", f.numRegs,
         f.sharedSizeBytes, f.maxThreadsPerBlock, blocks, grid, block);
  hungry<N><<<1, 1024>>>(x);
  printf("1024 threads: %s\n", cudaGetErrorName(cudaGetLastError()));
}

int main() {
  int count, value;
  cudaDeviceProp p;
  CHECK(cudaGetDeviceCount(&count));
  CHECK(cudaGetDeviceProperties(&p, 0));
  printf("%d device, sm_%d%d, %d SMs, warp %d\n", count, p.major, p.minor, p.multiProcessorCount, p.warpSize);
  printf("%zu %zu %zu %zu %d\n", p.sharedMemPerBlock, p.sharedMemPerBlockOptin, p.sharedMemPerMultiprocessor,
         p.totalConstMem, p.l2CacheSize);
  printf("%d %d %d %d %d %d\n", p.maxThreadsPerBlock, p.maxThreadsDim[2], p.maxGridSize[1], p.regsPerBlock,
         p.maxThreadsPerMultiProcessor, p.maxBlocksPerMultiProcessor);
  printf("%d %d %d %d\n", p.unifiedAddressing, p.managedMemory, p.cooperativeLaunch, p.canMapHostMemory);
  CHECK(cudaDeviceGetAttribute(&value, cudaDevAttrGlobalMemoryBusWidth, 0));
  size_t free_bytes, all_bytes;
  CHECK(cudaMemGetInfo(&free_bytes, &all_bytes));
  printf("bus %d, memory %s\n", value, 0 < free_bytes && free_bytes <= all_bytes ? "sane" : "odd");
  float* x = upload(std::vector<float>(256 * 1024));
  describe<8>(x);
  describe<100>(x);
  CHECK(cudaDeviceSynchronize());
}
