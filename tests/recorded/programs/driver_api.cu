// The driver API, with a module loaded from PTX text.
// nvcc: -lcuda
#include <cuda.h>

#include "common.h"

const char* PTX = R"(
.version 8.0
.target sm_80
.address_size 64
.visible .global .u32 offset = 5;
.visible .entry add_offset(.param .u64 x, .param .u32 factor) {
  .reg .b32 %r<5>;
  .reg .b64 %rd<4>;
  ld.param.u64 %rd1, [x];
  ld.param.u32 %r1, [factor];
  mov.u32 %r2, %tid.x;
  mad.wide.u32 %rd2, %r2, 4, %rd1;
  ld.global.u32 %r3, [%rd2];
  ld.global.u32 %r4, [offset];
  mad.lo.u32 %r3, %r3, %r1, %r4;
  st.global.u32 [%rd2], %r3;
  ret;
})";

int main() {
  CUdevice device;
  CUcontext context;
  CUmodule module;
  CUfunction function;
  CUdeviceptr x, offset;
  int factor = 3, warp, host[64];
  printf("%d", cuInit(0));
  printf(" %d", cuDeviceGet(&device, 0));
  printf(" %d", cuDeviceGetAttribute(&warp, CU_DEVICE_ATTRIBUTE_WARP_SIZE, device));
  printf(" %d", cuDevicePrimaryCtxRetain(&context, device));
  printf(" %d", cuCtxSetCurrent(context));
  printf(" %d", cuModuleLoadData(&module, PTX));
  printf(" %d", cuModuleGetFunction(&function, module, "missing"));
  printf(" %d", cuModuleGetFunction(&function, module, "add_offset"));
  printf(" %d", cuModuleGetGlobal(&offset, nullptr, module, "offset"));
  printf(" %d", cuMemAlloc(&x, sizeof host));
  printf(" %d", cuMemsetD32(x, 2, 64));
  void* arguments[] = {&x, &factor};
  printf(" %d", cuLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, nullptr, arguments, nullptr));
  printf(" %d", cuMemcpyHtoD(offset, &warp, 4));
  printf(" %d", cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, nullptr, arguments, nullptr));
  printf(" %d", cuMemcpyDtoH(host, x, sizeof host));
  printf(" %d", cuMemFree(x));
  printf(" %d\n%d %d\n", cuModuleUnload(module), host[0], host[63]);
}
