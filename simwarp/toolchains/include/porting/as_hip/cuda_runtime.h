// CUDA C++ on HIP. The runtime's names come as macros, from toolchains/porting.py.
#pragma once

#include <hip/hip_runtime.h>

#define __CUDACC__ 1
#ifdef __HIP_DEVICE_COMPILE__
// The first chip with all that HIP has too: shuffles, halves, and atomics on doubles.
#define __CUDA_ARCH__ 600
#endif
#define __grid_constant__

// HIP demands masks of 64 bits. CUDA's full mask stands for the whole wave.
namespace __simwarp {
template <class M> __SIMWARP_DEVICE unsigned long long widened(M mask) {
  return sizeof(M) == 8 ? mask : unsigned(mask) == ~0u ? ~0ull : unsigned(mask);
}
}  // namespace __simwarp
#define __shfl_sync(mask, ...) __shfl_sync(__simwarp::widened(mask), __VA_ARGS__)
#define __shfl_up_sync(mask, ...) __shfl_up_sync(__simwarp::widened(mask), __VA_ARGS__)
#define __shfl_down_sync(mask, ...) __shfl_down_sync(__simwarp::widened(mask), __VA_ARGS__)
#define __shfl_xor_sync(mask, ...) __shfl_xor_sync(__simwarp::widened(mask), __VA_ARGS__)
#define __ballot_sync(mask, ...) __ballot_sync(__simwarp::widened(mask), __VA_ARGS__)
#define __any_sync(mask, ...) __any_sync(__simwarp::widened(mask), __VA_ARGS__)
#define __all_sync(mask, ...) __all_sync(__simwarp::widened(mask), __VA_ARGS__)
#define __match_any_sync(mask, ...) __match_any_sync(__simwarp::widened(mask), __VA_ARGS__)
#define __match_all_sync(mask, ...) __match_all_sync(__simwarp::widened(mask), __VA_ARGS__)
#define __reduce_add_sync(mask, ...) __reduce_add_sync(__simwarp::widened(mask), __VA_ARGS__)
#define __reduce_min_sync(mask, ...) __reduce_min_sync(__simwarp::widened(mask), __VA_ARGS__)
#define __reduce_max_sync(mask, ...) __reduce_max_sync(__simwarp::widened(mask), __VA_ARGS__)
#define __reduce_and_sync(mask, ...) __reduce_and_sync(__simwarp::widened(mask), __VA_ARGS__)
#define __reduce_or_sync(mask, ...) __reduce_or_sync(__simwarp::widened(mask), __VA_ARGS__)
#define __reduce_xor_sync(mask, ...) __reduce_xor_sync(__simwarp::widened(mask), __VA_ARGS__)
