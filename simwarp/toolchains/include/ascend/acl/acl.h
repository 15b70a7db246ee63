// The common calls of ACL, on HIP's runtime. An error has HIP's number.
#pragma once

#include <cstdio>

using aclError = int;
using aclrtStream = void*;
using aclrtEvent = void*;
using aclrtContext = void*;
using aclFloat16 = uint16_t;
constexpr aclError ACL_SUCCESS = 0, ACL_ERROR_NONE = 0;
enum aclrtMemMallocPolicy { ACL_MEM_MALLOC_HUGE_FIRST, ACL_MEM_MALLOC_HUGE_ONLY, ACL_MEM_MALLOC_NORMAL_ONLY };
enum aclrtMemcpyKind {
  ACL_MEMCPY_HOST_TO_HOST, ACL_MEMCPY_HOST_TO_DEVICE, ACL_MEMCPY_DEVICE_TO_HOST, ACL_MEMCPY_DEVICE_TO_DEVICE
};
enum aclrtLastErrLevel { ACL_RT_THREAD_LEVEL };
enum aclrtDevAttr { ACL_DEV_ATTR_VECTOR_CORE_NUM };

#define __CALL static inline __attribute__((always_inline)) aclError
__CALL aclInit(const char*) { return ACL_SUCCESS; }
__CALL aclFinalize() { return ACL_SUCCESS; }
__CALL aclrtSetDevice(int32_t device) { return hipSetDevice(device); }
__CALL aclrtResetDevice(int32_t) { return hipDeviceReset(); }
__CALL aclrtGetDevice(int32_t* device) { return hipGetDevice(device); }
__CALL aclrtGetDeviceCount(uint32_t* count) { return hipGetDeviceCount((int*)count); }
__CALL aclrtSynchronizeDevice() { return hipDeviceSynchronize(); }
__CALL aclrtGetDeviceInfo(uint32_t device, aclrtDevAttr, int64_t* value) {
  int cores = 0, status = hipDeviceGetAttribute(&cores, hipDeviceAttributeMultiprocessorCount, device);
  return *value = cores, status;
}
__CALL aclrtCreateContext(aclrtContext* context, int32_t device) { return *context = context, hipSetDevice(device); }
__CALL aclrtDestroyContext(aclrtContext) { return ACL_SUCCESS; }

// A copy does not wait for a stream's work.
__CALL aclrtCreateStream(aclrtStream* stream) { return hipStreamCreateWithFlags((hipStream_t*)stream, hipStreamNonBlocking); }
__CALL aclrtDestroyStream(aclrtStream stream) { return hipStreamDestroy(hipStream_t(stream)); }
__CALL aclrtSynchronizeStream(aclrtStream stream) { return hipStreamSynchronize(hipStream_t(stream)); }
__CALL aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) { return hipStreamWaitEvent(hipStream_t(stream), hipEvent_t(event)); }
__CALL aclrtCreateEvent(aclrtEvent* event) { return hipEventCreate((hipEvent_t*)event); }
__CALL aclrtDestroyEvent(aclrtEvent event) { return hipEventDestroy(hipEvent_t(event)); }
__CALL aclrtSynchronizeEvent(aclrtEvent event) { return hipEventSynchronize(hipEvent_t(event)); }
__CALL aclrtRecordEvent(aclrtEvent event, aclrtStream stream) { return hipEventRecord(hipEvent_t(event), hipStream_t(stream)); }
__CALL aclrtEventElapsedTime(float* ms, aclrtEvent start, aclrtEvent end) { return hipEventElapsedTime(ms, hipEvent_t(start), hipEvent_t(end)); }

__CALL aclrtMalloc(void** block, size_t size, aclrtMemMallocPolicy) { return hipMalloc(block, size); }
__CALL aclrtFree(void* block) { return hipFree(block); }
__CALL aclrtMallocHost(void** block, size_t size) { return hipHostMalloc(block, size); }
__CALL aclrtFreeHost(void* block) { return hipHostFree(block); }
__CALL aclrtMemcpyAsync(void* to, size_t room, const void* from, size_t size, aclrtMemcpyKind kind, aclrtStream stream) {
  return size > room ? hipErrorInvalidValue : hipMemcpyAsync(to, from, size, hipMemcpyKind(kind), hipStream_t(stream));
}
__CALL aclrtMemsetAsync(void* to, size_t room, int32_t byte, size_t size, aclrtStream stream) {
  return size > room ? hipErrorInvalidValue : hipMemsetAsync(to, byte, size, hipStream_t(stream));
}
__CALL aclrtMemcpy(void* to, size_t room, const void* from, size_t size, aclrtMemcpyKind kind) {
  aclError status = size > room ? hipErrorInvalidValue : hipMemcpy(to, from, size, hipMemcpyKind(kind));
  return status ? status : hipStreamSynchronize(0);
}
__CALL aclrtMemset(void* to, size_t room, int32_t byte, size_t size) {
  aclError status = size > room ? hipErrorInvalidValue : hipMemset(to, byte, size);
  return status ? status : hipStreamSynchronize(0);
}
__CALL aclrtGetLastError(aclrtLastErrLevel) { return hipGetLastError(); }
#undef __CALL

inline const char* aclGetRecentErrMsg() {
  hipError_t error = hipGetLastError();
  return error ? hipGetErrorString(error) : nullptr;
}
inline float aclFloat16ToFloat(aclFloat16 bits) { return __builtin_bit_cast(half, bits); }
inline aclFloat16 aclFloatToFloat16(float x) { return __builtin_bit_cast(aclFloat16, half(x)); }
