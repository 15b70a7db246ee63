// Forces, small factorisations and nearest centres.
#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)
#define UNROLL(i, n) _Pragma("unroll") for (int i = 0; i < (n); ++i)
#define INLINE __device__ __forceinline__

// The pull of n sources on each body. A thread has N bodies.
#define BODIES const float4 *__restrict__ body, const float4 *__restrict__ source, float4 *out, int n
template <int N> INLINE void gravity(BODIES) {
  __shared__ float4 tile[64];
  int t = threadIdx.x, at = blockIdx.x * 128 * N + t;
  float4 p[N], pull[N] = {};
  UNROLL(i, N) p[i] = body[at + i * 128];
  for (int first = 0; first < n; first += 64) {
    if (t < 64) tile[t] = source[first + t];
    __syncthreads();
#pragma unroll 4
    for (int j = 0; j < 64; ++j) UNROLL(i, N) {
      float4 s = tile[j];
      float x = s.x - p[i].x, y = s.y - p[i].y, z = s.z - p[i].z, r = rsqrtf(0.01f + x * x + y * y + z * z);
      r = s.w * r * r * r;
      pull[i].x += x * r, pull[i].y += y * r, pull[i].z += z * r;
    }
    __syncthreads();
  }
  UNROLL(i, N) out[at + i * 128] = pull[i];
}
KERNEL(128) gravity_one(BODIES) { gravity<1>(body, source, out, n); }
KERNEL(128, 4) gravity_four(BODIES) { gravity<4>(body, source, out, n); }
KERNEL(128, 16) gravity_capped(BODIES) { gravity<4>(body, source, out, n); }

// A thread factors a matrix of order 14. The lower triangles are packed and interleaved.
#define BATCH const float *__restrict__ in, float *__restrict__ out, int n
INLINE void cholesky(BATCH) {
  int t = blockIdx.x * 128 + threadIdx.x;
  float a[14][14];
  UNROLL(i, 14) UNROLL(j, 14) if (j <= i) a[i][j] = in[(i * (i + 1) / 2 + j) * n + t];
  UNROLL(k, 14) {
    float r = rsqrtf(a[k][k]);
    UNROLL(i, 14) if (i >= k) out[(i * (i + 1) / 2 + k) * n + t] = a[i][k] *= r;
    UNROLL(i, 14) UNROLL(j, 14) if (j > k && j <= i) a[i][j] -= a[i][k] * a[j][k];
  }
}
KERNEL(128) cholesky_free(BATCH) { cholesky(in, out, n); }
KERNEL(128, 5) cholesky_capped(BATCH) { cholesky(in, out, n); }
KERNEL(128, 10) cholesky_tight(BATCH) { cholesky(in, out, n); }

// The nearest of 32 centres in 32 dimensions. A thread has N points.
#define POINTS const float *__restrict__ x, const float4 *__restrict__ centres, int *label, int n
template <int N> INLINE void nearest(POINTS) {
  __shared__ float4 s[256];
  int t = threadIdx.x, at = blockIdx.x * 128 * N + t, which[N] = {};
  float p[N][32], best[N];
  s[t] = centres[t], s[t + 128] = centres[t + 128];
  UNROLL(i, N) best[i] = INFINITY;
  UNROLL(d, 32) UNROLL(i, N) p[i][d] = x[d * n + at + i * 128];
  __syncthreads();
#pragma unroll 1
  for (int c = 0; c < 32; ++c) {
    float far[N] = {};
    UNROLL(d, 8) {
      float4 v = s[c * 8 + d];
      UNROLL(j, 4) UNROLL(i, N) {
        float e = p[i][d * 4 + j] - (&v.x)[j];
        far[i] += e * e;
      }
    }
    UNROLL(i, N) if (far[i] < best[i]) best[i] = far[i], which[i] = c;
  }
  UNROLL(i, N) label[at + i * 128] = which[i];
}
KERNEL(128) nearest_one(POINTS) { nearest<1>(x, centres, label, n); }
KERNEL(128, 3) nearest_two(POINTS) { nearest<2>(x, centres, label, n); }
KERNEL(128, 7) nearest_capped(POINTS) { nearest<2>(x, centres, label, n); }
