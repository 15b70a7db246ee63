// Chunks in three streams, joined by events, with a host function and a stream-ordered allocation.
#include "common.h"

__global__ void square(int* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] *= x[i];
}
__global__ void total(const int* x, int n, unsigned long long* sum) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) atomicAdd(sum, (unsigned long long)x[i]);
}
void announce(void* sum) { printf("sum %llu\n", *(unsigned long long*)sum); }

int main() {
  const int chunk = 3000, n = 3 * chunk;
  int *host, *device;
  unsigned long long *sum, *host_sum;
  CHECK(cudaMallocHost(&host, n * 4));
  CHECK(cudaMallocHost(&host_sum, 8));
  CHECK(cudaMalloc(&device, n * 4));
  for (int i = 0; i < n; i++) host[i] = i % 1000;
  cudaStream_t streams[3], last;
  CHECK(cudaStreamCreateWithFlags(&last, cudaStreamNonBlocking));
  for (int s = 0; s < 3; s++) {
    cudaEvent_t done;
    CHECK(cudaStreamCreate(&streams[s]));
    CHECK(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));
    int* part = device + s * chunk;
    CHECK(cudaMemcpyAsync(part, host + s * chunk, chunk * 4, cudaMemcpyHostToDevice, streams[s]));
    square<<<12, 256, 0, streams[s]>>>(part, chunk);
    CHECK(cudaEventRecord(done, streams[s]));
    CHECK(cudaMemcpyAsync(host + s * chunk, part, chunk * 4, cudaMemcpyDefault, streams[s]));
    CHECK(cudaStreamWaitEvent(last, done));
    CHECK(cudaEventDestroy(done));
  }
  CHECK(cudaMallocAsync(&sum, 8, last));
  CHECK(cudaMemsetAsync(sum, 0, 8, last));
  total<<<1, 128, 0, last>>>(device, n, sum);
  CHECK(cudaMemcpyAsync(host_sum, sum, 8, cudaMemcpyDeviceToHost, last));
  CHECK(cudaFreeAsync(sum, last));
  CHECK(cudaLaunchHostFunc(last, announce, host_sum));
  CHECK(cudaStreamSynchronize(last));
  for (cudaStream_t stream : streams) while (cudaStreamQuery(stream) == cudaErrorNotReady) {}
  show("squares", host, n * 4);
}
