// A launch that records an event on each side.
#pragma once

#include "hip_runtime.h"

template <class... Parameters, class... Arguments>
void hipExtLaunchKernelGGL(void (*kernel)(Parameters...), dim3 grid, dim3 block, unsigned shared, hipStream_t stream,
                           hipEvent_t start, hipEvent_t stop, unsigned flags, Arguments... arguments) {
  [&](Parameters... values) {
    void* addresses[] = {(void*)&values..., nullptr};
    hipExtLaunchKernel((const void*)kernel, grid, block, addresses, shared, stream, start, stop, flags);
  }(arguments...);
}
