// What simwarp refuses by name. The argument chooses one.
#include <cuda.h>
#include <dlfcn.h>

#include <string>

// Its header needs OpenGL's.
extern "C" cudaError_t cudaGraphicsGLRegisterBuffer(cudaGraphicsResource**, unsigned, unsigned);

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
  if (task == "old") return ((int (*)(void*, unsigned))dlsym(RTLD_DEFAULT, "cuMemAlloc"))(&x, 4);
  if (task == "draw") return cudaGraphicsGLRegisterBuffer(nullptr, 1, 0);
  return cuStreamWaitValue32(0, x, 1, CU_STREAM_WAIT_VALUE_EQ);
}
