// Built by the host's own compiler.
#include "kernels.h"

int main(int count, char** words) {
  int *out, result[3];
  hipMalloc(&out, 16);
  scale({1, 2, 3}, out, 10, count > 2);

  hipModule_t module;
  hipFunction_t add;
  struct { int* x; int n; } arguments = {out, 100};
  size_t size = sizeof arguments;
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &arguments, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
  if (hipModuleLoad(&module, words[1]) || hipModuleGetFunction(&add, module, "add") ||
      hipModuleLaunchKernel(add, 1, 1, 1, 2, 1, 1, 0, nullptr, nullptr, extra) ||
      hipMemcpy(result, out, sizeof result, hipMemcpyDeviceToHost))
    return 3;
  printf("%d %d %d\n", result[0], result[1], result[2]);
}
