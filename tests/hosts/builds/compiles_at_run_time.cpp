#include <nvrtc.h>

#include <cstdio>
#include <string>

int main() {
  nvrtcProgram program;
  const char *header = "#define FACTOR 3", *header_name = "factor.h", *option = "-arch=sm_90";
  nvrtcCreateProgram(&program, "wrong", "bad.cu", 0, nullptr, nullptr);
  printf("%s\n", nvrtcGetErrorString(nvrtcCompileProgram(program, 0, nullptr)));
  size_t size;
  nvrtcGetProgramLogSize(program, &size);
  std::string text(size, ' ');
  nvrtcGetProgramLog(program, text.data());
  printf("%.16s\n", text.c_str());
  nvrtcDestroyProgram(&program);
  printf("%s\n", nvrtcGetErrorString(nvrtcGetPTXSize(program, &size)));

  const char* source = R"(#include "factor.h"
    template <int N> __global__ void times(int* x) { *x = N * FACTOR; })";
  nvrtcCreateProgram(&program, source, nullptr, 1, &header, &header_name);
  nvrtcAddNameExpression(program, "times<7>");
  nvrtcCompileProgram(program, 1, &option);
  const char* symbol;
  nvrtcGetLoweredName(program, "times<7>", &symbol);
  nvrtcGetCUBINSize(program, &size);
  text.resize(size);
  nvrtcGetCUBIN(program, text.data());
  printf("%s, %.3s\n", symbol, text.c_str() + 1);
}
