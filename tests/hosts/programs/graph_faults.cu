// Each planted fault has a twin with the edge or the event that it lacks.
#include <cuda.h>

#include <cstdio>

__global__ void fill(int* x) { x[threadIdx.x] = 1; }             // FAULT race
__global__ void twice(int* x) { x[threadIdx.x] *= 2; }           // FAULT race
__global__ void fill_in_order(int* x) { x[threadIdx.x] = 1; }
__global__ void twice_in_order(int* x) { x[threadIdx.x] *= 2; }
__global__ void too_soon(int* x) { x[threadIdx.x] = 1; }         // FAULT race
__global__ void too_late(int* x) { x[threadIdx.x] = 1; }         // FAULT use-after-free

cudaStream_t a, b;
cudaEvent_t event;
cudaGraph_t graph;
cudaGraphExec_t runnable;
int *x, *pinned;

void join(cudaStream_t to, cudaStream_t from) {
  cudaEventRecord(event, from);
  cudaStreamWaitEvent(to, event);
}

void launch() {
  cudaGraphInstantiate(&runnable, graph);
  cudaGraphLaunch(runnable, a);
  cudaGraphLaunch(runnable, b);  // it follows the first launch
  cudaStreamSynchronize(b);
}

void two_kernels(void (*first)(int*), void (*second)(int*), int edges) {
  cudaGraphNode_t nodes[2];
  void* arguments[] = {&x};
  cudaKernelNodeParams one = {(void*)first, 1, 32, 0, arguments}, two = one;
  two.func = (void*)second;
  cudaGraphCreate(&graph, 0);
  cudaGraphAddKernelNode(nodes, graph, nullptr, 0, &one);
  cudaGraphAddKernelNode(nodes + 1, graph, nodes, edges, &two);
  launch();
}

void forked(bool is_ordered) {
  cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal);
  join(b, a);
  if (is_ordered) {
    cudaMemsetAsync(x, 0, 128, a);
    join(b, a);
    cudaMemcpyAsync(pinned, x, 128, cudaMemcpyDefault, b);
  } else {
    cudaMemsetAsync(x, 0, 128, a);                          // FAULT race
    cudaMemcpyAsync(pinned, x, 128, cudaMemcpyDefault, b);  // FAULT race
  }
  join(a, b);
  cudaStreamEndCapture(a, &graph);
  launch();
}

void allocations() {
  int *early, *ordered, *own;
  cudaMallocAsync(&ordered, 128, a);
  join(b, a);
  fill_in_order<<<1, 32, 0, b>>>(ordered);
  cudaMallocAsync(&early, 128, a);  // FAULT race
  too_soon<<<1, 32, 0, b>>>(early);
  cudaDeviceSynchronize();
  cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal);
  cudaMallocAsync(&own, 128, a);
  fill_in_order<<<1, 32, 0, a>>>(own);
  cudaFreeAsync(own, a);  // FAULT use-after-free
  cudaStreamEndCapture(a, &graph);
  launch();
  too_late<<<1, 32>>>(own);
}

// Outside a graph, the host would wait for such a copy.
void copy_to_pageable_memory() {
  static int pageable[32];
  cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal);
  cudaMemcpyAsync(pageable, x, 128, cudaMemcpyDefault, a);  // FAULT race
  cudaStreamEndCapture(a, &graph);
  cudaGraphInstantiate(&runnable, graph);
  cudaGraphLaunch(runnable, a);
  cudaMemsetAsync(x, 0, 128, b);  // FAULT race
  cudaDeviceSynchronize();
}

void update_after_a_free() {
  int* old;
  cudaGraphNode_t node;
  cudaMalloc(&old, 128);
  cudaGraphCreate(&graph, 0);
  cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, old, x, 128, cudaMemcpyDefault);
  cudaGraphInstantiate(&runnable, graph);
  cudaFree(old);
  if (cudaGraphExecMemcpyNodeSetParams1D(runnable, node, x, x + 1, 4, cudaMemcpyDefault))
    puts("the update fails");
}

void update_in_a_child() {
  cudaGraph_t child;
  cudaGraphNode_t node;
  size_t count = 1;
  cudaGraphCreate(&child, 0), cudaGraphCreate(&graph, 0);
  cudaGraphAddMemcpyNode1D(&node, child, nullptr, 0, x, x + 1, 4, cudaMemcpyDefault);
  cudaGraphAddChildGraphNode(&node, graph, nullptr, 0, child);
  cudaGraphChildGraphNodeGetGraph(node, &child);
  cudaGraphGetNodes(child, &node, &count);
  cudaGraphInstantiate(&runnable, graph);
  if (cudaGraphNodeSetEnabled(runnable, node, 0)) puts("the child's node is not found");
}

// cudaFree does not wait for a pool's memory, and a reset does not free it.
void pool_memory() {
  int *busy, *unused, *lasting;
  cudaMallocAsync(&busy, 128, a), cudaMallocAsync(&unused, 128, a);
  cudaFree(unused);
  cudaMemsetAsync(busy, 0, 128, a);  // FAULT race
  cudaFree(busy);                    // FAULT race
  cudaMallocAsync(&lasting, 128, a);
  cudaDeviceReset();
  cudaFree(lasting);
  cudaStreamCreate(&a), cudaStreamCreate(&b), cudaEventCreate(&event);
}

void values() {
  CUdeviceptr flag;
  cuMemAlloc(&flag, 4);
  cuStreamWriteValue32(a, flag, 1, 0);
  cudaMemsetAsync(x, 0, 128, a);  // FAULT race
  cuStreamWriteValue32(a, flag, 2, 0);
  cuStreamWaitValue32(b, flag, 1, CU_STREAM_WAIT_VALUE_GEQ);
  cudaMemsetAsync(x, 1, 128, b);  // FAULT race
  cudaDeviceSynchronize();
  cuMemsetD32Async(flag, 0, 1, a);
  fill_in_order<<<1, 32, 0, a>>>(x);
  cuStreamWriteValue32(a, flag, 1, 0);
  cuStreamWaitValue32(b, flag, 1, CU_STREAM_WAIT_VALUE_GEQ);
  twice_in_order<<<1, 32, 0, b>>>(x);
  cudaDeviceSynchronize();
  cudaMemcpyAsync(pinned, x, 128, cudaMemcpyDefault, a);  // FAULT race
  cuMemsetD32Async(flag, 7, 1, a);
  cuStreamWaitValue32(b, flag, 7, CU_STREAM_WAIT_VALUE_EQ);
  twice_in_order<<<1, 32, 0, b>>>(x);
  *(volatile int*)pinned = 0;  // FAULT race
  cudaDeviceSynchronize();
}

int main() {
  cudaStreamCreate(&a), cudaStreamCreate(&b), cudaEventCreate(&event);
  cudaMalloc(&x, 128), cudaMallocHost(&pinned, 128);
  two_kernels(fill_in_order, twice_in_order, 1);
  two_kernels(fill, twice, 0);
  forked(true);
  forked(false);
  copy_to_pageable_memory();
  update_after_a_free();
  update_in_a_child();
  values();
  pool_memory();
  allocations();
  puts("all returned");
}
