// C (m by n) = A (m by k) times B (k by n), all by rows, on the ordinary pipes.
#include "kernel.h"
#define MATRICES(T) const T* __restrict__ a, const T* __restrict__ b, T* __restrict__ c, int n, int k

INLINE float madd(float a, float b, float c) { return a * b + c; }
INLINE double madd(double a, double b, double c) { return a * b + c; }
INLINE int madd(int a, int b, int c) { return __dp4a(a, b, c); }

// Each thread has TM by TN neighbouring results, and nothing is vectorised by hand.
template <class T, int BM, int BN, int BK, int TM, int TN> INLINE void blocked(MATRICES(T)) {
  constexpr int threads = BM * BN / TM / TN;
  __shared__ T sa[BM][BK], sb[BK][BN];
  int t = threadIdx.x, row = t / (BN / TN) * TM, column = t % (BN / TN) * TN;
  a += blockIdx.y * BM * k, b += blockIdx.x * BN, c += blockIdx.y * BM * n + blockIdx.x * BN;
  T sum[TM][TN] = {};
  for (int at = 0; at < k; at += BK) {
    EACH(r, BM * BK / threads) { int e = t + r * threads; sa[e / BK][e % BK] = a[e / BK * k + at + e % BK]; }
    EACH(r, BN * BK / threads) { int e = t + r * threads; sb[e / BN][e % BN] = b[(at + e / BN) * n + e % BN]; }
    __syncthreads();
    for (int d = 0; d < BK; d++) {
      T x[TM], y[TN];
      EACH(i, TM) x[i] = sa[row + i][d];
      EACH(j, TN) y[j] = sb[d][column + j];
      EACH(i, TM) EACH(j, TN) sum[i][j] = madd(x[i], y[j], sum[i][j]);
    }
    __syncthreads();
  }
  EACH(i, TM) EACH(j, TN) c[(row + i) * n + column + j] = sum[i][j];
}

// A is transposed on its way in, and all accesses have 16 bytes. A thread's results are groups of
// four by four, STRIDE apart. With two stages, the next tile waits in registers.
template <int BM, int BN, int BK, int TM, int TN, bool Split, int Stages, int Pad = 0>
INLINE void vectorised(MATRICES(float)) {
  constexpr int threads = BM * BN / TM / TN, na = BM * BK / 4 / threads, nb = BN * BK / 4 / threads;
  constexpr int down = Split ? BM * 4 / TM : 4, across = Split ? BN * 4 / TN : 4;
  __shared__ __align__(16) float sa[Stages][BK][BM + Pad], sb[Stages][BK][BN];
  int t = threadIdx.x, row = t / (BN / TN) * (Split ? 4 : TM), column = t % (BN / TN) * (Split ? 4 : TN);
  a += blockIdx.y * BM * k, b += blockIdx.x * BN, c += blockIdx.y * BM * n + blockIdx.x * BN;
  float sum[TM][TN] = {};
  float4 pa[na], pb[nb];
  auto fetch = [&](int at) {
    EACH(r, na) { int e = 4 * (t + r * threads); pa[r] = as<float4>(a + e / BK * k + at + e % BK); }
    EACH(r, nb) { int e = 4 * (t + r * threads); pb[r] = as<float4>(b + (at + e / BN) * n + e % BN); }
  };
  auto put = [&](int stage) {
    EACH(r, na) {
      int e = 4 * (t + r * threads);
      sa[stage][e % BK][e / BK] = pa[r].x, sa[stage][e % BK + 1][e / BK] = pa[r].y;
      sa[stage][e % BK + 2][e / BK] = pa[r].z, sa[stage][e % BK + 3][e / BK] = pa[r].w;
    }
    EACH(r, nb) { int e = 4 * (t + r * threads); as<float4>(&sb[stage][e / BN][e % BN]) = pb[r]; }
  };
  if (Stages == 2) fetch(0), put(0), __syncthreads();
  for (int at = 0, stage = 0; at < k; at += BK, stage ^= Stages - 1) {
    if (Stages == 1) fetch(at), put(0), __syncthreads();
    else if (at + BK < k) fetch(at + BK);
    EACH(d, BK) {
      __align__(16) float x[TM], y[TN];
      EACH(i, TM / 4) as<float4>(x + 4 * i) = as<float4>(&sa[stage][d][row + i * down]);
      EACH(j, TN / 4) as<float4>(y + 4 * j) = as<float4>(&sb[stage][d][column + j * across]);
      EACH(i, TM) EACH(j, TN) sum[i][j] += x[i] * y[j];
    }
    if (Stages == 2 && at + BK < k) put(stage ^ 1);
    __syncthreads();
  }
  EACH(i, TM) EACH(j, TN / 4)
    as<float4>(c + (row + i / 4 * down + i % 4) * n + column + j * across) =
        make_float4(sum[i][4 * j], sum[i][4 * j + 1], sum[i][4 * j + 2], sum[i][4 * j + 3]);
}

template <int BM, int BN, int BK, int Stages> INLINE void pipelined(MATRICES(float)) {
  constexpr int threads = BM * BN / 64;
  __shared__ __align__(16) float sa[Stages][BM][BK + 4], sb[Stages][BK][BN];
  int t = threadIdx.x, row = t / (BN / 8), column = t % (BN / 8) * 4;
  a += blockIdx.y * BM * k, b += blockIdx.x * BN, c += blockIdx.y * BM * n + blockIdx.x * BN;
  float sum[8][8] = {};
  auto fetch = [&](int at) {
    int stage = at / BK % Stages;
    if (at < k) {
      EACH(r, BM * BK / 4 / threads) { int e = 4 * (t + r * threads); copy_16(&sa[stage][e / BK][e % BK], a + e / BK * k + at + e % BK); }
      EACH(r, BN * BK / 4 / threads) { int e = 4 * (t + r * threads); copy_16(&sb[stage][e / BN][e % BN], b + (at + e / BN) * n + e % BN); }
    }
    commit();
  };
  EACH(s, Stages - 1) fetch(s * BK);
  for (int at = 0; at < k; at += BK) {
    await<Stages - 2>(), __syncthreads(), fetch(at + (Stages - 1) * BK);
    int stage = at / BK % Stages;
    EACH(d, BK) {
      __align__(16) float y[8];
      EACH(j, 2) as<float4>(y + 4 * j) = as<float4>(&sb[stage][d][column + j * BN / 2]);
      EACH(i, 8) EACH(j, 8) sum[i][j] += sa[stage][row + i * BM / 8][d] * y[j];
    }
  }
  EACH(i, 8) EACH(j, 8) c[(row + i * BM / 8) * n + column + j / 4 * BN / 2 + j % 4] = sum[i][j];
}

#define ARGUMENTS a, b, c, n, k
KERNEL(sgemm_column, 512)(MATRICES(float)) { blocked<float, 64, 64, 8, 8, 1>(ARGUMENTS); }
KERNEL(sgemm_four, 256)(MATRICES(float)) { blocked<float, 64, 64, 16, 4, 4>(ARGUMENTS); }
KERNEL(sgemm_eight, 256)(MATRICES(float)) { blocked<float, 128, 128, 8, 8, 8>(ARGUMENTS); }
BOUNDED(sgemm_eight_spilt, 256, 3)(MATRICES(float)) { blocked<float, 128, 128, 8, 8, 8>(ARGUMENTS); }
KERNEL(sgemm_vector, 256)(MATRICES(float)) { vectorised<128, 128, 8, 8, 8, false, 1>(ARGUMENTS); }
KERNEL(sgemm_split, 256)(MATRICES(float)) { vectorised<128, 128, 16, 8, 8, true, 1, 4>(ARGUMENTS); }
KERNEL(sgemm_wide, 128)(MATRICES(float)) { vectorised<128, 128, 16, 8, 16, true, 1>(ARGUMENTS); }
BOUNDED(sgemm_double, 256, 2)(MATRICES(float)) { vectorised<128, 128, 8, 8, 8, true, 2, 4>(ARGUMENTS); }
BOUNDED(sgemm_double_spilt, 256, 3)(MATRICES(float)) { vectorised<128, 128, 8, 8, 8, true, 2, 4>(ARGUMENTS); }
KERNEL(sgemm_small, 256)(MATRICES(float)) { vectorised<64, 64, 16, 4, 4, true, 2, 4>(ARGUMENTS); }
KERNEL(sgemm_oblong, 128)(MATRICES(float)) { vectorised<64, 64, 8, 8, 4, true, 2>(ARGUMENTS); }
KERNEL(sgemm_async, 256)(MATRICES(float)) { pipelined<128, 128, 8, 3>(ARGUMENTS); }
KERNEL(sgemm_async_narrow, 128)(MATRICES(float)) { pipelined<128, 64, 16, 2>(ARGUMENTS); }
KERNEL(dgemm_two, 256)(MATRICES(double)) { blocked<double, 32, 32, 16, 2, 2>(ARGUMENTS); }
KERNEL(dgemm_four, 256)(MATRICES(double)) { blocked<double, 64, 64, 8, 4, 4>(ARGUMENTS); }
BOUNDED(dgemm_spilt, 256, 6)(MATRICES(double)) { blocked<double, 64, 64, 8, 4, 4>(ARGUMENTS); }
KERNEL(igemm_four, 256)(MATRICES(int)) { blocked<int, 64, 64, 16, 4, 4>(ARGUMENTS); }
KERNEL(igemm_tall, 128)(MATRICES(int)) { blocked<int, 64, 64, 8, 8, 4>(ARGUMENTS); }
