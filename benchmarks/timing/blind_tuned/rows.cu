// Normalisations, reductions and products with a vector.
#include <cuda_fp16.h>
#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)
#define UNROLL(i, n) _Pragma("unroll") for (int i = 0; i < (n); ++i)
#define INLINE __device__ __forceinline__

template <int WIDTH = 32> INLINE float warp_sum(float x) {
  for (int d = WIDTH / 2; d; d /= 2) x += __shfl_xor_sync(~0u, x, d);
  return x;
}
template <int THREADS> INLINE float row_sum(float x) {
  __shared__ float part[32];
  x = warp_sum(x);
  if (THREADS == 32) return x;
  __syncthreads();
  if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = x;
  __syncthreads();
  return warp_sum<THREADS / 32>(part[threadIdx.x % (THREADS / 32)]);
}
INLINE float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

// Rows of 2048, held in the registers of T threads.
#define NORM const float4 *__restrict__ x, const float4 *__restrict__ gain, float4 *__restrict__ y
template <int T> INLINE void layernorm(NORM) {
  int t = threadIdx.x % T, at = (blockIdx.x * blockDim.x + threadIdx.x) / T * 512 + t;
  float4 v[512 / T];
  float mean = 0, square = 0;
  UNROLL(i, 512 / T) v[i] = x[at + i * T], mean += v[i].x + v[i].y + v[i].z + v[i].w;
  mean = row_sum<T>(mean) / 2048;
  UNROLL(i, 512 / T) v[i] = {v[i].x - mean, v[i].y - mean, v[i].z - mean, v[i].w - mean}, square += dot(v[i], v[i]);
  float r = rsqrtf(row_sum<T>(square) / 2048 + 1e-5f);
  UNROLL(i, 512 / T) {
    float4 g = gain[t + i * T];
    y[at + i * T] = {v[i].x * r * g.x, v[i].y * r * g.y, v[i].z * r * g.z, v[i].w * r * g.w};
  }
}
KERNEL(256) layernorm_block(NORM) { layernorm<256>(x, gain, y); }
KERNEL(128) layernorm_warp(NORM) { layernorm<32>(x, gain, y); }
KERNEL(128, 8) layernorm_capped(NORM) { layernorm<32>(x, gain, y); }

// Rows of 8192 bounded logits, which need no maximum.
KERNEL(512) softmax_reread(const half2 *__restrict__ x, half2 *__restrict__ y) {
  int at = blockIdx.x * 4096 + threadIdx.x;
  float sum = 0;
#pragma unroll 2
  for (int i = 0; i < 4096; i += 512) sum += __expf(__low2float(x[at + i])) + __expf(__high2float(x[at + i]));
  sum = 1 / row_sum<512>(sum);
#pragma unroll 2
  for (int i = 0; i < 4096; i += 512) {
    float2 v = __half22float2(__ldcs(x + at + i));
    y[at + i] = __floats2half2_rn(__expf(v.x) * sum, __expf(v.y) * sum);
  }
}
KERNEL(256, 4) softmax_packed(const uint4 *__restrict__ x, uint4 *__restrict__ y) {
  int at = blockIdx.x * 1024 + threadIdx.x;
  alignas(16) half2 h[16];
  float2 e[16];
  float sum = 0;
  UNROLL(i, 4) ((uint4 *)h)[i] = x[at + i * 256];
  UNROLL(i, 16) e[i] = {__expf(__low2float(h[i])), __expf(__high2float(h[i]))}, sum += e[i].x + e[i].y;
  sum = 1 / row_sum<256>(sum);
  UNROLL(i, 16) h[i] = __floats2half2_rn(e[i].x * sum, e[i].y * sum);
  UNROLL(i, 4) __stcs(y + at + i * 256, ((uint4 *)h)[i]);
}

KERNEL(256) energy_atomic(const float *__restrict__ x, float *out, int n) {
  float sum = 0;
#pragma unroll 4
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) sum += x[i] * x[i];
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) atomicAdd(out, sum);
}
KERNEL(512, 2) energy_vector(const float4 *__restrict__ x, float *out, int n) {
  float sum[4] = {};
  for (int i = blockIdx.x * 2048 + threadIdx.x; i < n / 4; i += gridDim.x * 2048)
    UNROLL(j, 4) sum[j] += dot(x[i + j * 512], x[i + j * 512]);
  float all = row_sum<512>(sum[0] + sum[1] + sum[2] + sum[3]);
  if (threadIdx.x == 0) atomicAdd(out, all);
}

// Compressed rows, with T lanes to a row.
#define SPMV const int *__restrict__ start, const int *column, const float *value, const float *x, float *y
template <int T> INLINE void spmv(SPMV) {
  int t = blockIdx.x * 256 + threadIdx.x, row = t / T;
  float sum = 0;
  for (int i = start[row] + t % T; i < start[row + 1]; i += T) sum += value[i] * __ldg(x + column[i]);
  sum = warp_sum<T>(sum);
  if (t % T == 0) y[row] = sum;
}
KERNEL(256) spmv_pair(SPMV) { spmv<2>(start, column, value, x, y); }
KERNEL(256, 8) spmv_subwarp(SPMV) { spmv<8>(start, column, value, x, y); }
KERNEL(256) spmv_stream(SPMV) {
  __shared__ float product[64 * 48];  // No row has more than 48 entries.
  int t = threadIdx.x, row = blockIdx.x * 64 + t / 4, first = start[blockIdx.x * 64];
  int count = start[blockIdx.x * 64 + 64] - first;
#pragma unroll 4
  for (int i = t; i < count; i += 256) product[i] = __ldcs(value + first + i) * __ldg(x + __ldcs(column + first + i));
  __syncthreads();
  float sum = 0;
  for (int i = start[row] + t % 4; i < start[row + 1]; i += 4) sum += product[i - first];
  sum = warp_sum<4>(sum);
  if (t % 4 == 0) y[row] = sum;
}

// Rows of 4096 weights of four bits, times bytes. A warp has R rows.
#define GEMV const uint4 *__restrict__ w, const int4 *__restrict__ x, float *y
template <int R> INLINE void gemv4(GEMV) {
  int lane = threadIdx.x % 32, row = (blockIdx.x * 4 + threadIdx.x / 32) * R, sum[R] = {};
  UNROLL(i, 4) {
    int4 low = x[i * 32 + lane], high = x[128 + i * 32 + lane];
    UNROLL(r, R) {
      uint4 v = __ldcs(w + (row + r) * 128 + i * 32 + lane);
      UNROLL(j, 4) {
        sum[r] = __dp4a(int((&v.x)[j] & 0x0f0f0f0f), (&low.x)[j], sum[r]);
        sum[r] = __dp4a(int((&v.x)[j] >> 4 & 0x0f0f0f0f), (&high.x)[j], sum[r]);
      }
    }
  }
  UNROLL(r, R) {
    int all = __reduce_add_sync(~0u, sum[r]);
    if (lane == r) y[row + r] = all / 1024.f;
  }
}
KERNEL(128) gemv4_one(GEMV) { gemv4<1>(w, x, y); }
KERNEL(128, 4) gemv4_four(GEMV) { gemv4<4>(w, x, y); }
