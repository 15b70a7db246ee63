// A kernel checked against cuBLAS, as matmul exercises do. Whole numbers keep every sum exact.
// nvcc: -lcublas
#include <cublas_v2.h>
#include <cuda_fp16.h>

#include "common.h"

__global__ void naive(const float* a, const float* b, float* c, int m, int n, int k) {
  int row = blockIdx.y * 16 + threadIdx.y, column = blockIdx.x * 16 + threadIdx.x;
  if (row >= m || column >= n) return;
  float sum = 0;
  for (int i = 0; i < k; i++) sum += a[row * k + i] * b[i * n + column];
  c[row * n + column] = sum;
}

int main() {
  const int m = 50, n = 70, k = 33;
  float *a = upload(sample<float>(m * k, 7, 9, 4)), *b = upload(sample<float>(k * n, 8, 9, 4));
  __half *ha = upload(sample<__half>(m * k, 7, 9, 4)), *hb = upload(sample<__half>(k * n, 8, 9, 4));
  float *c = upload(std::vector<float>(m * n)), one = 1, zero = 0, dot;
  naive<<<dim3(5, 4), dim3(16, 16)>>>(a, b, c, m, n, k);
  show_device("kernel", c, m * n);
  cublasHandle_t handle;
  int major;
  printf("create %d\n", cublasCreate(&handle));
  cublasGetProperty(MAJOR_VERSION, &major);
  printf("library and header agree: %d\n", major == CUBLAS_VER_MAJOR);
  cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, n, a, k, &one, c, n);
  show_device("twice", c, m * n);
  cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, hb, CUDA_R_16F, n, ha, CUDA_R_16F, k, &zero, c,
               CUDA_R_32F, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  cublasSdot(handle, m * n, c, 1, c, 1, &dot);
  printf("dot %.0f\n", dot);
  cublasDestroy(handle);
}
