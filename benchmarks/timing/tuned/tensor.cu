// Products and attention with mma.sync. Both factors have k as their fast axis.
#include <cuda_fp16.h>
#include <mma.h>

#include "kernel.h"
#define MATRICES const half* __restrict__ a, const half* __restrict__ b, float* __restrict__ c, int n, int k

INLINE void mma(float (&d)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}
template <bool Transposed = false> INLINE void load_4(unsigned (&x)[4], const half* at) {
#define LOAD(how) asm volatile("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0,%1,%2,%3}, [%4];" \
                               : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3]) : "r"(in_shared(at)))
  if (Transposed) LOAD(".trans"); else LOAD("");
}

// Each warp has WM by WN results. One stage is loaded through registers, and more with cp.async.
template <int BM, int BN, int WM, int WN, int Stages, int Pad> INLINE void product(MATRICES) {
  constexpr int BK = 32, threads = BM / WM * BN / WN * 32;
  __shared__ __align__(16) half sa[Stages][BM][BK + Pad], sb[Stages][BN][BK + Pad];
  int t = threadIdx.x, lane = t % 32, top = t / 32 / (BN / WN) * WM, left = t / 32 % (BN / WN) * WN;
  a += blockIdx.y * BM * k, b += blockIdx.x * BN * k, c += (blockIdx.y * BM + top) * n + blockIdx.x * BN + left;
  float sum[WM / 16][WN / 8][4] = {};
  auto move = [](half* to, const half* from) {
    if (Stages > 1) copy_16(to, from); else as<int4>(to) = as<int4>(from);
  };
  auto fetch = [&](int at) {
    int stage = at / BK % Stages;
    if (at < k) {
      EACH(r, BM * 4 / threads) { int e = t + r * threads; move(&sa[stage][e / 4][e % 4 * 8], a + e / 4 * k + at + e % 4 * 8); }
      EACH(r, BN * 4 / threads) { int e = t + r * threads; move(&sb[stage][e / 4][e % 4 * 8], b + e / 4 * k + at + e % 4 * 8); }
    }
    if (Stages > 1) commit();
  };
  EACH(s, Stages - 1) fetch(s * BK);
  for (int at = 0; at < k; at += BK) {
    if (Stages > 1) await<(Stages > 1 ? Stages - 2 : 0)>();
    __syncthreads(), fetch(at + (Stages - 1) * BK);
    if (Stages == 1) __syncthreads();
    int stage = at / BK % Stages;
    EACH(d, 2) {
      unsigned x[WM / 16][4], y[WN / 16][4];
      EACH(i, WM / 16) load_4(x[i], &sa[stage][top + 16 * i + lane % 16][16 * d + lane / 16 * 8]);
      EACH(j, WN / 16) load_4(y[j], &sb[stage][left + 16 * j + lane % 8 + lane / 16 * 8][16 * d + lane / 8 % 2 * 8]);
      EACH(i, WM / 16) EACH(j, WN / 8) mma(sum[i][j], x[i], y[j / 2][j % 2 * 2], y[j / 2][j % 2 * 2 + 1]);
    }
  }
  EACH(i, WM / 16) EACH(j, WN / 8) EACH(h, 2)
    as<float2>(c + (16 * i + 8 * h + lane / 4) * n + 8 * j + lane % 4 * 2) = {sum[i][j][2 * h], sum[i][j][2 * h + 1]};
}

KERNEL(hgemm_conflicts, 256)(MATRICES) { product<128, 128, 64, 32, 1, 0>(a, b, c, n, k); }
KERNEL(hgemm_padded, 256)(MATRICES) { product<128, 128, 64, 32, 1, 8>(a, b, c, n, k); }
KERNEL(hgemm_double, 256)(MATRICES) { product<128, 128, 64, 32, 2, 8>(a, b, c, n, k); }
KERNEL(hgemm_square, 128)(MATRICES) { product<128, 128, 64, 64, 2, 8>(a, b, c, n, k); }
KERNEL(hgemm_deep, 128)(MATRICES) { product<64, 64, 32, 32, 4, 8>(a, b, c, n, k); }
BOUNDED(hgemm_spilt, 256, 3)(MATRICES) { product<128, 128, 64, 32, 2, 8>(a, b, c, n, k); }

KERNEL(hgemm_fragments, 128)(MATRICES) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) half sa[64][72], sb[64][72];
  int t = threadIdx.x, top = t / 64 * 32, left = t / 32 % 2 * 32;
  fragment<accumulator, 16, 16, 16, float> sum[2][2];
  EACH(i, 4) fill_fragment(sum[i / 2][i % 2], 0);
  for (int at = 0; at < k; at += 64) {
    EACH(r, 4) {
      int row = t / 8 + 16 * r, column = t % 8 * 8;
      as<int4>(&sa[row][column]) = as<int4>(a + (blockIdx.y * 64 + row) * k + at + column);
      as<int4>(&sb[row][column]) = as<int4>(b + (blockIdx.x * 64 + row) * k + at + column);
    }
    __syncthreads();
    EACH(d, 4) {
      fragment<matrix_a, 16, 16, 16, half, row_major> x[2];
      fragment<matrix_b, 16, 16, 16, half, col_major> y[2];
      EACH(i, 2) load_matrix_sync(x[i], &sa[top + 16 * i][16 * d], 72), load_matrix_sync(y[i], &sb[left + 16 * i][16 * d], 72);
      EACH(i, 2) EACH(j, 2) mma_sync(sum[i][j], x[i], y[j], sum[i][j]);
    }
    __syncthreads();
  }
  EACH(i, 2) EACH(j, 2)
    store_matrix_sync(c + (blockIdx.y * 64 + top + 16 * i) * n + blockIdx.x * 64 + left + 16 * j, sum[i][j], n, mem_row_major);
}

#define HEADS const half* __restrict__ q, const half* __restrict__ k, const half* __restrict__ v, float* __restrict__ out, int length
// Softmax(Q K') V with 64 features. Each warp has 16 queries, and takes Keys keys at a time.
template <int Warps, int Keys, int Stages> INLINE void attend(HEADS) {
  __shared__ __align__(16) half sk[Stages][Keys][72], sv[Stages][Keys][72];
  int t = threadIdx.x, lane = t % 32, head = blockIdx.y * length, row = head + (blockIdx.x * Warps + t / 32) * 16 + lane / 4;
  unsigned x[4][4];
  EACH(d, 4) EACH(i, 4) x[d][i] = as<unsigned>(q + (row + i % 2 * 8) * 64 + 16 * d + i / 2 * 8 + lane % 4 * 2);
  float o[8][4] = {}, peak[2] = {-1e30f, -1e30f}, total[2] = {};
  auto fetch = [&](int at) {
    if (at < length) EACH(r, Keys / 4 / Warps) {
      int e = t + r * 32 * Warps, from = (head + at) * 64 + 8 * e, stage = at / Keys % Stages;
      copy_16(&sk[stage][e / 8][e % 8 * 8], k + from), copy_16(&sv[stage][e / 8][e % 8 * 8], v + from);
    }
    commit();
  };
  if (Stages > 1) fetch(0);
  for (int at = 0; at < length; at += Keys) {
    if (Stages == 1) __syncthreads(), fetch(at);
    await<0>(), __syncthreads();
    if (Stages > 1) fetch(at + Keys);
    int stage = at / Keys % Stages;
    float s[Keys / 8][4] = {};
    unsigned y[4];
    EACH(d, 4) EACH(j, Keys / 16) {
      load_4(y, &sk[stage][16 * j + lane % 8 + lane / 16 * 8][16 * d + lane / 8 % 2 * 8]);
      mma(s[2 * j], x[d], y[0], y[1]), mma(s[2 * j + 1], x[d], y[2], y[3]);
    }
    EACH(h, 2) {
      float most = peak[h];
      EACH(j, Keys / 8) most = fmaxf(most, fmaxf(s[j][2 * h], s[j][2 * h + 1]));
      EACH(i, 2) most = fmaxf(most, __shfl_xor_sync(~0u, most, 1 << i));
      float scale = exp2f(peak[h] - most);
      peak[h] = most, total[h] *= scale;
      EACH(j, Keys / 8) EACH(i, 2) total[h] += s[j][2 * h + i] = exp2f(s[j][2 * h + i] - most);
      EACH(j, 8) EACH(i, 2) o[j][2 * h + i] *= scale;
    }
    EACH(d, Keys / 16) {
      unsigned p[4];
      EACH(i, 4) as<half2>(p + i) = __floats2half2_rn(s[2 * d + i / 2][i % 2 * 2], s[2 * d + i / 2][i % 2 * 2 + 1]);
      EACH(j, 4) {
        load_4<true>(y, &sv[stage][16 * d + lane % 16][16 * j + lane / 16 * 8]);
        mma(o[2 * j], p, y[0], y[1]), mma(o[2 * j + 1], p, y[2], y[3]);
      }
    }
  }
  EACH(h, 2) {
    EACH(i, 2) total[h] += __shfl_xor_sync(~0u, total[h], 1 << i);
    float scale = 1 / total[h];
    EACH(j, 8) as<float2>(out + (row + 8 * h) * 64 + 8 * j + lane % 4 * 2) = {o[j][2 * h] * scale, o[j][2 * h + 1] * scale};
  }
}

KERNEL(flash_single, 128)(HEADS) { attend<4, 64, 1>(q, k, v, out, length); }
KERNEL(flash_double, 128)(HEADS) { attend<4, 64, 2>(q, k, v, out, length); }
KERNEL(flash_wide, 256)(HEADS) { attend<8, 32, 2>(q, k, v, out, length); }
BOUNDED(flash_spilt, 128, 6)(HEADS) { attend<4, 64, 2>(q, k, v, out, length); }
