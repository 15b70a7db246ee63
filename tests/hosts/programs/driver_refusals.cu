// What simwarp refuses by name. The argument chooses one.
#include <cuda.h>

#include <string>

int main(int, char** arguments) {
  std::string task = arguments[1];
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  cudaGraphConditionalHandle condition;
  CUdeviceptr x;
  cudaGraphCreate(&graph, 0);
  cuMemAlloc(&x, 4);
  cuMemsetD32(x, 0, 1);
  if (task == "conditional") return cudaGraphConditionalHandleCreate(&condition, graph);
  if (task == "device") return cudaGraphInstantiate(&runnable, graph, cudaGraphInstantiateFlagDeviceLaunch);
  return cuStreamWaitValue32(0, x, 1, CU_STREAM_WAIT_VALUE_EQ);
}
