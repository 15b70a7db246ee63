// The statuses of launches with clusters, and what the APIs say of them.
// nvcc: -arch=sm_90 -lcuda
#include <cooperative_groups.h>
#include <cuda.h>

#include "parts.h"

__device__ void tell(int* x) {
  if (blockIdx.x | blockIdx.y | blockIdx.z | threadIdx.x) return;
  dim3 size = __clusterDim();
  *x = (((gridDim.x * 10 + __clusterDimIsSpecified()) * 100 + size.x) * 10 + size.y) * 10 + size.z;
}
__global__ void plain(int* x) { tell(x); }
__global__ void other(int* x) { tell(x); }
__global__ void __cluster_dims__(2, 2) fixed(int* x) { tell(x); }
__global__ void __cluster_dims__(16) sixteen(int* x) { tell(x); }
__global__ void __cluster_dims__() must(int* x) { tell(x); }
__global__ void __launch_bounds__(64, 1, 4) bounded(int* x) { tell(x); }
__global__ void __block_size__((32, 1, 1), (2, 1, 1)) counted(int* x) { tell(x); }
using Kernel = void (*)(int*);

int* x;
cudaStream_t stream;
cudaLaunchAttribute given[2];
const dim3 NONE = {99, 99, 99};

// Prints the status and what the kernel told.
#define TRY(...) told(#__VA_ARGS__, (__VA_ARGS__))
void told(const char* text, int status) {
  int host;
  cudaGetLastError();
  MUST(cudaDeviceSynchronize());
  MUST(cudaMemcpy(&host, x, 4, cudaMemcpyDefault));
  MUST(cudaMemset(x, 0, 4));
  MUST(cudaDeviceSynchronize());
  printf("%s = %d %d\n", text, status, host);
}
cudaLaunchConfig_t config(dim3 grid, dim3 cluster, int threads = 32, size_t shared = 0) {
  given[0].id = cudaLaunchAttributeClusterDimension;
  given[0].val.clusterDim = {cluster.x, cluster.y, cluster.z};
  return {grid, dim3(threads), shared, stream, given, cluster.x != NONE.x};
}
int launch(Kernel kernel, dim3 grid, dim3 cluster, int id = 0, int value = 0, int threads = 32) {
  cudaLaunchConfig_t all = config(grid, cluster, threads);
  if (id) {
    given[all.numAttrs] = {cudaLaunchAttributeID(id)};
    given[all.numAttrs++].val.cooperative = value;
  }
  return cudaLaunchKernelEx(&all, kernel, x);
}
int chevrons(Kernel kernel, dim3 grid, int threads = 32) {
  kernel<<<grid, threads>>>(x);
  return cudaGetLastError();
}
int set(Kernel kernel, int attribute, int value) {
  return cudaFuncSetAttribute(kernel, cudaFuncAttribute(attribute), value);
}
CUfunction function(Kernel kernel) {
  CUfunction found;
  MUST(cudaGetFuncBySymbol(&found, (void*)kernel));
  return found;
}
#define DESCRIBE(kernel) describe(#kernel, kernel)
void describe(const char* name, Kernel kernel) {
  cudaFuncAttributes a;
  MUST(cudaFuncGetAttributes(&a, kernel));
  printf("%s: %d %d %d %d %d %d, driver", name, a.clusterDimMustBeSet, a.requiredClusterWidth, a.requiredClusterHeight,
         a.requiredClusterDepth, a.nonPortableClusterSizeAllowed, a.clusterSchedulingPolicyPreference);
  for (int n = 10, value; n < 16; n++) {
    MUST(cuFuncGetAttribute(&value, CUfunction_attribute(n), function(kernel)));
    printf(" %d", value);
  }
  printf("\n");
}

void launches() {
  int value;
  MUST(cudaDeviceGetAttribute(&value, cudaDevAttrClusterLaunch, 0));
  SHOW(value);
  DESCRIBE(plain), DESCRIBE(fixed), DESCRIBE(sixteen), DESCRIBE(must), DESCRIBE(bounded), DESCRIBE(counted);
  TRY(launch(plain, 4, NONE));
  TRY(launch(plain, 4, 1));
  TRY(launch(plain, 4, 2));
  TRY(launch(plain, 6, 3));
  TRY(launch(plain, 7, 7));
  TRY(launch(plain, {2, 4, 2}, {2, 2, 2}));
  TRY(launch(plain, 5, 2));
  TRY(launch(plain, 2, 4));
  TRY(launch(plain, 4, {2, 2, 1}));
  TRY(launch(plain, 4, {0, 0, 0}));
  TRY(launch(plain, 4, {2, 0, 0}));
  TRY(launch(plain, 4, {0, 1, 1}));
  TRY(launch(plain, 9, 9));
  TRY(launch(plain, 16, 16));
  TRY(launch(plain, 0, 2));
  TRY(launch(plain, 5, 2, 0, 0, 2048));
  TRY(launch(plain, 4, 2, cudaLaunchAttributeCooperative, 1));
  TRY(launch(plain, 528, 8, cudaLaunchAttributeCooperative, 1, 1024));
  TRY(launch(plain, 4, 2, cudaLaunchAttributeClusterSchedulingPolicyPreference, 1));
  TRY(launch(plain, 4, 2, cudaLaunchAttributeClusterSchedulingPolicyPreference, 7));
  TRY(chevrons(fixed, {4, 2}));
  TRY(chevrons(fixed, 4));
  TRY(launch(fixed, {4, 2}, {2, 2}));
  TRY(launch(fixed, {4, 2}, {4, 1}));
  TRY(launch(fixed, {4, 2}, 1));
  TRY(launch(fixed, {4, 2}, {0, 0, 0}));
  TRY(chevrons(must, 4));
  TRY(launch(must, 4, 1));
  TRY(launch(must, 4, 4));
  TRY(chevrons(bounded, 8));
  TRY(launch(bounded, 8, 4));
  TRY(launch(bounded, 8, 8));
  TRY(chevrons(sixteen, 16));
  TRY(chevrons(counted, 3, 1));
  TRY(chevrons(counted, 3, 32));
  TRY(chevrons(counted, 3, 64));
  TRY(launch(counted, 4, 2));
}

void attributes() {
  TRY(set(sixteen, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  TRY(chevrons(sixteen, 16));
  TRY(set(other, cudaFuncAttributeNonPortableClusterSizeAllowed, 2));
  DESCRIBE(other);
  TRY(set(other, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  TRY(launch(other, 9, 9));
  TRY(launch(other, {4, 4}, {4, 4}));
  TRY(launch(other, 17, 17));
  TRY(launch(other, 32, 32));
  TRY(set(other, cudaFuncAttributeClusterSchedulingPolicyPreference, 2));
  TRY(set(other, cudaFuncAttributeClusterSchedulingPolicyPreference, 3));
  TRY(set(other, cudaFuncAttributeClusterDimMustBeSet, 1));
  TRY(chevrons(other, 4));
  TRY(set(other, cudaFuncAttributeRequiredClusterWidth, -1));
  TRY(set(other, cudaFuncAttributeRequiredClusterWidth, 2));
  DESCRIBE(other);
  TRY(chevrons(other, 4));
  TRY(set(other, cudaFuncAttributeRequiredClusterHeight, 1));
  TRY(set(other, cudaFuncAttributeRequiredClusterDepth, 1));
  DESCRIBE(other);
  TRY(chevrons(other, 4));
  TRY(launch(other, 4, 2));
  TRY(launch(other, 4, 4));
  TRY(set(other, cudaFuncAttributeRequiredClusterWidth, 64));
  TRY(chevrons(other, 64));
  for (int n = 11; n < 14; n++) TRY(set(other, n, 0));
  TRY(chevrons(other, 4));
  TRY(set(fixed, cudaFuncAttributeRequiredClusterWidth, 2));
  TRY(set(fixed, cudaFuncAttributeRequiredClusterWidth, 4));
  TRY(set(must, cudaFuncAttributeClusterDimMustBeSet, 0));
  DESCRIBE(fixed), DESCRIBE(must);
}

int driver_launch(Kernel kernel, unsigned grid, unsigned cluster) {
  CUlaunchAttribute size = {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  size.value.clusterDim = {cluster, 1, 1};
  CUlaunchConfig all = {grid, 1, 1, 32, 1, 1, 0, stream, &size, 1};
  void* arguments[] = {&x};
  return cuLaunchKernelEx(&all, function(kernel), arguments, nullptr);
}
void driver() {
  void* arguments[] = {&x};
  TRY(driver_launch(plain, 4, 2));
  TRY(driver_launch(plain, 5, 2));
  TRY(driver_launch(plain, 16, 16));
  TRY(cuLaunchKernel(function(fixed), 2, 2, 1, 32, 1, 1, 0, stream, arguments, nullptr));
  TRY(cuLaunchKernel(function(fixed), 3, 2, 1, 32, 1, 1, 0, stream, arguments, nullptr));
  TRY(cuLaunchKernel(function(must), 2, 1, 1, 32, 1, 1, 0, stream, arguments, nullptr));
}

int run(cudaGraph_t graph) {
  cudaGraphExec_t runnable;
  if (int status = cudaGraphInstantiate(&runnable, graph)) return 1000 + status;
  return cudaGraphLaunch(runnable, stream);
}
int resize(cudaGraphNode_t node, unsigned size) {
  cudaLaunchAttributeValue value = {};
  value.clusterDim = {size, size > 0, size > 0};
  return cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributeClusterDimension, &value);
}
int size_of(cudaGraphNode_t node) {
  cudaLaunchAttributeValue value = {};
  MUST(cudaGraphKernelNodeGetAttribute(node, cudaLaunchAttributeClusterDimension, &value));
  return value.clusterDim.x * 100 + value.clusterDim.y * 10 + value.clusterDim.z;
}
void graphs() {
  cudaGraph_t graph, built, third;
  cudaGraphNode_t captured, node, last;
  cudaGraphExec_t runnable;
  size_t count = 1;
  void* arguments[] = {&x};
  cudaKernelNodeParams kernel = {(void*)plain, 8, 32, 0, arguments};
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  MUST(launch(plain, 4, 4));
  MUST(cudaStreamEndCapture(stream, &graph));
  MUST(cudaGraphGetNodes(graph, &captured, &count));
  SHOW(size_of(captured));
  TRY(run(graph));
  MUST(cudaGraphInstantiate(&runnable, graph));
  TRY(cudaGraphExecKernelNodeSetParams(runnable, captured, &kernel));
  TRY(cudaGraphLaunch(runnable, stream));
  TRY(cudaGraphKernelNodeSetParams(captured, &kernel));
  SHOW(size_of(captured));
  TRY(run(graph));
  MUST(cudaGraphCreate(&built, 0));
  MUST(cudaGraphAddKernelNode(&node, built, nullptr, 0, &kernel));
  SHOW(size_of(node));
  TRY(resize(node, 2));
  TRY(run(built));
  TRY(resize(node, 3));
  TRY(run(built));
  TRY(resize(node, 0));
  TRY(run(built));
  MUST(cudaGraphCreate(&third, 0));
  kernel.func = (void*)fixed, kernel.gridDim = {2, 2};
  TRY(cudaGraphAddKernelNode(&last, third, nullptr, 0, &kernel));
  SHOW(size_of(last));
  TRY(run(third));
  kernel.func = (void*)must;
  TRY(cudaGraphAddKernelNode(&last, third, nullptr, 0, &kernel));
}

#define ASK(query, kernel, ...)                                                       \
  {                                                                                   \
    int answer = -1;                                                                  \
    cudaLaunchConfig_t all = config(__VA_ARGS__);                                     \
    int status = cudaOccupancyMax##query(&answer, kernel, &all);                      \
    printf("%s(%s, %s) = %d %d\n", #query, #kernel, #__VA_ARGS__, status, answer);    \
    cudaGetLastError();                                                               \
  }
void occupancy() {
  MUST(set(other, cudaFuncAttributeMaxDynamicSharedMemorySize, 200000));
  ASK(PotentialClusterSize, plain, 16, NONE);
  ASK(PotentialClusterSize, plain, 3, NONE);
  ASK(PotentialClusterSize, plain, 16, 2);
  ASK(PotentialClusterSize, plain, 16, NONE, 2048);
  ASK(PotentialClusterSize, plain, 16, NONE, 32, 100000);
  ASK(PotentialClusterSize, other, 16, NONE);
  ASK(PotentialClusterSize, other, 16, NONE, 1024, 200000);
  ASK(PotentialClusterSize, fixed, {2, 2}, NONE);
  ASK(PotentialClusterSize, bounded, 16, NONE);
  ASK(PotentialClusterSize, must, 16, NONE);
  ASK(ActiveClusters, plain, 16, NONE);
  ASK(ActiveClusters, plain, 16, 16);
  ASK(ActiveClusters, plain, 3, 2, 1024);
  ASK(ActiveClusters, plain, 0, 2, 1024);
  ASK(ActiveClusters, plain, 16, 2, 2048);
  ASK(ActiveClusters, plain, 16, 2, 32, 100000);
  ASK(ActiveClusters, fixed, {2, 2}, NONE, 1024);
  ASK(ActiveClusters, fixed, {2, 2}, 2, 1024);
  ASK(ActiveClusters, bounded, 8, 8);
  ASK(ActiveClusters, other, 32, 32);
  for (int threads : {32, 128, 256, 512, 1024, 0}) {
    printf("%d threads:", threads);
    for (int size = 1, answer; size <= 16; size++) {
      cudaLaunchConfig_t all = config(size, size, threads ? threads : 128, threads ? 0 : 200000);
      MUST(cudaOccupancyMaxActiveClusters(&answer, other, &all));
      printf(" %d", answer);
    }
    printf("\n");
  }
  int answer;
  CUlaunchAttribute size = {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  size.value.clusterDim = {2, 1, 1};
  CUlaunchConfig all = {2, 1, 1, 1024, 1, 1, 0, stream, &size, 1};
  MUST(cuOccupancyMaxActiveClusters(&answer, function(plain), &all));
  SHOW(answer);
  MUST(cuOccupancyMaxPotentialClusterSize(&answer, function(plain), &all));
  SHOW(answer);
  MUST(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&answer, fixed, 32, 0));
  SHOW(answer);
}

int main() {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  MUST(cudaStreamCreate(&stream));
  MUST(cudaMalloc(&x, 4));
  MUST(cudaMemset(x, 0, 4));
  PART(launches), PART(attributes), PART(driver), PART(occupancy), PART(graphs);
}
