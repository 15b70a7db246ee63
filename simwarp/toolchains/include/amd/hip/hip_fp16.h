#pragma once

#include "hip_vector_types.h"

#define __T __half
#define __T2 __half2
#define __NATIVE _Float16
#define __IN(before, after) before##half##after
#include "simwarp_16_bits.h"

using half = __half;
using half2 = __half2;
__SIMWARP_BOTH __half2 __half2half2(__half x) { return {x, x}; }
