// Stencils, convolutions, particles, transforms and small solvers, with their data in registers.
#include <cuda_fp16.h>

#include "kernel.h"
#define FIELDS const float* __restrict__ in, float* __restrict__ out

// A star of radius R on 256 by 256 by 32 points, with a margin of 4. A block marches along z.
template <int R, int Rows, bool Tiled> INLINE void star(FIELDS) {
  constexpr int pitch = 264, plane = pitch * pitch, height = 8 * Rows;
  __shared__ float tile[height + 2 * R][32 + 2 * R];
  int x = threadIdx.x, y = threadIdx.y * Rows;
  int at = (blockIdx.z * 16 + 4) * plane + (blockIdx.y * height + y + 4) * pitch + blockIdx.x * 32 + x + 4;
  float queue[Rows][2 * R + 1];
  EACH(r, Rows) EACH(i, 2 * R) queue[r][i + 1] = in[at + r * pitch + (i - R) * plane];
  for (int z = 0; z < 16; z++, at += plane) {
    EACH(r, Rows) {
      EACH(i, 2 * R) queue[r][i] = queue[r][i + 1];
      queue[r][2 * R] = in[at + r * pitch + R * plane];
    }
    if (Tiled) {
      __syncthreads();
      EACH(r, Rows) {
        tile[y + r + R][x + R] = queue[r][R];
        if (x < R) tile[y + r + R][x] = in[at + r * pitch - R], tile[y + r + R][x + 32 + R] = in[at + r * pitch + 32];
        if (y + r < R) tile[y + r][x + R] = in[at + (r - R) * pitch], tile[y + r + height + R][x + R] = in[at + (r + height) * pitch];
      }
      __syncthreads();
    }
    EACH(r, Rows) {
      auto near = [&](int dy, int dx) { return Tiled ? tile[y + r + R + dy][x + R + dx] : in[at + (r + dy) * pitch + dx]; };
      float sum = queue[r][R];
      UNROLL for (int i = 1; i <= R; i++)
        sum += 0.1f / i * (queue[r][R - i] + queue[r][R + i] + near(-i, 0) + near(i, 0) + near(0, -i) + near(0, i));
      out[at + r * pitch] = sum;
    }
  }
}
KERNEL(star_cached, 256)(FIELDS) { star<4, 1, false>(in, out); }
KERNEL(star_tiled, 256)(FIELDS) { star<4, 1, true>(in, out); }
KERNEL(star_rows, 256)(FIELDS) { star<4, 4, true>(in, out); }
BOUNDED(star_spilt, 256, 6)(FIELDS) { star<4, 4, true>(in, out); }

// Four Jacobi steps at once on 1024 by 1024 points, in tiles of 64 by 64 with their margins.
template <int Rows> INLINE void fused(FIELDS) {
  __shared__ float tile[2][66][66];
  int x = threadIdx.x, y = threadIdx.y * Rows, at = (blockIdx.y * 56 + y) * 1072 + blockIdx.x * 56 + x;
  float own[Rows];
  EACH(r, Rows) own[r] = in[at + r * 1072];
  EACH(step, 4) {
    EACH(r, Rows) tile[step % 2][y + r + 1][x + 1] = own[r];
    __syncthreads();
    float above = tile[step % 2][max(y, 1)][x + 1];
    EACH(r, Rows) {
      float below = r + 1 < Rows ? own[(r + 1) % Rows] : tile[step % 2][min(y + Rows + 1, 64)][x + 1], was = own[r];
      own[r] = 0.25f * (above + below + tile[step % 2][y + r + 1][max(x, 1)] + tile[step % 2][y + r + 1][min(x + 2, 64)]);
      above = was;
    }
  }
  EACH(r, Rows) if (x >= 4 && x < 60 && y + r >= 4 && y + r < 60) out[at + r * 1072] = own[r];
}
KERNEL(jacobi_four, 1024)(FIELDS) { fused<4>(in, out); }
KERNEL(jacobi_sixteen, 256)(FIELDS) { fused<16>(in, out); }

// A 7 by 7 filter over 1024 by 1024 points. Each thread has H by W of them.
template <int H, int W> INLINE void filter(FIELDS, const float* __restrict__ taps) {
  __shared__ float tile[16 * H + 6][16 * W + 8], weights[49];
  int t = threadIdx.y * 16 + threadIdx.x, top = blockIdx.y * 16 * H, left = blockIdx.x * 16 * W;
  if (t < 49) weights[t] = taps[t];
  for (int e = t; e < sizeof tile / 4; e += 256) tile[0][e] = in[(top + e / (16 * W + 8)) * 1032 + left + e % (16 * W + 8)];
  __syncthreads();
  float sum[H][W] = {};
  EACH(i, H + 6) EACH(j, W + 6) {
    float value = tile[threadIdx.y * H + i][threadIdx.x * W + j];
    EACH(r, H) EACH(c, W) if (i >= r && i < r + 7 && j >= c && j < c + 7) sum[r][c] += value * weights[(i - r) * 7 + j - c];
  }
  EACH(r, H) EACH(c, W) out[(top + threadIdx.y * H + r) * 1024 + left + threadIdx.x * W + c] = sum[r][c];
}
KERNEL(filter_column, 256)(FIELDS, const float* taps) { filter<4, 1>(in, out, taps); }
KERNEL(filter_square, 256)(FIELDS, const float* taps) { filter<4, 4>(in, out, taps); }
BOUNDED(filter_spilt, 256, 8)(FIELDS, const float* taps) { filter<4, 4>(in, out, taps); }

#define BODIES const float4* __restrict__ bodies, float4* __restrict__ forces, int sources
template <int Own> INLINE void attract(BODIES) {
  __shared__ float4 tile[128];
  int first = blockIdx.x * 128 * Own + threadIdx.x;
  float4 own[Own], sum[Own] = {};
  EACH(i, Own) own[i] = bodies[first + 128 * i];
  for (int at = 0; at < sources; at += 128) {
    __syncthreads(), tile[threadIdx.x] = bodies[at + threadIdx.x], __syncthreads();
#pragma unroll 4
    for (int j = 0; j < 128; j++) EACH(i, Own) {
      float x = tile[j].x - own[i].x, y = tile[j].y - own[i].y, z = tile[j].z - own[i].z;
      float inverse = rsqrtf(x * x + y * y + z * z + 0.01f), pull = tile[j].w * inverse * inverse * inverse;
      sum[i].x += x * pull, sum[i].y += y * pull, sum[i].z += z * pull;
    }
  }
  EACH(i, Own) forces[first + 128 * i] = sum[i];
}
KERNEL(gravity_two, 128)(BODIES) { attract<2>(bodies, forces, sources); }
KERNEL(gravity_eight, 128)(BODIES) { attract<8>(bodies, forces, sources); }
BOUNDED(gravity_spilt, 128, 10)(BODIES) { attract<8>(bodies, forces, sources); }

// Each thread solves its own system of N equations, by Cholesky's method.
template <int N> INLINE void solve(FIELDS) {
  int t = blockIdx.x * blockDim.x + threadIdx.x, count = gridDim.x * blockDim.x;
  float l[N][N], x[N];
  EACH(i, N) EACH(j, N) if (j <= i) l[i][j] = in[(i * (i + 1) / 2 + j) * count + t] + 20 * (i == j);
  EACH(j, N) {
    l[j][j] = rsqrtf(l[j][j]);
    EACH(i, N) if (i > j) l[i][j] *= l[j][j];
    EACH(i, N) EACH(m, N) if (m > j && m <= i) l[i][m] -= l[i][j] * l[m][j];
  }
  EACH(i, N) { x[i] = 1; EACH(j, N) if (j < i) x[i] -= l[i][j] * x[j]; x[i] *= l[i][i]; }
  UNROLL for (int i = N - 1; i >= 0; i--) { EACH(j, N) if (j > i) x[i] -= l[j][i] * x[j]; x[i] *= l[i][i]; }
  EACH(i, N) out[i * count + t] = x[i];
}
KERNEL(cholesky_free, 128)(FIELDS) { solve<12>(in, out); }
BOUNDED(cholesky_tight, 128, 8)(FIELDS) { solve<12>(in, out); }
BOUNDED(cholesky_spilt, 128, 16)(FIELDS) { solve<12>(in, out); }

// Transforms of R * R points, in two passes of R, whose results are in bit-reversed order.
template <int R> INLINE void butterflies(float2 (&x)[R]) {
  UNROLL for (int half = R / 2; half; half /= 2) EACH(i, R) if (!(i & half)) {
    float c = cospif(float(i % half) / half), s = -sinpif(float(i % half) / half);
    float2 a = x[i], b = x[i | half];
    x[i] = {a.x + b.x, a.y + b.y}, a = {a.x - b.x, a.y - b.y};
    x[i | half] = {a.x * c - a.y * s, a.x * s + a.y * c};
  }
}
template <int R> INLINE void transform(const float2* __restrict__ in, float2* __restrict__ out) {
  __shared__ float2 tile[128 / R][R][R + 1];
  int lane = threadIdx.x % R, group = threadIdx.x / R, first = (blockIdx.x * 128 / R + group) * R * R + lane;
  float2 x[R];
  EACH(i, R) x[i] = in[first + i * R];
  butterflies(x);
  EACH(i, R) {
    float c, s;
    __sincosf(-6.2831853f / (R * R) * lane * (__brev(i) >> 33 - __ffs(R)), &s, &c);
    tile[group][i][lane] = {x[i].x * c - x[i].y * s, x[i].x * s + x[i].y * c};
  }
  __syncwarp();
  EACH(i, R) x[i] = tile[group][lane][i];
  butterflies(x);
  EACH(i, R) out[first + i * R] = x[i];
}
KERNEL(radix_eight, 128)(const float2* in, float2* out) { transform<8>(in, out); }
KERNEL(radix_sixteen, 128)(const float2* in, float2* out) { transform<16>(in, out); }
BOUNDED(radix_spilt, 128, 16)(const float2* in, float2* out) { transform<16>(in, out); }

// Rows of 2048 halves are normalised, and held in registers meanwhile.
template <int Threads> INLINE void normalise(const half* __restrict__ in, half* __restrict__ out) {
  constexpr int pieces = 256 / Threads;
  __shared__ float2 parts[8];
  int t = blockIdx.x * 256 + threadIdx.x, first = t / Threads * 2048 + t % Threads * 8;
  __align__(16) half2 x[pieces][4];
  float sum = 0, squares = 0;
  EACH(i, pieces) as<int4>(x[i]) = as<int4>(in + first + i * Threads * 8);
  EACH(i, pieces) EACH(j, 4) { float2 v = __half22float2(x[i][j]); sum += v.x + v.y, squares += v.x * v.x + v.y * v.y; }
  EACH(i, 5) sum += __shfl_xor_sync(~0u, sum, 1 << i), squares += __shfl_xor_sync(~0u, squares, 1 << i);
  if (Threads > 32) {
    if (t % 32 == 0) parts[threadIdx.x / 32] = {sum, squares};
    __syncthreads(), sum = squares = 0;
    EACH(i, 8) sum += parts[i].x, squares += parts[i].y;
  }
  float mean = sum / 2048, scale = rsqrtf(squares / 2048 - mean * mean);
  EACH(i, pieces) {
    EACH(j, 4) { float2 v = __half22float2(x[i][j]); x[i][j] = __floats2half2_rn((v.x - mean) * scale, (v.y - mean) * scale); }
    as<int4>(out + first + i * Threads * 8) = as<int4>(x[i]);
  }
}
KERNEL(layernorm_block, 256)(const half* in, half* out) { normalise<256>(in, out); }
KERNEL(layernorm_warp, 256)(const half* in, half* out) { normalise<32>(in, out); }
