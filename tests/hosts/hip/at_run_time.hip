// A template from a header that is no file, compiled while the program runs.
#include <hip/hiprtc.h>

#include <string>

#include "expect.h"

std::string log_of(hiprtcProgram program) {
  size_t size;
  EXPECT(!hiprtcGetProgramLogSize(program, &size));
  std::string log(size, 0);
  EXPECT(!hiprtcGetProgramLog(program, log.data()));
  return log;
}

int main() {
  const char *header = "template <int N> __global__ void add(int* x) { x[threadIdx.x] += N * BY + more; }",
             *name = "sub/add.h", *options[] = {"--gpu-architecture=gfx942:xnack-", "-DBY=10"}, *symbol;
  hiprtcProgram program, wrong;
  hipModule_t module;
  hipFunction_t add;
  hipDeviceptr_t more;
  size_t size;
  EXPECT(!hiprtcCreateProgram(&wrong, "int x = y;", "wrong.hip", 0, nullptr, nullptr));
  EXPECT(hiprtcCompileProgram(wrong, 0, nullptr) == HIPRTC_ERROR_COMPILATION);
  EXPECT(log_of(wrong).find("wrong.hip:1") != std::string::npos);

  EXPECT(!hiprtcCreateProgram(&program, "__device__ int more;\n#include \"sub/add.h\"", "k.hip", 1, &header, &name));
  EXPECT(!hiprtcAddNameExpression(program, "add<3>") && !hiprtcAddNameExpression(program, "&more"));
  EXPECT(!hiprtcCompileProgram(program, 2, options) && log_of(program).empty());
  EXPECT(!hiprtcGetCodeSize(program, &size));
  std::vector<char> code(size);
  EXPECT(!hiprtcGetCode(program, code.data()));
  OK(hipModuleLoadData(&module, code.data()));
  EXPECT(!hiprtcGetLoweredName(program, "add<3>", &symbol)), OK(hipModuleGetFunction(&add, module, symbol));
  EXPECT(!hiprtcGetLoweredName(program, "&more", &symbol)), OK(hipModuleGetGlobal(&more, &size, module, symbol));
  OK(hipMemsetD32(more, 100, 1));
  int* x = upload(std::vector<int>{1, 2});
  void* arguments[] = {&x};
  OK(hipModuleLaunchKernel(add, 1, 1, 1, 2, 1, 1, 0, nullptr, arguments, nullptr));
  EXPECT(download(x, 2)[1] == 132 && !hiprtcDestroyProgram(&program));
  OK(hipModuleUnload(module));
  puts("passed");
}
