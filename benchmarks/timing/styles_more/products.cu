// Dense matrix products. Sizes are multiples of the tiles.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>
#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)
#define UNROLL(i, n) _Pragma("unroll") for (int i = 0; i < (n); ++i)
#define V4(x) (*(float4*)&(x))

// C = A B, all row-major.
#define SGEMM const float* __restrict__ A, const float* __restrict__ B, float* __restrict__ C, int N, int K
KERNEL(256) ladder_tile4(SGEMM) {
  __shared__ float sa[64][17], sb[16][64];
  const int t = threadIdx.x, x = t % 16, y = t / 16, row = blockIdx.y * 64, col = blockIdx.x * 64;
  float acc[4][4] = {};
  for (int k0 = 0; k0 < K; k0 += 16) {
    UNROLL(i, 4) {
      sa[y + 16 * i][x] = A[(row + y + 16 * i) * K + k0 + x];
      sb[t / 64 + 4 * i][t % 64] = B[(k0 + t / 64 + 4 * i) * N + col + t % 64];
    }
    __syncthreads();
    UNROLL(k, 16) UNROLL(i, 4) UNROLL(j, 4) acc[i][j] += sa[y * 4 + i][k] * sb[k][x * 4 + j];
    __syncthreads();
  }
  UNROLL(i, 4) UNROLL(j, 4) C[(row + y * 4 + i) * N + col + x * 4 + j] = acc[i][j];
}

// 128x128 a block and 8x8 a thread. WARPED gives each warp 32x64, and fetches a tile ahead.
template <bool WARPED> __device__ __forceinline__ void ladder(SGEMM) {
  __shared__ __align__(16) float sa[1 + WARPED][8][WARPED ? 132 : 128], sb[1 + WARPED][8][128];
  const int t = threadIdx.x, warp = t / 32, lane = t % 32;
  const int y = WARPED ? warp / 2 * 32 + lane / 8 * 4 : t / 16 * 8, dy = WARPED ? 16 : 4;
  const int x = WARPED ? warp % 2 * 64 + lane % 8 * 4 : t % 16 * 8, dx = WARPED ? 32 : 4;
  A += (blockIdx.y * 128 + t / 2) * K + t % 2 * 4;
  B += warp * N + blockIdx.x * 128 + lane * 4;
  float acc[8][8] = {};
  float4 ga, gb;
  auto fetch = [&](int k) { ga = V4(A[k]), gb = V4(B[k * N]); };
  auto stage = [&](int s) {
    UNROLL(i, 4) sa[s][t % 2 * 4 + i][t / 2] = (&ga.x)[i];
    V4(sb[s][warp][lane * 4]) = gb;
  };
  if (WARPED) fetch(0), stage(0), __syncthreads();
  for (int k0 = 0, s = 0; k0 < K; k0 += 8, s ^= WARPED) {
    if (!WARPED) fetch(k0), stage(0), __syncthreads();
    else if (k0 + 8 < K) fetch(k0 + 8);
    UNROLL(k, 8) {
      __align__(16) float a[8], b[8];
      UNROLL(h, 2) V4(a[4 * h]) = V4(sa[s][k][y + h * dy]), V4(b[4 * h]) = V4(sb[s][k][x + h * dx]);
      UNROLL(i, 8) UNROLL(j, 8) acc[i][j] += a[i] * b[j];
    }
    if (WARPED && k0 + 8 < K) stage(s ^ 1);
    __syncthreads();
  }
  C += (blockIdx.y * 128 + y) * N + blockIdx.x * 128 + x;
  UNROLL(i, 8) UNROLL(h, 2) {
    const float* v = acc[i] + 4 * h;
    V4(C[(i / 4 * dy + i % 4) * N + h * dx]) = make_float4(v[0], v[1], v[2], v[3]);
  }
}
KERNEL(256) ladder_vector(SGEMM) { ladder<false>(A, B, C, N, K); }
KERNEL(256, 2) ladder_warped(SGEMM) { ladder<true>(A, B, C, N, K); }
KERNEL(256, 3) ladder_squeezed(SGEMM) { ladder<true>(A, B, C, N, K); }

// C = relu(A B'), with a ring of asynchronous copies. 64x64 a block and 8x4 a thread.
template <int STAGES> __device__ __forceinline__ void linear(SGEMM) {
  __shared__ float4 sa[STAGES][64][5], sb[STAGES][64][5];
  const int t = threadIdx.x, x = t & 15, y = t >> 4;
  auto copy = [&](int tile) {
    if (tile * 16 < K) UNROLL(h, 2) {
      const int r = t / 4 + 32 * h, k = tile * 16 + t % 4 * 4;
      __pipeline_memcpy_async(&sa[tile % STAGES][r][t % 4], A + (blockIdx.y * 64 + r) * K + k, 16);
      __pipeline_memcpy_async(&sb[tile % STAGES][r][t % 4], B + (blockIdx.x * 64 + r) * K + k, 16);
    }
    __pipeline_commit();
  };
  float acc[8][4] = {};
  UNROLL(s, STAGES - 1) copy(s);
  for (int tile = 0; tile < K / 16; ++tile) {
    __pipeline_wait_prior(STAGES - 2);
    __syncthreads();
    copy(tile + STAGES - 1);
    UNROLL(k, 4) {
      float4 b[4];
      UNROLL(j, 4) b[j] = sb[tile % STAGES][x + 16 * j][k];
      UNROLL(i, 8) {
        const float4 a = sa[tile % STAGES][y + 8 * i][k];
        UNROLL(j, 4) acc[i][j] = fmaf(a.w, b[j].w, fmaf(a.z, b[j].z, fmaf(a.y, b[j].y, fmaf(a.x, b[j].x, acc[i][j]))));
      }
    }
  }
  C += (blockIdx.y * 64 + y) * N + blockIdx.x * 64 + x;
  UNROLL(i, 8) UNROLL(j, 4) C[8 * i * N + 16 * j] = fmaxf(acc[i][j], 0.f);
}
KERNEL(128) linear_two(SGEMM) { linear<2>(A, B, C, N, K); }
KERNEL(128, 2) linear_four(SGEMM) { linear<4>(A, B, C, N, K); }
KERNEL(128, 8) linear_tight(SGEMM) { linear<2>(A, B, C, N, K); }

// C = A B' in half precision: 128x128 a block and 64x32 a warp.
#define HGEMM const half* __restrict__ A, const half* __restrict__ B, half* __restrict__ C, int N, int K
__device__ __forceinline__ void load_fragments(unsigned* r, const void* p) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"((unsigned)__cvta_generic_to_shared(p)));
}
__device__ __forceinline__ void mma(float* d, const unsigned* a, unsigned b0, unsigned b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}
template <bool PIPED> __device__ __forceinline__ void hgemm(HGEMM) {
  constexpr int STAGES = PIPED ? 3 : 1;
  __shared__ uint4 sa[STAGES][512], sb[STAGES][512];
  const int t = threadIdx.x, lane = t % 32, wy = t / 128 * 64, wx = t / 32 % 4 * 32;
  auto at = [](int r, int c) { return r * 4 + (PIPED ? c ^ (r >> 1 & 3) : c); };
  auto copy = [&](int tile) {
    if (tile * 32 < K) UNROLL(h, 2) {
      const int r = t / 4 + 64 * h, k = tile * 32 + t % 4 * 8, s = tile % STAGES, to = at(r, t % 4);
      const half *a = A + (blockIdx.y * 128 + r) * K + k, *b = B + (blockIdx.x * 128 + r) * K + k;
      if (PIPED) __pipeline_memcpy_async(&sa[s][to], a, 16), __pipeline_memcpy_async(&sb[s][to], b, 16);
      else sa[s][to] = *(const uint4*)a, sb[s][to] = *(const uint4*)b;
    }
    if (PIPED) __pipeline_commit();
  };
  float acc[4][4][4] = {};
  UNROLL(s, STAGES - 1) copy(s);
  for (int tile = 0; tile < K / 32; ++tile) {
    if (PIPED) __pipeline_wait_prior(1);
    __syncthreads();
    copy(tile + STAGES - 1);
    if (!PIPED) __syncthreads();
    UNROLL(k, 2) {
      unsigned a[4][4], b[2][4];
      UNROLL(i, 4) load_fragments(a[i], &sa[tile % STAGES][at(wy + 16 * i + lane % 16, 2 * k + lane / 16)]);
      UNROLL(j, 2) load_fragments(b[j], &sb[tile % STAGES][at(wx + 16 * j + lane % 16, 2 * k + lane / 16)]);
      UNROLL(i, 4) UNROLL(j, 4) mma(acc[i][j], a[i], b[j / 2][j % 2], b[j / 2][j % 2 + 2]);
    }
  }
  C += (blockIdx.y * 128 + wy + lane / 4) * N + blockIdx.x * 128 + wx + lane % 4 * 2;
  UNROLL(i, 4) UNROLL(j, 4) UNROLL(h, 2)
    *(half2*)&C[(16 * i + 8 * h) * N + 8 * j] = __floats2half2_rn(acc[i][j][2 * h], acc[i][j][2 * h + 1]);
}
KERNEL(256) hmma_plain(HGEMM) { hgemm<false>(A, B, C, N, K); }
KERNEL(256, 2) hmma_swizzled(HGEMM) { hgemm<true>(A, B, C, N, K); }
KERNEL(256, 3) hmma_squeezed(HGEMM) { hgemm<true>(A, B, C, N, K); }

// C = A B with WMMA: 64x64 a block and 32x32 a warp.
template <bool STAGED> __device__ __forceinline__ void fragments(const half* A, const half* B, float* C, int N, int K) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) half sa[64][72], sb[64][72];
  const int t = threadIdx.x, wy = t / 64 * 32, wx = t / 32 % 2 * 32;
  fragment<matrix_a, 16, 16, 16, half, row_major> a[2];
  fragment<matrix_b, 16, 16, 16, half, row_major> b[2];
  fragment<accumulator, 16, 16, 16, float> c[2][2];
  UNROLL(i, 4) fill_fragment(c[i / 2][i % 2], 0.f);
  A += blockIdx.y * 64 * K, B += blockIdx.x * 64, C += (blockIdx.y * 64 + wy) * N + blockIdx.x * 64 + wx;
  for (int k0 = 0; k0 < K; k0 += 64) {
    if (STAGED) {
      __syncthreads();
      UNROLL(i, 4) {
        const int r = t / 8 + 16 * i, x = t % 8 * 8;
        V4(sa[r][x]) = V4(A[r * K + k0 + x]), V4(sb[r][x]) = V4(B[(k0 + r) * N + x]);
      }
      __syncthreads();
    }
    UNROLL(k, 4) {
      UNROLL(i, 2) {
        const int y = wy + 16 * i, x = wx + 16 * i;
        load_matrix_sync(a[i], STAGED ? &sa[y][16 * k] : A + y * K + k0 + 16 * k, STAGED ? 72 : K);
        load_matrix_sync(b[i], STAGED ? &sb[16 * k][x] : B + (k0 + 16 * k) * N + x, STAGED ? 72 : N);
      }
      UNROLL(i, 2) UNROLL(j, 2) mma_sync(c[i][j], a[i], b[j], c[i][j]);
    }
  }
  UNROLL(i, 2) UNROLL(j, 2) store_matrix_sync(C + 16 * i * N + 16 * j, c[i][j], N, mem_row_major);
}
KERNEL(128) frag_direct(const half* A, const half* B, float* C, int N, int K) { fragments<false>(A, B, C, N, K); }
KERNEL(128, 4) frag_staged(const half* A, const half* B, float* C, int N, int K) { fragments<true>(A, B, C, N, K); }
