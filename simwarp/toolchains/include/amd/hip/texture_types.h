// CDNA3 has no texture units. These are declared for libraries that name them, and are refused.
#pragma once

#include "hip_runtime_api.h"

typedef struct __hip_texture* hipTextureObject_t;
enum hipChannelFormatKind { hipChannelFormatKindSigned, hipChannelFormatKindUnsigned, hipChannelFormatKindFloat };
enum hipResourceType { hipResourceTypeArray, hipResourceTypeMipmappedArray, hipResourceTypeLinear };
enum hipTextureReadMode { hipReadModeElementType, hipReadModeNormalizedFloat };
struct hipChannelFormatDesc { int x, y, z, w; hipChannelFormatKind f; };
struct hipTextureDesc { hipTextureReadMode readMode; };
struct hipResourceDesc {
  hipResourceType resType;
  union { struct { void* devPtr; hipChannelFormatDesc desc; size_t sizeInBytes; } linear; } res;
};

template <class T> hipChannelFormatDesc hipCreateChannelDesc() { return {}; }
inline hipError_t hipCreateTextureObject(hipTextureObject_t*, const hipResourceDesc*, const hipTextureDesc*, const void*) {
  return __hipUseTextures();
}
inline hipError_t hipDestroyTextureObject(hipTextureObject_t) { return __hipUseTextures(); }
template <class T> __device__ T tex1Dfetch(hipTextureObject_t, int);
template <class T> __device__ void tex1Dfetch(T*, hipTextureObject_t, int);
