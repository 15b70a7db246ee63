// Tensor cores. The products are X W^T, so both operands are contiguous along K.
#include <cuda_fp16.h>
#include <mma.h>

using u32 = unsigned;

static __device__ __forceinline__ void ldsm(u32 (&r)[4], u32 at, bool trans = false) {
  if (trans) asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                          : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(at));
  else asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                    : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(at));
}
static __device__ __forceinline__ void hmma(float (&d)[4], const u32 (&a)[4], u32 b0, u32 b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}
static __device__ __forceinline__ void commit() { asm volatile("cp.async.commit_group;"); }
template <int PENDING> static __device__ __forceinline__ void arrive() {
  asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
  __syncthreads();
}
static __device__ __forceinline__ u32 pack(float lo, float hi) {
  const half2 h = __floats2half2_rn(lo, hi);
  return reinterpret_cast<const u32&>(h);
}

// A tile in shared memory whose rows are CHUNKS pieces of 16 bytes.
template <int ROWS, int CHUNKS, bool SWIZZLE> struct Tile {
  uint4 data[ROWS * CHUNKS];
  __device__ static u32 index(u32 r, u32 c) { return r * CHUNKS + (SWIZZLE ? c ^ (r * CHUNKS / 8 % CHUNKS) : c); }
  __device__ u32 at(u32 r, u32 c) const { return (u32)__cvta_generic_to_shared(data) + 16 * index(r, c); }
  template <int THREADS, bool ASYNC> __device__ void fill(const half* __restrict__ from, int pitch) {
    #pragma unroll
    for (int i = 0; i < ROWS; i += THREADS / CHUNKS) {
      const u32 r = i + threadIdx.x / CHUNKS, c = threadIdx.x % CHUNKS;
      const half* p = from + r * pitch + c * 8;
      if (ASYNC) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(at(r, c)), "l"(p));
      else data[index(r, c)] = *reinterpret_cast<const uint4*>(p);
    }
  }
};

template <int WARPS_N, int STAGES, bool SWIZZLE>
__device__ void linear(const half* X, const half* W, half* Y, int N, int K) {
  constexpr int kThreads = 64 * WARPS_N, kFrags = 16 / WARPS_N;
  __shared__ Tile<128, 4, SWIZZLE> xs[STAGES], ws[STAGES];
  const u32 lane = threadIdx.x & 31, wm = (threadIdx.x >> 5 & 1) * 64, wn = (threadIdx.x >> 6) * kFrags * 8;
  auto load = [&](int k, int slot) {
    if (k < K) {
      xs[slot].template fill<kThreads, (STAGES > 1)>(X + blockIdx.y * 128 * K + k, K);
      ws[slot].template fill<kThreads, (STAGES > 1)>(W + blockIdx.x * 128 * K + k, K);
    }
    if (STAGES > 1) commit();
  };
  float acc[4][kFrags][4] = {};
  for (int s = 0; s < STAGES - 1; ++s) load(32 * s, s);
  for (int k = 0, read = 0, write = STAGES - 1; k < K; k += 32, write = read, read = (read + 1) % STAGES) {
    if constexpr (STAGES > 1) arrive<STAGES - 2>();
    load(k + 32 * (STAGES - 1), write);
    if (STAGES == 1) __syncthreads();
    #pragma unroll
    for (int c = 0; c < 4; c += 2) {
      u32 a[4][4], b[kFrags / 2][4];
      for (int i = 0; i < 4; ++i) ldsm(a[i], xs[read].at(wm + 16 * i + lane % 16, c + lane / 16));
      for (int j = 0; j < kFrags / 2; ++j) ldsm(b[j], ws[read].at(wn + 16 * j + lane % 16, c + lane / 16));
      for (int i = 0; i < 4; ++i)
        for (int j = 0; j < kFrags; ++j) hmma(acc[i][j], a[i], b[j / 2][j % 2], b[j / 2][j % 2 + 2]);
    }
    if (STAGES == 1) __syncthreads();
  }
  Y += (blockIdx.y * 128 + wm + lane / 4) * N + blockIdx.x * 128 + wn + lane % 4 * 2;
  #pragma unroll
  for (int i = 0; i < 8; ++i)
    for (int j = 0; j < kFrags; ++j)
      *(u32*)(Y + 8 * i * N + 8 * j) = pack(acc[i / 2][j][i % 2 * 2], acc[i / 2][j][i % 2 * 2 + 1]);
}

// relu(X W^T) with WMMA. Each of four warps has 32 x 32 results.
template <bool STAGED> __device__ void rectified(const half* X, const half* W, float* Y, int N, int K) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) half stage[2][64][72];
  const int row = threadIdx.x / 64 * 32, col = threadIdx.x / 32 % 2 * 32;
  fragment<matrix_a, 16, 16, 16, half, row_major> a[2];
  fragment<matrix_b, 16, 16, 16, half, col_major> b[2];
  fragment<accumulator, 16, 16, 16, float> c[4];
  for (auto& f : c) fill_fragment(f, 0.f);
  X += blockIdx.y * 64 * K, W += blockIdx.x * 64 * K;
  for (int k0 = 0; k0 < K; k0 += 64) {
    if (STAGED) {
      __syncthreads();
      for (int i = 0; i < 4; i++) {
        const int r = i * 16 + threadIdx.x / 8, k = threadIdx.x % 8 * 8;
        *(int4*)&stage[0][r][k] = *(const int4*)&X[r * K + k0 + k];
        *(int4*)&stage[1][r][k] = *(const int4*)&W[r * K + k0 + k];
      }
      __syncthreads();
    }
    const half *x = STAGED ? stage[0][0] : X + k0, *w = STAGED ? stage[1][0] : W + k0;
    const int ld = STAGED ? 72 : K;
    #pragma unroll
    for (int k = 0; k < 64; k += 16) {
      for (int i = 0; i < 2; i++) load_matrix_sync(a[i], x + (row + 16 * i) * ld + k, ld);
      for (int j = 0; j < 2; j++) load_matrix_sync(b[j], w + (col + 16 * j) * ld + k, ld);
      for (int f = 0; f < 4; f++) mma_sync(c[f], a[f / 2], b[f % 2], c[f]);
    }
  }
  Y += (blockIdx.y * 64 + row) * N + blockIdx.x * 64 + col;
  for (int f = 0; f < 4; f++) {
    for (int e = 0; e < c[f].num_elements; e++) c[f].x[e] = fmaxf(c[f].x[e], 0.f);
    store_matrix_sync(Y + f / 2 * 16 * N + f % 2 * 16, c[f], N, mem_row_major);
  }
}

// 16 tokens by int8 weights, straight from global memory. Both operands permute K in the same way.
template <int SPLITS> __device__ void skinny(const int4* __restrict__ X, const int4* __restrict__ W, int* Y, int N, int K) {
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4, pitch = K / 16, span = pitch / SPLITS;
  const int n = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * 8;
  int d[4] = {};
  auto imma = [&](int a0, int a1, int a2, int a3, int b0, int b1) {
    asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3]) : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
  };
  X += g * pitch + blockIdx.y * span + t, W += (n + g) * pitch + blockIdx.y * span + t;
  #pragma unroll 4
  for (int k = 0; k < span; k += 4) {
    const int4 w = W[k], lo = X[k], hi = X[k + 8 * pitch];
    imma(lo.x, hi.x, lo.y, hi.y, w.x, w.y), imma(lo.z, hi.z, lo.w, hi.w, w.z, w.w);
  }
  for (int e = 0; e < 4; e++) {
    int* y = Y + (g + e / 2 * 8) * N + n + 2 * t + e % 2;
    if (SPLITS > 1) atomicAdd(y, d[e]);
    else *y = d[e];
  }
}

// Causal attention with heads of 64. A warp has 16 queries, and the longest blocks start first.
template <bool ASYNC> __device__ void masked(const half* Q, const half* K, const half* V, half* O, int len) {
  __shared__ Tile<64, 8, true> sQ, sK, sV;
  const int last = gridDim.y - 1 - blockIdx.y, head = blockIdx.x * len * 64;
  const u32 lane = threadIdx.x % 32, q0 = threadIdx.x / 32 * 16;
  constexpr float scale = 0.125f * 1.44269504f;
  sQ.fill<128, false>(Q + head + last * 4096, 64);
  if (ASYNC) sK.fill<128, true>(K + head, 64), commit();
  __syncthreads();
  u32 q[4][4], b[4];
  for (int d = 0; d < 4; d++) ldsm(q[d], sQ.at(q0 + lane % 16, 2 * d + lane / 16));
  float o[8][4] = {}, peak[2] = {-INFINITY, -INFINITY}, total[2] = {};
  for (int tile = 0; tile <= last; tile++) {
    if (ASYNC) arrive<0>();
    else __syncthreads(), sK.fill<128, false>(K + head + tile * 4096, 64);
    sV.fill<128, ASYNC>(V + head + tile * 4096, 64);
    ASYNC ? commit() : __syncthreads();
    float s[8][4] = {};
    #pragma unroll
    for (int e = 0; e < 16; e++) {
      const int d = e / 4, j = e % 4;
      ldsm(b, sK.at(16 * j + lane % 16, 2 * d + lane / 16));
      hmma(s[2 * j], q[d], b[0], b[2]), hmma(s[2 * j + 1], q[d], b[1], b[3]);
    }
    if (ASYNC) arrive<0>();
    if (ASYNC && tile < last) sK.fill<128, true>(K + head + (tile + 1) * 4096, 64), commit();
    if (tile == last)
      for (int e = 0; e < 32; e++)
        if (e / 4 * 8 + lane % 4 * 2 + e % 2 > q0 + lane / 4 + (e & 2) * 4) s[e / 4][e % 4] = -INFINITY;
    #pragma unroll
    for (int h = 0; h < 2; h++) {
      float m = peak[h];
      for (auto& f : s) m = fmaxf(m, fmaxf(f[2 * h], f[2 * h + 1]));
      for (int d = 1; d < 4; d *= 2) m = fmaxf(m, __shfl_xor_sync(~0u, m, d));
      const float fade = exp2f((peak[h] - m) * scale);
      peak[h] = m, total[h] *= fade;
      for (int j = 0; j < 8; j++)
        for (int e = 2 * h; e < 2 * h + 2; e++)
          o[j][e] *= fade, total[h] += s[j][e] = exp2f(s[j][e] * scale - m * scale);
    }
    #pragma unroll
    for (int j = 0; j < 4; j++) {
      const float *l = s[2 * j], *r = s[2 * j + 1];
      const u32 p[4] = {pack(l[0], l[1]), pack(l[2], l[3]), pack(r[0], r[1]), pack(r[2], r[3])};
      for (int d = 0; d < 4; d++) {
        ldsm(b, sV.at(16 * j + lane % 16, 2 * d + lane / 16), true);
        hmma(o[2 * d], p, b[0], b[1]), hmma(o[2 * d + 1], p, b[2], b[3]);
      }
    }
  }
  for (int h = 0; h < 2; h++) {
    for (int d = 1; d < 4; d *= 2) total[h] += __shfl_xor_sync(~0u, total[h], d);
    u32* out = (u32*)(O + head + (last * 64 + q0 + lane / 4 + 8 * h) * 64) + lane % 4;
    const float norm = 1.f / total[h];
    for (int j = 0; j < 8; j++) out[4 * j] = pack(o[j][2 * h] * norm, o[j][2 * h + 1] * norm);
  }
}

extern "C" {
__global__ void __launch_bounds__(256, 2)
linear_plain(const half* X, const half* W, half* Y, int N, int K) { linear<4, 1, false>(X, W, Y, N, K); }
__global__ void __launch_bounds__(128, 2)
linear_staged(const half* X, const half* W, half* Y, int N, int K) { linear<2, 3, true>(X, W, Y, N, K); }
__global__ void __launch_bounds__(128, 3)
linear_capped(const half* X, const half* W, half* Y, int N, int K) { linear<2, 2, true>(X, W, Y, N, K); }
__global__ void relu_direct(const half* X, const half* W, float* Y, int N, int K) { rectified<false>(X, W, Y, N, K); }
__global__ void __launch_bounds__(128)
relu_staged(const half* X, const half* W, float* Y, int N, int K) { rectified<true>(X, W, Y, N, K); }
__global__ void skinny_whole(const int4* X, const int4* W, int* Y, int N, int K) { skinny<1>(X, W, Y, N, K); }
__global__ void skinny_split(const int4* X, const int4* W, int* Y, int N, int K) { skinny<8>(X, W, Y, N, K); }
__global__ void __launch_bounds__(128)
masked_plain(const half* Q, const half* K, const half* V, half* O, int len) { masked<false>(Q, K, V, O, len); }
__global__ void __launch_bounds__(128, 3)
masked_async(const half* Q, const half* K, const half* V, half* O, int len) { masked<true>(Q, K, V, O, len); }
__global__ void __launch_bounds__(128, 5)
masked_capped(const half* Q, const half* K, const half* V, half* O, int len) { masked<true>(Q, K, V, O, len); }
}
