// Complex numbers, as pairs.
#pragma once

#include "hip_runtime.h"

#define __COMPLEX(C, T, f, make)                                                                   \
  __SIMWARP_BOTH C make(T x, T y) { return {x, y}; }                                               \
  __SIMWARP_BOTH T hipCreal##f(C a) { return a.x; }                                                \
  __SIMWARP_BOTH T hipCimag##f(C a) { return a.y; }                                                \
  __SIMWARP_BOTH C hipConj##f(C a) { return {a.x, -a.y}; }                                         \
  __SIMWARP_BOTH T hipCsqabs##f(C a) { return a.x * a.x + a.y * a.y; }                             \
  __SIMWARP_BOTH T hipCabs##f(C a) { return sqrt##f(hipCsqabs##f(a)); }                            \
  __SIMWARP_BOTH C hipCadd##f(C a, C b) { return {a.x + b.x, a.y + b.y}; }                         \
  __SIMWARP_BOTH C hipCsub##f(C a, C b) { return {a.x - b.x, a.y - b.y}; }                         \
  __SIMWARP_BOTH C hipCmul##f(C a, C b) { return {a.x * b.x - a.y * b.y, a.y * b.x + a.x * b.y}; } \
  __SIMWARP_BOTH C hipCdiv##f(C a, C b) { return hipCmul##f(a, hipConj##f(b)) / hipCsqabs##f(b); } \
  __SIMWARP_BOTH C hipCfma##f(C a, C b, C c) { return hipCadd##f(hipCmul##f(a, b), c); }
using hipFloatComplex = float2;
using hipDoubleComplex = double2;
using hipComplex = hipFloatComplex;
__COMPLEX(hipFloatComplex, float, f, make_hipFloatComplex)
__COMPLEX(hipDoubleComplex, double, , make_hipDoubleComplex)
#undef __COMPLEX

__SIMWARP_BOTH hipComplex make_hipComplex(float x, float y) { return {x, y}; }
__SIMWARP_BOTH hipFloatComplex hipComplexDoubleToFloat(hipDoubleComplex a) { return {a.x, a.y}; }
__SIMWARP_BOTH hipDoubleComplex hipComplexFloatToDouble(hipFloatComplex a) { return {a.x, a.y}; }
