// Graphs that are built with the driver's structs, and a copy through a map that it encodes.
// nvcc: -lcuda
#include <cuda.h>

#include "parts.h"

__device__ int symbol[2];
__global__ void scale(int* x, int factor) { x[threadIdx.x] *= factor; }

__global__ void load_box(const __grid_constant__ CUtensorMap map, int* out) {
  __shared__ alignas(128) int tile[8];
  __shared__ unsigned long long barrier;
  unsigned to = __cvta_generic_to_shared(tile), at = __cvta_generic_to_shared(&barrier), done = 0;
  asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(at));
  asm volatile("fence.proxy.async;");
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 32;" ::"r"(at));
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {4, 1}], [%2];" ::"r"(to), "l"(&map), "r"(at) : "memory");
  while (!done)
    asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p;}"
                 : "=r"(done) : "r"(at) : "memory");
  for (int n = 0; n < 8; n++) out[n] = tile[n];
}

CUcontext context;
CUstream stream;
int* host;

void run(CUgraphExec runnable) {
  MUST(cuGraphLaunch(runnable, stream));
  MUST(cuStreamSynchronize(stream));
  printf("%d %d\n", host[0], host[1]);
}

void nodes() {
  CUgraph graph, clone;
  CUgraphExec runnable;
  CUgraphNode allocation, fill, kernel, copy, last;
  CUgraphNodeParams any = {CU_GRAPH_NODE_TYPE_MEM_ALLOC};
  any.alloc.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  any.alloc.poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  any.alloc.bytesize = 8;
  MUST(cuGraphCreate(&graph, 0));
  MUST(cuGraphAddNode(&allocation, graph, nullptr, nullptr, 0, &any));
  CUdeviceptr x = any.alloc.dptr, freed;
  CUDA_MEMSET_NODE_PARAMS set = {x, 0, 7, 4, 2, 1}, set_again;
  MUST(cuGraphAddMemsetNode(&fill, graph, &allocation, 1, &set, context));
  int factor = 3;
  void* arguments[] = {&x, &factor};
  CUDA_KERNEL_NODE_PARAMS launch = {nullptr, 1, 1, 1, 2, 1, 1, 0, arguments}, launch_again;
  MUST(cudaGetFuncBySymbol(&launch.func, (void*)scale));
  MUST(cuGraphAddKernelNode(&kernel, graph, &fill, 1, &launch));
  CUDA_MEMCPY3D box = {}, box_again;
  box.srcMemoryType = CU_MEMORYTYPE_DEVICE, box.srcDevice = x;
  box.dstMemoryType = CU_MEMORYTYPE_HOST, box.dstHost = host;
  box.WidthInBytes = 8, box.Height = box.Depth = 1;
  MUST(cuGraphAddMemcpyNode(&copy, graph, &kernel, 1, &box, context));
  MUST(cuGraphAddMemFreeNode(&last, graph, &copy, 1, x));
  SHOW((cuGraphMemFreeNodeGetParams(last, &freed), freed == x));
  SHOW(cuGraphClone(&clone, graph));
  SHOW(cuGraphDestroyNode(copy));
  SHOW(cuGraphRemoveDependencies(graph, &copy, &last, nullptr, 1));
  MUST(cuGraphMemsetNodeGetParams(fill, &set_again));
  set_again.value++;
  SHOW(cuGraphMemsetNodeSetParams(fill, &set_again));
  MUST(cuGraphMemcpyNodeGetParams(copy, &box_again));
  SHOW(cuGraphMemcpyNodeSetParams(copy, &box_again));
  MUST(cuGraphInstantiate(&runnable, graph, 0));
  run(runnable);
  MUST(cuGraphKernelNodeGetParams(kernel, &launch_again));
  launch_again.blockDimX = 1;
  SHOW(cuGraphExecKernelNodeSetParams(runnable, kernel, &launch_again));
  run(runnable);
  CUkernelNodeAttrValue value = {};
  value.cooperative = 1;
  SHOW(cuGraphKernelNodeSetAttribute(kernel, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value));
  value.cooperative = 0;
  SHOW((cuGraphKernelNodeGetAttribute(kernel, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value), value.cooperative));
}

void symbols_and_events() {
  static int given[] = {4, 5};
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  cudaGraphNode_t to, from, record;
  cudaEvent_t event, found;
  MUST(cudaEventCreate(&event));
  MUST(cudaGraphCreate(&graph, 0));
  MUST(cudaGraphAddMemcpyNodeToSymbol(&to, graph, nullptr, 0, symbol, given, 8, 0, cudaMemcpyDefault));
  MUST(cudaGraphAddMemcpyNodeFromSymbol(&from, graph, &to, 1, host, symbol, 4, 4, cudaMemcpyDefault));
  MUST(cudaGraphAddEventRecordNode(&record, graph, &from, 1, event));
  SHOW((cudaGraphEventRecordNodeGetEvent(record, &found), found == event));
  MUST(cudaGraphInstantiate(&runnable, graph));
  given[1] = 6;
  MUST(cudaGraphLaunch(runnable, stream));
  MUST(cudaEventSynchronize(event));
  SHOW(host[0]);
}

void tensor_map() {
  int* x;
  CUtensorMap map;
  cuuint64_t shape[] = {6, 4}, stride = 32;
  cuuint32_t box[] = {4, 4}, steps[] = {1, 2};
  MUST(cudaMallocManaged(&x, 128));
  for (int n = 0; n < 32; n++) x[n] = n;
  MUST(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, x, shape, &stride, box, steps,
                              {}, {}, {}, {}));
  load_box<<<1, 1>>>(map, host);
  MUST(cudaDeviceSynchronize());
  for (int n = 0; n < 8; n++) printf("%d%c", host[n], n < 7 ? ' ' : '\n');
}

int main() {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  MUST(cudaMallocHost(&host, 32));
  MUST(cuCtxGetCurrent(&context));
  MUST(cuStreamCreate(&stream, 0));
  PART(nodes), PART(symbols_and_events), PART(tensor_map);
}
