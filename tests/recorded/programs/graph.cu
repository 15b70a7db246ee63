// A captured graph, launched many times; and a cooperative launch.
#include <cooperative_groups.h>

#include "common.h"

__global__ void step(const float* in, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = 0.5f * in[i] + 0.25f * (in[(i + 1) % n] + in[(i + n - 1) % n]);
}
__global__ void mirror(float* x, int n) {
  auto grid = cooperative_groups::this_grid();
  float other = x[n - 1 - grid.thread_rank()];
  grid.sync();
  x[grid.thread_rank()] = other;
}

int main() {
  int n = 1024;
  float *a = upload(sample<float>(n, 3)), *b = upload(std::vector<float>(n));
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  step<<<8, 128, 0, stream>>>(a, b, n);
  CHECK(cudaMemsetAsync(b, 0, 16, stream));
  step<<<8, 128, 0, stream>>>(b, a, n);
  CHECK(cudaStreamEndCapture(stream, &graph));
  show_device("captured only", a, n);
  CHECK(cudaGraphInstantiate(&runnable, graph, 0));
  for (int i = 0; i < 200; i++) CHECK(cudaGraphLaunch(runnable, stream));
  void* arguments[] = {&a, &n};
  CHECK(cudaLaunchCooperativeKernel((void*)mirror, 8, 128, arguments, 0, stream));
  CHECK(cudaStreamSynchronize(stream));
  show_device("after", a, n);
  CHECK(cudaGraphExecDestroy(runnable));
  CHECK(cudaGraphDestroy(graph));
}
