// Advice, prefetches, pools and copies between peers. What is expected is from the runtime's header.
#include <cuda.h>

#include <cstdio>
#include <initializer_list>

#define EXPECT(...) ((__VA_ARGS__) || printf("line %d: %s\n", __LINE__, #__VA_ARGS__))
#define OK(...) EXPECT((int)(__VA_ARGS__) == 0)
#define INVALID(...) EXPECT((__VA_ARGS__) == cudaErrorInvalidValue)

const size_t PAGE = 65536;  // no host has larger ones
cudaMemLocation gpu{cudaMemLocationTypeDevice, 0}, host{cudaMemLocationTypeHost, 7};
cudaMemLocation node{cudaMemLocationTypeHostNuma, 0}, absent{cudaMemLocationTypeDevice, 1};

int ask(cudaMemRangeAttribute attribute, char* start, size_t size) {
  int value = 99;
  OK(cudaMemRangeGetAttribute(&value, 4, attribute, start, size));
  return value;
}

void advice(char* x) {
  EXPECT(ask(cudaMemRangeAttributeReadMostly, x, PAGE) == 0);
  OK(cudaMemAdvise(x + 100, PAGE, cudaMemAdviseSetReadMostly, {}));
  EXPECT(ask(cudaMemRangeAttributeReadMostly, x, PAGE + 200) == 1);
  EXPECT(ask(cudaMemRangeAttributeReadMostly, x, 3 * PAGE) == 0);
  OK(cudaMemAdvise(x, 1, cudaMemAdviseUnsetReadMostly, {}));
  EXPECT(ask(cudaMemRangeAttributeReadMostly, x, PAGE) == 0);

  OK(cudaMemAdvise(x, PAGE, cudaMemAdviseSetPreferredLocation, gpu));
  OK(cudaMemAdvise(x + PAGE, PAGE, cudaMemAdviseSetPreferredLocation, host));
  OK(cudaMemAdvise(x + 2 * PAGE, PAGE, cudaMemAdviseSetPreferredLocation, node));
  EXPECT(ask(cudaMemRangeAttributePreferredLocation, x, PAGE) == 0);
  EXPECT(ask(cudaMemRangeAttributePreferredLocation, x + PAGE, PAGE) == cudaCpuDeviceId);
  EXPECT(ask(cudaMemRangeAttributePreferredLocation, x, 2 * PAGE) == cudaInvalidDeviceId);
  EXPECT(ask(cudaMemRangeAttributePreferredLocationType, x + 2 * PAGE, 1) == node.type);
  EXPECT(ask(cudaMemRangeAttributePreferredLocationId, x + 2 * PAGE, 1) == 0);
  OK(cudaMemAdvise(x, PAGE, cudaMemAdviseUnsetPreferredLocation, {}));
  EXPECT(ask(cudaMemRangeAttributePreferredLocationType, x, 1) == cudaMemLocationTypeInvalid);

  int users[3], mostly;
  OK(cudaMemAdvise(x, 2 * PAGE, cudaMemAdviseSetAccessedBy, gpu));
  OK(cudaMemAdvise(x, PAGE, cudaMemAdviseSetAccessedBy, host));
  void* results[] = {users, &mostly};
  size_t sizes[] = {sizeof users, 4};
  cudaMemRangeAttribute asked[] = {cudaMemRangeAttributeAccessedBy, cudaMemRangeAttributeReadMostly};
  OK(cudaMemRangeGetAttributes(results, sizes, asked, 2, x + PAGE - 1, 2));
  EXPECT(users[0] == 0 && users[1] == cudaInvalidDeviceId && users[2] == cudaInvalidDeviceId && mostly);
  OK(cudaMemAdvise(x, PAGE, cudaMemAdviseUnsetAccessedBy, gpu));
  EXPECT(ask(cudaMemRangeAttributeAccessedBy, x, PAGE) == cudaCpuDeviceId);

  INVALID(cudaMemAdvise(x, PAGE, cudaMemAdviseSetAccessedBy, node));
  INVALID(cudaMemAdvise(x, PAGE, cudaMemoryAdvise(7), gpu));
  EXPECT(cudaMemAdvise(x, PAGE, cudaMemAdviseSetPreferredLocation, absent) == cudaErrorInvalidDevice);
  INVALID(cudaMemRangeGetAttribute(users, 8, cudaMemRangeAttributeReadMostly, x, 1));
  INVALID(cudaMemRangeGetAttribute(users, 6, cudaMemRangeAttributeAccessedBy, x, 1));
  INVALID(cudaMemRangeGetAttribute(users, 4, cudaMemRangeAttributeReadMostly, users, 1));
}

void prefetches(char* x, cudaStream_t stream) {
  EXPECT(ask(cudaMemRangeAttributeLastPrefetchLocation, x, 1) == cudaInvalidDeviceId);
  void* starts[] = {x, x + PAGE, x + 2 * PAGE};
  size_t sizes[] = {PAGE, PAGE, PAGE}, firsts[] = {0, 2}, late[] = {0, 3};
  cudaMemLocation places[] = {gpu, host};
  OK(cudaMemPrefetchBatchAsync(starts, sizes, 3, places, firsts, 2, 0, stream));
  EXPECT(ask(cudaMemRangeAttributeLastPrefetchLocation, x, 2 * PAGE) == 0);
  EXPECT(ask(cudaMemRangeAttributeLastPrefetchLocationType, x + 2 * PAGE, PAGE) == host.type);
  OK(cudaMemPrefetchAsync(x + 2 * PAGE, PAGE, gpu, 0, stream));
  EXPECT(ask(cudaMemRangeAttributeLastPrefetchLocationId, x, 3 * PAGE) == 0);
  INVALID(cudaMemPrefetchBatchAsync(starts, sizes, 3, places, firsts, 2, 0, 0));
  INVALID(cudaMemPrefetchBatchAsync(starts, sizes, 3, places, late, 2, 0, stream));
  INVALID(cudaMemPrefetchBatchAsync(starts, sizes, 3, places, firsts, 2, 1, stream));
}

void pools() {
  cudaMemPool_t usual, found, own;
  cudaMemPoolProps properties{cudaMemAllocationTypePinned, cudaMemHandleTypeNone, gpu};
  cudaMemAccessFlags flags;
  OK(cudaDeviceGetDefaultMemPool(&usual, 0));
  OK(cudaMemPoolCreate(&own, &properties));
  OK(cudaMemSetMemPool(&gpu, cudaMemAllocationTypePinned, own));
  EXPECT(!cudaMemGetDefaultMemPool(&found, &gpu, cudaMemAllocationTypePinned) && found == usual);
  EXPECT(!cudaMemGetMemPool(&found, &gpu, cudaMemAllocationTypePinned) && found == own);
  EXPECT(!cudaDeviceGetMemPool(&found, 0) && found == own);
  EXPECT(!cudaMemPoolGetAccess(&flags, own, &gpu) && flags == cudaMemAccessFlagsProtReadWrite);
  EXPECT(!cudaMemPoolGetAccess(&flags, own, &host) && flags == cudaMemAccessFlagsProtNone);
  INVALID(cudaMemGetDefaultMemPool(&found, &gpu, cudaMemAllocationTypeInvalid));
}

void peers(cudaStream_t stream) {
  char values[2][2][4] = {{"abc", "def"}, {"ghi", "jkl"}}, back[2][2][4];
  cudaMemcpy3DPeerParms copy{};
  for (cudaPitchedPtr* side : {&copy.srcPtr, &copy.dstPtr}) {
    OK(cudaMalloc(&side->ptr, 16));
    *side = {side->ptr, 4, 4, 2};
  }
  OK(cudaMemcpy(copy.srcPtr.ptr, values, 16, cudaMemcpyDefault));
  OK(cudaMemset(copy.dstPtr.ptr, '.', 16));
  copy.srcPos = {1, 1, 0}, copy.extent = {2, 1, 2};
  OK(cudaMemcpy3DPeer(&copy));
  copy.dstPos = {2, 1, 0};
  OK(cudaMemcpy3DPeerAsync(&copy, stream));
  OK(cudaMemcpy(back, copy.dstPtr.ptr, 16, cudaMemcpyDefault));
  EXPECT(!memcmp(back, "ef....efkl....kl", 16));

  CUDA_MEMCPY3D_PEER other{};
  other.srcMemoryType = other.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  other.srcDevice = (CUdeviceptr)copy.srcPtr.ptr, other.dstDevice = (CUdeviceptr)copy.dstPtr.ptr;
  other.WidthInBytes = 3, other.Height = other.Depth = 1;
  OK(cuCtxGetCurrent(&other.srcContext));
  other.dstContext = other.srcContext;
  OK(cuMemcpy3DPeer(&other));
  OK(cudaMemcpy(back, copy.dstPtr.ptr, 16, cudaMemcpyDefault));
  EXPECT(!memcmp(back, "abc...efkl....kl", 16));
  copy.dstDevice = 1;
  EXPECT(cudaMemcpy3DPeer(&copy) == cudaErrorInvalidDevice);
}

int main() {
  char* x;
  cudaStream_t stream;
  OK(cudaStreamCreate(&stream));
  OK(cudaMallocManaged(&x, 3 * PAGE));
  advice(x);
  prefetches(x, stream);
  pools();
  peers(stream);
  puts("all asked");
}
