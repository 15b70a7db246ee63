// HIP's older bfloat16, which computes in float.
#pragma once

#include "hip_runtime.h"

struct hip_bfloat16 {
  unsigned short data;
  hip_bfloat16() = default;
  explicit __SIMWARP_BOTH hip_bfloat16(float x) : data(__builtin_bit_cast(unsigned short, __bf16(x))) {}
  static __SIMWARP_BOTH hip_bfloat16 round_to_bfloat16(float x) { return hip_bfloat16(x); }
  __SIMWARP_BOTH operator float() const { return __builtin_bit_cast(float, unsigned(data) << 16); }
  __SIMWARP_BOTH hip_bfloat16& operator=(float x) { return *this = hip_bfloat16(x); }
};

#define __ARITHMETIC(o)                                                        \
  __SIMWARP_BOTH hip_bfloat16 operator o(hip_bfloat16 a, hip_bfloat16 b) {     \
    return hip_bfloat16(float(a) o float(b));                                  \
  }                                                                            \
  __SIMWARP_BOTH hip_bfloat16& operator o##=(hip_bfloat16& a, hip_bfloat16 b) { return a = a o b; }
__ARITHMETIC(+) __ARITHMETIC(-) __ARITHMETIC(*) __ARITHMETIC(/)
#undef __ARITHMETIC
__SIMWARP_BOTH hip_bfloat16 operator-(hip_bfloat16 a) { return a.data ^= 0x8000, a; }
