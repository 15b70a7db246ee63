#pragma once
#include_next <c10/cuda/CUDAException.h>

namespace c10::cuda {

inline void c10_cuda_check_implementation(
    const int32_t status, const char* file, const char* function, const uint32_t line, const bool) {
  if (status != cudaSuccess) {
    (void)cudaGetLastError();
    throw AcceleratorError(
        {function, file, line}, status, str("CUDA error: ", cudaGetErrorString(cudaError_t(status))));
  }
}

}  // namespace c10::cuda
