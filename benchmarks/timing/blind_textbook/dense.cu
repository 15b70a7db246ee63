// Vectors and dense matrices.
#define KERNEL extern "C" __global__ void

KERNEL axpy_element(const float* x, float* y, float a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}
KERNEL axpy_stride(const float* x, float* y, float a, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i] += a * x[i];
}

KERNEL product_plain(const float* a, const float* b, float* c, int n, int depth) {
    int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n || col >= n) return;
    float sum = 0;
    for (int k = 0; k < depth; k++) sum += a[row * depth + k] * b[k * n + col];
    c[row * n + col] = sum;
}
template <int COARSE> __device__ void tiles(const float* a, const float* b, float* c, int n, int depth) {
    __shared__ float as[32][32], bs[32][32];
    int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 32 + ty, col = blockIdx.x * 32 * COARSE + tx;
    float sum[COARSE] = {};
    for (int phase = 0; phase < depth; phase += 32) {
        as[ty][tx] = a[row * depth + phase + tx];
        for (int j = 0; j < COARSE; j++) {
            bs[ty][tx] = b[(phase + ty) * n + col + 32 * j];
            __syncthreads();
            for (int k = 0; k < 32; k++) sum[j] += as[ty][k] * bs[k][tx];
            __syncthreads();
        }
    }
    for (int j = 0; j < COARSE; j++) c[row * n + col + 32 * j] = sum[j];
}
KERNEL product_tiled(const float* a, const float* b, float* c, int n, int depth) { tiles<1>(a, b, c, n, depth); }
KERNEL product_coarse(const float* a, const float* b, float* c, int n, int depth) { tiles<2>(a, b, c, n, depth); }

__device__ float warp_sum(float v) {
    for (int d = 16; d; d /= 2) v += __shfl_down_sync(~0u, v, d);
    return v;
}
__device__ float tree_sum(float v) {
    __shared__ float part[256];
    part[threadIdx.x] = v;
    for (int d = blockDim.x / 2; d; d /= 2) {
        __syncthreads();
        if (threadIdx.x < d) part[threadIdx.x] += part[threadIdx.x + d];
    }
    __syncthreads();
    return part[0];
}
KERNEL mv_thread(const float* a, const float* x, float* y, int cols) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int j = 0; j < cols; j++) sum += a[row * cols + j] * x[j];
    y[row] = sum;
}
KERNEL mv_warp(const float* a, const float* x, float* y, int cols) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    float sum = 0;
    for (int j = lane; j < cols; j += 32) sum += a[row * cols + j] * x[j];
    sum = warp_sum(sum);
    if (lane == 0) y[row] = sum;
}
KERNEL mv_block(const float* a, const float* x, float* y, int cols) {
    float sum = 0;
    for (int j = threadIdx.x; j < cols; j += blockDim.x) sum += a[blockIdx.x * cols + j] * x[j];
    sum = tree_sum(sum);
    if (threadIdx.x == 0) y[blockIdx.x] = sum;
}

__device__ float partial_dot(const float* a, const float* b, int n) {
    float sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum += a[i] * b[i];
    return sum;
}
KERNEL inner_tree(const float* a, const float* b, float* out, int n) {
    float sum = tree_sum(partial_dot(a, b, n));
    if (threadIdx.x == 0) atomicAdd(out, sum);
}
KERNEL inner_shuffle(const float* a, const float* b, float* out, int n) {
    float sum = warp_sum(partial_dot(a, b, n));
    if (threadIdx.x % 32 == 0) atomicAdd(out, sum);
}
