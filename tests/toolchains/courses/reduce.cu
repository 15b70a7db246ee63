#include "common.h"
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
using namespace std;
namespace cg = cooperative_groups;

template <class T> struct SharedMemory {
  __device__ operator T*() { extern __shared__ int memory[]; return (T*)memory; }
};

template <class T, unsigned BLOCK>
__global__ void __launch_bounds__(BLOCK) reduce(const T* __restrict__ in, T* out, unsigned n) {
  cg::thread_block block = cg::this_thread_block();
  T* partial = SharedMemory<T>();
  T sum = 0;
  for (unsigned i = global_id(); i < n; i += BLOCK * gridDim.x) sum += in[i];
  partial[threadIdx.x] = sum;
  cg::sync(block);
  for (unsigned s = BLOCK / 2; s >= 32; s >>= 1) {
    if (threadIdx.x < s) partial[threadIdx.x] = sum += partial[threadIdx.x + s];
    block.sync();
  }
  auto warp = cg::tiled_partition<32>(block);
  if (warp.meta_group_rank() == 0) sum = cg::reduce(warp, sum, cg::plus<T>());
  if (block.thread_rank() == 0) out[blockIdx.x] = sum;
}

__device__ unsigned finished = 0;
__global__ void in_one_pass(const float* in, volatile float* partial, float* out) {
  __shared__ bool last;
  float sum = in[global_id()];
  for (int d = 16; d; d /= 2) sum += __shfl_down_sync(~0u, sum, d);
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = sum;
    __threadfence();
    last = atomicInc(&finished, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (last) {
    sum = threadIdx.x < gridDim.x ? partial[threadIdx.x] : 0;
    for (int d = 16; d; d /= 2) sum += __shfl_down_sync(~0u, sum, d);
    if (threadIdx.x == 0) *out = sum, finished = 0;
  }
}

int main(int argc, char** argv) {
  vector<float> host(1 << 20, 1.f);
  float* in = upload(host);
  double start = seconds();
  reduce<float, 128><<<64, 128, 128 * sizeof(float)>>>(in, in, host.size());
  CHECK(cudaDeviceSynchronize());
  cout << seconds() - start << endl;
}
