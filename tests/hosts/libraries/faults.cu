// Each line that is marked is a finding, and no other is.
#include <cublas_v2.h>
#include <curand.h>

#include <cstdio>

float* fresh(int count, bool is_set = true) {
  float* made;
  cudaMalloc(&made, count * sizeof(float));
  if (is_set) cudaMemset(made, 0, count * sizeof(float));
  return made;
}

int main() {
  const cublasOperation_t N = CUBLAS_OP_N;
  const cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER, upper = CUBLAS_FILL_MODE_UPPER;
  float one = 1, zero = 0, host[16] = {}, *a = fresh(16), *b = fresh(16), *c = fresh(16);
  float *unset = fresh(16, false), *half = fresh(16, false), *freed = fresh(16);
  cudaFree(freed);
  cublasHandle_t h;
  cublasCreate_v2(&h);

  cublasStatus_t status = cublasSgemm(h, N, N, 4, 4, 4, &one, a, 5, b, 4, &zero, c, 4);  // FAULT out-of-bounds
  puts(cublasGetStatusName(status));
  cublasSgemm(h, N, N, 4, 4, 4, &one, a, 3, b, 4, &zero, c, 4);      // FAULT unchecked-error
  cublasSgemm(h, N, N, 4, 4, 4, &one, host, 4, b, 4, &zero, c, 4);   // FAULT out-of-bounds
  cublasSgemm(h, N, N, 4, 4, 4, a, a, 4, b, 4, &zero, c, 4);         // FAULT out-of-bounds
  cublasSgemm(h, N, N, 4, 4, 4, &one, freed, 4, b, 4, &zero, c, 4);  // FAULT use-after-free
  cublasSgemm(h, N, N, 4, 4, 4, &one, c, 4, b, 4, &zero, c, 4);      // FAULT race
  cublasSgemm(h, N, N, 2, 2, 2, &one, c, 4, b, 4, &zero, c + 2, 4);
  cublasSgemmStridedBatched(h, N, N, 2, 2, 2, &one, a, 2, 0, b, 2, 0, &one, c, 2, 0, 2);  // FAULT race
  cublasSgemmStridedBatched(h, N, N, 2, 2, 2, &one, a, 2, 0, b, 2, 0, &one, c, 2, 3, 2);  // FAULT race
  cublasSgemmStridedBatched(h, N, N, 2, 2, 2, &one, a, 2, 0, b, 2, 0, &one, c, 4, 2, 2);
  cublasSsyrk(h, lower, N, 4, 4, &one, c, 4, &zero, c, 4);   // FAULT race
  cublasStrsv(h, lower, N, CUBLAS_DIAG_UNIT, 4, c, 4, c, 1);  // FAULT race
  cublasSaxpy(h, 8, &one, c, 1, c + 1, 1);                   // FAULT race
  cublasSaxpy(h, 8, &one, a, 1, c, 0);                       // FAULT race
  cublasSaxpy(h, 8, &one, c, 1, c, 1);
  cublasSaxpy(h, 8, &one, c, 2, c + 1, 2);
  cublasScopy(h, 8, a, 0, c, 1);
  cublasSgeam(h, N, N, 4, 4, &one, c, 4, &one, b, 4, c, 4);
  cublasSdgmm(h, CUBLAS_SIDE_LEFT, 4, 4, c, 4, a, 1, c, 4);
  cublasStrmm(h, CUBLAS_SIDE_LEFT, lower, N, CUBLAS_DIAG_UNIT, 4, 4, &one, a, 4, c, 4, c, 4);
  cublasSgemm(h, N, N, 4, 4, 4, &one, a, 4, b, 4, &one, fresh(16, false), 4);  // FAULT uninitialized
  cublasSgemm(h, N, N, 4, 4, 4, &one, a, 4, b, 4, &zero, fresh(16, false), 4);
  cublasGemmEx(h, N, N, 4, 4, 4, &one, a, CUDA_R_32F, 4, b, CUDA_R_32F, 4, &zero, c, CUDA_R_32F, 4,
               CUDA_R_32F, CUBLAS_GEMM_DEFAULT);
  const int huge = 1 << 20;
  cublasSger(h, huge, huge, &one, fresh(huge), 1, fresh(huge), 1, c, huge);  // FAULT out-of-bounds
  cublasStrsv(h, lower, N, CUBLAS_DIAG_UNIT, huge, a, huge, b, 1);           // FAULT out-of-bounds
  cublasSscal(h, 2, &one, (float*)((char*)a + 2), 1);  // FAULT misaligned
  cublasScopy(h, 16, unset, 1, c, 1);
  cublasSasum(h, 16, c, 1, host);  // FAULT uninitialized
  cublasSsyrk(h, lower, N, 4, 4, &one, a, 4, &zero, half, 4);
  cublasSsymv(h, lower, 4, &one, half, 4, a, 1, &zero, b, 1);
  cublasSsymv(h, upper, 4, &one, half, 4, a, 1, &zero, b, 1);  // FAULT uninitialized

  cudaStream_t first, second;
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);
  curandGenerator_t random;
  curandCreateGenerator(&random, CURAND_RNG_PSEUDO_DEFAULT);
  curandGenerateUniform(random, a, 17);    // FAULT out-of-bounds
  curandGenerateUniform(random, host, 4);  // FAULT out-of-bounds
  curandGenerateNormal(random, a, 3, 0, 1);  // FAULT unchecked-error
  curandSetStream(random, first);
  cublasSetStream(h, second);
  curandGenerateUniform(random, unset, 16);  // FAULT race
  cublasSaxpy(h, 16, &one, unset, 1, b, 1);  // FAULT race
  cublasSdot(h, 16, b, 1, b, 1, host);       // the host waits for the result
  curandGenerateUniform(random, b, 16);
  cublasDestroy(h);
  cublasSscal(h, 2, &one, a, 1);  // FAULT use-after-free
}
