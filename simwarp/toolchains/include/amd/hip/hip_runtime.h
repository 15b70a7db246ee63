// HIP, as simwarp serves it. A compiler of host code alone gets just the runtime.
#pragma once

#include "hip_runtime_api.h"

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_SYMBOL(name) name

#ifdef __cplusplus
#include <algorithm>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#ifdef __GLIBCXX__  // programs rely on what AMD's header brings
#include <chrono>
#include <limits>
#include <thread>
#endif

#include "texture_types.h"
#endif

#ifdef __HIP__
#include <math.h>
#include <stdlib.h>

#include "simwarp_atomics.h"
#include "simwarp_bits.h"
#include "simwarp_threads.h"

#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define hipLaunchKernelGGL(kernel, grid, block, bytes, stream, ...) \
  do { (kernel)<<<(grid), (block), (bytes), (stream)>>>(__VA_ARGS__); } while (0)
#endif
