/* simwarp's header for cuBLAS, in place of NVIDIA's. */
#ifndef CUBLAS_V2_H_
#define CUBLAS_V2_H_
#define CUBLAS_API_H_ /* programs test for it */

#include <cuComplex.h>
#include <stdint.h>
#ifdef __cplusplus
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

/* The library's symbols end in _v2. A program may spell them either way. */
#define SIMWARP_V2(name, ...)            \
  cublasStatus_t name##_v2(__VA_ARGS__); \
  cublasStatus_t name(__VA_ARGS__) __asm__(#name "_v2");

#ifdef __cplusplus
extern "C" {
#endif
#include "simwarp_cublas.h"
#ifdef __cplusplus
}

/* Before CUDA 11, the type to compute in was a cudaDataType. */
static inline cublasComputeType_t simwarp_compute_type(cudaDataType type) {
  switch (type) {
    case CUDA_R_16F: return CUBLAS_COMPUTE_16F;
    case CUDA_R_32I: return CUBLAS_COMPUTE_32I;
    case CUDA_R_32F: case CUDA_C_32F: return CUBLAS_COMPUTE_32F;
    case CUDA_R_64F: case CUDA_C_64F: return CUBLAS_COMPUTE_64F;
    default: return cublasComputeType_t(0);
  }
}

#define SIMWARP_GEMM(In, Out, a, b, c)                                                          \
  cublasHandle_t handle, cublasOperation_t ta, cublasOperation_t tb, int m, int n, int k,       \
      const void *alpha, In A, cudaDataType At, int lda a, In B, cudaDataType Bt, int ldb b,    \
      const void *beta, Out C, cudaDataType Ct, int ldc c, cudaDataType type, cublasGemmAlgo_t algo
#define SIMWARP_AND(...) , __VA_ARGS__

static inline cublasStatus_t cublasGemmEx(SIMWARP_GEMM(const void*, void*, , , )) {
  return cublasGemmEx(handle, ta, tb, m, n, k, alpha, A, At, lda, B, Bt, ldb, beta, C, Ct, ldc,
                      simwarp_compute_type(type), algo);
}

static inline cublasStatus_t cublasGemmBatchedEx(
    SIMWARP_GEMM(const void* const*, void* const*, , , SIMWARP_AND(int count))) {
  return cublasGemmBatchedEx(handle, ta, tb, m, n, k, alpha, A, At, lda, B, Bt, ldb, beta, C, Ct,
                             ldc, count, simwarp_compute_type(type), algo);
}

static inline cublasStatus_t cublasGemmStridedBatchedEx(
    SIMWARP_GEMM(const void*, void*, SIMWARP_AND(long long sa), SIMWARP_AND(long long sb),
                 SIMWARP_AND(long long sc, int count))) {
  return cublasGemmStridedBatchedEx(handle, ta, tb, m, n, k, alpha, A, At, lda, sa, B, Bt, ldb, sb,
                                    beta, C, Ct, ldc, sc, count, simwarp_compute_type(type), algo);
}
#endif
#endif
