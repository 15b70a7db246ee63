// Sorts, scans and histograms.
#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)
#define UNROLL(i, n) _Pragma("unroll") for (int i = 0; i < (n); ++i)
#define INLINE __device__ __forceinline__

// Sorts runs of 512 keys.
#define KEYS const int *__restrict__ in, int *__restrict__ out
KERNEL(256) sort_shared(KEYS) {
  __shared__ int s[512];
  int t = threadIdx.x, at = blockIdx.x * 512 + t;
  s[t] = in[at], s[t + 256] = in[at + 256];
  UNROLL(level, 9) UNROLL(step, level + 1) {
    int d = 1 << (level - step), i = 2 * t - (t & (d - 1));
    __syncthreads();
    int a = s[i], b = s[i + d];
    if ((a > b) == !(i & 2 << level)) s[i] = b, s[i + d] = a;
  }
  __syncthreads();
  out[at] = s[t], out[at + 256] = s[t + 256];
}
KERNEL(128) sort_shuffle(KEYS) {
  int t = blockIdx.x * 128 + threadIdx.x, lane = t % 32;
  alignas(16) int v[16];
  UNROLL(i, 4) ((int4 *)v)[i] = ((const int4 *)in)[t * 4 + i];
  UNROLL(level, 9) UNROLL(step, 9) if (step <= level) {
    int d = 1 << (level - step);
    UNROLL(i, 16) {
      bool up = !((lane * 16 + i) & 2 << level);
      if (d >= 16) {
        int other = __shfl_xor_sync(~0u, v[i], d / 16);
        v[i] = up == !(lane & d / 16) ? min(v[i], other) : max(v[i], other);
      } else if (!(i & d)) {
        int low = min(v[i], v[i | d]), high = max(v[i], v[i | d]);
        v[i] = up ? low : high, v[i | d] = up ? high : low;
      }
    }
  }
  UNROLL(i, 4) ((int4 *)out)[t * 4 + i] = ((int4 *)v)[i];
}
KERNEL(64) sort_merge(KEYS) {
  __shared__ int s[528];
  auto key = [&](int i) -> int & { return s[i + i / 32]; };
  int t = threadIdx.x, v[8];
  UNROLL(i, 8) v[i] = in[blockIdx.x * 512 + i * 64 + t];
  UNROLL(pass, 8) UNROLL(i, 7) if (i % 2 == pass % 2) {
    int low = min(v[i], v[i + 1]);
    v[i + 1] = max(v[i], v[i + 1]), v[i] = low;
  }
  for (int n = 8;; n *= 2) {
    UNROLL(i, 8) key(t * 8 + i) = v[i];
    __syncthreads();
    if (n == 512) break;
    int base = t * 8 & -2 * n, rank = t * 8 - base, low = max(0, rank - n), high = min(rank, n);
    while (low < high) {
      int mid = (low + high) >> 1;
      if (key(base + mid) <= key(base + n + rank - 1 - mid)) low = mid + 1;
      else high = mid;
    }
    int p = low, q = rank - low, a = p < n ? key(base + p) : INT_MAX, b = q < n ? key(base + n + q) : INT_MAX;
    UNROLL(i, 8) {
      v[i] = min(a, b);
      if (a <= b) a = ++p < n ? key(base + p) : INT_MAX;
      else b = ++q < n ? key(base + n + q) : INT_MAX;
    }
    __syncthreads();
  }
  UNROLL(i, 8) out[blockIdx.x * 512 + i * 64 + t] = key(i * 64 + t);
}

// Inclusive sums along rows of 8192. A thread has N neighbours at a time.
template <int N> INLINE void scan(KEYS) {
  __shared__ int part[2][8];
  int t = threadIdx.x, carry = 0;
  for (int round = 0; round < 32 / N; ++round) {
    alignas(16) int v[N];
    int at = blockIdx.x * 2048 + (round * 256 + t) * (N / 4);
    UNROLL(i, N / 4) ((int4 *)v)[i] = ((const int4 *)in)[at + i];
    UNROLL(i, N - 1) v[i + 1] += v[i];
    int sum = v[N - 1];
    UNROLL(i, 5) {
      int left = __shfl_up_sync(~0u, sum, 1 << i);
      if (t % 32 >= 1 << i) sum += left;
    }
    if (t % 32 == 31) part[round & 1][t / 32] = sum;
    __syncthreads();
    sum += carry - v[N - 1];
    UNROLL(w, 8) sum += w < t / 32 ? part[round & 1][w] : 0, carry += part[round & 1][w];
    UNROLL(i, N) v[i] += sum;
    UNROLL(i, N / 4) ((int4 *)out)[at + i] = ((int4 *)v)[i];
  }
}
KERNEL(256) scan_rounds(KEYS) { scan<4>(in, out); }
KERNEL(256) scan_whole(KEYS) { scan<32>(in, out); }
KERNEL(256, 8) scan_capped(KEYS) { scan<32>(in, out); }

// Counts bytes in COPIES interleaved histograms.
#define BYTES const uint4 *__restrict__ in, int *bins, int n
template <int COPIES, int THREADS> INLINE void histogram(BYTES) {
  __shared__ int s[256 * COPIES];
  int t = threadIdx.x, sum = 0;
  for (int i = t; i < 256 * COPIES; i += THREADS) s[i] = 0;
  __syncthreads();
  for (int i = blockIdx.x * THREADS + t; i < n; i += gridDim.x * THREADS) {
    uint4 v = in[i];
    UNROLL(j, 16) atomicAdd(s + ((&v.x)[j / 4] >> j % 4 * 8 & 255) * COPIES + t % COPIES, 1);
  }
  __syncthreads();
  if (t >= 256) return;
  UNROLL(i, COPIES) sum += s[t * COPIES + (i + t) % COPIES];
  if (sum) atomicAdd(bins + t, sum);
}
KERNEL(256) histogram_block(BYTES) { histogram<1, 256>(in, bins, n); }
KERNEL(512) histogram_copies(BYTES) { histogram<8, 512>(in, bins, n); }
KERNEL(1024, 1) histogram_lanes(BYTES) { histogram<32, 1024>(in, bins, n); }
