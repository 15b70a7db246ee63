// The kernels of streaming.py. With its macros, they are OpenCL too.
#ifndef KERNEL
#include <cuda_fp16.h>
#define KERNEL extern "C" __global__ void
#define GLOBAL
#define LOAD_HALF(p, i) __half2float(p[i])
#define STORE_HALF(v, p, i) (p[i] = __float2half(v))
#endif
#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)

KERNEL branches(GLOBAL const float* x, GLOBAL float* y, int n) {
  int i = X;
  if (i >= n) return;
  float v = x[i];
  if (v > 0.5f) y[i] = y[i] * v + 1;
  else y[i] = sqrtf(v) - 2;
}

KERNEL filter(GLOBAL const float* x, GLOBAL float* y, int n) {
  int i = X;
  if (i < n && x[i] > 0.5f) y[i] += x[i];
}

KERNEL sigmoid(GLOBAL const float* x, GLOBAL float* y, int n) {
  int i = X;
  if (i < n) y[i] = 1 / (1 + expf(-x[i]));
}

KERNEL gelu(GLOBAL const float* x, GLOBAL float* y, int n) {
  int i = X;
  if (i < n) {
    float v = 4 * x[i];
    y[i] = 0.5f * v * (1 + tanhf(0.7978846f * (v + 0.044715f * v * v * v)));
  }
}

KERNEL logarithm(GLOBAL const float* x, GLOBAL float* y, int n) {
  int i = X;
  if (i < n) y[i] = logf(x[i] + 1) * rsqrtf(x[i] + 2);
}

KERNEL grid_stride(GLOBAL const float* x, GLOBAL float* y, int n) {
  for (int i = X; i < n; i += gridDim.x * blockDim.x) y[i] += 2 * x[i];
}

KERNEL fours(GLOBAL const float4* x, GLOBAL float4* y, int n) {
  int i = X;
  if (i < n / 4) {
    float4 a = x[i], b = y[i];
    b.x += 2 * a.x, b.y += 2 * a.y, b.z += 2 * a.z, b.w += 2 * a.w;
    y[i] = b;
  }
}

KERNEL four_each(GLOBAL const float* x, GLOBAL float* y, int n) {
  int i = X;
  if (i < n / 4)
    for (int k = 0; k < 4; k++) y[4 * i + k] += x[4 * i + k];
}

KERNEL halves(GLOBAL const half* x, GLOBAL half* y, int n) {
  int i = X;
  if (i < n) STORE_HALF(2 * LOAD_HALF(x, i) + LOAD_HALF(y, i), y, i);
}

KERNEL greyscale(GLOBAL const unsigned char* x, GLOBAL unsigned char* y, int n) {
  int i = X;
  if (i < n) y[i] = (77 * x[3 * i] + 150 * x[3 * i + 1] + 29 * x[3 * i + 2]) >> 8;
}

KERNEL gather(GLOBAL const float* x, GLOBAL float* y, GLOBAL const int* places, int n) {
  int i = X;
  if (i < n) y[i] = x[places[i]];
}

KERNEL transpose(GLOBAL const float* x, GLOBAL float* y, int side) {
  y[X * side + Y] = x[Y * side + X];
}

KERNEL tiled_transpose(GLOBAL const float* x, GLOBAL float* y, int side) {
  __shared__ float tile[32][33];
  int column = blockIdx.x * 32, row = blockIdx.y * 32, t = threadIdx.x;
  for (int j = threadIdx.y; j < 32; j += 8) tile[j][t] = x[(row + j) * side + column + t];
  __syncthreads();
  for (int j = threadIdx.y; j < 32; j += 8) y[(column + j) * side + row + t] = tile[t][j];
}

KERNEL softmax(GLOBAL const float* x, GLOBAL float* y, int side) {
  __shared__ float part[256];
  int t = threadIdx.x, first = blockIdx.x * side;
  float sum = 0;
  for (int j = t; j < side; j += 256) sum += expf(x[first + j]);
  part[t] = sum;
  __syncthreads();
  for (int step = 128; step > 0; step /= 2) {
    if (t < step) part[t] += part[t + step];
    __syncthreads();
  }
  for (int j = t; j < side; j += 256) y[first + j] = expf(x[first + j]) / part[0];
}

KERNEL row_sums(GLOBAL const float* x, GLOBAL float* y, int side) {
  float sum = 0;
  for (int j = 0; j < side; j++) sum += x[X * side + j];
  y[X] = sum;
}
