#pragma once

#include "hip_runtime.h"

#define __T __half
#define __T2 __half2
#define __RAW __half_raw
#define __NATIVE _Float16
#define __IN(before, after) before##half##after
#include "simwarp_16_bits.h"

using half = __half;
using half2 = __half2;
__SIMWARP_BOTH __half2 __half2half2(__half x) { return {x, x}; }

#define __DIRECTED(end, mode)                                                              \
  __SIMWARP_DEVICE __half __float2half_##end(float x) { return __SIMWARP_OP(_Float16, "cvt." mode ".f16.f32", "v"(x)); } \
  __SIMWARP_DEVICE __half __int2half_##end(int x) { return __float2half_##end(x); }
__DIRECTED(rz, "rz") __DIRECTED(rd, "rm") __DIRECTED(ru, "rp")
#undef __DIRECTED
#define __TO_WHOLE(name, T)                                                     \
  __SIMWARP_DEVICE T __half2##name##_rd(__half x) { return floorf(x); }         \
  __SIMWARP_DEVICE T __half2##name##_ru(__half x) { return ceilf(x); }
#define __BOTH_WAYS(name, T)                                                    \
  __TO_WHOLE(name, T)                                                           \
  __SIMWARP_DEVICE T __half2##name##_rn(__half x) { return rintf(x); }          \
  __SIMWARP_DEVICE T __half2##name##_rz(__half x) { return float(x); }
__TO_WHOLE(int, int) __BOTH_WAYS(uint, unsigned) __BOTH_WAYS(short, short)
__BOTH_WAYS(ushort, unsigned short) __BOTH_WAYS(ll, long long) __BOTH_WAYS(ull, unsigned long long)
#undef __BOTH_WAYS
#undef __TO_WHOLE
__SIMWARP_BOTH __half __short2half_rn(short x) { return x; }
__SIMWARP_BOTH __half __ushort2half_rn(unsigned short x) { return x; }
__SIMWARP_BOTH __half __ll2half_rn(long long x) { return x; }
__SIMWARP_BOTH __half __ull2half_rn(unsigned long long x) { return x; }
