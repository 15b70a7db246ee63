// Layers of neural networks, and structured grids.
#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)
#define UNROLL(i, n) _Pragma("unroll") for (int i = 0; i < (n); ++i)
#define IN const float* __restrict__
#define IN4 const float4* __restrict__

__device__ __forceinline__ float warp_sum(float v) {
  UNROLL(s, 5) v += __shfl_xor_sync(~0u, v, 16 >> s);
  return v;
}

// Online-softmax attention of 128 queries a head, 32 wide. LANES threads share a query.
#define ATTEND IN4 Q, IN4 K, IN4 V, float4* __restrict__ O, int keys
template <int LANES> __device__ __forceinline__ void attend(ATTEND) {
  constexpr int W = 8 / LANES;
  __shared__ float4 sk[32][8], sv[32][8];
  const int part = threadIdx.x % LANES, at = (blockIdx.x * 128 + threadIdx.x / LANES) * 8 + part;
  float4 q[W], o[W] = {};
  UNROLL(d, W) q[d] = Q[at + d * LANES];
  float top = -1e30f, total = 0;
  for (int k0 = 0; k0 < keys; k0 += 32) {
    __syncthreads();
    for (int i = threadIdx.x; i < 256; i += 128 * LANES)
      sk[i / 8][i % 8] = K[(blockIdx.x * keys + k0) * 8 + i], sv[i / 8][i % 8] = V[(blockIdx.x * keys + k0) * 8 + i];
    __syncthreads();
#pragma unroll 1
    for (int j0 = 0; j0 < 32; j0 += 8) {
      float s[8] = {}, next = top;
      UNROLL(j, 8) {
        UNROLL(d, W) {
          const float4 k = sk[j0 + j][d * LANES + part];
          UNROLL(e, 4) s[j] += (&q[d].x)[e] * (&k.x)[e];
        }
        if (LANES == 2) s[j] += __shfl_xor_sync(~0u, s[j], 1);
        next = fmaxf(next, s[j] *= 0.17677669f);
      }
      const float fade = __expf(top - next);
      top = next, total *= fade;
      UNROLL(d, W) UNROLL(e, 4) (&o[d].x)[e] *= fade;
      UNROLL(j, 8) {
        const float p = __expf(s[j] - top);
        total += p;
        UNROLL(d, W) {
          const float4 v = sv[j0 + j][d * LANES + part];
          UNROLL(e, 4) (&o[d].x)[e] += p * (&v.x)[e];
        }
      }
    }
  }
  const float r = 1 / total;
  UNROLL(d, W) O[at + d * LANES] = make_float4(o[d].x * r, o[d].y * r, o[d].z * r, o[d].w * r);
}
KERNEL(128) attend_thread(ATTEND) { attend<1>(Q, K, V, O, keys); }
KERNEL(128, 6) attend_capped(ATTEND) { attend<1>(Q, K, V, O, keys); }
KERNEL(256, 4) attend_pair(ATTEND) { attend<2>(Q, K, V, O, keys); }

// Layer normalisation of rows of 2048, kept in the registers of THREADS threads.
#define NORM IN4 x, IN4 gain, float4* __restrict__ y
template <int THREADS> __device__ __forceinline__ float row_sum(float v, float* partial) {
  v = warp_sum(v);
  if (THREADS == 32) return v;
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;
  __syncthreads();
  return warp_sum(threadIdx.x % 32 < THREADS / 32 ? partial[threadIdx.x % 32] : 0);
}
template <int THREADS> __device__ __forceinline__ void normalise(NORM) {
  constexpr int W = 512 / THREADS;
  __shared__ float partial[2][32];
  const int t = threadIdx.x % THREADS, row = (blockIdx.x * blockDim.x + threadIdx.x) / THREADS;
  float4 v[W];
  float sum = 0, squares = 0;
  UNROLL(i, W) v[i] = x[row * 512 + i * THREADS + t], sum += v[i].x + v[i].y + v[i].z + v[i].w;
  const float mean = row_sum<THREADS>(sum, partial[0]) / 2048;
  UNROLL(i, W) UNROLL(e, 4) {
    const float d = (&v[i].x)[e] -= mean;
    squares += d * d;
  }
  const float r = rsqrtf(row_sum<THREADS>(squares, partial[1]) / 2048 + 1e-5f);
  UNROLL(i, W) {
    const float4 g = gain[i * THREADS + t], u = v[i];
    y[row * 512 + i * THREADS + t] = make_float4(u.x * r * g.x, u.y * r * g.y, u.z * r * g.z, u.w * r * g.w);
  }
}
KERNEL(256) lnorm_block(NORM) { normalise<256>(x, gain, y); }
KERNEL(128) lnorm_warp(NORM) { normalise<32>(x, gain, y); }
KERNEL(128, 8) lnorm_capped(NORM) { normalise<32>(x, gain, y); }

// A 3x3 convolution of 8 planes of 66x66 into 16 of 64x64. A thread makes ROWS rows of all 16.
#define CONV IN x, IN w, float* __restrict__ y
template <int ROWS> __device__ __forceinline__ void convolve(CONV) {
  __shared__ __align__(16) float sw[8][9][16], tile[8][2 * ROWS + 2][66];
  const int t = threadIdx.x, col = t % 64, row = t / 64 * ROWS, top = blockIdx.x * 2 * ROWS;
  for (int i = t; i < 8 * 9 * 16; i += 128) (&sw[0][0][0])[i] = w[i];
  for (int i = t; i < (2 * ROWS + 2) * 66; i += 128)
    UNROLL(c, 8) (&tile[c][0][0])[i] = x[((blockIdx.y * 8 + c) * 66 + top) * 66 + i];
  __syncthreads();
  float acc[ROWS][16] = {};
#pragma unroll 1
  for (int c = 0; c < 8; ++c)
    UNROLL(tap, 9) UNROLL(r, ROWS) UNROLL(f, 16) acc[r][f] += tile[c][row + r + tap / 3][col + tap % 3] * sw[c][tap][f];
  UNROLL(f, 16) UNROLL(r, ROWS) y[((blockIdx.y * 16 + f) * 64 + top + row + r) * 64 + col] = acc[r][f];
}
KERNEL(128) planes_one(CONV) { convolve<1>(x, w, y); }
KERNEL(128, 4) planes_four(CONV) { convolve<4>(x, w, y); }
KERNEL(128, 6) planes_capped(CONV) { convolve<4>(x, w, y); }

// A 13-point wave step on 256x256x48 with a halo of 2, marching 12 planes along z.
constexpr int PITCH = 260, PLANE = PITCH * PITCH;
#define WAVE IN u, float* __restrict__ v
__device__ __forceinline__ int first_point(int rows) {
  return (blockIdx.z * 12 + 2) * PLANE + (blockIdx.y * 8 + threadIdx.y * rows + 2) * PITCH + blockIdx.x * 32 +
         threadIdx.x + 2;
}
template <int ROWS> __device__ __forceinline__ void march(WAVE) {
  int at = first_point(ROWS);
  float q[ROWS][5];
  UNROLL(r, ROWS) UNROLL(i, 4) q[r][i + 1] = u[at + r * PITCH + (i - 2) * PLANE];
#pragma unroll 2
  for (int z = 0; z < 12; ++z, at += PLANE) UNROLL(r, ROWS) {
    const float* p = u + at + r * PITCH;
    UNROLL(i, 4) q[r][i] = q[r][i + 1];
    q[r][4] = p[2 * PLANE];
    const float inner = q[r][1] + q[r][3] + p[-1] + p[1] + p[-PITCH] + p[PITCH];
    const float outer = q[r][0] + q[r][4] + p[-2] + p[2] + p[-2 * PITCH] + p[2 * PITCH];
    v[at + r * PITCH] = 1.25f * q[r][2] + 0.13f * inner - 0.008f * outer - v[at + r * PITCH];
  }
}
KERNEL(256) wave_queue(WAVE) { march<1>(u, v); }
KERNEL(64, 16) wave_rows(WAVE) { march<4>(u, v); }
KERNEL(256, 8) wave_tile(WAVE) {
  __shared__ float s[12][36];
  const int x = threadIdx.x + 2, y = threadIdx.y + 2;
  int at = first_point(1);
  float a, b = u[at - 2 * PLANE], c = u[at - PLANE], d = u[at], e = u[at + PLANE];
  for (int z = 0; z < 12; ++z, at += PLANE) {
    a = b, b = c, c = d, d = e, e = u[at + 2 * PLANE];
    __syncthreads();
    s[y][x] = c;
    if (y < 4) s[y - 2][x] = u[at - 2 * PITCH], s[y + 8][x] = u[at + 8 * PITCH];
    if (x < 4) s[y][x - 2] = u[at - 2], s[y][x + 32] = u[at + 32];
    __syncthreads();
    const float inner = b + d + s[y][x - 1] + s[y][x + 1] + s[y - 1][x] + s[y + 1][x];
    const float outer = a + e + s[y][x - 2] + s[y][x + 2] + s[y - 2][x] + s[y + 2][x];
    v[at] = 1.25f * c + 0.13f * inner - 0.008f * outer - v[at];
  }
}

// A Cholesky solve of one 8x8 system a thread. The systems are interleaved, with packed triangles.
#define SOLVE const double* __restrict__ a, double* __restrict__ b, int n
__device__ __forceinline__ void solve(SOLVE) {
  const int id = blockIdx.x * blockDim.x + threadIdx.x;
  double l[8][8], x[8];
  UNROLL(i, 8) {
    x[i] = b[i * n + id];
    UNROLL(j, 8) if (j <= i) l[i][j] = a[(i * (i + 1) / 2 + j) * n + id];
  }
  UNROLL(k, 8) {
    l[k][k] = rsqrt(l[k][k]), x[k] *= l[k][k];
    UNROLL(i, 8) if (i > k) {
      l[i][k] *= l[k][k], x[i] -= l[i][k] * x[k];
      UNROLL(j, 8) if (j > k && j <= i) l[i][j] -= l[i][k] * l[j][k];
    }
  }
  UNROLL(back, 8) {
    const int k = 7 - back;
    b[k * n + id] = x[k] *= l[k][k];
    UNROLL(i, 8) if (i < k) x[i] -= l[k][i] * x[k];
  }
}
KERNEL(128) cholesky_free(SOLVE) { solve(a, b, n); }
KERNEL(128, 8) cholesky_capped(SOLVE) { solve(a, b, n); }

// The 16 smallest squared distances from each query to the points, by insertion in registers.
#define NEAREST IN4 queries, IN4 points, float* __restrict__ out, int count
template <int EACH> __device__ __forceinline__ void nearest(NEAREST) {
  extern __shared__ float4 cloud[];
  for (int i = threadIdx.x; i < count; i += blockDim.x) cloud[i] = points[i];
  __syncthreads();
  const int id = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
  float4 q[EACH];
  float best[EACH][16];
  UNROLL(e, EACH) {
    q[e] = queries[e * threads + id];
    UNROLL(k, 16) best[e][k] = 1e30f;
  }
#pragma unroll 2
  for (int i = 0; i < count; ++i) UNROLL(e, EACH) {
    const float dx = q[e].x - cloud[i].x, dy = q[e].y - cloud[i].y, dz = q[e].z - cloud[i].z;
    float d = dx * dx + dy * dy + dz * dz;
    if (d < best[e][15]) UNROLL(k, 16) {
      const float low = fminf(d, best[e][k]);
      d = fmaxf(d, best[e][k]), best[e][k] = low;
    }
  }
  UNROLL(k, 16) UNROLL(e, EACH) out[(k * EACH + e) * threads + id] = best[e][k];
}
KERNEL(256) nearest_single(NEAREST) { nearest<1>(queries, points, out, count); }
KERNEL(128, 12) nearest_capped(NEAREST) { nearest<2>(queries, points, out, count); }
