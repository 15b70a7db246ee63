/* cuBLAS's types and functions, in plain C. The stand-in library is made from this. */
#include <cuda_runtime_api.h>
#include <library_types.h>

#define CUBLAS_VER_MAJOR 13
#define CUBLAS_VER_MINOR 0
#define CUBLAS_VER_PATCH 0
#define CUBLAS_VER_BUILD 0
#define CUBLAS_VERSION (CUBLAS_VER_MAJOR * 10000 + CUBLAS_VER_MINOR * 100 + CUBLAS_VER_PATCH)

#ifndef SIMWARP_V2
#define SIMWARP_V2(name, ...) cublasStatus_t name##_v2(__VA_ARGS__);
#endif

struct __half;
typedef struct cublasContext* cublasHandle_t;
typedef cudaDataType cublasDataType_t;
typedef enum {
  CUBLAS_STATUS_SUCCESS = 0, CUBLAS_STATUS_NOT_INITIALIZED = 1, CUBLAS_STATUS_ALLOC_FAILED = 3,
  CUBLAS_STATUS_INVALID_VALUE = 7, CUBLAS_STATUS_ARCH_MISMATCH = 8,
  CUBLAS_STATUS_MAPPING_ERROR = 11, CUBLAS_STATUS_EXECUTION_FAILED = 13,
  CUBLAS_STATUS_INTERNAL_ERROR = 14, CUBLAS_STATUS_NOT_SUPPORTED = 15,
  CUBLAS_STATUS_LICENSE_ERROR = 16
} cublasStatus_t;
typedef enum {
  CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C, CUBLAS_OP_HERMITAN = 2, CUBLAS_OP_CONJG
} cublasOperation_t;
typedef enum {
  CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER, CUBLAS_FILL_MODE_FULL
} cublasFillMode_t;
typedef enum {
  CUBLAS_DIAG_NON_UNIT, CUBLAS_DIAG_UNIT
} cublasDiagType_t;
typedef enum {
  CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT
} cublasSideMode_t;
typedef enum {
  CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE
} cublasPointerMode_t;
typedef enum {
  CUBLAS_ATOMICS_NOT_ALLOWED, CUBLAS_ATOMICS_ALLOWED
} cublasAtomicsMode_t;
typedef enum {
  CUBLAS_DEFAULT_MATH, CUBLAS_TENSOR_OP_MATH, CUBLAS_PEDANTIC_MATH, CUBLAS_TF32_TENSOR_OP_MATH,
  CUBLAS_FP32_EMULATED_BF16X9_MATH, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16
} cublasMath_t;
typedef enum {
  CUBLAS_COMPUTE_16F = 64, CUBLAS_COMPUTE_16F_PEDANTIC, CUBLAS_COMPUTE_32F = 68,
  CUBLAS_COMPUTE_32F_PEDANTIC, CUBLAS_COMPUTE_64F, CUBLAS_COMPUTE_64F_PEDANTIC, CUBLAS_COMPUTE_32I,
  CUBLAS_COMPUTE_32I_PEDANTIC, CUBLAS_COMPUTE_32F_FAST_16F, CUBLAS_COMPUTE_32F_FAST_16BF,
  CUBLAS_COMPUTE_32F_FAST_TF32 = 77, CUBLAS_COMPUTE_32F_EMULATED_16BFX9
} cublasComputeType_t;
typedef enum {
  CUBLAS_GEMM_DEFAULT = -1, CUBLAS_GEMM_DFALT = -1, CUBLAS_GEMM_ALGO0, CUBLAS_GEMM_ALGO1,
  CUBLAS_GEMM_ALGO2, CUBLAS_GEMM_ALGO3, CUBLAS_GEMM_ALGO4, CUBLAS_GEMM_ALGO5, CUBLAS_GEMM_ALGO6,
  CUBLAS_GEMM_ALGO7, CUBLAS_GEMM_ALGO8, CUBLAS_GEMM_ALGO9, CUBLAS_GEMM_ALGO10, CUBLAS_GEMM_ALGO11,
  CUBLAS_GEMM_ALGO12, CUBLAS_GEMM_ALGO13, CUBLAS_GEMM_ALGO14, CUBLAS_GEMM_ALGO15,
  CUBLAS_GEMM_ALGO16, CUBLAS_GEMM_ALGO17, CUBLAS_GEMM_ALGO18, CUBLAS_GEMM_ALGO19,
  CUBLAS_GEMM_ALGO20, CUBLAS_GEMM_ALGO21, CUBLAS_GEMM_ALGO22, CUBLAS_GEMM_ALGO23,
  CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99, CUBLAS_GEMM_DFALT_TENSOR_OP = 99, CUBLAS_GEMM_ALGO0_TENSOR_OP,
  CUBLAS_GEMM_ALGO1_TENSOR_OP, CUBLAS_GEMM_ALGO2_TENSOR_OP, CUBLAS_GEMM_ALGO3_TENSOR_OP,
  CUBLAS_GEMM_ALGO4_TENSOR_OP, CUBLAS_GEMM_ALGO5_TENSOR_OP, CUBLAS_GEMM_ALGO6_TENSOR_OP,
  CUBLAS_GEMM_ALGO7_TENSOR_OP, CUBLAS_GEMM_ALGO8_TENSOR_OP, CUBLAS_GEMM_ALGO9_TENSOR_OP,
  CUBLAS_GEMM_ALGO10_TENSOR_OP, CUBLAS_GEMM_ALGO11_TENSOR_OP, CUBLAS_GEMM_ALGO12_TENSOR_OP,
  CUBLAS_GEMM_ALGO13_TENSOR_OP, CUBLAS_GEMM_ALGO14_TENSOR_OP, CUBLAS_GEMM_ALGO15_TENSOR_OP,
  CUBLAS_GEMM_AUTOTUNE = 999
} cublasGemmAlgo_t;

SIMWARP_V2(cublasCreate, cublasHandle_t*)
SIMWARP_V2(cublasDestroy, cublasHandle_t)
const char* cublasGetStatusName(cublasStatus_t);
const char* cublasGetStatusString(cublasStatus_t);
cublasStatus_t cublasGetProperty(libraryPropertyType, int*);
SIMWARP_V2(cublasGetVersion, cublasHandle_t, int*)
SIMWARP_V2(cublasSetStream, cublasHandle_t, cudaStream_t)
SIMWARP_V2(cublasGetStream, cublasHandle_t, cudaStream_t*)
SIMWARP_V2(cublasSetPointerMode, cublasHandle_t, cublasPointerMode_t)
SIMWARP_V2(cublasGetPointerMode, cublasHandle_t, cublasPointerMode_t*)
SIMWARP_V2(cublasSetWorkspace, cublasHandle_t, void*, size_t)
cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t);
cublasStatus_t cublasGetMathMode(cublasHandle_t, cublasMath_t*);
cublasStatus_t cublasSetAtomicsMode(cublasHandle_t, cublasAtomicsMode_t);
cublasStatus_t cublasGetAtomicsMode(cublasHandle_t, cublasAtomicsMode_t*);
cublasStatus_t cublasSetSmCountTarget(cublasHandle_t, int);
cublasStatus_t cublasGetSmCountTarget(cublasHandle_t, int*);
cublasStatus_t cublasSetVector(int, int, const void*, int, void*, int);
cublasStatus_t cublasSetVectorAsync(int, int, const void*, int, void*, int, cudaStream_t);
cublasStatus_t cublasSetMatrix(int, int, int, const void*, int, void*, int);
cublasStatus_t cublasSetMatrixAsync(int, int, int, const void*, int, void*, int, cudaStream_t);
cublasStatus_t cublasGetVector(int, int, const void*, int, void*, int);
cublasStatus_t cublasGetVectorAsync(int, int, const void*, int, void*, int, cudaStream_t);
cublasStatus_t cublasGetMatrix(int, int, int, const void*, int, void*, int);
cublasStatus_t cublasGetMatrixAsync(int, int, int, const void*, int, void*, int, cudaStream_t);

/* X and x are the letter of the element T. R is its real part, whose letter is r. XR begins the
   name of a function from T to R. */
#define SIMWARP_BATCHED(X, T)                                                                  \
  cublasStatus_t cublas##X##gemmBatched(cublasHandle_t, cublasOperation_t, cublasOperation_t,  \
     int, int, int, const T*, const T* const*, int, const T* const*, int, const T*, T* const*, \
     int, int);                                                                                \
  cublasStatus_t cublas##X##gemmStridedBatched(cublasHandle_t, cublasOperation_t,              \
     cublasOperation_t, int, int, int, const T*, const T*, int, long long, const T*, int, long \
     long, const T*, T*, int, long long, int);

#define SIMWARP_EVERY(X, x, XR, T, R)                                                            \
  SIMWARP_V2(cublasI##x##amax, cublasHandle_t, int, const T*, int, int*)                         \
  SIMWARP_V2(cublasI##x##amin, cublasHandle_t, int, const T*, int, int*)                         \
  SIMWARP_V2(cublas##XR##asum, cublasHandle_t, int, const T*, int, R*)                           \
  SIMWARP_V2(cublas##XR##nrm2, cublasHandle_t, int, const T*, int, R*)                           \
  SIMWARP_V2(cublas##X##axpy, cublasHandle_t, int, const T*, const T*, int, T*, int)             \
  SIMWARP_V2(cublas##X##copy, cublasHandle_t, int, const T*, int, T*, int)                       \
  SIMWARP_V2(cublas##X##swap, cublasHandle_t, int, T*, int, T*, int)                             \
  SIMWARP_V2(cublas##X##scal, cublasHandle_t, int, const T*, T*, int)                            \
  SIMWARP_V2(cublas##X##rot, cublasHandle_t, int, T*, int, T*, int, const R*, const T*)          \
  SIMWARP_V2(cublas##X##rotg, cublasHandle_t, T*, T*, R*, T*)                                    \
  SIMWARP_V2(cublas##X##gemv, cublasHandle_t, cublasOperation_t, int, int, const T*, const T*,   \
     int, const T*, int, const T*, T*, int)                                                      \
  cublasStatus_t cublas##X##gemvBatched(cublasHandle_t, cublasOperation_t, int, int, const T*,   \
     const T* const*, int, const T* const*, int, const T*, T* const*, int, int);                 \
  cublasStatus_t cublas##X##gemvStridedBatched(cublasHandle_t, cublasOperation_t, int, int,      \
     const T*, const T*, int, long long, const T*, int, long long, const T*, T*, int, long long, \
     int);                                                                                       \
  SIMWARP_V2(cublas##X##gbmv, cublasHandle_t, cublasOperation_t, int, int, int, int, const T*,   \
     const T*, int, const T*, int, const T*, T*, int)                                            \
  SIMWARP_V2(cublas##X##symv, cublasHandle_t, cublasFillMode_t, int, const T*, const T*, int,    \
     const T*, int, const T*, T*, int)                                                           \
  SIMWARP_V2(cublas##X##syr, cublasHandle_t, cublasFillMode_t, int, const T*, const T*, int, T*, \
     int)                                                                                        \
  SIMWARP_V2(cublas##X##syr2, cublasHandle_t, cublasFillMode_t, int, const T*, const T*, int,    \
     const T*, int, T*, int)                                                                     \
  SIMWARP_V2(cublas##X##trmv, cublasHandle_t, cublasFillMode_t, cublasOperation_t,               \
     cublasDiagType_t, int, const T*, int, T*, int)                                              \
  SIMWARP_V2(cublas##X##trsv, cublasHandle_t, cublasFillMode_t, cublasOperation_t,               \
     cublasDiagType_t, int, const T*, int, T*, int)                                              \
  SIMWARP_V2(cublas##X##tbmv, cublasHandle_t, cublasFillMode_t, cublasOperation_t,               \
     cublasDiagType_t, int, int, const T*, int, T*, int)                                         \
  SIMWARP_V2(cublas##X##tbsv, cublasHandle_t, cublasFillMode_t, cublasOperation_t,               \
     cublasDiagType_t, int, int, const T*, int, T*, int)                                         \
  SIMWARP_V2(cublas##X##tpmv, cublasHandle_t, cublasFillMode_t, cublasOperation_t,               \
     cublasDiagType_t, int, const T*, T*, int)                                                   \
  SIMWARP_V2(cublas##X##tpsv, cublasHandle_t, cublasFillMode_t, cublasOperation_t,               \
     cublasDiagType_t, int, const T*, T*, int)                                                   \
  SIMWARP_V2(cublas##X##gemm, cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int,    \
     int, const T*, const T*, int, const T*, int, const T*, T*, int)                             \
  SIMWARP_V2(cublas##X##symm, cublasHandle_t, cublasSideMode_t, cublasFillMode_t, int, int,      \
     const T*, const T*, int, const T*, int, const T*, T*, int)                                  \
  SIMWARP_V2(cublas##X##syrk, cublasHandle_t, cublasFillMode_t, cublasOperation_t, int, int,     \
     const T*, const T*, int, const T*, T*, int)                                                 \
  SIMWARP_V2(cublas##X##syr2k, cublasHandle_t, cublasFillMode_t, cublasOperation_t, int, int,    \
     const T*, const T*, int, const T*, int, const T*, T*, int)                                  \
  SIMWARP_V2(cublas##X##trmm, cublasHandle_t, cublasSideMode_t, cublasFillMode_t,                \
     cublasOperation_t, cublasDiagType_t, int, int, const T*, const T*, int, const T*, int, T*,  \
     int)                                                                                        \
  SIMWARP_V2(cublas##X##trsm, cublasHandle_t, cublasSideMode_t, cublasFillMode_t,                \
     cublasOperation_t, cublasDiagType_t, int, int, const T*, const T*, int, T*, int)            \
  cublasStatus_t cublas##X##trsmBatched(cublasHandle_t, cublasSideMode_t, cublasFillMode_t,      \
     cublasOperation_t, cublasDiagType_t, int, int, const T*, const T* const*, int, T* const*,   \
     int, int);                                                                                  \
  cublasStatus_t cublas##X##geam(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, \
     const T*, const T*, int, const T*, const T*, int, T*, int);                                 \
  cublasStatus_t cublas##X##dgmm(cublasHandle_t, cublasSideMode_t, int, int, const T*, int,      \
     const T*, int, T*, int);                                                                    \
  cublasStatus_t cublas##X##getrfBatched(cublasHandle_t, int, T* const*, int, int*, int*, int);  \
  cublasStatus_t cublas##X##getrsBatched(cublasHandle_t, cublasOperation_t, int, int, const T*   \
     const*, int, const int*, T* const*, int, int*, int);                                        \
  cublasStatus_t cublas##X##getriBatched(cublasHandle_t, int, const T* const*, int, const int*,  \
     T* const*, int, int*, int);                                                                 \
  cublasStatus_t cublas##X##matinvBatched(cublasHandle_t, int, const T* const*, int, T* const*,  \
     int, int*, int);                                                                            \
  cublasStatus_t cublas##X##geqrfBatched(cublasHandle_t, int, int, T* const*, int, T* const*,    \
     int*, int);                                                                                 \
  cublasStatus_t cublas##X##gelsBatched(cublasHandle_t, cublasOperation_t, int, int, int, T*     \
     const*, int, T* const*, int, int*, int*, int);                                              \
  SIMWARP_BATCHED(X, T)

#define SIMWARP_REAL(X, x, T)                                                                    \
  SIMWARP_V2(cublas##X##dot, cublasHandle_t, int, const T*, int, const T*, int, T*)              \
  SIMWARP_V2(cublas##X##rotm, cublasHandle_t, int, T*, int, T*, int, const T*)                   \
  SIMWARP_V2(cublas##X##rotmg, cublasHandle_t, T*, T*, T*, const T*, T*)                         \
  SIMWARP_V2(cublas##X##ger, cublasHandle_t, int, int, const T*, const T*, int, const T*, int,   \
     T*, int)                                                                                    \
  SIMWARP_V2(cublas##X##sbmv, cublasHandle_t, cublasFillMode_t, int, int, const T*, const T*,    \
     int, const T*, int, const T*, T*, int)                                                      \
  SIMWARP_V2(cublas##X##spmv, cublasHandle_t, cublasFillMode_t, int, const T*, const T*, const   \
     T*, int, const T*, T*, int)                                                                 \
  SIMWARP_V2(cublas##X##spr, cublasHandle_t, cublasFillMode_t, int, const T*, const T*, int, T*) \
  SIMWARP_V2(cublas##X##spr2, cublasHandle_t, cublasFillMode_t, int, const T*, const T*, int,    \
     const T*, int, T*)                                                                          \
  SIMWARP_EVERY(X, x, X, T, T)

#define SIMWARP_COMPLEX(X, x, XR, r, T, R)                                                       \
  SIMWARP_V2(cublas##X##dotu, cublasHandle_t, int, const T*, int, const T*, int, T*)             \
  SIMWARP_V2(cublas##X##dotc, cublasHandle_t, int, const T*, int, const T*, int, T*)             \
  SIMWARP_V2(cublas##X##r##scal, cublasHandle_t, int, const R*, T*, int)                         \
  SIMWARP_V2(cublas##X##r##rot, cublasHandle_t, int, T*, int, T*, int, const R*, const R*)       \
  SIMWARP_V2(cublas##X##geru, cublasHandle_t, int, int, const T*, const T*, int, const T*, int,  \
     T*, int)                                                                                    \
  SIMWARP_V2(cublas##X##gerc, cublasHandle_t, int, int, const T*, const T*, int, const T*, int,  \
     T*, int)                                                                                    \
  SIMWARP_V2(cublas##X##hemv, cublasHandle_t, cublasFillMode_t, int, const T*, const T*, int,    \
     const T*, int, const T*, T*, int)                                                           \
  SIMWARP_V2(cublas##X##her, cublasHandle_t, cublasFillMode_t, int, const R*, const T*, int, T*, \
     int)                                                                                        \
  SIMWARP_V2(cublas##X##her2, cublasHandle_t, cublasFillMode_t, int, const T*, const T*, int,    \
     const T*, int, T*, int)                                                                     \
  SIMWARP_V2(cublas##X##hbmv, cublasHandle_t, cublasFillMode_t, int, int, const T*, const T*,    \
     int, const T*, int, const T*, T*, int)                                                      \
  SIMWARP_V2(cublas##X##hpmv, cublasHandle_t, cublasFillMode_t, int, const T*, const T*, const   \
     T*, int, const T*, T*, int)                                                                 \
  SIMWARP_V2(cublas##X##hpr, cublasHandle_t, cublasFillMode_t, int, const R*, const T*, int, T*) \
  SIMWARP_V2(cublas##X##hpr2, cublasHandle_t, cublasFillMode_t, int, const T*, const T*, int,    \
     const T*, int, T*)                                                                          \
  cublasStatus_t cublas##X##gemm3m(cublasHandle_t, cublasOperation_t, cublasOperation_t, int,    \
     int, int, const T*, const T*, int, const T*, int, const T*, T*, int);                       \
  SIMWARP_V2(cublas##X##hemm, cublasHandle_t, cublasSideMode_t, cublasFillMode_t, int, int,      \
     const T*, const T*, int, const T*, int, const T*, T*, int)                                  \
  SIMWARP_V2(cublas##X##herk, cublasHandle_t, cublasFillMode_t, cublasOperation_t, int, int,     \
     const R*, const T*, int, const R*, T*, int)                                                 \
  SIMWARP_V2(cublas##X##her2k, cublasHandle_t, cublasFillMode_t, cublasOperation_t, int, int,    \
     const T*, const T*, int, const T*, int, const R*, T*, int)                                  \
  SIMWARP_EVERY(X, x, XR, T, R)

SIMWARP_REAL(S, s, float)
SIMWARP_REAL(D, d, double)
SIMWARP_COMPLEX(C, c, Sc, s, float2, float)
SIMWARP_COMPLEX(Z, z, Dz, d, double2, double)
SIMWARP_BATCHED(H, struct __half)
cublasStatus_t cublasHgemm(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
    const struct __half*, const struct __half*, int, const struct __half*, int, const struct
    __half*, struct __half*, int);
cublasStatus_t cublasSgemmEx(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
    const float*, const void*, cudaDataType, int, const void*, cudaDataType, int, const float*,
    void*, cudaDataType, int);
cublasStatus_t cublasCgemmEx(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
    const float2*, const void*, cudaDataType, int, const void*, cudaDataType, int, const float2*,
    void*, cudaDataType, int);
cublasStatus_t cublasGemmEx(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
    const void*, const void*, cudaDataType, int, const void*, cudaDataType, int, const void*, void*,
    cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);
cublasStatus_t cublasGemmBatchedEx(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int,
    int, const void*, const void* const*, cudaDataType, int, const void* const*, cudaDataType, int,
    const void*, void* const*, cudaDataType, int, int, cublasComputeType_t, cublasGemmAlgo_t);
cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t, cublasOperation_t, cublasOperation_t, int,
    int, int, const void*, const void*, cudaDataType, int, long long, const void*, cudaDataType,
    int, long long, const void*, void*, cudaDataType, int, long long, int, cublasComputeType_t,
    cublasGemmAlgo_t);
cublasStatus_t cublasAxpyEx(cublasHandle_t, int, const void*, cudaDataType, const void*,
    cudaDataType, int, void*, cudaDataType, int, cudaDataType);
cublasStatus_t cublasScalEx(cublasHandle_t, int, const void*, cudaDataType, void*, cudaDataType,
    int, cudaDataType);
cublasStatus_t cublasDotEx(cublasHandle_t, int, const void*, cudaDataType, int, const void*,
    cudaDataType, int, void*, cudaDataType, cudaDataType);
cublasStatus_t cublasNrm2Ex(cublasHandle_t, int, const void*, cudaDataType, int, void*,
    cudaDataType, cudaDataType);
