// HIP, as simwarp serves it.
#pragma once

#include <algorithm>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "hip_runtime_api.h"
#include "simwarp_atomics.h"
#include "simwarp_bits.h"
#include "simwarp_threads.h"

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_SYMBOL(name) name
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define hipLaunchKernelGGL(kernel, grid, block, bytes, stream, ...) \
  do { kernel<<<(grid), (block), (bytes), (stream)>>>(__VA_ARGS__); } while (0)
