// Images, signals and grids.
#define KERNEL extern "C" __global__ void
typedef unsigned char byte;

__device__ byte luma(int r, int g, int b) { return (77 * r + 150 * g + 29 * b) >> 8; }
KERNEL luma_pixel(const byte* rgb, byte* out, int width) {
    int i = (blockIdx.y * blockDim.y + threadIdx.y) * width + blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = luma(rgb[3 * i], rgb[3 * i + 1], rgb[3 * i + 2]);
}
KERNEL luma_row(const byte* rgb, byte* out, int width) {
    for (int x = threadIdx.x; x < width; x += blockDim.x) {
        int i = blockIdx.x * width + x;
        out[i] = luma(rgb[3 * i], rgb[3 * i + 1], rgb[3 * i + 2]);
    }
}

KERNEL box_global(const byte* in, byte* out, int n) {
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y, sum = 0;
    for (int r = y - 1; r <= y + 1; r++)
        for (int c = x - 1; c <= x + 1; c++)
            if (r >= 0 && r < n && c >= 0 && c < n) sum += in[r * n + c];
    out[y * n + x] = sum / 9;
}
KERNEL box_shared(const byte* in, byte* out, int n) {
    __shared__ byte tile[16][16];
    int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * 14 + tx - 1, y = blockIdx.y * 14 + ty - 1, sum = 0;
    bool inside = x >= 0 && x < n && y >= 0 && y < n;
    tile[ty][tx] = inside ? in[y * n + x] : 0;
    __syncthreads();
    if (!inside || tx == 0 || tx == 15 || ty == 0 || ty == 15) return;
    for (int r = -1; r <= 1; r++)
        for (int c = -1; c <= 1; c++) sum += tile[ty + r][tx + c];
    out[y * n + x] = sum / 9;
}

__constant__ float TAPS[9] = {1, 2, 3, 4, 5, 4, 3, 2, 1};
KERNEL smooth_global(const float* in, float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int j = 0; j < 9; j++)
        if (i + j - 4 >= 0 && i + j - 4 < n) sum += TAPS[j] * in[i + j - 4];
    out[i] = sum;
}
KERNEL smooth_halo(const float* in, float* out, int n) {
    __shared__ float tile[512 + 8];
    int t = threadIdx.x, i = blockIdx.x * 512 + t;
    tile[t + 4] = in[i];
    if (t < 4) {
        tile[t] = i >= 4 ? in[i - 4] : 0;
        tile[t + 516] = i + 512 < n ? in[i + 512] : 0;
    }
    __syncthreads();
    float sum = 0;
    for (int j = 0; j < 9; j++) sum += TAPS[j] * tile[t + j];
    out[i] = sum;
}

KERNEL diffuse_point(const float* u, float* v, int n) {
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 4 + threadIdx.y, z = blockIdx.z * 4 + threadIdx.z;
    if (x < 1 || y < 1 || z < 1 || x > n - 2 || y > n - 2 || z > n - 2) return;
    int i = (z * n + y) * n + x;
    v[i] = 0.4f * u[i] + 0.1f * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + u[i - n * n] + u[i + n * n]);
}
KERNEL diffuse_column(const float* u, float* v, int n) {
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    if (x < 1 || y < 1 || x > n - 2 || y > n - 2) return;
    int first = max(1, (int)blockIdx.z * 20), last = min(n - 1, (int)blockIdx.z * 20 + 20), i = (first * n + y) * n + x;
    float below = u[i - n * n], here = u[i];
    for (int z = first; z < last; z++, i += n * n) {
        float above = u[i + n * n];
        v[i] = 0.4f * here + 0.1f * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + below + above);
        below = here, here = above;
    }
}
