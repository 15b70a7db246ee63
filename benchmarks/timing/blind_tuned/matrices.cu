// Matrix products and attention.
#include <cuda_fp16.h>
#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)
#define UNROLL(i, n) _Pragma("unroll") for (int i = 0; i < (n); ++i)
#define INLINE __device__ __forceinline__
#include <cuda_pipeline.h>
#include <mma.h>

// C = A' B, where A is k by m and B is k by n. Each thread has T by T results, in groups of four.
#define SGEMM const float *__restrict__ a, const float *__restrict__ b, float *c, int m, int n, int k
enum Feed { SINGLE, PREFETCH, ASYNC };
template <int T, Feed FEED> INLINE void sgemm(SGEMM) {
  constexpr int W = 16 * T, D = 1024 / W;
  __shared__ float4 s[FEED + 1][2][256];
  int t = threadIdx.x, x = t / 32 % 2 * 8 + t % 8, y = t / 64 * 4 + t % 32 / 8, steps = k / D;
  a += t * 4 / W * m + blockIdx.y * W + t * 4 % W, b += t * 4 / W * n + blockIdx.x * W + t * 4 % W;
  auto pa = [&](int i) { return (const float4 *)(a + i * D * m); };
  auto pb = [&](int i) { return (const float4 *)(b + i * D * n); };
  auto fetch = [&](int i) {
    if (i < steps) UNROLL(j, 2) __pipeline_memcpy_async(&s[i % (FEED + 1)][j][t], j ? pb(i) : pa(i), 16);
    __pipeline_commit();
  };
  float sum[T][T] = {};
  float4 na, nb;
  if (FEED == ASYNC) fetch(0), fetch(1);
  if (FEED == PREFETCH) na = *pa(0), nb = *pb(0);
  for (int i = 0; i < steps; ++i) {
    auto now = s[i % (FEED + 1)];
    if (FEED == SINGLE) na = *pa(i), nb = *pb(i);
    if (FEED == ASYNC) __pipeline_wait_prior(1);
    else now[0][t] = na, now[1][t] = nb;
    __syncthreads();
    if (FEED == ASYNC) fetch(i + 2);
    if (FEED == PREFETCH && i + 1 < steps) na = *pa(i + 1), nb = *pb(i + 1);
    UNROLL(d, D) {
      alignas(16) float u[T], v[T];
      UNROLL(g, T / 4) {
        ((float4 *)u)[g] = now[0][d * W / 4 + g * 16 + y];
        ((float4 *)v)[g] = now[1][d * W / 4 + g * 16 + x];
      }
      UNROLL(p, T) UNROLL(q, T) sum[p][q] += u[p] * v[q];
    }
    if (FEED == SINGLE) __syncthreads();
  }
  UNROLL(p, T) UNROLL(g, T / 4) {
    float *r = sum[p] + g * 4, *to = c + (blockIdx.y * W + p / 4 * 64 + y * 4 + p % 4) * n + blockIdx.x * W;
    ((float4 *)to)[g * 16 + x] = {r[0], r[1], r[2], r[3]};
  }
}
KERNEL(256) sgemm_small(SGEMM) { sgemm<4, SINGLE>(a, b, c, m, n, k); }
KERNEL(256, 2) sgemm_double(SGEMM) { sgemm<8, PREFETCH>(a, b, c, m, n, k); }
KERNEL(256, 3) sgemm_capped(SGEMM) { sgemm<8, PREFETCH>(a, b, c, m, n, k); }
KERNEL(256, 1) sgemm_async(SGEMM) { sgemm<8, ASYNC>(a, b, c, m, n, k); }

INLINE void mma(float *d, const unsigned *a, const unsigned *b) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},{%0,%1,%2,%3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}
#define LDMATRIX(how, r, p)                                                          \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0,%1,%2,%3},[%4];" \
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])                      \
               : "r"((unsigned)__cvta_generic_to_shared(p)) : "memory")

// C = A B', in tiles of 128 by 128.
#define HGEMM const half *__restrict__ a, const half *__restrict__ b, float *c, int n, int k
KERNEL(256) hgemm_wmma(HGEMM) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) half s[2][128][72];
  int t = threadIdx.x, y = t / 64 * 32, x = t / 32 % 2 * 64;
  fragment<accumulator, 16, 16, 16, float> sum[2][4];
  UNROLL(i, 2) UNROLL(j, 4) fill_fragment(sum[i][j], 0);
  for (int at = t % 8 * 8; at < k; at += 64) {
    UNROLL(i, 4) {
      int r = i * 32 + t / 8;
      *(uint4 *)&s[0][r][t % 8 * 8] = *(const uint4 *)(a + (blockIdx.y * 128 + r) * k + at);
      *(uint4 *)&s[1][r][t % 8 * 8] = *(const uint4 *)(b + (blockIdx.x * 128 + r) * k + at);
    }
    __syncthreads();
    UNROLL(d, 4) {
      fragment<matrix_a, 16, 16, 16, half, row_major> u[2];
      fragment<matrix_b, 16, 16, 16, half, col_major> v;
      UNROLL(i, 2) load_matrix_sync(u[i], &s[0][y + i * 16][d * 16], 72);
      UNROLL(j, 4) {
        load_matrix_sync(v, &s[1][x + j * 16][d * 16], 72);
        UNROLL(i, 2) mma_sync(sum[i][j], u[i], v, sum[i][j]);
      }
    }
    __syncthreads();
  }
  c += (blockIdx.y * 128 + y) * n + blockIdx.x * 128 + x;
  UNROLL(i, 2) UNROLL(j, 4) store_matrix_sync(c + i * 16 * n + j * 16, sum[i][j], n, mem_row_major);
}
INLINE void hgemm(HGEMM) {
  __shared__ uint4 s[3][2][512];
  int t = threadIdx.x, lane = t % 32, y = t / 64 * 64, x = t / 32 % 2 * 64;
  auto swizzle = [](int r, int q) { return r * 4 + (q ^ (r >> 1 & 3)); };
  auto fetch = [&](int i) {
    if (i * 32 < k) UNROLL(j, 4) {
      int r = j * 32 + t / 4, at = i * 32 + t % 4 * 8;
      __pipeline_memcpy_async(&s[i % 3][0][swizzle(r, t % 4)], a + (blockIdx.y * 128 + r) * k + at, 16);
      __pipeline_memcpy_async(&s[i % 3][1][swizzle(r, t % 4)], b + (blockIdx.x * 128 + r) * k + at, 16);
    }
    __pipeline_commit();
  };
  float sum[4][8][4] = {};
  fetch(0), fetch(1);
  for (int i = 0; i * 32 < k; ++i) {
    __pipeline_wait_prior(1);
    __syncthreads();
    fetch(i + 2);
    UNROLL(d, 2) {
      unsigned u[4][4], v[4];
      UNROLL(p, 4) LDMATRIX("", u[p], &s[i % 3][0][swizzle(y + p * 16 + lane % 16, d * 2 + lane / 16)]);
      UNROLL(q, 4) {
        LDMATRIX("", v, &s[i % 3][1][swizzle(x + q * 16 + lane / 16 * 8 + lane % 8, d * 2 + lane / 8 % 2)]);
        UNROLL(p, 4) UNROLL(h, 2) mma(sum[p][q * 2 + h], u[p], v + h * 2);
      }
    }
  }
  c += (blockIdx.y * 128 + y + lane / 4) * n + blockIdx.x * 128 + x + lane % 4 * 2;
  UNROLL(p, 8) UNROLL(q, 8)
    *(float2 *)(c + p * 8 * n + q * 8) = {sum[p / 2][q][p % 2 * 2], sum[p / 2][q][p % 2 * 2 + 1]};
}
KERNEL(128, 2) hgemm_swizzled(HGEMM) { hgemm(a, b, c, n, k); }
KERNEL(128, 3) hgemm_capped(HGEMM) { hgemm(a, b, c, n, k); }

// Attention with an online softmax and heads of 64. A warp has 16 queries, and takes KEYS keys at a time.
#define ATTENTION const half *q, const half *k, const half *v, float *out, int n
template <int KEYS, int WARPS> INLINE void attention(ATTENTION) {
  __shared__ __align__(16) half s[2][KEYS][72];
  int t = threadIdx.x, lane = t % 32, head = blockIdx.y * n * 64;
  int mine = head + ((blockIdx.x * WARPS + t / 32) * 16 + lane / 4) * 64 + lane % 4 * 2;
  unsigned query[4][4], f[4];
  UNROLL(d, 4) UNROLL(i, 4) query[d][i] = *(const unsigned *)(q + mine + i % 2 * 512 + d * 16 + i / 2 * 8);
  float o[8][4] = {}, top[2] = {-1e30f, -1e30f}, mass[2] = {};
  for (int at = 0; at < n; at += KEYS) {
    __syncthreads();
    UNROLL(i, KEYS / WARPS / 4) UNROLL(j, 2) {
      int e = i * WARPS * 32 + t;
      *(uint4 *)&s[j][e / 8][e % 8 * 8] = __ldg((const uint4 *)((j ? v : k) + head + at * 64) + e);
    }
    __syncthreads();
    float p[KEYS / 8][4] = {};
    UNROLL(d, 4) UNROLL(j, KEYS / 16) {
      LDMATRIX("", f, &s[0][j * 16 + lane / 16 * 8 + lane % 8][d * 16 + (lane & 8)]);
      UNROLL(h, 2) mma(p[j * 2 + h], query[d], f + h * 2);
    }
    unsigned weights[KEYS / 4];
    UNROLL(r, 2) {
      constexpr float SCALE = 1.442695f / 8;
      float high = top[r];
      UNROLL(j, KEYS / 8) high = fmaxf(high, fmaxf(p[j][r * 2], p[j][r * 2 + 1]));
      UNROLL(i, 2) high = fmaxf(high, __shfl_xor_sync(~0u, high, 1 << i));
      float fade = exp2f((top[r] - high) * SCALE);
      top[r] = high, mass[r] *= fade;
      UNROLL(j, 8) o[j][r * 2] *= fade, o[j][r * 2 + 1] *= fade;
      UNROLL(j, KEYS / 8) {
        float x = exp2f(p[j][r * 2] * SCALE - high * SCALE), y = exp2f(p[j][r * 2 + 1] * SCALE - high * SCALE);
        mass[r] += x + y;
        (half2 &)weights[j * 2 + r] = __floats2half2_rn(x, y);
      }
    }
    UNROLL(j, KEYS / 16) UNROLL(d, 4) {
      LDMATRIX(".trans", f, &s[1][j * 16 + lane % 16][d * 16 + lane / 16 * 8]);
      UNROLL(h, 2) mma(o[d * 2 + h], weights + j * 4, f + h * 2);
    }
  }
  UNROLL(r, 2) {
    UNROLL(i, 2) mass[r] += __shfl_xor_sync(~0u, mass[r], 1 << i);
    float w = 1 / mass[r];
    UNROLL(j, 8) *(float2 *)(out + mine + r * 512 + j * 8) = {o[j][r * 2] * w, o[j][r * 2 + 1] * w};
  }
}
KERNEL(128) attention_narrow(ATTENTION) { attention<32, 4>(q, k, v, out, n); }
KERNEL(256, 1) attention_wide(ATTENTION) { attention<128, 8>(q, k, v, out, n); }
KERNEL(128, 5) attention_capped(ATTENTION) { attention<64, 4>(q, k, v, out, n); }
