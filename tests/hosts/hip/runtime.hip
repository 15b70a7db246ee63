// What HIP's runtime has that CUDA's has not, or has in another form.
#include <hip/hip_ext.h>

#include <array>
#include <string>
#include <tuple>

#include "expect.h"

__managed__ int tally = 5;
__constant__ int steps[2];
static __device__ int total;

__global__ void add(int* x, int n) { x[threadIdx.x] += n; }
__global__ void count() { atomicAdd(&tally, steps[1]), atomicAdd(&total, 1); }
__global__ void __launch_bounds__(128) staged(int* x) {
  __shared__ int fixed[100];
  HIP_DYNAMIC_SHARED(int, large)
  fixed[threadIdx.x] = large[15000 + threadIdx.x] = threadIdx.x;
  __syncthreads();
  x[threadIdx.x] = fixed[63 - threadIdx.x] + large[15001];
}
template <class F> __global__ void each(F f) { f(threadIdx.x); }
// The two sides must agree on the library's layouts.
__global__ void unpack(std::tuple<char, double, int> t, std::array<short, 3> a, int* x) {
  *x = std::get<0>(t) + std::get<1>(t) * std::get<2>(t) + a[2];
}

void device() {
  hipDeviceProp_t p;
  int value;
  OK(hipGetDeviceProperties(&p, 0));
  EXPECT(std::string(p.name).find("MI300X") != std::string::npos && !strncmp(p.gcnArchName, "gfx942", 6));
  EXPECT(p.warpSize == 64 && p.multiProcessorCount == 304 && p.sharedMemPerBlock == 65536);
  EXPECT(p.major == 9 && p.minor == 4 && p.clockRate == 2100000 && p.totalGlobalMem > 190e9 && p.arch.hasWarpBallot);
  OK(hipDeviceGetAttribute(&value, hipDeviceAttributeMultiprocessorCount, 0)), EXPECT(value == 304);
  OK(hipDeviceGetAttribute(&value, hipDeviceAttributeWarpSize, 0)), EXPECT(value == 64);
  OK(hipDeviceGetAttribute(&value, hipDeviceAttributeImageSupport, 0)), EXPECT(value == 0);
  OK(hipRuntimeGetVersion(&value)), EXPECT(value == HIP_VERSION);
  EXPECT(hipSetDevice(1) == hipErrorInvalidDevice && hipGetLastError() == hipErrorInvalidDevice);
  add<<<1, 2048>>>(nullptr, 0);
  hipError_t error = hipGetLastError();
  EXPECT(std::string(hipGetErrorName(error)) == "hipErrorInvalidConfiguration");
  EXPECT(std::string(hipGetErrorString(error)) == "invalid configuration argument");
}

void memory() {
  int *pinned, *managed, *x, given[] = {1, 2};
  hipPointerAttribute_t what;
  OK(hipHostMalloc(&pinned, 256, hipHostMallocCoherent | hipHostMallocMapped));
  OK(hipExtMallocWithFlags((void**)&x, 256, hipDeviceMallocFinegrained));
  OK(hipMemsetD32((hipDeviceptr_t)x, 70000, 64));
  OK(hipMemcpyWithStream(pinned, x, 256, hipMemcpyDeviceToHost, hipStreamPerThread));
  EXPECT(pinned[63] == 70000);
  OK(hipMallocManaged(&managed, 8));
  OK(hipPointerGetAttributes(&what, managed)), EXPECT(what.isManaged && what.type == hipMemoryTypeManaged);
  OK(hipPointerGetAttributes(&what, x)), EXPECT(!what.isManaged && what.type == hipMemoryTypeDevice);
  OK(hipMemAdvise(managed, 8, hipMemAdviseSetCoarseGrain, 0));
  OK(hipMemPrefetchAsync(managed, 8, hipCpuDeviceId));
  OK(hipMemRangeGetAttribute(given, 4, hipMemRangeAttributeLastPrefetchLocation, managed, 8));
  EXPECT(given[0] == hipCpuDeviceId);
  OK(hipMemcpyToSymbol(HIP_SYMBOL(steps), given, 8));
  count<<<2, 3>>>();
  OK(hipMemcpyFromSymbol(given, HIP_SYMBOL(total), 4)), EXPECT(given[0] == 6 && tally == 18);
  OK(hipHostFree(pinned)), OK(hipFree(managed)), OK(hipFree(x));
}

void launches() {
  int *x = upload(std::vector<int>(64)), n = 3, grid, block;
  hipEvent_t start, stop;
  hipFuncAttributes facts;
  float ms;
  void* arguments[] = {&x, &n};
  OK(hipEventCreateWithFlags(&start, hipEventDisableSystemFence)), OK(hipEventCreate(&stop));
  hipLaunchKernelGGL(staged, 1, 64, 61000, 0, x);
  OK(hipLaunchKernel((const void*)add, 1, 64, arguments));
  hipExtLaunchKernelGGL(add, 1, 64, 0, nullptr, start, stop, 0, x, 10.0);
  OK(hipEventSynchronize(stop)), OK(hipEventElapsedTime(&ms, start, stop));
  each<<<1, 64>>>([=] __device__(int i) { x[i] *= n; });
  EXPECT(download(x, 64)[1] == (62 + 1 + 3 + 10) * 3);
  unpack<<<1, 1>>>({1, 2.5, 4}, {7, 8, 9}, x);
  EXPECT(download(x, 1)[0] == 20);
  OK(hipFuncGetAttributes(&facts, (const void*)staged));
  EXPECT(facts.sharedSizeBytes == 400 && facts.maxThreadsPerBlock == 128 && facts.numRegs > 0);
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&n, staged, 128, 20000)), EXPECT(n == 3);
  OK(hipOccupancyMaxPotentialBlockSize(&grid, &block, add)), EXPECT(block == 1024 && grid == 2 * 304);
}

void graphs() {
  int *x = upload(std::vector<int>(64)), n = 3;
  void* arguments[] = {&x, &n};
  hipGraph_t graph, other;
  hipGraphNode_t fill, kernel, bad;
  hipGraphExec_t executable;
  hipGraphExecUpdateResult result;
  hipMemsetParams filling = {x, 4, 1, 0, 300, 64};
  hipKernelNodeParams launch = {dim3(64), nullptr, (void*)add, dim3(1), arguments, 0};
  OK(hipGraphCreate(&graph, 0)), OK(hipGraphCreate(&other, 0));
  OK(hipGraphAddKernelNode(&kernel, graph, nullptr, 0, &launch));
  OK(hipGraphAddMemsetNode(&fill, graph, nullptr, 0, &filling));
  OK(hipGraphAddDependencies(graph, &fill, &kernel, 1));
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0)), OK(hipGraphLaunch(executable, 0));
  EXPECT(download(x, 64)[63] == 303);
  OK(hipGraphKernelNodeGetParams(kernel, &launch)), OK(hipGraphMemsetNodeGetParams(fill, &filling));
  EXPECT(launch.blockDim.x == 64 && launch.func == (void*)add && filling.value == 300 && filling.width == 64);
  EXPECT(hipGraphExecUpdate(executable, other, &bad, &result) == hipErrorGraphExecUpdateFailure);
  EXPECT(result == hipGraphExecUpdateErrorTopologyChanged);
}

int main() {
  EXPECT(tally++ == 5);
  device(), memory(), launches(), graphs();
  puts("passed");
}
