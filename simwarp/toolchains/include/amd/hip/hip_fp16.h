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

#define __DIRECTED(end, mode) \
  __SIMWARP_DEVICE __half __float2half_##end(float x) { return __SIMWARP_OP(_Float16, "cvt." mode ".f16.f32", "v"(x)); }
__DIRECTED(rz, "rz") __DIRECTED(rd, "rm") __DIRECTED(ru, "rp")
#undef __DIRECTED

// As in AMD's headers these are plain casts, whatever rounding their names ask for.
#define __CASTS(name, T, end)                                           \
  __SIMWARP_BOTH T __half2##name##_##end(__half x) { return x.data; }   \
  __SIMWARP_BOTH __half __##name##2half_##end(T x) { return x; }
#define __WHOLE(name, T) __CASTS(name, T, rn) __CASTS(name, T, rz) __CASTS(name, T, rd) __CASTS(name, T, ru)
__WHOLE(short, short) __WHOLE(ushort, unsigned short) __WHOLE(int, int) __WHOLE(uint, unsigned)
__WHOLE(ll, long long) __WHOLE(ull, unsigned long long)
#undef __WHOLE
#undef __CASTS
