// The statuses and results of capture and of graphs.
// findings: unchecked-error
#include <thread>

#include "parts.h"

__global__ void append(int* x, int digit) { *x = *x * 10 + digit; }
__global__ void sum(int* x) { x[0] += x[1]; }

const auto GLOBAL = cudaStreamCaptureModeGlobal, RELAXED = cudaStreamCaptureModeRelaxed;
cudaStream_t a, b, apart;
cudaEvent_t event, second;
cudaGraph_t graph, other;
cudaGraphExec_t runnable, again;
cudaGraphNode_t first, middle, last, node;
int *x, *pinned, host, digit = 1;
void *memory, *arguments[] = {&x, &digit};
cudaKernelNodeParams kernel = {(void*)append, 1, 1, 0, arguments};

int taken() {
  MUST(cudaDeviceSynchronize());
  MUST(cudaMemcpy(&host, x, 4, cudaMemcpyDefault));
  MUST(cudaMemset(x, 0, 8));
  MUST(cudaDeviceSynchronize());
  return host;
}
int result(cudaGraphExec_t given) {
  MUST(cudaGraphLaunch(given, a));
  return taken();
}
int result(cudaGraph_t given) {
  MUST(cudaGraphInstantiate(&runnable, given));
  return result(runnable);
}
int state(cudaStream_t stream) {
  cudaStreamCaptureStatus found;
  int status = cudaStreamIsCapturing(stream, &found);
  return status ? status : found;
}
// 100 for each node, and 1 for each edge.
int shape(cudaGraph_t given) {
  size_t nodes, edges;
  MUST(cudaGraphGetNodes(given, nullptr, &nodes));
  MUST(cudaGraphGetEdges(given, nullptr, nullptr, nullptr, &edges));
  return 100 * nodes + edges;
}
void join(cudaStream_t to, cudaStream_t from) {
  MUST(cudaEventRecord(event, from));
  MUST(cudaStreamWaitEvent(to, event));
}
template <typename F>
int in_thread(F call) {
  int status;
  std::thread([&] { status = call(); }).join();
  return status;
}
int launch(cudaStream_t stream) { return cudaLaunchKernel((void*)append, 1, 1, arguments, 0, stream); }
int exchange(cudaStreamCaptureMode mode) { return cudaThreadExchangeStreamCaptureMode(&mode), mode; }

// The call's status, the stream's state after it, and the status of the capture's end.
#define DURING(mode, ...)                                                \
  do {                                                                   \
    MUST(cudaStreamBeginCapture(a, mode));                               \
    int status = (__VA_ARGS__), after = state(a);                        \
    int end = cudaStreamEndCapture(a, &graph);                           \
    printf("%s, %s = %d %d %d\n", #mode, #__VA_ARGS__, status, after, end); \
  } while (0)

void forbidden() {
  SHOW(cudaStreamBeginCapture(0, GLOBAL));
  SHOW(cudaStreamEndCapture(a, &graph));
  MUST(cudaEventRecord(second, apart));
  DURING(GLOBAL, cudaStreamBeginCapture(a, GLOBAL));
  DURING(GLOBAL, cudaMalloc(&memory, 4));
  DURING(RELAXED, cudaMalloc(&memory, 4));
  DURING(GLOBAL, cudaFree(memory));
  DURING(RELAXED, cudaFree(memory));
  DURING(GLOBAL, (exchange(RELAXED), host = cudaMalloc(&memory, 4), exchange(GLOBAL), host));
  DURING(GLOBAL, in_thread([] { return cudaMalloc(&memory, 4); }));
  DURING(cudaStreamCaptureModeThreadLocal, in_thread([] { return cudaMalloc(&memory, 4); }));
  DURING(RELAXED, cudaStreamSynchronize(a));
  DURING(RELAXED, cudaStreamQuery(a));
  DURING(RELAXED, cudaDeviceSynchronize());
  DURING(GLOBAL, cudaStreamSynchronize(apart));
  DURING(RELAXED, cudaStreamSynchronize(apart));
  DURING(GLOBAL, cudaEventSynchronize(second));
  DURING(GLOBAL, cudaEventQuery(second));
  DURING(GLOBAL, launch(0));
  DURING(GLOBAL, state(0));
  DURING(GLOBAL, cudaMemcpy(&host, x, 4, cudaMemcpyDefault));
  DURING(GLOBAL, cudaMemcpyAsync(&host, x, 4, cudaMemcpyDefault, a));
  DURING(GLOBAL, launch(apart));
  DURING(GLOBAL, cudaLaunchKernel((void*)append, 1, 2000, arguments, 0, a));
  DURING(GLOBAL, (cudaStreamSynchronize(a), launch(a)));
  DURING(GLOBAL, cudaStreamAddCallback(a, [](cudaStream_t, cudaError_t, void*) {}, nullptr, 0));
  DURING(GLOBAL, cudaStreamWaitEvent(a, second));
  DURING(GLOBAL, cudaStreamWaitEvent(a, second, cudaEventWaitExternal));
  DURING(RELAXED, (cudaEventRecord(event, a), cudaEventQuery(event)));
  DURING(RELAXED, (cudaEventRecord(event, a), cudaEventSynchronize(event)));
  DURING(GLOBAL, (cudaEventRecord(event, a), cudaStreamWaitEvent(0, event)));
  DURING(GLOBAL, (join(b, a), state(b)));
  DURING(GLOBAL, (join(b, a), launch(b)));
  DURING(GLOBAL, (join(b, a), cudaStreamEndCapture(b, &other)));
  SHOW(state(b));
  SHOW(cudaEventQuery(event));
  SHOW(cudaStreamWaitEvent(b, event));
  DURING(GLOBAL, in_thread([] { return cudaStreamEndCapture(a, &other); }));
  DURING(RELAXED, in_thread([] { return cudaStreamEndCapture(a, &other); }));
  MUST(cudaStreamBeginCapture(b, GLOBAL));
  DURING(GLOBAL, (cudaEventRecord(event, b), cudaStreamWaitEvent(a, event)));
  SHOW(cudaStreamEndCapture(b, &graph));
  SHOW(cudaEventRecordWithFlags(event, a, cudaEventRecordExternal));
  SHOW(cudaStreamWaitEvent(a, second, cudaEventWaitExternal));
  taken();
  MUST(cudaStreamBeginCapture(apart, GLOBAL));
  SHOW(launch(0));
  SHOW(cudaMemcpy(&host, x, 4, cudaMemcpyDefault));
  SHOW(cudaStreamEndCapture(apart, &graph));
  taken();
}

void forks() {
  const cudaGraphNode_t* tails;
  size_t count;
  cudaStreamCaptureStatus status;
  MUST(cudaStreamBeginCapture(a, GLOBAL));
  append<<<1, 1, 0, a>>>(x, 1);
  join(b, a);
  append<<<1, 1, 0, a>>>(x, 2);
  append<<<1, 1, 0, b>>>(x + 1, 3);
  join(a, b);
  SHOW((cudaStreamGetCaptureInfo(a, &status, nullptr, &other, &tails, nullptr, &count), count));
  MUST(cudaGraphAddKernelNode(&node, other, tails, count, &kernel));
  MUST(cudaStreamUpdateCaptureDependencies(a, &node, nullptr, 1, cudaStreamSetCaptureDependencies));
  sum<<<1, 1, 0, a>>>(x);
  MUST(cudaMemcpyAsync(pinned, x, 4, cudaMemcpyDefault, a));
  MUST(cudaLaunchHostFunc(a, [](void*) { *pinned += 1000; }, nullptr));
  MUST(cudaStreamEndCapture(a, &graph));
  SHOW(graph == other);
  SHOW(shape(graph));
  SHOW(taken());
  SHOW(result(graph));
  SHOW(*pinned);
  DURING(GLOBAL, cudaGraphLaunch(runnable, a));
  MUST(cudaGraphCreate(&graph, 0));
  MUST(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
  SHOW(cudaStreamBeginCaptureToGraph(a, graph, &node, nullptr, 1, GLOBAL));
  append<<<1, 1, 0, a>>>(x, 7);
  MUST(cudaEventRecordWithFlags(event, a, cudaEventRecordExternal));
  MUST(cudaStreamEndCapture(a, &graph));
  SHOW(shape(graph));
  SHOW(result(graph));
  SHOW(cudaEventQuery(event));
}

void edges() {
  cudaGraphNode_t nodes[4] = {}, twice[2];
  cudaKernelNodeParams found;
  cudaMemsetParams fill;
  size_t count = 4;
  MUST(cudaGraphCreate(&graph, 0));
  digit = 3;
  MUST(cudaGraphAddKernelNode(&last, graph, nullptr, 0, &kernel));
  digit = 1;
  MUST(cudaGraphAddKernelNode(&first, graph, nullptr, 0, &kernel));
  MUST(cudaGraphAddEmptyNode(&middle, graph, &first, 1));
  SHOW(cudaGraphAddDependencies(graph, &middle, &last, nullptr, 1));
  SHOW(cudaGraphAddDependencies(graph, &middle, &last, nullptr, 1));
  SHOW(cudaGraphAddDependencies(graph, &last, &last, nullptr, 1));
  SHOW(cudaGraphRemoveDependencies(graph, &first, &last, nullptr, 1));
  twice[0] = twice[1] = first;
  SHOW(cudaGraphAddEmptyNode(&node, graph, twice, 2));
  SHOW((cudaGraphGetRootNodes(graph, nodes, &count), count == 1 && nodes[0] == first));
  SHOW((cudaGraphKernelNodeGetParams(last, &found), *(int*)found.kernelParams[1]));
  SHOW(found.func == (void*)append);
  SHOW(cudaGraphMemsetNodeGetParams(last, &fill));
  SHOW(result(graph));
  MUST(cudaGraphClone(&other, graph));
  SHOW(cudaGraphAddEmptyNode(&node, other, &first, 1));
  SHOW(cudaGraphNodeFindInClone(&node, first, other));
  SHOW(cudaGraphDestroyNode(node));
  SHOW(shape(other));
  SHOW(cudaGraphAddChildGraphNode(&node, other, nullptr, 0, graph));
  SHOW(cudaGraphAddDependencies(graph, &last, &first, nullptr, 1));
  SHOW(cudaGraphInstantiate(&again, graph));
  MUST(cudaGraphRemoveDependencies(graph, &last, &first, nullptr, 1));
  MUST(cudaGraphChildGraphNodeGetGraph(node, &other));
  SHOW(shape(other));
  found.blockDim.x = 2000;
  SHOW(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &found));
}

int update(cudaGraph_t given) {
  cudaGraphExecUpdateResultInfo info;
  int status = cudaGraphExecUpdate(runnable, given, &info);
  return status * 10 + info.result;
}

void updates() {
  digit = 5;
  SHOW(cudaGraphKernelNodeSetParams(first, &kernel));
  SHOW(result(runnable));
  SHOW(cudaGraphExecKernelNodeSetParams(runnable, last, &kernel));
  SHOW(result(runnable));
  SHOW(cudaGraphNodeSetEnabled(runnable, middle, 0));
  SHOW(cudaGraphNodeSetEnabled(runnable, first, 0));
  SHOW(result(runnable));
  SHOW(update(graph));
  SHOW(result(runnable));
  MUST(cudaGraphNodeSetEnabled(runnable, first, 1));
  SHOW(result(runnable));
  MUST(cudaGraphAddEmptyNode(&node, graph, &last, 1));
  SHOW(update(graph));
  DURING(GLOBAL, (launch(a), cudaMemsetAsync(x, 1, 1, a)));
  SHOW(result(graph));
  DURING(GLOBAL, (launch(a), cudaMemsetAsync(x, 2, 1, a)));
  SHOW(update(graph));
  SHOW(result(runnable));
  DURING(GLOBAL, (launch(a), launch(a)));
  SHOW(update(graph));
  DURING(GLOBAL, (launch(a), cudaMemset2DAsync(x, 4, 2, 1, 2, a)));
  SHOW(update(graph));
  SHOW(cudaGraphInstantiate(&again, graph, 1 << 20));
}

void nodes() {
  cudaGraphNodeParams any = {cudaGraphNodeTypeMemset};
  cudaMemcpy3DParms copy;
  cudaGraphNodeType type;
  any.memset = {x, 0, 0x0102, 2, 2, 1};
  MUST(cudaGraphCreate(&other, 0));
  SHOW(cudaGraphAddNode(&first, other, nullptr, nullptr, 0, &any));
  any.memset.elementSize = 3;
  SHOW(cudaGraphAddNode(&node, other, nullptr, nullptr, 0, &any));
  MUST(cudaGraphCreate(&graph, 0));
  MUST(cudaGraphAddChildGraphNode(&first, graph, nullptr, 0, other));
  SHOW(cudaGraphAddMemcpyNode1D(&last, graph, &first, 1, pinned, x, 0, cudaMemcpyDeviceToHost));
  MUST(cudaGraphAddMemcpyNode1D(&last, graph, &first, 1, pinned, x, 4, cudaMemcpyDeviceToHost));
  SHOW((cudaGraphMemcpyNodeGetParams(last, &copy), copy.srcPtr.ptr == x ? copy.extent.width : 0));
  SHOW((cudaGraphNodeGetType(first, &type), type));
  SHOW(result(graph));
  SHOW(*pinned);
  SHOW(cudaGraphExecMemcpyNodeSetParams1D(runnable, last, pinned, x, 1, cudaMemcpyDeviceToHost));
  *pinned = 0;
  SHOW((result(runnable), *pinned));
}

void allocations() {
  MUST(cudaStreamBeginCapture(a, GLOBAL));
  MUST(cudaMallocAsync(&memory, 4, a));
  MUST(cudaMemsetAsync(memory, 1, 4, a));
  MUST(cudaMemcpyAsync(x, memory, 4, cudaMemcpyDefault, a));
  MUST(cudaFreeAsync(memory, a));
  MUST(cudaStreamEndCapture(a, &graph));
  SHOW(shape(graph));
  SHOW(result(graph));
  SHOW(result(runnable));
  SHOW(cudaGraphInstantiate(&again, graph));
  SHOW(cudaGraphClone(&other, graph));
  SHOW(cudaGraphAddMemFreeNode(&node, graph, nullptr, 0, memory));
  SHOW(cudaGraphAddMemFreeNode(&node, graph, nullptr, 0, x));
  DURING(GLOBAL, cudaFreeAsync(x, a));
  DURING(GLOBAL, cudaMallocAsync(&memory, 4, a));
  result(graph);
  SHOW(cudaMemset(memory, 0, 4));
  SHOW(cudaGraphLaunch(runnable, a));
  MUST(cudaDeviceSynchronize());
  SHOW(cudaFree(memory));
  SHOW(cudaGraphLaunch(runnable, a));
  MUST(cudaGraphExecDestroy(runnable));
  SHOW(cudaFreeAsync(memory, a));
  MUST(cudaGraphInstantiate(&runnable, graph, cudaGraphInstantiateFlagAutoFreeOnLaunch));
  SHOW(cudaGraphLaunch(runnable, a));
  SHOW(cudaGraphLaunch(runnable, a));
}

void user_objects() {
  static volatile int destroyed;
  auto gone = [] { return std::this_thread::sleep_for(std::chrono::milliseconds(50)), destroyed; };
  cudaUserObject_t object;
  auto destroy = [](void*) { destroyed = 1; };
  SHOW(cudaUserObjectCreate(&object, nullptr, destroy, 1, 0));
  SHOW(cudaUserObjectCreate(&object, nullptr, destroy, 1, cudaUserObjectNoDestructorSync));
  MUST(cudaGraphCreate(&graph, 0));
  SHOW(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
  MUST(cudaGraphInstantiate(&runnable, graph));
  MUST(cudaGraphDestroy(graph));
  SHOW(gone());
  MUST(cudaGraphExecDestroy(runnable));
  SHOW(gone());
}

int main() {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  MUST(cudaStreamCreate(&a));
  MUST(cudaStreamCreate(&b));
  MUST(cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking));
  MUST(cudaEventCreate(&event));
  MUST(cudaEventCreate(&second));
  MUST(cudaMalloc(&x, 8));
  MUST(cudaMemset(x, 0, 8));
  MUST(cudaMallocHost(&pinned, 4));
  MUST(launch(0));
  taken();
  PART(forbidden), PART(forks), PART(edges), PART(updates), PART(nodes), PART(allocations);
  PART(user_objects);
}
