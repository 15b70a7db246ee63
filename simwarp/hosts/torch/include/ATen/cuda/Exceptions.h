// PyTorch's own needs the headers of cuSPARSE and cuSOLVER.
#pragma once
#include <ATen/Context.h>
#include <c10/cuda/CUDAException.h>

#define AT_CUDA_CHECK(call) C10_CUDA_CHECK(call)
#define SIMWARP_CHECK_STATUS(library, call)                               \
  do {                                                                    \
    const int simwarp_status = (call);                                    \
    TORCH_CHECK(!simwarp_status, library " error ", simwarp_status, " from " #call); \
  } while (0)
#define AT_CUDA_DRIVER_CHECK(call) SIMWARP_CHECK_STATUS("CUDA driver", call)
#define TORCH_CUDABLAS_CHECK(call) SIMWARP_CHECK_STATUS("cuBLAS", call)
