// Stencils, filters and other work on regular grids.
#define KERNEL extern "C" __global__ void

KERNEL heat_global(const float* in, float* out, int n) {
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y, i = y * n + x;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

KERNEL heat_marching(const float* in, float* out, int n) {
    int x = blockIdx.x * 128 + threadIdx.x, first = max(1, blockIdx.y * 32), end = min(n - 1, blockIdx.y * 32 + 32);
    if (x == 0 || x == n - 1) return;
    float above = in[(first - 1) * n + x], here = in[first * n + x];
    for (int y = first; y < end; y++) {
        float below = in[(y + 1) * n + x];
        out[y * n + x] = 0.2f * (here + in[y * n + x - 1] + in[y * n + x + 1] + above + below);
        above = here, here = below;
    }
}

KERNEL blur_checked(const float* in, const float* weights, float* out, int n) {
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
    float sum = 0;
    for (int dy = -3; dy <= 3; dy++)
        for (int dx = -3; dx <= 3; dx++)
            if (x + dx >= 0 && x + dx < n && y + dy >= 0 && y + dy < n)
                sum += in[(y + dy) * n + x + dx] * weights[(dy + 3) * 7 + dx + 3];
    out[y * n + x] = sum;
}

KERNEL blur_tiled(const float* in, const float* weights, float* out, int n) {
    __shared__ float tile[22][22], w[49];
    int t = threadIdx.y * 16 + threadIdx.x;
    if (t < 49) w[t] = weights[t];
    for (int i = t; i < 22 * 22; i += 256) {
        int x = blockIdx.x * 16 + i % 22 - 3, y = blockIdx.y * 16 + i / 22 - 3;
        tile[i / 22][i % 22] = x >= 0 && x < n && y >= 0 && y < n ? in[y * n + x] : 0;
    }
    __syncthreads();
    float sum = 0;
    for (int dy = 0; dy < 7; dy++)
        for (int dx = 0; dx < 7; dx++) sum += tile[threadIdx.y + dy][threadIdx.x + dx] * w[dy * 7 + dx];
    out[(blockIdx.y * 16 + threadIdx.y) * n + blockIdx.x * 16 + threadIdx.x] = sum;
}

template <class T>
__device__ void escape(int* out, int n, int most) {
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y, steps = 0;
    T a = T(3) * x / n - 2, b = T(3) * y / n - T(1.5), re = 0, im = 0;
    for (; steps < most && re * re + im * im < 4; steps++) {
        T next = re * re - im * im + a;
        im = 2 * re * im + b, re = next;
    }
    out[y * n + x] = steps;
}

KERNEL mandelbrot_float(int* out, int n, int most) { escape<float>(out, n, most); }
KERNEL mandelbrot_double(int* out, int n, int most) { escape<double>(out, n, most); }

// Particles of six floats: a position and a velocity.
KERNEL drift_structs(float* p, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int d = 0; d < 3; d++) p[i * 6 + d] += 0.5f * p[i * 6 + 3 + d];
}

KERNEL drift_arrays(float* p, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int d = 0; d < 3; d++) p[d * n + i] += 0.5f * p[(3 + d) * n + i];
}

KERNEL gemv_thread(const float* a, const float* x, float* y, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int j = 0; j < n; j++) sum += a[row * n + j] * x[j];
    y[row] = sum;
}

KERNEL gemv_warp(const float* a, const float* x, float* y, int n) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    float sum = 0;
    for (int j = threadIdx.x % 32; j < n; j += 32) sum += a[row * n + j] * x[j];
    for (int s = 16; s; s /= 2) sum += __shfl_xor_sync(~0u, sum, s);
    if (threadIdx.x % 32 == 0) y[row] = sum;
}

// The edit distance of two strings of 64 letters, a pair for each thread or for each block.
KERNEL edit_local(const unsigned char* a, const unsigned char* b, int* out, int n) {
    int pair = blockIdx.x * blockDim.x + threadIdx.x, row[65];
    for (int j = 0; j <= n; j++) row[j] = j;
    for (int i = 1; i <= n; i++) {
        int corner = row[0];
        row[0] = i;
        for (int j = 1; j <= n; j++) {
            int best = min(min(row[j], row[j - 1]) + 1, corner + (a[pair * n + i - 1] != b[pair * n + j - 1]));
            corner = row[j], row[j] = best;
        }
    }
    out[pair] = row[n];
}

KERNEL edit_diagonals(const unsigned char* a, const unsigned char* b, int* out, int n) {
    __shared__ int d[3][66];
    __shared__ unsigned char second[64];
    int i = threadIdx.x + 1, letter = a[blockIdx.x * n + i - 1];
    second[i - 1] = b[blockIdx.x * n + i - 1];
    for (int k = 0; k <= 2 * n; k++) {
        int j = k - i, *now = d[k % 3], *last = d[(k + 2) % 3], *older = d[(k + 1) % 3];
        if (i == 1) now[0] = k;
        if (j == 0) now[i] = i;
        if (j > 0 && j <= n) now[i] = min(min(last[i], last[i - 1]) + 1, older[i - 1] + (letter != second[j - 1]));
        __syncthreads();
    }
    if (i == n) out[blockIdx.x] = d[2 * n % 3][n];
}
