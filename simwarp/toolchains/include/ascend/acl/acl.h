// Declarations alone, so that the kernels of a file with host code can be loaded.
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

aclError aclInit(const char*), aclFinalize();
aclError aclrtSetDevice(int32_t), aclrtResetDevice(int32_t), aclrtGetDevice(int32_t*), aclrtGetDeviceCount(uint32_t*);
aclError aclrtGetDeviceInfo(uint32_t, aclrtDevAttr, int64_t*), aclrtSynchronizeDevice();
aclError aclrtCreateContext(aclrtContext*, int32_t), aclrtDestroyContext(aclrtContext);
aclError aclrtCreateStream(aclrtStream*), aclrtDestroyStream(aclrtStream), aclrtSynchronizeStream(aclrtStream);
aclError aclrtCreateEvent(aclrtEvent*), aclrtDestroyEvent(aclrtEvent), aclrtSynchronizeEvent(aclrtEvent);
aclError aclrtRecordEvent(aclrtEvent, aclrtStream), aclrtEventElapsedTime(float*, aclrtEvent, aclrtEvent);
aclError aclrtMalloc(void**, size_t, aclrtMemMallocPolicy), aclrtFree(void*);
aclError aclrtMallocHost(void**, size_t), aclrtFreeHost(void*);
aclError aclrtMemcpy(void*, size_t, const void*, size_t, aclrtMemcpyKind);
aclError aclrtMemcpyAsync(void*, size_t, const void*, size_t, aclrtMemcpyKind, aclrtStream);
aclError aclrtMemset(void*, size_t, int32_t, size_t), aclrtMemsetAsync(void*, size_t, int32_t, size_t, aclrtStream);
aclError aclrtGetLastError(aclrtLastErrLevel);
const char* aclGetRecentErrMsg();
float aclFloat16ToFloat(aclFloat16);
aclFloat16 aclFloatToFloat16(float);
