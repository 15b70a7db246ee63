// What comes before every Ascend C source: its keywords, types and built-in variables.
#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>

#include "hip/hip_vector_types.h"
#include "hip/simwarp_bits.h"

#undef __HIP_PLATFORM_AMD__
#ifdef __HIP_DEVICE_COMPILE__
#define __NPU_ARCH__ 3510
#endif

// These mean different things in different places, so each use gets a macro of its own. See
// toolchains/qualifiers.py.
#define __SIMWARP_JOIN(word, number) word##number
#define __SIMWARP_USE(word, number) __SIMWARP_JOIN(word, number)
#define __ubuf__ __SIMWARP_USE(__simwarp_ubuf_, __COUNTER__)
#define __aicore__ __SIMWARP_USE(__simwarp_aicore_, __COUNTER__)
#define __gm__
#define __vector__
#define __simt_vf__ __device__
#define __simt_callee__ __device__
#define __callee__ __device__
#undef __launch_bounds__
#define __launch_bounds__(threads) __SIMWARP_USE(__simwarp_bound_, __COUNTER__)(threads)
#define __SIMWARP_BOUND(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#define __SIMWARP_NO_BOUND(threads)

#define __SIMWARP_QUOTED(...) #__VA_ARGS__
#define __SIMWARP_SIMD(name) _Pragma(__SIMWARP_QUOTED(GCC error \
  #name " is SIMD code, which is not supported: simwarp runs only the SIMT part of Ascend C"))
#define __simd_vf__ __SIMWARP_SIMD(__simd_vf__)
#define __simd_callee__ __SIMWARP_SIMD(__simd_callee__)
#define __cube__ __SIMWARP_SIMD(__cube__)
#define __mix__(...) __SIMWARP_SIMD(__mix__)
#define __cbuf__ __SIMWARP_SIMD(__cbuf__)
#define __ca__ __SIMWARP_SIMD(__ca__)
#define __cb__ __SIMWARP_SIMD(__cb__)
#define __cc__ __SIMWARP_SIMD(__cc__)

#define __SIMWARP_SPECIAL(name) ({ unsigned __r; asm("; simwarp " name : "=v"(__r)); __r; })
#define __AXIS(axis, name)                            \
  __declspec(property(get = __##axis)) unsigned axis; \
  static __SIMWARP_DEVICE unsigned __##axis() { return __SIMWARP_SPECIAL(name "." #axis); }
#define __INDEX(variable, name)                                              \
  struct __simwarp_##variable {                                              \
    __AXIS(x, name) __AXIS(y, name) __AXIS(z, name)                          \
    __SIMWARP_DEVICE operator dim3() const { return {__x(), __y(), __z()}; } \
  };                                                                         \
  static constexpr __simwarp_##variable variable{};
__INDEX(threadIdx, "tid") __INDEX(blockIdx, "ctaid") __INDEX(blockDim, "ntid") __INDEX(gridDim, "nctaid")
#undef __INDEX
#undef __AXIS
static constexpr int32_t warpSize = 32;
static __SIMWARP_DEVICE uint64_t clock() { return __builtin_readcyclecounter(); }

#include "simwarp_launches.h"
#include "simwarp_numbers.h"
#include "simwarp_warps.h"
#include "simwarp_memory.h"
