// HIP's keywords, which mean nothing to a compiler of host code alone.
#pragma once

#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__ 1
#endif

#ifdef __HIP__
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __SIMWARP_BOUNDS(threads, waves, ...) \
  __attribute__((amdgpu_flat_work_group_size(1, threads), amdgpu_waves_per_eu(waves)))
#define __launch_bounds__(...) __SIMWARP_BOUNDS(__VA_ARGS__, 1, )
#else
#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __launch_bounds__(...)
#endif

// The host reaches a managed variable through a pointer. For the device the variable itself moves.
#if defined __HIP__ && !defined __HIP_DEVICE_COMPILE__
#define __managed__ __attribute__((managed))
#else
#define __managed__ __device__
#endif
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))

#define __SIMWARP_DEVICE __device__ __forceinline__
#define __SIMWARP_BOTH __host__ __device__ __forceinline__

#ifdef __cplusplus
namespace __simwarp {
template <bool, class T> struct only_if {};
template <class T> struct only_if<true, T> { using type = T; };
}  // namespace __simwarp
#endif
