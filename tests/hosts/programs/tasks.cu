// Does what its first argument names.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

__global__ void count(int* total) { atomicAdd(total, 1); }
__global__ void racy(int* x) { *x = threadIdx.x; }
__global__ void endless(int* x) {
  printf("device began\n");
  for (long n = 0; n >= 0; n++) x[n & 1] = n;
}

int main(int argc, char** argv) {
  std::string task = argv[1];
  int *x, total = 0;
  if (task == "idle") printf("%d began\n", getpid()), pause();
  cudaMalloc(&x, 8), cudaMemset(x, 0, 8);
  if (task == "threads") {
    std::vector<std::thread> threads;
    for (int n = 0; n < 4; n++)
      threads.emplace_back([=] { for (int k = 0; k < 5; k++) count<<<2, 32, 0, cudaStreamPerThread>>>(x); });
    for (auto& thread : threads) thread.join();
    cudaMemcpy(&total, x, 4, cudaMemcpyDeviceToHost);
    return printf("%d\n", total), 0;
  }
  if (task == "events") {
    cudaEvent_t start, stop;
    float milliseconds;
    cudaEventCreate(&start), cudaEventCreate(&stop), cudaEventRecord(start);
    for (int n = 0; n < 3; n++) count<<<4, 64>>>(x), usleep(1000);
    cudaEventRecord(stop), cudaEventSynchronize(stop), cudaEventElapsedTime(&milliseconds, start, stop);
    return printf("%.1f\n", milliseconds * 1000), 0;
  }
  cudaIpcMemHandle_t handle;
  printf("%d began\n", getpid());
  if (task == "missing") return cudaIpcGetMemHandle(&handle, x), 0;
  racy<<<1, 32>>>(x);
  if (task == "crash") abort();
  if (task == "hang") endless<<<1, 1>>>(x);
}
