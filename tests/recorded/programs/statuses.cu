// The runtime's answers to calls that are unusual or wrong, but touch no memory wrongly.
#include <cstdint>
#include <cstring>
#include <thread>

#include "say.h"

__device__ int table[8] = {1, 2, 3, 4, 5, 6, 7, 8};
__constant__ float scale = 2;
__managed__ int counter = 40;
__global__ void bump(int* x, short by) { x[threadIdx.x] += by * scale; }
__global__ void count() { atomicAdd(&counter, 1); }
__global__ void tiled(int* x) {
  __shared__ int tile[256];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  x[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}
void plain() {}

void describe(const void* pointer) {
  cudaPointerAttributes a;
  cudaError_t status = cudaPointerGetAttributes(&a, pointer);
  printf("%d: type %d, device %d, %d %d\n", status, a.type, a.device, a.devicePointer == pointer,
         a.hostPointer == pointer);
}

void device() {
  int n, least, greatest;
  unsigned flags;
  size_t size;
  SAY(cudaGetDeviceFlags(&flags)), SHOW(flags);
  SAY(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  SAY(cudaGetDeviceFlags(&flags)), SHOW(flags);
  SAY(cudaSetDeviceFlags(0xffff));
  SAY(cudaSetDevice(-1));
  SAY(cudaGetDeviceCount(nullptr));
  SAY(cudaDeviceGetAttribute(&n, cudaDevAttrWarpSize, 1));
  SAY(cudaDeviceGetAttribute(&n, (cudaDeviceAttr)9999, 0));
  SAY(cudaRuntimeGetVersion(&n)), SHOW(n);
  SAY(cudaDriverGetVersion(&n)), SHOW(n);
  SAY(cudaDeviceGetStreamPriorityRange(&least, &greatest)), SHOW(least), SHOW(greatest);
  SAY(cudaDeviceCanAccessPeer(&n, 0, 0)), SHOW(n);
  SAY(cudaDeviceCanAccessPeer(&n, 0, 1));
  SAY(cudaDeviceEnablePeerAccess(0, 0));
  for (int limit = 0; limit < 8; limit++) {
    size = 0;
    SAY(cudaDeviceGetLimit(&size, (cudaLimit)limit)), SHOW(size);
  }
  SAY(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  SAY(cudaDeviceGetLimit(&size, cudaLimitStackSize)), SHOW(size);
  cudaFuncCache cache;
  SAY(cudaDeviceSetCacheConfig(cudaFuncCachePreferShared));
  SAY(cudaDeviceGetCacheConfig(&cache)), SHOW(cache);
  printf("%s, %s\n", cudaGetErrorName((cudaError_t)12345), cudaGetErrorString((cudaError_t)12345));
  cudaSetDevice(7);
  std::thread([] { SAY(cudaPeekAtLastError()); }).join();
  SAY(cudaGetLastError());
}

void memory() {
  int *x = (int*)8, *pinned, *managed, host[64] = {};
  void* other;
  size_t pitch;
  unsigned flags;
  SAY(cudaMalloc(&x, 0)), SHOW(x == nullptr);
  SAY(cudaMalloc((void**)nullptr, 4));
  SAY(cudaMallocManaged(&x, 0)), SHOW(x == nullptr);
  SAY(cudaMallocManaged(&x, 4, 0));
  SAY(cudaMallocHost(&x, 0)), SHOW(x == nullptr);
  SAY(cudaHostAlloc(&x, 4, 0x100));
  SAY(cudaMalloc(&x, 256)), SHOW((uintptr_t)x % 256);
  SAY(cudaMallocHost(&pinned, 256));
  SAY(cudaMallocManaged(&managed, 256));
  describe(x + 1), describe(pinned + 1), describe(managed + 1), describe(host), describe(nullptr);
  SAY(cudaHostGetFlags(&flags, pinned)), SHOW(flags);
  SAY(cudaHostGetDevicePointer(&other, pinned + 1, 0)), SHOW(other == pinned + 1);
  SAY(cudaHostGetDevicePointer(&other, host, 0));
  SAY(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
  SAY(cudaMemcpy(x, host, 4, (cudaMemcpyKind)9));
  SAY(cudaMemset(nullptr, 0, 0));
  SAY(cudaMemset(pinned, 0x101, 256)), SAY(cudaDeviceSynchronize()), SHOW(pinned[63]);
  SAY(cudaMemcpy(host, pinned, 8, cudaMemcpyHostToHost)), SHOW(host[1]);
  SAY(cudaMemcpy(x, pinned, 256, cudaMemcpyDeviceToDevice));
  SAY(cudaMemcpy(managed, x, 256, cudaMemcpyDeviceToHost)), SHOW(managed[2]);
  SAY(cudaMemcpy2D(x, 8, host, 16, 16, 2, cudaMemcpyHostToDevice));
  SAY(cudaMemset2D(x, 8, 0, 16, 2));
  SAY(cudaMemcpyPeer(x, 0, x + 32, 0, 16));
  for (size_t width : {1, 512, 513, 5000}) SAY(cudaMallocPitch(&other, &pitch, width, 3)), SHOW(pitch);

  static int registered[2048];
  SAY(cudaHostRegister(registered + 1, 4000, cudaHostRegisterMapped));
  SAY(cudaHostRegister(registered + 1, 4000, 0));
  SAY(cudaHostRegister(nullptr, 4, 0));
  describe(registered + 2);
  SAY(cudaHostGetDevicePointer(&other, registered + 1, 0));
  for (int round = 0; round < 2; round++) {
    registered[3] += 10;
    bump<<<1, 32>>>((int*)other, 3);
    SAY(cudaDeviceSynchronize()), SHOW(registered[3]);
  }
  SAY(cudaHostUnregister(registered + 1));
  SAY(cudaHostUnregister(registered + 1));

  cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0};
  SAY(cudaMemPrefetchAsync(managed, 256, gpu, 0));
  SAY(cudaMemPrefetchAsync(x, 256, gpu, 0));
  SAY(cudaMemAdvise(managed, 256, cudaMemAdviseSetReadMostly, gpu));
  SAY(cudaStreamAttachMemAsync(0, managed, 0, cudaMemAttachGlobal));
  SAY(cudaFreeHost(nullptr));

  cudaPitchedPtr volume;
  cudaExtent extent = make_cudaExtent(16, 4, 4);
  SAY(cudaMalloc3D(&volume, extent)), SHOW(volume.pitch), SHOW(volume.xsize), SHOW(volume.ysize);
  SAY(cudaMemset3D(volume, 2, extent));
  for (int i = 0; i < 64; i++) host[i] = i;
  cudaMemcpy3DParms in = {}, out = {};
  in.srcPtr = out.dstPtr = make_cudaPitchedPtr(host, 16, 16, 4);
  in.dstPtr = out.srcPtr = volume;
  in.srcPos = make_cudaPos(4, 1, 0), in.dstPos = make_cudaPos(8, 2, 1);
  in.extent = make_cudaExtent(8, 2, 3), out.extent = extent;
  in.kind = cudaMemcpyHostToDevice, out.kind = cudaMemcpyDefault;
  SAY(cudaMemcpy3D(&in)), SAY(cudaMemcpy3D(&out));
  for (int each : host) printf("%x ", each);
  puts("");
  cudaGetLastError();
}

void symbols() {
  int host[8];
  size_t size;
  void* address;
  SAY(cudaMemcpyFromSymbol(host, table, 8, 12)), SHOW(host[1]);
  SAY(cudaMemcpyToSymbol(host, host, 4));
  SAY(cudaMemcpyToSymbol(table, host, 4, 0, cudaMemcpyDeviceToHost));
  SAY(cudaGetSymbolSize(&size, scale)), SHOW(size);
  SAY(cudaGetSymbolAddress(&address, table));
  describe(address);
  SAY(cudaGetSymbolAddress(&address, host));
  count<<<1, 2>>>();
  SAY(cudaDeviceSynchronize()), SHOW(counter);
  SAY(cudaMemcpyFromSymbol(host, counter, 4)), SHOW(host[0]);
  cudaGetLastError();
}

void streams() {
  cudaStream_t stream;
  cudaEvent_t first, second, untimed;
  unsigned flags;
  int priority;
  float ms;
  SAY(cudaStreamCreateWithFlags(&stream, 8));
  SAY(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -100));
  SAY(cudaStreamGetFlags(stream, &flags)), SHOW(flags);
  SAY(cudaStreamGetPriority(stream, &priority)), SHOW(priority);
  SAY(cudaStreamGetFlags(0, &flags)), SHOW(flags);
  SAY(cudaStreamDestroy(0));
  SAY(cudaStreamSynchronize(cudaStreamPerThread));
  SAY(cudaEventCreateWithFlags(&first, 0x40));
  cudaEventCreate(&first), cudaEventCreate(&second);
  cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
  SAY(cudaEventQuery(first)), SAY(cudaEventSynchronize(first));
  SAY(cudaStreamWaitEvent(stream, first));
  SAY(cudaEventElapsedTime(&ms, first, second));
  cudaEventRecord(first, stream), cudaEventRecord(untimed, stream), cudaEventSynchronize(untimed);
  SAY(cudaEventElapsedTime(&ms, first, untimed));
  SAY(cudaEventElapsedTime(&ms, first, first)), SHOW(ms);
  SAY(cudaEventRecord(nullptr, stream));
  SAY(cudaEventDestroy(nullptr));
  auto callback = [](cudaStream_t, cudaError_t status, void* text) { printf("%s %d\n", (char*)text, status); };
  cudaStreamAddCallback(stream, callback, (void*)"called back", 0), cudaStreamSynchronize(stream);
  SAY(cudaLaunchHostFunc(stream, nullptr, nullptr));

  cudaMemPool_t pool;
  uint64_t value = 1 << 20;
  void* block;
  SAY(cudaDeviceGetDefaultMemPool(&pool, 0));
  SAY(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &value));
  SAY(cudaMallocFromPoolAsync(&block, 4096, pool, stream));
  SAY(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &value)), SHOW(value);
  SAY(cudaFreeAsync(block, stream)), SAY(cudaStreamSynchronize(stream));
  SAY(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &value)), SHOW(value);
  SAY(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &value)), SHOW(value);
  SAY(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &value)), SHOW(value);
  SAY(cudaMemPoolDestroy(pool));
  SAY(cudaFreeAsync(nullptr, stream));
  SAY(cudaStreamDestroy(stream));
  cudaGetLastError();
}

void kernels() {
  int *x, n;
  short by = 1;
  size_t offset, size;
  void* arguments[] = {&x, &by};
  cudaMalloc(&x, 4096), cudaMemset(x, 0, 4096);
  cudaFuncAttributes f;
  SAY(cudaFuncGetAttributes(&f, tiled));
  printf("%zu %zu %zu %d %d %d %d %d %d\n", f.sharedSizeBytes, f.constSizeBytes, f.localSizeBytes, f.numRegs,
         f.maxThreadsPerBlock, f.ptxVersion, f.binaryVersion, f.maxDynamicSharedSizeBytes, f.preferredShmemCarveout);
  SAY(cudaFuncGetAttributes(&f, (const void*)plain));
  SAY(cudaFuncGetParamInfo((const void*)bump, 1, &offset, &size)), SHOW(offset), SHOW(size);
  SAY(cudaFuncGetParamInfo((const void*)bump, 2, &offset, &size));
  SAY(cudaFuncSetAttribute(tiled, cudaFuncAttributeMaxDynamicSharedMemorySize, 232448 - 1024));
  SAY(cudaFuncSetAttribute(tiled, cudaFuncAttributeMaxDynamicSharedMemorySize, 232448 - 1023));
  SAY(cudaFuncSetAttribute(tiled, cudaFuncAttributeMaxDynamicSharedMemorySize, 100));
  SAY(cudaLaunchKernel((const void*)tiled, 1, 32, arguments, 101));
  SAY(cudaFuncSetAttribute(tiled, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
  SAY(cudaFuncSetCacheConfig(tiled, cudaFuncCachePreferL1));
  for (int threads : {0, 1, 33, 1024, 1025}) {
    n = -1;
    SAY(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, bump, threads, 0)), SHOW(n);
  }
  for (int bytes : {20000, 49152, 49153})
    SAY(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&n, bump, 64, bytes)), SHOW(n);
  SAY(cudaOccupancyAvailableDynamicSMemPerBlock(&size, bump, 8, 128)), SHOW(size);
  SAY(cudaLaunchKernel((const void*)plain, 1, 1, arguments));
  SAY(cudaLaunchKernel((const void*)bump, dim3(1, 65536), 1, arguments));
  SAY(cudaLaunchKernel((const void*)bump, 1, dim3(1, 1, 65), arguments));
  SAY(cudaLaunchKernel((const void*)bump, 1, 0, arguments));
  SAY(cudaLaunchKernel((const void*)bump, 1, 1, nullptr));
  SAY(cudaLaunchCooperativeKernel((const void*)bump, 265, 1024, arguments));
  cudaLaunchConfig_t config = {1, 32};
  SAY(cudaLaunchKernelEx(&config, bump, x, 5));
  SAY(cudaMemcpy(&n, x, 4, cudaMemcpyDeviceToHost)), SHOW(n);
  cudaGetLastError();
}

int main() {
  device(), memory(), symbols(), streams(), kernels();
  int first = 9;
  cudaMemcpyToSymbol(table, &first, 4);
  SAY(cudaDeviceReset());
  SAY(cudaMemcpyFromSymbol(&first, table, 4)), SHOW(first);
}
