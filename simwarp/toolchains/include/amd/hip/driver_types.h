/* The types and constants of HIP's runtime, in C. A constant that CUDA has too has CUDA's value,
   since one table serves both. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "hip_common.h"

#ifdef __cplusplus
#include "hip_vector_types.h"
#elif !defined __VECTOR_TYPES_H__ /* CUDA's */
typedef struct dim3 { unsigned x, y, z; } dim3;
#endif

typedef enum hipError_t {
  hipSuccess = 0, hipErrorInvalidValue = 1, hipErrorOutOfMemory = 2, hipErrorMemoryAllocation = 2,
  hipErrorNotInitialized = 3, hipErrorInitializationError = 3, hipErrorDeinitialized = 4,
  hipErrorProfilerDisabled = 5, hipErrorProfilerNotInitialized = 6,
  hipErrorProfilerAlreadyStarted = 7, hipErrorProfilerAlreadyStopped = 8,
  hipErrorInvalidConfiguration = 9, hipErrorInvalidPitchValue = 12, hipErrorInvalidSymbol = 13,
  hipErrorInvalidDevicePointer = 17, hipErrorInvalidMemcpyDirection = 21,
  hipErrorInsufficientDriver = 35, hipErrorMissingConfiguration = 52,
  hipErrorPriorLaunchFailure = 53, hipErrorInvalidDeviceFunction = 98, hipErrorNoDevice = 100,
  hipErrorInvalidDevice = 101, hipErrorInvalidImage = 200, hipErrorInvalidContext = 201,
  hipErrorContextAlreadyCurrent = 202, hipErrorMapFailed = 205, hipErrorUnmapFailed = 206,
  hipErrorArrayIsMapped = 207, hipErrorAlreadyMapped = 208, hipErrorNoBinaryForGpu = 209,
  hipErrorAlreadyAcquired = 210, hipErrorNotMapped = 211, hipErrorNotMappedAsArray = 212,
  hipErrorNotMappedAsPointer = 213, hipErrorECCNotCorrectable = 214, hipErrorUnsupportedLimit = 215,
  hipErrorContextAlreadyInUse = 216, hipErrorPeerAccessUnsupported = 217,
  hipErrorInvalidKernelFile = 218, hipErrorInvalidGraphicsContext = 219,
  hipErrorInvalidSource = 300, hipErrorFileNotFound = 301, hipErrorSharedObjectSymbolNotFound = 302,
  hipErrorSharedObjectInitFailed = 303, hipErrorOperatingSystem = 304, hipErrorInvalidHandle = 400,
  hipErrorInvalidResourceHandle = 400, hipErrorIllegalState = 401, hipErrorNotFound = 500,
  hipErrorNotReady = 600, hipErrorIllegalAddress = 700, hipErrorLaunchOutOfResources = 701,
  hipErrorLaunchTimeOut = 702, hipErrorPeerAccessAlreadyEnabled = 704,
  hipErrorPeerAccessNotEnabled = 705, hipErrorSetOnActiveProcess = 708,
  hipErrorContextIsDestroyed = 709, hipErrorAssert = 710, hipErrorHostMemoryAlreadyRegistered = 712,
  hipErrorHostMemoryNotRegistered = 713, hipErrorLaunchFailure = 719,
  hipErrorCooperativeLaunchTooLarge = 720, hipErrorNotSupported = 801,
  hipErrorStreamCaptureUnsupported = 900, hipErrorStreamCaptureInvalidated = 901,
  hipErrorStreamCaptureMerge = 902, hipErrorStreamCaptureUnmatched = 903,
  hipErrorStreamCaptureUnjoined = 904, hipErrorStreamCaptureIsolation = 905,
  hipErrorStreamCaptureImplicit = 906, hipErrorCapturedEvent = 907,
  hipErrorStreamCaptureWrongThread = 908, hipErrorGraphExecUpdateFailure = 910,
  hipErrorUnknown = 999, hipErrorRuntimeMemory = 1052, hipErrorRuntimeOther = 1053, hipErrorTbd
} hipError_t;

typedef int hipDevice_t;
typedef void* hipDeviceptr_t;
typedef struct ihipCtx_t* hipCtx_t;
typedef struct ihipStream_t* hipStream_t;
typedef struct ihipEvent_t* hipEvent_t;
typedef struct ihipModule_t* hipModule_t;
typedef struct ihipModuleSymbol_t* hipFunction_t;
typedef struct ihipMemPoolHandle_t* hipMemPool_t;
typedef struct ihipGraph* hipGraph_t;
typedef struct hipGraphNode* hipGraphNode_t;
typedef struct hipGraphExec* hipGraphExec_t;
typedef struct hipArray* hipArray_t;
typedef void (*hipHostFn_t)(void*);
typedef void (*hipStreamCallback_t)(hipStream_t, hipError_t, void*);

/* The device */

typedef struct hipUUID_t { char bytes[16]; } hipUUID;
typedef struct {
  unsigned hasGlobalInt32Atomics, hasGlobalFloatAtomicExch, hasSharedInt32Atomics,
      hasSharedFloatAtomicExch, hasFloatAtomicAdd, hasGlobalInt64Atomics, hasSharedInt64Atomics,
      hasDoubles, hasWarpVote, hasWarpBallot, hasWarpShuffle, hasFunnelShift, hasThreadFenceSystem,
      hasSyncThreadsExt, hasSurfaceFuncs, has3dGrid, hasDynamicParallelism;
} hipDeviceArch_t;
typedef struct hipDeviceProp_t {
  char name[256], gcnArchName[256];
  hipUUID uuid;
  hipDeviceArch_t arch;
  size_t totalGlobalMem, totalConstMem, memPitch, sharedMemPerBlock, sharedMemPerBlockOptin,
      sharedMemPerMultiprocessor, maxSharedMemoryPerMultiProcessor, reservedSharedMemPerBlock,
      textureAlignment, texturePitchAlignment, surfaceAlignment;
  int major, minor, gcnArch, asicRevision, multiProcessorCount, warpSize, regsPerBlock,
      regsPerMultiprocessor, maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3],
      maxThreadsPerMultiProcessor, maxBlocksPerMultiProcessor, clockRate, clockInstructionRate,
      memoryClockRate, memoryBusWidth, l2CacheSize, persistingL2CacheMaxSize,
      accessPolicyMaxWindowSize, pciBusID, pciDeviceID, pciDomainID, computeMode, asyncEngineCount,
      singleToDoublePrecisionPerfRatio, multiGpuBoardGroupID;
  int deviceOverlap, kernelExecTimeoutEnabled, integrated, canMapHostMemory, concurrentKernels,
      ECCEnabled, tccDriver, unifiedAddressing, streamPrioritiesSupported, globalL1CacheSupported,
      localL1CacheSupported, managedMemory, isMultiGpuBoard, hostNativeAtomicSupported,
      pageableMemoryAccess, pageableMemoryAccessUsesHostPageTables, concurrentManagedAccess,
      directManagedMemAccessFromHost, computePreemptionSupported, canUseHostPointerForRegisteredMem,
      cooperativeLaunch, cooperativeMultiDeviceLaunch, hostRegisterSupported, memoryPoolsSupported,
      ipcEventSupported, clusterLaunch, isLargeBar;
  int maxTexture1D, maxTexture1DMipmap, maxTexture1DLinear, maxTexture2D[2], maxTexture2DLinear[3],
      maxTexture3D[3], maxTexture1DLayered[2], maxTexture2DLayered[3];
} hipDeviceProp_t;

/* These are found by name, so their values are free. */
#define __A(name) hipDeviceAttribute##name
typedef enum hipDeviceAttribute_t {
  __A(EccEnabled), __A(AsyncEngineCount), __A(CanMapHostMemory),
  __A(CanUseHostPointerForRegisteredMem), __A(ClockRate), __A(ComputeMode),
  __A(ComputePreemptionSupported), __A(ConcurrentKernels), __A(ConcurrentManagedAccess),
  __A(CooperativeLaunch), __A(CooperativeMultiDeviceLaunch), __A(DeviceOverlap),
  __A(DirectManagedMemAccessFromHost), __A(GlobalL1CacheSupported), __A(HostNativeAtomicSupported),
  __A(Integrated), __A(IsMultiGpuBoard), __A(KernelExecTimeout), __A(L2CacheSize),
  __A(LocalL1CacheSupported), __A(ComputeCapabilityMajor), __A(ComputeCapabilityMinor),
  __A(ManagedMemory), __A(MaxBlocksPerMultiProcessor), __A(MaxBlockDimX), __A(MaxBlockDimY),
  __A(MaxBlockDimZ), __A(MaxGridDimX), __A(MaxGridDimY), __A(MaxGridDimZ), __A(MaxTexture1DWidth),
  __A(MaxTexture2DWidth), __A(MaxTexture2DHeight), __A(MaxTexture3DWidth), __A(MaxTexture3DHeight),
  __A(MaxTexture3DDepth), __A(MaxThreadsPerBlock), __A(MaxThreadsPerMultiProcessor), __A(MaxPitch),
  __A(MemoryBusWidth), __A(MemoryClockRate), __A(MultiprocessorCount), __A(PageableMemoryAccess),
  __A(PageableMemoryAccessUsesHostPageTables), __A(PciBusId), __A(PciDeviceId), __A(PciDomainID),
  __A(MaxRegistersPerBlock), __A(MaxRegistersPerMultiprocessor), __A(ReservedSharedMemPerBlock),
  __A(MaxSharedMemoryPerBlock), __A(SharedMemPerBlockOptin), __A(SharedMemPerMultiprocessor),
  __A(SingleToDoublePrecisionPerfRatio), __A(StreamPrioritiesSupported), __A(TccDriver),
  __A(TextureAlignment), __A(TexturePitchAlignment), __A(TotalConstantMemory),
  __A(UnifiedAddressing), __A(WarpSize), __A(MemoryPoolsSupported),
  __A(VirtualMemoryManagementSupported), __A(HostRegisterSupported), __A(ClockInstructionRate),
  __A(MaxSharedMemoryPerMultiprocessor), __A(IsLargeBar), __A(AsicRevision),
  __A(CanUseStreamWaitValue), __A(ImageSupport), __A(PhysicalMultiProcessorCount),
  __A(FineGrainSupport), __A(WallClockRate)
} hipDeviceAttribute_t;
#undef __A

enum hipComputeMode {
  hipComputeModeDefault, hipComputeModeExclusive, hipComputeModeProhibited,
  hipComputeModeExclusiveProcess
};
typedef enum hipLimit_t { hipLimitStackSize, hipLimitPrintfFifoSize, hipLimitMallocHeapSize } hipLimit_t;
#define hipDeviceScheduleAuto 0
#define hipDeviceScheduleSpin 1
#define hipDeviceScheduleYield 2
#define hipDeviceScheduleBlockingSync 4
#define hipDeviceScheduleMask 7
#define hipDeviceMapHost 8
#define hipDeviceLmemResizeToMax 16
#define hipCpuDeviceId (-1)
#define hipInvalidDeviceId (-2)

/* Memory */

typedef enum hipMemcpyKind {
  hipMemcpyHostToHost, hipMemcpyHostToDevice, hipMemcpyDeviceToHost, hipMemcpyDeviceToDevice,
  hipMemcpyDefault
} hipMemcpyKind;
typedef enum hipMemoryType {
  hipMemoryTypeUnregistered, hipMemoryTypeHost, hipMemoryTypeDevice, hipMemoryTypeManaged
} hipMemoryType;
typedef enum hipMemoryAdvise {
  hipMemAdviseSetReadMostly = 1, hipMemAdviseUnsetReadMostly, hipMemAdviseSetPreferredLocation,
  hipMemAdviseUnsetPreferredLocation, hipMemAdviseSetAccessedBy, hipMemAdviseUnsetAccessedBy,
  hipMemAdviseSetCoarseGrain = 100, hipMemAdviseUnsetCoarseGrain
} hipMemoryAdvise;
typedef enum hipMemRangeAttribute {
  hipMemRangeAttributeReadMostly = 1, hipMemRangeAttributePreferredLocation,
  hipMemRangeAttributeAccessedBy, hipMemRangeAttributeLastPrefetchLocation
} hipMemRangeAttribute;
typedef struct hipPointerAttribute_t {
  hipMemoryType type;
  int device;
  void *devicePointer, *hostPointer;
  int isManaged;
  unsigned allocationFlags;
} hipPointerAttribute_t;
typedef struct hipPitchedPtr { void* ptr; size_t pitch, xsize, ysize; } hipPitchedPtr;
typedef struct hipExtent { size_t width, height, depth; } hipExtent;
typedef struct hipPos { size_t x, y, z; } hipPos;
typedef struct hipMemcpy3DParms {
  hipArray_t srcArray;
  hipPos srcPos;
  hipPitchedPtr srcPtr;
  hipArray_t dstArray;
  hipPos dstPos;
  hipPitchedPtr dstPtr;
  hipExtent extent;
  hipMemcpyKind kind;
} hipMemcpy3DParms;
typedef struct hipIpcMemHandle_st { char reserved[64]; } hipIpcMemHandle_t;

typedef enum hipMemPoolAttr {
  hipMemPoolReuseFollowEventDependencies = 1, hipMemPoolReuseAllowOpportunistic,
  hipMemPoolReuseAllowInternalDependencies, hipMemPoolAttrReleaseThreshold,
  hipMemPoolAttrReservedMemCurrent, hipMemPoolAttrReservedMemHigh, hipMemPoolAttrUsedMemCurrent,
  hipMemPoolAttrUsedMemHigh
} hipMemPoolAttr;
typedef enum { hipMemLocationTypeInvalid, hipMemLocationTypeDevice } hipMemLocationType;
typedef enum { hipMemAllocationTypeInvalid, hipMemAllocationTypePinned } hipMemAllocationType;
typedef enum { hipMemHandleTypeNone, hipMemHandleTypePosixFileDescriptor } hipMemAllocationHandleType;
typedef struct hipMemLocation { hipMemLocationType type; int id; } hipMemLocation;
typedef struct hipMemPoolProps {
  hipMemAllocationType allocType;
  hipMemAllocationHandleType handleTypes;
  hipMemLocation location;
  void* win32SecurityAttributes;
  size_t maxSize;
  unsigned char reserved[56];
} hipMemPoolProps;

#define hipHostMallocDefault 0
#define hipHostMallocPortable 1
#define hipHostMallocMapped 2
#define hipHostMallocWriteCombined 4
#define hipHostMallocNumaUser 0x20000000
#define hipHostMallocCoherent 0x40000000
#define hipHostMallocNonCoherent 0x80000000
#define hipHostAllocDefault hipHostMallocDefault
#define hipHostAllocPortable hipHostMallocPortable
#define hipHostAllocMapped hipHostMallocMapped
#define hipHostAllocWriteCombined hipHostMallocWriteCombined
#define hipHostRegisterDefault 0
#define hipHostRegisterPortable 1
#define hipHostRegisterMapped 2
#define hipHostRegisterIoMemory 4
#define hipHostRegisterReadOnly 8
#define hipExtHostRegisterCoarseGrained 8
#define hipMemAttachGlobal 1
#define hipMemAttachHost 2
#define hipMemAttachSingle 4
#define hipDeviceMallocDefault 0
#define hipDeviceMallocFinegrained 1
#define hipMallocSignalMemory 2
#define hipDeviceMallocUncached 3
#define hipIpcMemLazyEnablePeerAccess 1

/* Streams and events */

#define hipStreamDefault 0
#define hipStreamNonBlocking 1
#define hipStreamLegacy ((hipStream_t)1)
#define hipStreamPerThread ((hipStream_t)2)
#define hipStreamWaitValueGte 0
#define hipStreamWaitValueEq 1
#define hipStreamWaitValueAnd 2
#define hipStreamWaitValueNor 3
#define hipEventDefault 0
#define hipEventBlockingSync 1
#define hipEventDisableTiming 2
#define hipEventInterprocess 4
#define hipEventDisableSystemFence 0x20000000
#define hipEventReleaseToDevice 0x40000000
#define hipEventReleaseToSystem 0x80000000
#define hipEventRecordDefault 0
#define hipEventRecordExternal 1
#define hipEventWaitDefault 0
#define hipEventWaitExternal 1

/* Kernels */

typedef struct hipFuncAttributes {
  int binaryVersion, cacheModeCA;
  size_t constSizeBytes, localSizeBytes;
  int maxDynamicSharedSizeBytes, maxThreadsPerBlock, numRegs, preferredShmemCarveout, ptxVersion;
  size_t sharedSizeBytes;
} hipFuncAttributes;
typedef enum hipFuncAttribute {
  hipFuncAttributeMaxDynamicSharedMemorySize = 8, hipFuncAttributePreferredSharedMemoryCarveout
} hipFuncAttribute;
typedef enum hipFunction_attribute {
  HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
  HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES, HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
  HIP_FUNC_ATTRIBUTE_NUM_REGS, HIP_FUNC_ATTRIBUTE_PTX_VERSION, HIP_FUNC_ATTRIBUTE_BINARY_VERSION,
  HIP_FUNC_ATTRIBUTE_CACHE_MODE_CA, HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
  HIP_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT
} hipFunction_attribute;
typedef enum hipFuncCache_t {
  hipFuncCachePreferNone, hipFuncCachePreferShared, hipFuncCachePreferL1, hipFuncCachePreferEqual
} hipFuncCache_t;
typedef enum hipSharedMemConfig {
  hipSharedMemBankSizeDefault, hipSharedMemBankSizeFourByte, hipSharedMemBankSizeEightByte
} hipSharedMemConfig;
typedef enum hipJitOption { hipJitOptionMaxRegisters } hipJitOption;
#define hipOccupancyDefault 0
#define hipOccupancyDisableCachingOverride 1
#define HIP_LAUNCH_PARAM_BUFFER_POINTER ((void*)1)
#define HIP_LAUNCH_PARAM_BUFFER_SIZE ((void*)2)
#define HIP_LAUNCH_PARAM_END ((void*)0)

/* Graphs */

typedef enum hipGraphNodeType {
  hipGraphNodeTypeKernel, hipGraphNodeTypeMemcpy, hipGraphNodeTypeMemset, hipGraphNodeTypeHost,
  hipGraphNodeTypeGraph, hipGraphNodeTypeEmpty, hipGraphNodeTypeWaitEvent,
  hipGraphNodeTypeEventRecord, hipGraphNodeTypeMemAlloc = 10, hipGraphNodeTypeMemFree
} hipGraphNodeType;
typedef enum hipStreamCaptureMode {
  hipStreamCaptureModeGlobal, hipStreamCaptureModeThreadLocal, hipStreamCaptureModeRelaxed
} hipStreamCaptureMode;
typedef enum hipStreamCaptureStatus {
  hipStreamCaptureStatusNone, hipStreamCaptureStatusActive, hipStreamCaptureStatusInvalidated
} hipStreamCaptureStatus;
typedef enum hipGraphExecUpdateResult {
  hipGraphExecUpdateSuccess, hipGraphExecUpdateError, hipGraphExecUpdateErrorTopologyChanged,
  hipGraphExecUpdateErrorNodeTypeChanged, hipGraphExecUpdateErrorFunctionChanged,
  hipGraphExecUpdateErrorParametersChanged, hipGraphExecUpdateErrorNotSupported,
  hipGraphExecUpdateErrorUnsupportedFunctionChange
} hipGraphExecUpdateResult;
enum hipGraphInstantiateFlags { hipGraphInstantiateFlagAutoFreeOnLaunch = 1 };
enum hipGraphDebugDotFlags { hipGraphDebugDotFlagsVerbose = 1 };
typedef struct hipKernelNodeParams {
  dim3 blockDim;
  void** extra;
  void* func;
  dim3 gridDim;
  void** kernelParams;
  unsigned sharedMemBytes;
} hipKernelNodeParams;
typedef struct hipMemsetParams {
  void* dst;
  unsigned elementSize;
  size_t height, pitch;
  unsigned value;
  size_t width;
} hipMemsetParams;
typedef struct hipHostNodeParams { hipHostFn_t fn; void* userData; } hipHostNodeParams;
typedef struct hipMemAccessDesc hipMemAccessDesc;
typedef struct hipMemAllocNodeParams {
  hipMemPoolProps poolProps;
  const hipMemAccessDesc* accessDescs;
  size_t accessDescCount, bytesize;
  void* dptr;
} hipMemAllocNodeParams;
