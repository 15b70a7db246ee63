// Kernels as a first course in parallel programming has them.
#define KERNEL extern "C" __global__ void
#define X (int)(blockIdx.x * blockDim.x + threadIdx.x)
#define Y (int)(blockIdx.y * blockDim.y + threadIdx.y)
#define THREADS (int)(gridDim.x * blockDim.x)

KERNEL vadd_each(const float* a, const float* b, float* c, int n) {
  if (X < n) c[X] = a[X] + b[X];
}
KERNEL vadd_strided(const float* a, const float* b, float* c, int n) {
  for (int i = X; i < n; i += THREADS) c[i] = a[i] + b[i];
}
KERNEL vadd_chunked(const float* a, const float* b, float* c, int n) {
  for (int i = 4 * X; i < min(n, 4 * X + 4); i++) c[i] = a[i] + b[i];
}

KERNEL matvec_thread(const float* a, const float* x, float* y, int width) {
  float sum = 0;
  for (int j = 0; j < width; j++) sum += a[X * width + j] * x[j];
  y[X] = sum;
}
KERNEL matvec_warp(const float* a, const float* x, float* y, int width) {
  int row = X / 32, lane = X % 32;
  float sum = 0;
  for (int j = lane; j < width; j += 32) sum += a[row * width + j] * x[j];
  for (int gap = 16; gap > 0; gap /= 2) sum += __shfl_down_sync(0xffffffff, sum, gap);
  if (lane == 0) y[row] = sum;
}

KERNEL square_global(const float* a, const float* b, float* c, int n) {
  if (X >= n || Y >= n) return;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[Y * n + k] * b[k * n + X];
  c[Y * n + X] = sum;
}
KERNEL square_shared(const float* a, const float* b, float* c, int n) {
  __shared__ float left[16][16], right[16][16];
  int x = threadIdx.x, y = threadIdx.y;
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    left[y][x] = Y < n && start + x < n ? a[Y * n + start + x] : 0;
    right[y][x] = X < n && start + y < n ? b[(start + y) * n + X] : 0;
    __syncthreads();
    for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  if (X < n && Y < n) c[Y * n + X] = sum;
}

KERNEL filter_global(const float* in, const float* taps, float* out, int n) {
  float sum = 0;
  for (int j = 0; j < 9; j++)
    if (X + j - 4 >= 0 && X + j - 4 < n) sum += in[X + j - 4] * taps[j];
  out[X] = sum;
}
KERNEL filter_halo(const float* in, const float* taps, float* out, int n) {
  __shared__ float tile[256 + 8];
  int t = threadIdx.x;
  tile[t + 4] = in[X];
  if (t < 4) {
    tile[t] = X >= 4 ? in[X - 4] : 0;
    tile[t + 260] = X + 256 < n ? in[X + 256] : 0;
  }
  __syncthreads();
  float sum = 0;
  for (int j = 0; j < 9; j++) sum += tile[t + j] * taps[j];
  out[X] = sum;
}

__device__ void blur(const unsigned char* in, unsigned char* out, int n, int x, int y) {
  int sum = 0, count = 0;
  for (int row = y - 1; row <= y + 1; row++)
    for (int col = x - 1; col <= x + 1; col++)
      if (row >= 0 && row < n && col >= 0 && col < n) sum += in[row * n + col], count++;
  out[y * n + x] = sum / count;
}
KERNEL blur_rows(const unsigned char* in, unsigned char* out, int n) { blur(in, out, n, X, Y); }
KERNEL blur_columns(const unsigned char* in, unsigned char* out, int n) { blur(in, out, n, Y, X); }

KERNEL heat_global(const double* in, double* out, int n) {
  int i = Y * n + X;
  if (X > 0 && X < n - 1 && Y > 0 && Y < n - 1) out[i] = 0.25 * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}
KERNEL heat_shared(const double* in, double* out, int n) {
  __shared__ double s[16][32];
  int x = threadIdx.x, y = threadIdx.y, col = blockIdx.x * 30 + x, row = blockIdx.y * 14 + y;
  if (col < n && row < n) s[y][x] = in[row * n + col];
  __syncthreads();
  if (x > 0 && x < 31 && y > 0 && y < 15 && col < n - 1 && row < n - 1)
    out[row * n + col] = 0.25 * (s[y][x - 1] + s[y][x + 1] + s[y - 1][x] + s[y + 1][x]);
}

KERNEL tally_global(const int* data, int* bins, int n) {
  if (X < n) atomicAdd(&bins[data[X]], 1);
}
__device__ void tally(const int* data, int* bins, int first, int end, int step) {
  __shared__ int own[2048];
  for (int b = threadIdx.x; b < 2048; b += blockDim.x) own[b] = 0;
  __syncthreads();
  for (int i = first; i < end; i += step) atomicAdd(&own[data[i]], 1);
  __syncthreads();
  for (int b = threadIdx.x; b < 2048; b += blockDim.x)
    if (own[b] > 0) atomicAdd(&bins[b], own[b]);
}
KERNEL tally_sections(const int* data, int* bins, int n) {
  int each = (n + THREADS - 1) / THREADS;
  tally(data, bins, X * each, min(n, (X + 1) * each), 1);
}
KERNEL tally_interleaved(const int* data, int* bins, int n) { tally(data, bins, X, n, THREADS); }

KERNEL inner_neighbours(const float* a, const float* b, float* out, int n) {
  __shared__ float s[256];
  int t = threadIdx.x;
  s[t] = X < n ? a[X] * b[X] : 0;
  for (int gap = 1; gap < blockDim.x; gap *= 2) {
    __syncthreads();
    if (t % (2 * gap) == 0) s[t] += s[t + gap];
  }
  if (t == 0) atomicAdd(out, s[0]);
}
__device__ void add_halves(float value, float* out) {
  __shared__ float s[256];
  int t = threadIdx.x;
  s[t] = value;
  for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
    __syncthreads();
    if (t < gap) s[t] += s[t + gap];
  }
  if (t == 0) atomicAdd(out, s[0]);
}
KERNEL inner_halves(const float* a, const float* b, float* out, int n) { add_halves(X < n ? a[X] * b[X] : 0, out); }
KERNEL inner_coarse(const float* a, const float* b, float* out, int n) {
  float sum = 0;
  for (int i = X; i < n; i += THREADS) sum += a[i] * b[i];
  add_halves(sum, out);
}

KERNEL prefix_kogge(const float* in, float* out) {
  __shared__ float s[512];
  int t = threadIdx.x;
  s[t] = in[X];
  for (int gap = 1; gap < blockDim.x; gap *= 2) {
    __syncthreads();
    float below = t >= gap ? s[t - gap] : 0;
    __syncthreads();
    s[t] += below;
  }
  out[X] = s[t];
}
KERNEL prefix_brent(const float* in, float* out) {
  __shared__ float s[512];
  int t = threadIdx.x, at = blockIdx.x * 512 + t;
  s[t] = in[at], s[t + 256] = in[at + 256];
  for (int gap = 1; gap <= 256; gap *= 2) {
    __syncthreads();
    int i = 2 * gap * (t + 1) - 1;
    if (i < 512) s[i] += s[i - gap];
  }
  for (int gap = 128; gap > 0; gap /= 2) {
    __syncthreads();
    int i = 2 * gap * (t + 1) - 1;
    if (i + gap < 512) s[i + gap] += s[i];
  }
  __syncthreads();
  out[at] = s[t], out[at + 256] = s[t + 256];
}

// One sparse matrix, given by rows and again in padded columns.
#define SPARSE const int* starts, const int* rows, const int* columns, const float* values, const int* ell_columns, \
               const float* ell_values, const float* x, float* y, int n
KERNEL sparse_csr(SPARSE) {
  float sum = 0;
  for (int i = starts[X]; i < starts[X + 1]; i++) sum += values[i] * x[columns[i]];
  y[X] = sum;
}
KERNEL sparse_ell(SPARSE) {
  float sum = 0;
  for (int k = 0; k < starts[X + 1] - starts[X]; k++) sum += ell_values[k * n + X] * x[ell_columns[k * n + X]];
  y[X] = sum;
}
KERNEL sparse_coo(SPARSE) {
  for (int i = X; i < starts[n]; i += THREADS) atomicAdd(&y[rows[i]], values[i] * x[columns[i]]);
}

// The potential of point charges on a plane.
template <int POINTS> __device__ void potential(const float4* atoms, float* out, int count, int n) {
  float sum[POINTS] = {};
  for (int a = 0; a < count; a++) {
    float4 atom = atoms[a];
    float dy = Y * 0.01f - atom.y, rest = dy * dy + atom.z * atom.z;
    for (int p = 0; p < POINTS; p++) {
      float dx = (X + p * THREADS) * 0.01f - atom.x;
      sum[p] += atom.w * rsqrtf(dx * dx + rest);
    }
  }
  for (int p = 0; p < POINTS; p++) out[Y * n + X + p * THREADS] = sum[p];
}
KERNEL charges_point(const float4* atoms, float* out, int count, int n) { potential<1>(atoms, out, count, n); }
KERNEL charges_coarse(const float4* atoms, float* out, int count, int n) { potential<4>(atoms, out, count, n); }

// Merges two sorted arrays of n keys each.
__device__ void merge(const int* a, const int* b, int* out, int n, int each) {
  int k = X * each, i = max(0, k - n), high = min(k, n);
  while (i < high) {
    int middle = (i + high) / 2;
    if (a[middle] <= b[k - middle - 1]) i = middle + 1;
    else high = middle;
  }
  for (int j = k - i, end = k + each; k < end; k++) out[k] = j >= n || (i < n && a[i] <= b[j]) ? a[i++] : b[j++];
}
KERNEL merge_element(const int* a, const int* b, int* out, int n) { merge(a, b, out, n, 1); }
KERNEL merge_segment(const int* a, const int* b, int* out, int n) { merge(a, b, out, n, 8); }
