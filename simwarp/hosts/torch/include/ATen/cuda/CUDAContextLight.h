// PyTorch's own needs the headers of cuSPARSE and cuSOLVER.
#pragma once
#include <c10/core/Allocator.h>
#include <c10/cuda/CUDAStream.h>
#if __has_include(<cublas_v2.h>)
#include <cublas_v2.h>
#endif

namespace at::cuda {

inline int64_t getNumGPUs() { return 1; }
inline bool is_available() { return true; }

inline cudaDeviceProp* getDeviceProperties(c10::DeviceIndex device) {
  static thread_local cudaDeviceProp properties;  // read each time, since the target may change
  C10_CUDA_CHECK(cudaGetDeviceProperties(&properties, device < 0 ? 0 : device));
  return &properties;
}

inline cudaDeviceProp* getCurrentDeviceProperties() { return getDeviceProperties(0); }
inline int warp_size() { return getCurrentDeviceProperties()->warpSize; }

#if __has_include(<cublas_v2.h>)
inline cublasHandle_t getCurrentCUDABlasHandle() {
  static thread_local cublasHandle_t handle = nullptr;
  TORCH_CHECK(handle || cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS, "cublasCreate failed");
  cublasSetStream(handle, c10::cuda::getCurrentCUDAStream());
  return handle;
}
#endif

}  // namespace at::cuda
