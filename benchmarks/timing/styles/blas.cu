// C = alpha A B + beta C in single precision, and a matrix-vector product. All are row-major.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

struct Gemm { int m, n, k; float alpha; const float *a, *b; float beta; float* c; };

extern "C" __global__ void __launch_bounds__(256)
ladder_tiles(int M, int N, int K, float alpha, const float* A, const float* B, float beta, float* C) {
  __shared__ float sA[128][16], sB[16][128];
  const int top = blockIdx.y * 128, left = blockIdx.x * 128, tx = threadIdx.x % 16, ty = threadIdx.x / 16;
  float sum[8][8] = {}, a[8], b[8];
  for (int k0 = 0; k0 < K; k0 += 16) {
    for (int r = 0; r < 128; r += 16) sA[r + ty][tx] = A[(top + r + ty) * K + k0 + tx];
    for (int c = 0; c < 128; c += 16) sB[ty][c + tx] = B[(k0 + ty) * N + left + c + tx];
    __syncthreads();
    #pragma unroll
    for (int k = 0; k < 16; k++) {
      for (int i = 0; i < 8; i++) a[i] = sA[ty * 8 + i][k];
      for (int j = 0; j < 8; j++) b[j] = sB[k][tx * 8 + j];
      for (int i = 0; i < 8; i++)
        for (int j = 0; j < 8; j++) sum[i][j] += a[i] * b[j];
    }
    __syncthreads();
  }
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < 8; j++) {
      const int at = (top + ty * 8 + i) * N + left + tx * 8 + j;
      C[at] = alpha * sum[i][j] + beta * C[at];
    }
}

__device__ __forceinline__ float4 load4(const float* p) { return *reinterpret_cast<const float4*>(p); }
__device__ __forceinline__ void store4(float* p, float4 v) { *reinterpret_cast<float4*>(p) = v; }
__device__ __forceinline__ void update4(const Gemm& g, int row, int col, const float* s) {
  float* p = g.c + (size_t)row * g.n + col;
  const float4 c = load4(p);
  store4(p, {g.alpha * s[0] + g.beta * c.x, g.alpha * s[1] + g.beta * c.y,
             g.alpha * s[2] + g.beta * c.z, g.alpha * s[3] + g.beta * c.w});
}

// A warp owns WM x WN of the block's 128 x 128, and its lanes take 4 x 4 patches, LANES to a row.
template <int BK, int WM, int WN, int LANES> __device__ void warpTiled(const Gemm g) {
  constexpr int THREADS = 32 * (128 / WM) * (128 / WN), DM = 128 / LANES, DN = 4 * LANES;
  constexpr int TM = WM / DM * 4, TN = WN / DN * 4;
  __shared__ __align__(16) float At[BK][128], Bs[BK][128];
  const unsigned tid = threadIdx.x, warp = tid / 32, lane = tid % 32;
  const int m0 = warp / (128 / WN) * WM + lane / LANES * 4, n0 = warp % (128 / WN) * WN + lane % LANES * 4;
  const float *A = g.a + blockIdx.y * 128 * g.k, *B = g.b + blockIdx.x * 128;
  float acc[TM][TN] = {};
  for (int k0 = 0; k0 < g.k; k0 += BK, A += BK, B += BK * g.n) {
    #pragma unroll
    for (int pass = 0; pass < 32 * BK / THREADS; ++pass) {
      const unsigned i = pass * THREADS + tid, r = i / (BK / 4), c = i % (BK / 4) * 4;
      const float4 v = load4(A + r * g.k + c);
      At[c][r] = v.x, At[c + 1][r] = v.y, At[c + 2][r] = v.z, At[c + 3][r] = v.w;
      store4(&Bs[i / 32][lane * 4], load4(B + i / 32 * g.n + lane * 4));
    }
    __syncthreads();
    #pragma unroll
    for (int k = 0; k < BK; ++k) {
      __align__(16) float a[TM], b[TN];
      for (int i = 0; i < TM; i += 4) store4(a + i, load4(&At[k][m0 + i / 4 * DM]));
      for (int j = 0; j < TN; j += 4) store4(b + j, load4(&Bs[k][n0 + j / 4 * DN]));
      for (int i = 0; i < TM; ++i)
        for (int j = 0; j < TN; ++j) acc[i][j] = fmaf(a[i], b[j], acc[i][j]);
    }
    __syncthreads();
  }
  #pragma unroll
  for (int i = 0; i < TM; ++i)
    for (int j = 0; j < TN; j += 4)
      update4(g, blockIdx.y * 128 + m0 + i / 4 * DM + i % 4, blockIdx.x * 128 + n0 + j / 4 * DN, &acc[i][j]);
}

// Tiles of 128 x 64, with bounds checks. N is a multiple of 4, and K of 8.
template <bool DOUBLE> __device__ void guarded(const Gemm g) {
  __shared__ __align__(16) float as[1 + DOUBLE][8][132], bs[1 + DOUBLE][8][64];
  const int t = threadIdx.x, row0 = blockIdx.y * 128, col0 = blockIdx.x * 64, x = (t & 7) * 4, y = (t >> 3) * 4;
  const int ar = t >> 1, ak = (t & 1) * 4, bk = t >> 4, bc = (t & 15) * 4;
  float4 nextA[2] = {}, nextB = {};
  auto fetch = [&](int k) {
    for (int h = 0; h < 2; h++)
      if (row0 + ar + 64 * h < g.m) nextA[h] = load4(g.a + (row0 + ar + 64 * h) * g.k + k + ak);
    if (col0 + bc < g.n) nextB = load4(g.b + (k + bk) * g.n + col0 + bc);
  };
  auto publish = [&](int s) {
    for (int h = 0; h < 2; h++) {
      float* p = &as[s][ak][ar + 64 * h];
      p[0] = nextA[h].x, p[132] = nextA[h].y, p[264] = nextA[h].z, p[396] = nextA[h].w;
    }
    store4(&bs[s][bk][bc], nextB);
    __syncthreads();
  };
  float c[8][8] = {};
  if (DOUBLE) fetch(0), publish(0);
  for (int k = 0, s = 0; k < g.k; k += 8, s ^= DOUBLE) {
    if (!DOUBLE) fetch(k), publish(0);
    else if (k + 8 < g.k) fetch(k + 8);
    #pragma unroll
    for (int p = 0; p < 8; p++) {
      __align__(16) float u[8], v[8];
      store4(u, load4(&as[s][p][y])), store4(u + 4, load4(&as[s][p][y + 64]));
      store4(v, load4(&bs[s][p][x])), store4(v + 4, load4(&bs[s][p][x + 32]));
      for (int e = 0; e < 64; e++) c[e / 8][e % 8] += u[e / 8] * v[e % 8];
    }
    if (!DOUBLE) __syncthreads();
    else if (k + 8 < g.k) publish(s ^ 1);
  }
  #pragma unroll
  for (int e = 0; e < 16; e++) {
    const int i = e / 2, row = row0 + y + i / 4 * 64 + i % 4, col = col0 + x + e % 2 * 32;
    if (row < g.m && col < g.n) update4(g, row, col, &c[i][e % 2 * 4]);
  }
}

// The same tiles through three stages of cp.async. Rows and columns past the edge repeat the last.
__device__ void pipelined(const Gemm g) {
  __shared__ float4 a_ring[3][128][3], b_ring[3][8][16];
  const int t = threadIdx.x, tx = t % 8, ty = t / 8, steps = g.k / 8;
  const int row0 = blockIdx.y * 128, col0 = blockIdx.x * 64;
  const float* a_src = g.a + min(row0 + t, g.m - 1) * g.k;
  const float* b_src = g.b + t / 16 * g.n + min(col0 + t % 16 * 4, g.n - 4);
  auto issue = [&](int step) {
    if (step < steps) {
      for (int h = 0; h < 2; h++) __pipeline_memcpy_async(&a_ring[step % 3][t][h], a_src + step * 8 + h * 4, 16);
      __pipeline_memcpy_async(&b_ring[step % 3][t / 16][t % 16], b_src + step * 8 * g.n, 16);
    }
    __pipeline_commit();
  };
  float acc[8][8] = {};
  issue(0), issue(1);
  for (int step = 0; step < steps; step++) {
    __pipeline_wait_prior(1);
    __syncthreads();
    issue(step + 2);
    float4 a[8];
    #pragma unroll
    for (int k = 0; k < 8; k++) {
      const float4 b[2] = {b_ring[step % 3][k][tx], b_ring[step % 3][k][tx + 8]};
      for (int i = 0; i < 8; i++) {
        if (k % 4 == 0) a[i] = a_ring[step % 3][ty + 16 * i][k / 4];
        for (int j = 0; j < 8; j++) acc[i][j] += (&a[i].x)[k % 4] * (&b[j / 4].x)[j % 4];
      }
    }
  }
  #pragma unroll
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < 8; j += 4)
      if (row0 + ty + 16 * i < g.m && col0 + tx * 4 + j * 8 < g.n)
        update4(g, row0 + ty + 16 * i, col0 + tx * 4 + j * 8, &acc[i][j]);
}

// A warp takes ROWS rows of W, and reads a Pack of each at a time.
template <int ROWS, class Pack> __device__ void matvec(const half* W, const half* x, float* y, int k) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * ROWS, packs = k * 2 / sizeof(Pack);
  float dot[ROWS] = {};
  #pragma unroll 4
  for (int p = threadIdx.x % 32; p < packs; p += 32) {
    const Pack xs = __ldg((const Pack*)x + p);
    for (int r = 0; r < ROWS; r++) {
      const Pack ws = __ldcs((const Pack*)W + (size_t)(first + r) * packs + p);
      for (int e = 0; e < sizeof(Pack) / 4; e++) {
        const float2 a = __half22float2(((const half2*)&ws)[e]), b = __half22float2(((const half2*)&xs)[e]);
        dot[r] = fmaf(a.x, b.x, fmaf(a.y, b.y, dot[r]));
      }
    }
  }
  for (int r = 0; r < ROWS; r++) {
    for (int d = 16; d; d /= 2) dot[r] += __shfl_down_sync(~0u, dot[r], d);
    if (threadIdx.x % 32 == 0) y[first + r] = dot[r];
  }
}

extern "C" {
__global__ void __launch_bounds__(256) ladder_vectors(int m, int n, int k, float alpha, const float* a,
    const float* b, float beta, float* c) { warpTiled<8, 16, 128, 16>({m, n, k, alpha, a, b, beta, c}); }
__global__ void __launch_bounds__(128) ladder_warps(int m, int n, int k, float alpha, const float* a,
    const float* b, float beta, float* c) { warpTiled<16, 64, 64, 4>({m, n, k, alpha, a, b, beta, c}); }
__global__ void __launch_bounds__(256, 3) ladder_capped(int m, int n, int k, float alpha, const float* a,
    const float* b, float beta, float* c) { warpTiled<16, 32, 64, 8>({m, n, k, alpha, a, b, beta, c}); }
__global__ void ragged_single(int m, int n, int k, float alpha, const float* a,
    const float* b, float beta, float* c) { guarded<false>({m, n, k, alpha, a, b, beta, c}); }
__global__ void __launch_bounds__(128, 2) ragged_double(int m, int n, int k, float alpha, const float* a,
    const float* b, float beta, float* c) { guarded<true>({m, n, k, alpha, a, b, beta, c}); }
__global__ void __launch_bounds__(128, 5) ragged_capped(int m, int n, int k, float alpha, const float* a,
    const float* b, float beta, float* c) { guarded<true>({m, n, k, alpha, a, b, beta, c}); }
__global__ void __launch_bounds__(128) ragged_async(int m, int n, int k, float alpha, const float* a,
    const float* b, float beta, float* c) { pipelined({m, n, k, alpha, a, b, beta, c}); }
__global__ void matvec_pairs(const half* W, const half* x, float* y, int k) { matvec<1, unsigned>(W, x, y, k); }
__global__ void __launch_bounds__(128)
matvec_vectors(const half* W, const half* x, float* y, int k) { matvec<2, uint4>(W, x, y, k); }
}
