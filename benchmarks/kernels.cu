// The benchmark workloads. python_kernels.py and kernels.cl have the same ones.

extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

extern "C" __global__ void copy(const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i];
}

extern "C" __global__ void stencil(const float* x, float* y, int n) {
  int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  int i = row * n + column;
  if (row > 0 && row < n - 1 && column > 0 && column < n - 1)
    y[i] = 0.25f * (x[i - n] + x[i - 1] + x[i + 1] + x[i + n]);
}

extern "C" __global__ void matmul(const float* a, const float* b, float* c, int n) {
  __shared__ float as[16][16], bs[16][16];
  int x = threadIdx.x, y = threadIdx.y;
  int column = blockIdx.x * 16 + x, row = blockIdx.y * 16 + y;
  float sum = 0;
  for (int base = 0; base < n; base += 16) {
    as[y][x] = a[row * n + base + x];
    bs[y][x] = b[(base + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; k++) sum += as[y][k] * bs[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

extern "C" __global__ void tree_reduction(const float* x, float* sums) {
  __shared__ float part[256];
  int t = threadIdx.x;
  part[t] = x[blockIdx.x * 256 + t];
  __syncthreads();
  for (int step = 128; step > 0; step /= 2) {
    if (t < step) part[t] += part[t + step];
    __syncthreads();
  }
  if (t == 0) sums[blockIdx.x] = part[0];
}

extern "C" __global__ void shuffle_reduction(const float* x, float* sums) {
  __shared__ float part[8];
  int t = threadIdx.x;
  float sum = x[blockIdx.x * 256 + t];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  if (t % 32 == 0) part[t / 32] = sum;
  __syncthreads();
  if (t < 32) {
    sum = t < 8 ? part[t] : 0;
    for (int step = 4; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    if (t == 0) sums[blockIdx.x] = sum;
  }
}

extern "C" __global__ void mandelbrot(int* image, int n, int limit) {
  int column = blockIdx.x * 16 + threadIdx.x, row = blockIdx.y * 16 + threadIdx.y;
  float cx = -2.0f + 3.0f * column / n, cy = -1.5f + 3.0f * row / n, x = 0, y = 0;
  int steps = 0;
  for (; steps < limit && x * x + y * y < 4.0f; steps++) {
    float next = x * x - y * y + cx;
    y = 2.0f * x * y + cy;
    x = next;
  }
  image[row * n + column] = steps;
}

extern "C" __global__ void histogram(const int* keys, int* bins, int n) {
  __shared__ int counts[256];
  int t = threadIdx.x;
  counts[t] = 0;
  __syncthreads();
  for (int i = blockIdx.x * 256 + t; i < n; i += gridDim.x * 256) atomicAdd(&counts[keys[i]], 1);
  __syncthreads();
  atomicAdd(&bins[t], counts[t]);
}
