/* HIP's runtime, in C. simwarp makes its stand-in for libamdhip64 from these declarations. */
#pragma once

#include "driver_types.h"
#include "hip_version.h"

#ifdef __cplusplus
#define __OR(value) = value
extern "C" {
#else
#define __OR(value)
#endif

/* An optimised call keeps its own line and frame, for a finding to name. */
#ifdef __clang__
#define __DISTINCT __attribute__((nomerge, not_tail_called))
#else
#define __DISTINCT
#endif
#ifdef HIP_API_PER_THREAD_DEFAULT_STREAM
#define __API(name, ...) __DISTINCT hipError_t hip##name(__VA_ARGS__) __asm__("hip" #name "_spt");
#else
#define __API(name, ...) __DISTINCT hipError_t hip##name(__VA_ARGS__);
#endif
#define __WITH_ASYNC(name, ...) __API(name, __VA_ARGS__) __API(name##Async, __VA_ARGS__, hipStream_t __OR(0))

const char* hipGetErrorName(hipError_t);
const char* hipGetErrorString(hipError_t);
hipError_t __hipUseTextures(void);
__API(GetLastError, void)
__API(PeekAtLastError, void)
__API(ExtGetLastError, void)

__API(Init, unsigned)
__API(DriverGetVersion, int*)
__API(RuntimeGetVersion, int*)
__API(GetDeviceCount, int*)
__API(GetDevice, int*)
__API(SetDevice, int)
__API(ChooseDevice, int*, const hipDeviceProp_t*)
__API(GetDeviceProperties, hipDeviceProp_t*, int)
__API(DeviceGetAttribute, int*, hipDeviceAttribute_t, int)
__API(DeviceGet, hipDevice_t*, int)
__API(DeviceGetName, char*, int, hipDevice_t)
__API(DeviceGetUuid, hipUUID*, hipDevice_t)
__API(DeviceComputeCapability, int*, int*, hipDevice_t)
__API(DeviceTotalMem, size_t*, hipDevice_t)
__API(DeviceGetPCIBusId, char*, int, int)
__API(DeviceGetByPCIBusId, int*, const char*)
__API(DeviceCanAccessPeer, int*, int, int)
__API(DeviceEnablePeerAccess, int, unsigned)
__API(DeviceDisablePeerAccess, int)
__API(SetDeviceFlags, unsigned)
__API(GetDeviceFlags, unsigned*)
__API(DeviceSetLimit, hipLimit_t, size_t)
__API(DeviceGetLimit, size_t*, hipLimit_t)
__API(DeviceSetCacheConfig, hipFuncCache_t)
__API(DeviceGetCacheConfig, hipFuncCache_t*)
__API(DeviceSetSharedMemConfig, hipSharedMemConfig)
__API(DeviceGetSharedMemConfig, hipSharedMemConfig*)
__API(DeviceSynchronize, void)
__API(DeviceReset, void)
__API(CtxCreate, hipCtx_t*, unsigned, hipDevice_t)
__API(CtxDestroy, hipCtx_t)
__API(CtxSetCurrent, hipCtx_t)
__API(CtxGetCurrent, hipCtx_t*)
__API(CtxSynchronize, void)
__API(DevicePrimaryCtxRetain, hipCtx_t*, hipDevice_t)
__API(DevicePrimaryCtxRelease, hipDevice_t)
__API(ProfilerStart, void)
__API(ProfilerStop, void)

__API(Malloc, void**, size_t)
__API(ExtMallocWithFlags, void**, size_t, unsigned)
__API(MallocManaged, void**, size_t, unsigned __OR(hipMemAttachGlobal))
__API(MallocPitch, void**, size_t*, size_t, size_t)
__API(Malloc3D, hipPitchedPtr*, hipExtent)
__API(Free, void*)
__API(HostMalloc, void**, size_t, unsigned __OR(0))
__API(HostAlloc, void**, size_t, unsigned __OR(0))
__API(MallocHost, void**, size_t)
__API(HostFree, void*)
__API(FreeHost, void*)
__API(HostRegister, void*, size_t, unsigned)
__API(HostUnregister, void*)
__API(HostGetDevicePointer, void**, void*, unsigned)
__API(HostGetFlags, unsigned*, void*)
__API(PointerGetAttributes, hipPointerAttribute_t*, const void*)
__API(MemGetAddressRange, hipDeviceptr_t*, size_t*, hipDeviceptr_t)
__API(MemGetInfo, size_t*, size_t*)
__API(MemPrefetchAsync, const void*, size_t, int, hipStream_t __OR(0))
__API(MemAdvise, const void*, size_t, hipMemoryAdvise, int)
__API(MemRangeGetAttribute, void*, size_t, hipMemRangeAttribute, const void*, size_t)
__API(StreamAttachMemAsync, hipStream_t, void*, size_t __OR(0), unsigned __OR(hipMemAttachSingle))
__API(GetSymbolAddress, void**, const void*)
__API(GetSymbolSize, size_t*, const void*)
__API(MallocAsync, void**, size_t, hipStream_t)
__API(MallocFromPoolAsync, void**, size_t, hipMemPool_t, hipStream_t)
__API(FreeAsync, void*, hipStream_t)
__API(DeviceGetDefaultMemPool, hipMemPool_t*, int)
__API(DeviceGetMemPool, hipMemPool_t*, int)
__API(DeviceSetMemPool, int, hipMemPool_t)
__API(MemPoolCreate, hipMemPool_t*, const hipMemPoolProps*)
__API(MemPoolDestroy, hipMemPool_t)
__API(MemPoolTrimTo, hipMemPool_t, size_t)
__API(MemPoolSetAttribute, hipMemPool_t, hipMemPoolAttr, void*)
__API(MemPoolGetAttribute, hipMemPool_t, hipMemPoolAttr, void*)
__API(IpcGetMemHandle, hipIpcMemHandle_t*, void*)
__API(IpcOpenMemHandle, void**, hipIpcMemHandle_t, unsigned)
__API(IpcCloseMemHandle, void*)

__API(Memcpy, void*, const void*, size_t, hipMemcpyKind)
__API(MemcpyAsync, void*, const void*, size_t, hipMemcpyKind, hipStream_t __OR(0))
__API(MemcpyWithStream, void*, const void*, size_t, hipMemcpyKind, hipStream_t)
__WITH_ASYNC(MemcpyHtoD, hipDeviceptr_t, const void*, size_t)
__WITH_ASYNC(MemcpyDtoH, void*, hipDeviceptr_t, size_t)
__WITH_ASYNC(MemcpyDtoD, hipDeviceptr_t, hipDeviceptr_t, size_t)
__WITH_ASYNC(MemcpyPeer, void*, int, const void*, int, size_t)
__WITH_ASYNC(Memcpy2D, void*, size_t, const void*, size_t, size_t, size_t, hipMemcpyKind)
__WITH_ASYNC(Memcpy3D, const hipMemcpy3DParms*)
__API(MemcpyToSymbol, const void*, const void*, size_t, size_t __OR(0), hipMemcpyKind __OR(hipMemcpyHostToDevice))
__API(MemcpyFromSymbol, void*, const void*, size_t, size_t __OR(0), hipMemcpyKind __OR(hipMemcpyDeviceToHost))
__API(MemcpyToSymbolAsync, const void*, const void*, size_t, size_t, hipMemcpyKind, hipStream_t __OR(0))
__API(MemcpyFromSymbolAsync, void*, const void*, size_t, size_t, hipMemcpyKind, hipStream_t __OR(0))
__WITH_ASYNC(Memset, void*, int, size_t)
__WITH_ASYNC(MemsetD8, hipDeviceptr_t, unsigned char, size_t)
__WITH_ASYNC(MemsetD16, hipDeviceptr_t, unsigned short, size_t)
__WITH_ASYNC(MemsetD32, hipDeviceptr_t, int, size_t)
__WITH_ASYNC(Memset2D, void*, size_t, int, size_t, size_t)
__WITH_ASYNC(Memset3D, hipPitchedPtr, int, hipExtent)

__API(StreamCreate, hipStream_t*)
__API(StreamCreateWithFlags, hipStream_t*, unsigned)
__API(StreamCreateWithPriority, hipStream_t*, unsigned, int)
__API(ExtStreamCreateWithCUMask, hipStream_t*, uint32_t, const uint32_t*)
__API(DeviceGetStreamPriorityRange, int*, int*)
__API(StreamDestroy, hipStream_t)
__API(StreamQuery, hipStream_t)
__API(StreamSynchronize, hipStream_t)
__API(StreamWaitEvent, hipStream_t, hipEvent_t, unsigned __OR(0))
__API(StreamGetFlags, hipStream_t, unsigned*)
__API(StreamGetPriority, hipStream_t, int*)
__API(StreamGetDevice, hipStream_t, hipDevice_t*)
int hipGetStreamDeviceId(hipStream_t);
__API(StreamAddCallback, hipStream_t, hipStreamCallback_t, void*, unsigned)
__API(LaunchHostFunc, hipStream_t, hipHostFn_t, void*)
__API(StreamWriteValue32, hipStream_t, void*, uint32_t, unsigned)
__API(StreamWriteValue64, hipStream_t, void*, uint64_t, unsigned)
__API(StreamWaitValue32, hipStream_t, void*, uint32_t, unsigned, uint32_t __OR(~0u))
__API(StreamWaitValue64, hipStream_t, void*, uint64_t, unsigned, uint64_t __OR(~0ull))
__API(EventCreate, hipEvent_t*)
__API(EventCreateWithFlags, hipEvent_t*, unsigned)
__API(EventDestroy, hipEvent_t)
__API(EventRecord, hipEvent_t, hipStream_t __OR(0))
__API(EventRecordWithFlags, hipEvent_t, hipStream_t __OR(0), unsigned __OR(0))
__API(EventQuery, hipEvent_t)
__API(EventSynchronize, hipEvent_t)
__API(EventElapsedTime, float*, hipEvent_t, hipEvent_t)

/* The compiler calls these for <<<...>>>. */
__DISTINCT hipError_t __hipPushCallConfiguration(dim3, dim3, size_t __OR(0), hipStream_t __OR(0));
hipError_t hipLaunchKernel_spt(const void*, dim3, dim3, void**, size_t, hipStream_t);
__API(LaunchKernel, const void*, dim3, dim3, void**, size_t __OR(0), hipStream_t __OR(0))
__API(LaunchCooperativeKernel, const void*, dim3, dim3, void**, size_t, hipStream_t)
__API(ExtLaunchKernel, const void*, dim3, dim3, void**, size_t, hipStream_t, hipEvent_t, hipEvent_t, int)
__API(FuncGetAttributes, hipFuncAttributes*, const void*)
__API(FuncGetAttribute, int*, hipFunction_attribute, hipFunction_t)
__API(FuncSetAttribute, const void*, hipFuncAttribute, int)
__API(FuncSetCacheConfig, const void*, hipFuncCache_t)
__API(FuncSetSharedMemConfig, const void*, hipSharedMemConfig)
__API(GetFuncBySymbol, hipFunction_t*, const void*)
__API(OccupancyMaxActiveBlocksPerMultiprocessor, int*, const void*, int, size_t)
__API(OccupancyMaxActiveBlocksPerMultiprocessorWithFlags, int*, const void*, int, size_t, unsigned __OR(0))
__API(OccupancyMaxPotentialBlockSize, int*, int*, const void*, size_t, int)
__API(ModuleLoad, hipModule_t*, const char*)
__API(ModuleLoadData, hipModule_t*, const void*)
__API(ModuleLoadDataEx, hipModule_t*, const void*, unsigned, hipJitOption*, void**)
__API(ModuleUnload, hipModule_t)
__API(ModuleGetFunction, hipFunction_t*, hipModule_t, const char*)
__API(ModuleGetGlobal, hipDeviceptr_t*, size_t*, hipModule_t, const char*)
#define __SHAPE unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, hipStream_t
__API(ModuleLaunchKernel, hipFunction_t, __SHAPE, void**, void**)
__API(ModuleLaunchCooperativeKernel, hipFunction_t, __SHAPE, void**)
#undef __SHAPE
__API(ModuleOccupancyMaxActiveBlocksPerMultiprocessor, int*, hipFunction_t, int, size_t)
__API(ModuleOccupancyMaxPotentialBlockSize, int*, int*, hipFunction_t, size_t, int)

__API(StreamBeginCapture, hipStream_t, hipStreamCaptureMode)
__API(StreamEndCapture, hipStream_t, hipGraph_t*)
__API(StreamIsCapturing, hipStream_t, hipStreamCaptureStatus*)
__API(StreamGetCaptureInfo, hipStream_t, hipStreamCaptureStatus*, unsigned long long*)
__API(ThreadExchangeStreamCaptureMode, hipStreamCaptureMode*)
__API(GraphCreate, hipGraph_t*, unsigned)
__API(GraphClone, hipGraph_t*, hipGraph_t)
__API(GraphDestroy, hipGraph_t)
__API(GraphDestroyNode, hipGraphNode_t)
__API(GraphDebugDotPrint, hipGraph_t, const char*, unsigned)
__API(GraphGetNodes, hipGraph_t, hipGraphNode_t*, size_t*)
__API(GraphGetRootNodes, hipGraph_t, hipGraphNode_t*, size_t*)
__API(GraphGetEdges, hipGraph_t, hipGraphNode_t*, hipGraphNode_t*, size_t*)
__API(GraphNodeGetType, hipGraphNode_t, hipGraphNodeType*)
__API(GraphNodeGetDependencies, hipGraphNode_t, hipGraphNode_t*, size_t*)
__API(GraphNodeGetDependentNodes, hipGraphNode_t, hipGraphNode_t*, size_t*)
__API(GraphNodeFindInClone, hipGraphNode_t*, hipGraphNode_t, hipGraph_t)
__API(GraphNodeSetEnabled, hipGraphExec_t, hipGraphNode_t, unsigned)
__API(GraphNodeGetEnabled, hipGraphExec_t, hipGraphNode_t, unsigned*)
__API(GraphAddDependencies, hipGraph_t, const hipGraphNode_t*, const hipGraphNode_t*, size_t)
__API(GraphRemoveDependencies, hipGraph_t, const hipGraphNode_t*, const hipGraphNode_t*, size_t)
__API(GraphInstantiate, hipGraphExec_t*, hipGraph_t, hipGraphNode_t*, char*, size_t)
__API(GraphInstantiateWithFlags, hipGraphExec_t*, hipGraph_t, unsigned long long)
__API(GraphUpload, hipGraphExec_t, hipStream_t)
__API(GraphLaunch, hipGraphExec_t, hipStream_t)
__API(GraphExecUpdate, hipGraphExec_t, hipGraph_t, hipGraphNode_t*, hipGraphExecUpdateResult*)
__API(GraphExecDestroy, hipGraphExec_t)
#define __ADDS(name, ...) \
  __API(GraphAdd##name, hipGraphNode_t*, hipGraph_t, const hipGraphNode_t*, size_t, ##__VA_ARGS__)
#define __NODE(name, Parameters)                                                         \
  __ADDS(name##Node, const Parameters*)                                                  \
  __API(Graph##name##NodeGetParams, hipGraphNode_t, Parameters*)                         \
  __API(Graph##name##NodeSetParams, hipGraphNode_t, const Parameters*)                   \
  __API(GraphExec##name##NodeSetParams, hipGraphExec_t, hipGraphNode_t, const Parameters*)
#define __COPY_NODE(name, ...)                                              \
  __ADDS(MemcpyNode##name, __VA_ARGS__, hipMemcpyKind)                      \
  __API(GraphMemcpyNodeSetParams##name, hipGraphNode_t, __VA_ARGS__, hipMemcpyKind) \
  __API(GraphExecMemcpyNodeSetParams##name, hipGraphExec_t, hipGraphNode_t, __VA_ARGS__, hipMemcpyKind)
__NODE(Kernel, hipKernelNodeParams)
__NODE(Memcpy, hipMemcpy3DParms)
__NODE(Memset, hipMemsetParams)
__NODE(Host, hipHostNodeParams)
__COPY_NODE(1D, void*, const void*, size_t)
__COPY_NODE(ToSymbol, const void*, const void*, size_t, size_t)
__COPY_NODE(FromSymbol, void*, const void*, size_t, size_t)
__ADDS(EmptyNode)
__ADDS(ChildGraphNode, hipGraph_t)
__ADDS(EventRecordNode, hipEvent_t)
__ADDS(EventWaitNode, hipEvent_t)
__ADDS(MemAllocNode, hipMemAllocNodeParams*)
__ADDS(MemFreeNode, void*)

#undef __COPY_NODE
#undef __NODE
#undef __ADDS
#undef __WITH_ASYNC
#undef __API
#undef __DISTINCT
#undef __OR

static inline hipPos make_hipPos(size_t x, size_t y, size_t z) {
  hipPos made = {x, y, z};
  return made;
}
static inline hipExtent make_hipExtent(size_t width, size_t height, size_t depth) {
  hipExtent made = {width, height, depth};
  return made;
}
static inline hipPitchedPtr make_hipPitchedPtr(void* start, size_t pitch, size_t width, size_t rows) {
  hipPitchedPtr made = {start, pitch, width, rows};
  return made;
}

#ifdef __cplusplus
}
#include "simwarp_overloads.h"
#endif
