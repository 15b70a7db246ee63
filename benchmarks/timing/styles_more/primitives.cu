// Sorts, scans, reductions, sparse products and histograms.
#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)
#define UNROLL(i, n) _Pragma("unroll") for (int i = 0; i < (n); ++i)

// Bitonic sorts of segments of 1024 keys.
KERNEL(512) segsort_shared(int* keys) {
  __shared__ int s[1024];
  const int t = threadIdx.x;
  keys += blockIdx.x * 1024;
  s[t] = keys[t], s[t + 512] = keys[t + 512];
  UNROLL(p, 10) UNROLL(q, 10) if (q <= p) {
    const int gap = 1 << (p - q), i = 2 * t - (t & (gap - 1));
    __syncthreads();
    const int a = s[i], b = s[i + gap];
    if ((a > b) == !(i & 2 << p)) s[i] = b, s[i + gap] = a;
  }
  __syncthreads();
  keys[t] = s[t], keys[t + 512] = s[t + 512];
}
template <int W> __device__ __forceinline__ void sort_in_registers(int* keys) {
  __shared__ int s[W][1024 / W];
  const int t = threadIdx.x;
  int4* mine = (int4*)(keys + blockIdx.x * 1024 + t * W);
  __align__(16) int v[W];
  UNROLL(i, W / 4) ((int4*)v)[i] = mine[i];
  UNROLL(p, 10) UNROLL(q, 10) if (q <= p) {
    const int gap = 1 << (p - q), far = gap / W;
    if (far >= 32) {
      __syncthreads();
      UNROLL(i, W) s[i][t] = v[i];
      __syncthreads();
    }
    UNROLL(i, W) {
      const bool up = !((t * W + i) & 2 << p);
      if (far) {
        const int other = far >= 32 ? s[i][t ^ far] : __shfl_xor_sync(~0u, v[i], far);
        v[i] = up == !(t & far) ? min(v[i], other) : max(v[i], other);
      } else if (!(i & gap)) {
        const int a = v[i], b = v[(i + gap) % W];
        v[i] = up ? min(a, b) : max(a, b), v[(i + gap) % W] = up ? max(a, b) : min(a, b);
      }
    }
  }
  UNROLL(i, W / 4) mine[i] = ((int4*)v)[i];
}
KERNEL(256, 4) segsort_four(int* keys) { sort_in_registers<4>(keys); }
KERNEL(64) segsort_sixteen(int* keys) { sort_in_registers<16>(keys); }

// Inclusive sums of rows of 8192, W consecutive items a thread at a time.
#define SCAN const int4* __restrict__ in, int4* __restrict__ out
template <int THREADS, int W> __device__ __forceinline__ void scan(SCAN) {
  __shared__ int totals[32];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  int carry = 0;
  for (int start = 0; start < 2048; start += THREADS * W / 4) {
    const int at = blockIdx.x * 2048 + start + threadIdx.x * W / 4;
    __align__(16) int v[W];
    UNROLL(i, W / 4) ((int4*)v)[i] = in[at + i];
    UNROLL(i, W - 1) v[i + 1] += v[i];
    int sum = v[W - 1];
    UNROLL(s, 5) {
      const int below = __shfl_up_sync(~0u, sum, 1 << s);
      if (lane >= 1 << s) sum += below;
    }
    if (lane == 31) totals[warp] = sum;
    __syncthreads();
    const int total = lane < THREADS / 32 ? totals[lane] : 0;
    const int before = carry + sum - v[W - 1] + __reduce_add_sync(~0u, lane < warp ? total : 0);
    carry += __reduce_add_sync(~0u, total);
    UNROLL(i, W) v[i] += before;
    UNROLL(i, W / 4) out[at + i] = ((int4*)v)[i];
    __syncthreads();
  }
}
KERNEL(256) rowscan_chunks(SCAN) { scan<256, 4>(in, out); }
KERNEL(1024, 2) rowscan_wide(SCAN) { scan<1024, 8>(in, out); }
KERNEL(256, 8) rowscan_raking(SCAN) { scan<256, 32>(in, out); }

// The sum and the sum of squares of an array.
__device__ __forceinline__ void add_moments(float sum, float squares, float* out) {
  __shared__ float2 partial[32];
  UNROLL(s, 5) sum += __shfl_down_sync(~0u, sum, 16 >> s), squares += __shfl_down_sync(~0u, squares, 16 >> s);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = make_float2(sum, squares);
  __syncthreads();
  if (threadIdx.x) return;
  for (int w = 1; w < blockDim.x / 32; ++w) sum += partial[w].x, squares += partial[w].y;
  atomicAdd(out, sum), atomicAdd(out + 1, squares);
}
extern "C" __global__ void moments_strided(const float* x, float* out, int n) {
  float sum = 0, squares = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    sum += x[i], squares += x[i] * x[i];
  add_moments(sum, squares, out);
}
KERNEL(512, 2) moments_batched(const float4* x, float* out, int n) {
  float sum = 0, squares = 0;
  for (int i = blockIdx.x * 2048 + threadIdx.x; i < n / 4; i += gridDim.x * 2048) {
    float4 v[4];
    UNROLL(j, 4) v[j] = __ldcs(x + i + 512 * j);
    UNROLL(j, 4) UNROLL(e, 4) sum += (&v[j].x)[e], squares += (&v[j].x)[e] * (&v[j].x)[e];
  }
  add_moments(sum, squares, out);
}

// A CSR matrix times a dense one of 64 columns.
#define SPMM const int* __restrict__ starts, const int* __restrict__ columns, const float* __restrict__ values, \
             const float* __restrict__ x, float* __restrict__ y
KERNEL(256) spmm_column(SPMM) {
  const int row = blockIdx.x * 4 + threadIdx.x / 64, c = threadIdx.x % 64;
  float sum = 0;
  for (int i = starts[row]; i < starts[row + 1]; ++i) sum += values[i] * x[columns[i] * 64 + c];
  y[row * 64 + c] = sum;
}
KERNEL(128) spmm_shuffle(SPMM) {
  const int row = blockIdx.x * 4 + threadIdx.x / 32, lane = threadIdx.x % 32, end = starts[row + 1];
  float2 sum = {};
  for (int i = starts[row]; i < end; i += 32) {
    const int column = i + lane < end ? columns[i + lane] : 0, count = min(32, end - i);
    const float value = i + lane < end ? values[i + lane] : 0;
#pragma unroll 4
    for (int j = 0; j < count; ++j) {
      const float2 v = ((const float2*)x)[__shfl_sync(~0u, column, j) * 32 + lane];
      const float w = __shfl_sync(~0u, value, j);
      sum.x += w * v.x, sum.y += w * v.y;
    }
  }
  ((float2*)y)[row * 32 + lane] = sum;
}
KERNEL(256, 4) spmm_octet(SPMM) {
  const int row = blockIdx.x * 32 + threadIdx.x / 8, lane = threadIdx.x % 8;
  float4 sum[2] = {};
#pragma unroll 2
  for (int i = starts[row]; i < starts[row + 1]; ++i) UNROLL(h, 2) {
    const float4 v = ((const float4*)x)[columns[i] * 16 + 8 * h + lane];
    UNROLL(e, 4) (&sum[h].x)[e] += values[i] * (&v.x)[e];
  }
  UNROLL(h, 2) ((float4*)y)[row * 16 + 8 * h + lane] = sum[h];
}

// A histogram of bytes, in COPIES shared tables. They go by lane if there are 32, or else by warp.
#define LEVELS const uint4* __restrict__ pixels, unsigned* __restrict__ bins, int n
template <int COPIES> __device__ __forceinline__ void count_levels(LEVELS) {
  __shared__ unsigned s[256 * COPIES];
  const int t = threadIdx.x;
  auto at = [](int bin, int copy) { return COPIES == 32 ? bin * 32 + copy % 32 : copy % COPIES * 256 + bin; };
  for (int i = t; i < 256 * COPIES; i += blockDim.x) s[i] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + t; i < n / 16; i += gridDim.x * blockDim.x) {
    const uint4 v = pixels[i];
    UNROLL(j, 16) atomicAdd(&s[at((&v.x)[j / 4] >> j % 4 * 8 & 255, COPIES == 32 ? t : t / 32)], 1);
  }
  __syncthreads();
  if (t >= 256) return;
  unsigned total = 0;
  UNROLL(c, COPIES) total += s[at(t, c + t)];
  if (total) atomicAdd(bins + t, total);
}
KERNEL(256) levels_block(LEVELS) { count_levels<1>(pixels, bins, n); }
KERNEL(256) levels_warps(LEVELS) { count_levels<8>(pixels, bins, n); }
KERNEL(1024, 1) levels_lanes(LEVELS) { count_levels<32>(pixels, bins, n); }
