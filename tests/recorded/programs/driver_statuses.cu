// The driver's statuses and results.
// nvcc: -lcuda
#include <cuda.h>

#include <string>
#include <thread>

#include "parts.h"

const std::string HEAD = ".version 8.0\n.target sm_80\n.address_size 64\n";
const std::string PTX = HEAD + R"(
.visible .global .u32 offset = 5;
.visible .global .attribute(.managed) .u32 both = 9;
.visible .entry nothing() { ret; }
.visible .entry add(.param .u32 amount, .param .u64 x) {
  .reg .b32 %r<4>;
  .reg .b64 %rd<2>;
  ld.param.u64 %rd1, [x];
  ld.param.u32 %r1, [amount];
  ld.global.u32 %r2, [offset];
  add.u32 %r3, %r1, %r2;
  red.global.add.u32 [%rd1], %r3;
  ret;
})";
const std::string CALLER = HEAD + R"(
.extern .func (.param .u32 r) seven();
.visible .entry call(.param .u64 x) {
  .reg .b32 %r<2>;
  .reg .b64 %rd<2>;
  ld.param.u64 %rd1, [x];
  { .param .u32 r; call (r), seven, (); ld.param.u32 %r1, [r]; }
  st.global.u32 [%rd1], %r1;
  ret;
})";
const std::string CALLEE =
    HEAD + ".visible .func (.param .u32 r) seven() { st.param.u32 [r], 7; ret; }";

CUcontext primary, context, other;
CUdeviceptr x, address;
CUmodule module;
CUfunction function;
CUstream stream;
int number, amount = 10;
unsigned flags;
size_t size;
void* arguments[] = {&amount, &x};

CUcontext current() {
  CUcontext found = (CUcontext)1;
  MUST(cuCtxGetCurrent(&found));
  return found;
}
int active() {
  MUST(cuDevicePrimaryCtxGetState(0, &flags, &number));
  return number;
}
unsigned taken(CUdeviceptr from = x) {
  unsigned value;
  MUST(cuMemcpyDtoH(&value, from, 4));
  MUST(cuMemsetD32(from, 0, 1));
  return value;
}

void before_init() {
  const char* text;
  SHOW(cuDriverGetVersion(&number));
  SHOW(cuDeviceGetCount(&number));
  SHOW(cuCtxGetCurrent(&context));
  SHOW(cuMemAlloc(&x, 4));
  SHOW(cuGetErrorName(CUDA_ERROR_INVALID_PTX, &text));
  puts(text);
  SHOW(cuGetErrorName((CUresult)12345, &text));
  SHOW(text == nullptr);
  SHOW(cuGetErrorString(CUDA_ERROR_OUT_OF_MEMORY, &text));
  puts(text);
  SHOW(cuInit(0));
}

void without_context() {
  CUgraph graph;
  CUevent event;
  SHOW(current() == nullptr);
  SHOW(active());
  SHOW(cuDeviceGet(&number, 99));
  SHOW(cuDeviceTotalMem(&size, 0));
  SHOW(cuMemAlloc(&x, 4));
  SHOW(cuMemGetInfo(&size, &size));
  SHOW(cuStreamCreate(&stream, 0));
  SHOW(cuEventCreate(&event, 0));
  SHOW(cuModuleLoadData(&module, PTX.c_str()));
  SHOW(cuCtxSynchronize());
  SHOW(cuStreamSynchronize(0));
  SHOW(cuCtxGetDevice(&number));
  SHOW(cuCtxPopCurrent(&context));
  SHOW(cuDevicePrimaryCtxRelease(0));
  SHOW(cuGraphCreate(&graph, 0));
}

void contexts() {
  SHOW(cuCtxCreate(&context, nullptr, CU_CTX_SCHED_YIELD, 0));
  SHOW(current() == context);
  SHOW((cuCtxGetFlags(&flags), flags));
  SHOW(cuMemAlloc(&x, 4));
  SHOW(cuStreamCreate(&stream, 0));
  SHOW((cuStreamGetCtx(stream, &other), other == context));
  std::thread([] {
    SHOW(current() == nullptr);
    SHOW(cuMemAlloc(&address, 4));
    SHOW(cuStreamSynchronize(stream));
  }).join();
  SHOW(cuDevicePrimaryCtxRetain(&primary, 0));
  SHOW(current() == context);
  SHOW(active());
  SHOW(cuCtxPushCurrent(primary));
  SHOW((cuCtxPopCurrent(&other), other == primary));
  SHOW(cudaMemset((void*)x, 0, 4));
  SHOW(current() == context);
  SHOW(cuCtxDestroy(primary));
  SHOW(cuCtxDestroy(context));
  SHOW(current() == nullptr);
  SHOW(cuPointerGetAttribute(&number, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, x));
  SHOW(cuCtxSetCurrent(primary));
  SHOW(cuDevicePrimaryCtxRelease(0));
  SHOW(active());
  SHOW(cuMemAlloc(&x, 4));
  SHOW(cuCtxSetCurrent(nullptr));
  SHOW(current() == nullptr);
  SHOW(cudaGetDeviceCount(&number));
  SHOW(current() == nullptr);
  SHOW(cudaFree(0));
  SHOW(current() == primary);
  SHOW(active());
  MUST(cuMemAlloc(&x, 4096));
  MUST(cuMemsetD8(x, 0, 4096));
  MUST(cuStreamCreate(&stream, 0));
}

void modules() {
  char log[512] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, (void*)sizeof log};
  SHOW(cuModuleLoadDataEx(&module, (HEAD + ".entry k() { wrong; }").c_str(), 2, options, values));
  SHOW(strlen(log) > 0 && (size_t)values[1] >= strlen(log) && (size_t)values[1] < sizeof log);
  SHOW(cuModuleLoadData(&module, "no image"));
  SHOW(cuModuleLoadData(&module, nullptr));
  SHOW(cuModuleLoadData(&module, CALLER.c_str()));
  SHOW(cuModuleLoad(&module, "no such file.ptx"));
  SHOW(cuModuleLoadData(&module, PTX.c_str()));
  SHOW((cuModuleGetFunctionCount(&flags, module), flags));
  SHOW(cuModuleGetGlobal(&address, &size, module, "missing"));
  SHOW((cuModuleGetGlobal(&address, &size, module, "offset"), size));
  SHOW((cuModuleGetGlobal(&address, &size, module, "both"), *(int*)address));
  SHOW(cuModuleGetFunction(&function, module, "add"));
  CUmodule owner;
  SHOW((cuFuncGetModule(&owner, function), owner == module));
}

void launches() {
  SHOW(cuLaunchKernel(function, 2, 1, 1, 3, 1, 1, 0, 0, arguments, nullptr));
  SHOW(taken());
  struct { int amount; CUdeviceptr x; } packed = {1, x};
  size = sizeof packed;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, 0};
  SHOW(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, nullptr, extra));
  SHOW(taken());
  SHOW(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, arguments, extra));
  SHOW(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, nullptr, nullptr));
  size = 64;
  SHOW(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, nullptr, extra));
  SHOW(cuLaunchKernel(function, 0, 1, 1, 1, 1, 1, 0, 0, arguments, nullptr));
  SHOW(cuLaunchKernel(function, 1, 1, 1, 2048, 1, 1, 0, 0, arguments, nullptr));
  SHOW(cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, 0, arguments, nullptr));
  SHOW(cudaGetLastError());
  taken();
  CUlaunchConfig config = {1, 2, 1, 1, 1, 2, 0, stream};
  SHOW(cuLaunchKernelEx(&config, function, arguments, nullptr));
  SHOW(cuLaunchCooperativeKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments));
  SHOW(taken());
  int grid, block;
  SHOW((cuOccupancyMaxPotentialBlockSize(&grid, &block, function, nullptr, 0, 0), block));
  SHOW((cuOccupancyMaxPotentialBlockSize(&grid, &block, function, nullptr, 0, 200), block));
  auto bytes = [](int threads) { return size_t(threads) * 100; };
  SHOW((cuOccupancyMaxPotentialBlockSize(&grid, &block, function, bytes, 0, 0), block));
  MUST(cuDeviceGetAttribute(&number, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
  SHOW(grid / number);
}

void linking() {
  CUlinkState link;
  CUmodule linked;
  CUfunction call;
  void* image;
  MUST(cuLinkCreate(0, nullptr, nullptr, &link));
  MUST(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void*)CALLER.c_str(), CALLER.size() + 1, "a", 0, 0, 0));
  SHOW(cuLinkComplete(link, &image, &size));
  MUST(cuLinkDestroy(link));
  MUST(cuLinkCreate(0, nullptr, nullptr, &link));
  for (auto* text : {&CALLER, &CALLEE})
    MUST(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void*)text->c_str(), text->size() + 1, "a", 0, 0, 0));
  SHOW(cuLinkComplete(link, &image, &size));
  std::string copy((char*)image, size);
  MUST(cuLinkDestroy(link));
  SHOW(cuModuleLoadData(&linked, copy.data()));
  MUST(cuModuleGetFunction(&call, linked, "call"));
  MUST(cuLaunchKernel(call, 1, 1, 1, 1, 1, 1, 0, 0, arguments + 1, nullptr));
  SHOW(taken());
}

void libraries() {
  CUlibrary library;
  CUkernel kernel;
  CUfunction own;
  const char* name;
  SHOW(cuLibraryLoadData(&library, PTX.c_str(), 0, 0, 0, 0, 0, 0));
  SHOW(cuLibraryGetKernel(&kernel, library, "missing"));
  SHOW(cuLibraryGetKernel(&kernel, library, "add"));
  MUST(cuKernelGetName(&name, kernel));
  puts(name);
  SHOW(cuLibraryGetManaged(&address, &size, library, "offset"));
  SHOW(cuLibraryGetGlobal(&address, &size, library, "offset"));
  SHOW(taken(address));
  MUST(cuKernelGetFunction(&own, kernel));
  SHOW(cuLaunchKernel(own, 1, 1, 1, 1, 1, 1, 0, 0, arguments, nullptr));
  SHOW(cudaLaunchKernel(kernel, 1, 1, arguments, 0, 0));
  SHOW(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, arguments, nullptr));
  SHOW(taken());
  auto limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  SHOW(cuKernelSetAttribute(limit, 60000, kernel, 0));
  SHOW((cuKernelGetAttribute(&number, limit, kernel, 0), number));
  SHOW(cuLibraryUnload(library));
}

void memory() {
  CUdeviceptr managed, found;
  void* pinned;
  size_t pitch;
  SHOW(cuMemAlloc(&address, 0));
  SHOW(cuMemAllocManaged(&managed, 0, CU_MEM_ATTACH_GLOBAL));
  SHOW(cuMemAllocPitch(&address, &pitch, 100, 2, 3));
  SHOW(cuMemsetD32(x + 2, 0, 1));
  MUST(cuMemsetD2D16(x, 8, 0x0102, 1, 2));
  MUST(cuMemcpyDtoD(x + 2, x + 8, 2));
  SHOW(taken());
  MUST(cuMemAllocManaged(&managed, 64, CU_MEM_ATTACH_GLOBAL));
  MUST(cuMemAllocHost(&pinned, 64));
  SHOW((cuMemGetAddressRange(&found, &size, x + 100), found == x ? size : 0));
  SHOW(cuMemGetAddressRange(&found, &size, (CUdeviceptr)&size));
  for (CUdeviceptr each : {x, managed, (CUdeviceptr)pinned, (CUdeviceptr)&size}) {
    unsigned type = 9, is_managed = 9;
    int ordinal = 9;
    void* host = &size;
    SHOW(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, each));
    SHOW(cuPointerGetAttribute(&host, CU_POINTER_ATTRIBUTE_HOST_POINTER, each));
    CUpointer_attribute asked[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_HOST_POINTER,
        CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_CONTEXT};
    void* answers[] = {&type, &is_managed, &ordinal, &host, &found, &other};
    MUST(cuPointerGetAttributes(6, asked, answers, each));
    printf("type %u, managed %u, device %d, for the host %d, for the device %d, context %d\n", type,
           is_managed, ordinal, (CUdeviceptr)host == each, found == each, other == primary);
  }
  SHOW(cuStreamWriteValue32(stream, x, 6, 0));
  SHOW(cuStreamWaitValue32(0, x, 5, CU_STREAM_WAIT_VALUE_GEQ));
  SHOW(taken());
}

CUresult encode(CUdeviceptr start, cuuint64_t stride, cuuint32_t width, int swizzle = 0,
                int fill = 0, cuuint32_t step = 1) {
  CUtensorMap map;
  cuuint64_t shape[] = {64, 4};
  cuuint32_t box[] = {width, 2}, steps[] = {1, step};
  return cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, (void*)start, shape, &stride,
                                box, steps, {}, CUtensorMapSwizzle(swizzle), {},
                                CUtensorMapFloatOOBfill(fill));
}

void tensor_maps() {
  SHOW(encode(x, 256, 16));
  SHOW(encode(x + 4, 256, 16));
  SHOW(encode(x, 260, 16));
  SHOW(encode(x, 256, 3));
  SHOW(encode(x, 256, 260));
  SHOW(encode(x, 256, 16, CU_TENSOR_MAP_SWIZZLE_32B));
  SHOW(encode(x, 256, 16, CU_TENSOR_MAP_SWIZZLE_64B));
  SHOW(encode(x, 256, 16, 0, 1));
  SHOW(encode(x, 256, 16, 0, 0, 9));
}

void entry_points() {
  void* found;
  CUdriverProcAddressQueryResult result;
  cudaDriverEntryPointQueryResult answer;
  SHOW(cuGetProcAddress("cuMemsetD32", &found, 12000, 0, &result));
  SHOW(((decltype(&cuMemsetD32))found)(x, 3, 1));
  SHOW(taken());
  SHOW(cuGetProcAddress("cuNothing", &found, 12000, 0, &result));
  SHOW(found ? -1 : result);
  SHOW(cuGetProcAddress("cuLibraryLoadData", &found, 11000, 0, &result));
  SHOW(found ? -1 : result);
  SHOW(cuGetProcAddress("cuCtxGetDevice", &found, 12000, 0, &result));
  SHOW(((decltype(&cuCtxGetDevice))found)(&number));
  SHOW(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &found, 12000, 0, &answer));
  SHOW(found ? answer : -1);
  SHOW(cudaGetDriverEntryPointByVersion("cuNothing", &found, 12000, 0, &answer));
  SHOW(found ? -1 : answer);
}

int main() {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  PART(before_init), PART(without_context), PART(contexts), PART(modules), PART(launches);
  PART(linking), PART(libraries), PART(memory), PART(tensor_maps), PART(entry_points);
}
