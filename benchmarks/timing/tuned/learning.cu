// Layers of neural networks: products in tiles for each warp, convolutions and attention.
#include <cuda_fp16.h>

#include "kernel.h"
#define FACTORS const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int n, int k

// A warp has WM by WN results, and a lane has pieces of 4 by 4 that are 16 rows and 32 columns apart.
template <int BM, int BN, int BK, int WM, int WN> INLINE void by_warps(FACTORS) {
  constexpr int threads = BM / WM * BN / WN * 32, M = WM / 4, N = WN / 8;
  __shared__ __align__(16) float sa[BK][BM], sb[BK][BN];
  int t = threadIdx.x, top = t / 32 / (BN / WN) * WM + t % 32 / 8 * 4, left = t / 32 % (BN / WN) * WN + t % 8 * 4;
  a += blockIdx.y * BM * k, b += blockIdx.x * BN, c += (blockIdx.y * BM + top) * n + blockIdx.x * BN + left;
  __align__(16) float sum[M][N] = {}, x[M], y[N];
  for (int at = 0; at < k; at += BK, a += BK, b += BK * n) {
    for (int e = 0; e < BM * BK / 4; e += threads) {
      int row = (e + t) / (BK / 4), column = (e + t) % (BK / 4) * 4;
      float4 v = as<float4>(a + row * k + column);
      sa[column][row] = v.x, sa[column + 1][row] = v.y, sa[column + 2][row] = v.z, sa[column + 3][row] = v.w;
    }
    for (int e = 0; e < BN * BK / 4; e += threads)
      as<float4>(sb[0] + 4 * (e + t)) = as<float4>(b + (e + t) / (BN / 4) * n + (e + t) % (BN / 4) * 4);
    __syncthreads();
    for (int d = 0; d < BK; d++) {
      EACH(i, M) x[i] = sa[d][top + i / 4 * 16 + i % 4];
      EACH(j, N) y[j] = sb[d][left + j / 4 * 32 + j % 4];
      EACH(i, M) EACH(j, N) sum[i][j] += x[i] * y[j];
    }
    __syncthreads();
  }
  EACH(i, M) EACH(j, N / 4) as<float4>(c + (i / 4 * 16 + i % 4) * n + 32 * j) = as<float4>(&sum[i][4 * j]);
}
KERNEL(dense_small, 128)(FACTORS) { by_warps<64, 64, 16, 32, 32>(a, b, c, n, k); }
KERNEL(dense_oblong, 128)(FACTORS) { by_warps<64, 128, 8, 32, 64>(a, b, c, n, k); }
KERNEL(dense_large, 128)(FACTORS) { by_warps<128, 128, 16, 64, 64>(a, b, c, n, k); }
BOUNDED(dense_tight, 128, 5)(FACTORS) { by_warps<64, 128, 8, 32, 64>(a, b, c, n, k); }
BOUNDED(dense_spilt, 128, 4)(FACTORS) { by_warps<128, 128, 16, 64, 64>(a, b, c, n, k); }

// On the tensor cores, in TF32. With `Ahead`, the next tiles wait in registers.
template <int B, int WM, int Pad, bool Ahead> INLINE void rounded(FACTORS) {
  constexpr int threads = B / WM * B, pieces = B * 4 / threads;
  __shared__ __align__(16) float sa[B][16 + Pad], sb[16][B + 2 * Pad];
  int t = threadIdx.x, g = t % 32 / 4, q = t % 4, top = t / B * WM, left = t % B / 32 * 32;
  a += blockIdx.y * B * k, b += blockIdx.x * B;
  float sum[WM / 16][4][4] = {};
  float4 next[2][pieces];
  auto fetch = [&](int at) {
    EACH(r, pieces) {
      int e = t + r * threads;
      next[0][r] = as<float4>(a + e / 4 * k + at + e % 4 * 4), next[1][r] = as<float4>(b + (at + e / (B / 4)) * n + e % (B / 4) * 4);
    }
  };
  if (Ahead) fetch(0);
  for (int at = 0; at < k; at += 16) {
    if (!Ahead) fetch(at);
    EACH(r, pieces) {
      int e = t + r * threads;
      as<float4>(&sa[e / 4][e % 4 * 4]) = next[0][r], as<float4>(&sb[e / (B / 4)][e % (B / 4) * 4]) = next[1][r];
    }
    __syncthreads();
    if (Ahead && at + 16 < k) fetch(at + 16);
    EACH(d, 2) EACH(i, WM / 16) EACH(j, 4) {
      auto x = [&](int e) { return as<unsigned>(&sa[top + 16 * i + g + e % 2 * 8][8 * d + q + e / 2 * 4]); };
      auto y = [&](int e) { return as<unsigned>(&sb[8 * d + q + 4 * e][left + 8 * j + g]); };
      asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
          : "+f"(sum[i][j][0]), "+f"(sum[i][j][1]), "+f"(sum[i][j][2]), "+f"(sum[i][j][3])
          : "r"(x(0)), "r"(x(1)), "r"(x(2)), "r"(x(3)), "r"(y(0)), "r"(y(1)));
    }
    __syncthreads();
  }
  EACH(i, WM / 16) EACH(j, 4) EACH(h, 2)
    as<float2>(c + (blockIdx.y * B + top + 16 * i + 8 * h + g) * n + blockIdx.x * B + left + 8 * j + 2 * q) = {sum[i][j][2 * h], sum[i][j][2 * h + 1]};
}
KERNEL(tf32_conflicts, 128)(FACTORS) { rounded<64, 32, 0, false>(a, b, c, n, k); }
KERNEL(tf32_padded, 128)(FACTORS) { rounded<64, 32, 4, false>(a, b, c, n, k); }
KERNEL(tf32_ahead, 256)(FACTORS) { rounded<128, 64, 4, true>(a, b, c, n, k); }
BOUNDED(tf32_spilt, 256, 3)(FACTORS) { rounded<128, 64, 4, true>(a, b, c, n, k); }

#define BYTES const int4* __restrict__ a, const int4* __restrict__ b, int* __restrict__ c, int n, int k
// In bytes, through swizzled tiles with 64 of them in a row. Both factors have k as their fast axis.
template <int BM, int WM, int Stages> INLINE void quantised(BYTES) {
  constexpr int threads = BM / WM * 128;
  __shared__ int4 tile[Stages][(BM + 128) * 4];
  int t = threadIdx.x, lane = t % 32, top = t / 128 * WM, left = t % 128 / 32 * 32, sum[WM / 16][4][4] = {};
  auto place = [](int row, int piece) { return 4 * row + (piece ^ row / 2 % 4); };
  auto fetch = [&](int step) {
    if (step < k / 64) EACH(r, (BM + 128) * 4 / threads) {
      int row = t / 4 + r * threads / 4;
      const int4* from = r * threads / 4 < BM ? a + (blockIdx.y * BM + row) * (k / 16) : b + (blockIdx.x * 128 + row - BM) * (k / 16);
      copy_16(&tile[step % Stages][place(row, t % 4)], from + 4 * step + t % 4);
    }
    commit();
  };
  auto load = [](unsigned (&x)[4], const int4* at) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];" : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3]) : "r"(in_shared(at)));
  };
  EACH(s, Stages - 1) fetch(s);
  for (int step = 0; step < k / 64; step++) {
    await<Stages - 2>(), __syncthreads(), fetch(step + Stages - 1);
    unsigned x[4], y[4][4];
    EACH(j, 4) load(y[j], &tile[step % Stages][place(BM + left + 8 * j + lane % 8, lane / 8)]);
    EACH(d, 2) EACH(i, WM / 16) {
      load(x, &tile[step % Stages][place(top + 16 * i + lane % 16, 2 * d + lane / 16)]);
      EACH(j, 4) asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                     : "+r"(sum[i][j][0]), "+r"(sum[i][j][1]), "+r"(sum[i][j][2]), "+r"(sum[i][j][3])
                     : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[j][2 * d]), "r"(y[j][2 * d + 1]));
    }
  }
  EACH(i, WM / 16) EACH(j, 4) EACH(h, 2)
    as<int2>(c + (blockIdx.y * BM + top + 16 * i + 8 * h + lane / 4) * n + blockIdx.x * 128 + left + 8 * j + lane % 4 * 2) = {sum[i][j][2 * h], sum[i][j][2 * h + 1]};
}
KERNEL(bytes_small, 256)(BYTES) { quantised<64, 32, 2>(a, b, c, n, k); }
KERNEL(bytes_large, 256)(BYTES) { quantised<128, 64, 3>(a, b, c, n, k); }
BOUNDED(bytes_spilt, 256, 3)(BYTES) { quantised<128, 64, 3>(a, b, c, n, k); }

#define IMAGES const float* __restrict__ in, const float* __restrict__ weights, float* __restrict__ out, int channels
// 3 by 3 taps to 32 channels of 256 by 256 points. A thread has H rows of K channels.
template <int H, int K> INLINE void convolve(IMAGES) {
  __shared__ float taps[16][9][K];
  int x = blockIdx.x * 32 + threadIdx.x, y = (blockIdx.y * 4 + threadIdx.y) * H;
  for (int e = threadIdx.y * 32 + threadIdx.x; e < channels * 9 * K; e += 128) taps[0][0][e] = weights[e / K * 32 + blockIdx.z * K + e % K];
  __syncthreads();
  float sum[H][K] = {}, patch[H + 2][3];
  for (int c = 0; c < channels; c++) {
    EACH(i, H + 2) EACH(j, 3) patch[i][j] = in[(c * 258 + y + i) * 264 + x + j];
    EACH(tap, 9) EACH(f, K) EACH(i, H) sum[i][f] += patch[i + tap / 3][tap % 3] * taps[c][tap][f];
  }
  EACH(f, K) EACH(i, H) out[((blockIdx.z * K + f) * 256 + y + i) * 256 + x] = fmaxf(sum[i][f], 0);
}
KERNEL(conv_narrow, 128)(IMAGES) { convolve<1, 8>(in, weights, out, channels); }
KERNEL(conv_wide, 128)(IMAGES) { convolve<4, 16>(in, weights, out, channels); }
BOUNDED(conv_spilt, 128, 7)(IMAGES) { convolve<4, 16>(in, weights, out, channels); }

#define QUERIES const float* __restrict__ q, const float* __restrict__ k, const float* __restrict__ v, float* __restrict__ out, int length
// Attention in single precision, with 32 features, which `Lanes` lanes share out.
template <int Lanes> INLINE void weigh(QUERIES) {
  constexpr int D = 32 / Lanes;
  __shared__ __align__(16) float sk[32][32], sv[32][32];
  int t = threadIdx.x, first = (blockIdx.x * 128 + t) * D, part = t % Lanes * D;
  __align__(16) float x[D], o[D] = {};
  float peak = -1e30f, total = 0;
  EACH(d, D / 4) as<float4>(x + 4 * d) = as<float4>(q + first + 4 * d);
  for (int at = 0; at < length; at += 32) {
    __syncthreads();
    EACH(r, 2) as<float4>(sk[16 * r] + 4 * t) = as<float4>(k + (at + 16 * r) * 32 + 4 * t), as<float4>(sv[16 * r] + 4 * t) = as<float4>(v + (at + 16 * r) * 32 + 4 * t);
    __syncthreads();
#pragma unroll 1
    for (int key = 0; key < 32; key += 4) {
      float s[4] = {}, most = peak;
      EACH(j, 4) {
        EACH(d, D) s[j] += x[d] * sk[key + j][part + d];
        UNROLL for (int i = 1; i < Lanes; i *= 2) s[j] += __shfl_xor_sync(~0u, s[j], i);
        most = fmaxf(most, s[j]);
      }
      float scale = __expf(peak - most);
      peak = most, total *= scale;
      EACH(d, D) o[d] *= scale;
      EACH(j, 4) { float p = __expf(s[j] - most); total += p; EACH(d, D) o[d] += p * sv[key + j][part + d]; }
    }
  }
  EACH(d, D) o[d] *= 1 / total;
  EACH(d, D / 4) as<float4>(out + first + 4 * d) = as<float4>(o + 4 * d);
}
KERNEL(attention_thread, 128)(QUERIES) { weigh<1>(q, k, v, out, length); }
KERNEL(attention_quad, 128)(QUERIES) { weigh<4>(q, k, v, out, length); }
BOUNDED(attention_spilt, 128, 8)(QUERIES) { weigh<1>(q, k, v, out, length); }

#define CACHE const half* __restrict__ q, const half* __restrict__ k, const half* __restrict__ v, float* __restrict__ out, int length
// One query for each warp, with 64 features. Eight lanes take a key, and have so many in flight.
template <int Keys> INLINE void decode(CACHE) {
  int lane = threadIdx.x % 32, head = blockIdx.x * 4 + threadIdx.x / 32;
  __align__(16) half2 x[4], keys[Keys][4], values[Keys][4];
  as<int4>(x) = as<int4>(q + head * 64 + lane % 8 * 8);
  float o[8] = {}, total = 0;
#pragma unroll 1
  for (int at = head * length * 64 + lane * 8; at < (head + 1) * length * 64; at += 256 * Keys) {
    EACH(j, Keys) as<int4>(keys[j]) = as<int4>(k + at + 256 * j), as<int4>(values[j]) = as<int4>(v + at + 256 * j);
    EACH(j, Keys) {
      half2 dot = {};
      EACH(d, 4) dot = __hfma2(x[d], keys[j][d], dot);
      float s = __low2float(dot) + __high2float(dot);
      EACH(i, 3) s += __shfl_xor_sync(~0u, s, 1 << i);
      total += s = __expf(s / 8);
      EACH(d, 4) o[2 * d] += s * __low2float(values[j][d]), o[2 * d + 1] += s * __high2float(values[j][d]);
    }
  }
  EACH(i, 2) { total += __shfl_xor_sync(~0u, total, 8 << i); EACH(d, 8) o[d] += __shfl_xor_sync(~0u, o[d], 8 << i); }
  if (lane < 8) EACH(d, 8) out[head * 64 + lane * 8 + d] = o[d] / total;
}
KERNEL(decode_one, 128)(CACHE) { decode<1>(q, k, v, out, length); }
KERNEL(decode_eight, 128)(CACHE) { decode<8>(q, k, v, out, length); }

// Softmax over rows of 1024, which stay in the registers of so many threads.
template <int Threads> INLINE void exponentiate(const float* __restrict__ in, float* __restrict__ out) {
  constexpr int own = 1024 / Threads;
  __shared__ float parts[2][4];
  int t = blockIdx.x * 128 + threadIdx.x, first = t / Threads * 1024 + t % Threads;
  float x[own], peak = -1e30f, total = 0;
  auto over_row = [&](float value, int turn, auto combine) {
    EACH(i, 5) value = combine(value, __shfl_xor_sync(~0u, value, 16 >> i));
    if (Threads == 32) return value;
    if (t % 32 == 0) parts[turn][threadIdx.x / 32] = value;
    __syncthreads();
    return combine(combine(parts[turn][0], parts[turn][1]), combine(parts[turn][2], parts[turn][3]));
  };
  EACH(i, own) peak = fmaxf(peak, x[i] = in[first + i * Threads]);
  peak = over_row(peak, 0, [](float a, float b) { return fmaxf(a, b); });
  EACH(i, own) total += x[i] = expf(x[i] - peak);
  total = 1 / over_row(total, 1, [](float a, float b) { return a + b; });
  EACH(i, own) out[first + i * Threads] = x[i] * total;
}
KERNEL(softmax_block, 128)(const float* in, float* out) { exponentiate<128>(in, out); }
KERNEL(softmax_warp, 128)(const float* in, float* out) { exponentiate<32>(in, out); }
BOUNDED(softmax_spilt, 128, 16)(const float* in, float* out) { exponentiate<32>(in, out); }
