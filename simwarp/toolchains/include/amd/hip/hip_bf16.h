#pragma once

#include "hip_runtime.h"

#define __T __hip_bfloat16
#define __T2 __hip_bfloat162
#define __RAW __hip_bfloat16_raw
#define __NATIVE __bf16
#define __IN(before, after) before##bfloat16##after
#include "simwarp_16_bits.h"

__SIMWARP_BOTH __hip_bfloat162 __bfloat162bfloat162(__hip_bfloat16 x) { return {x, x}; }
__SIMWARP_BOTH __hip_bfloat16 __int2bfloat16_rn(int x) { return x; }
__SIMWARP_BOTH __hip_bfloat16 __uint2bfloat16_rn(unsigned x) { return x; }
__SIMWARP_BOTH int __bfloat162int_rz(__hip_bfloat16 x) { return float(x); }
__SIMWARP_BOTH int __bfloat162int_rn(__hip_bfloat16 x) { return __builtin_rintf(x); }
