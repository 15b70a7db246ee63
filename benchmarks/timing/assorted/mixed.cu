// Normalisations, transforms, filters, automata, hash tables and solvers.
#define KERNEL extern "C" __global__ void

// Rows of 1024 floats, scaled to unit variance.
KERNEL norm_tree(const float* in, float* out) {
    __shared__ float part[256];
    int t = threadIdx.x, start = blockIdx.x * 1024;
    float sum = 0;
    for (int j = t; j < 1024; j += 256) sum += in[start + j] * in[start + j];
    part[t] = sum;
    for (int s = 128; s; s /= 2) {
        __syncthreads();
        if (t < s) part[t] += part[t + s];
    }
    __syncthreads();
    for (int j = t; j < 1024; j += 256) out[start + j] = in[start + j] / sqrtf(part[0] / 1024);
}

KERNEL norm_vector(const float4* in, float4* out) {
    int start = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * 256 + threadIdx.x % 32;
    float4 v[8];
    float sum = 0;
    for (int j = 0; j < 8; j++) v[j] = in[start + j * 32];
    for (float4 p : v) sum += p.x * p.x + p.y * p.y + p.z * p.z + p.w * p.w;
    for (int s = 16; s; s /= 2) sum += __shfl_xor_sync(~0u, sum, s);
    float k = rsqrtf(sum / 1024);
    for (int j = 0; j < 8; j++) out[start + j * 32] = make_float4(v[j].x * k, v[j].y * k, v[j].z * k, v[j].w * k);
}

// Walsh-Hadamard transforms of 1024 values.
__device__ void butterflies(float* v) {
    for (int s = 1; s < 1024; s *= 2) {
        int i = threadIdx.x / s * 2 * s + threadIdx.x % s;
        float a = v[i], b = v[i + s];
        v[i] = a + b, v[i + s] = a - b;
        __syncthreads();
    }
}

KERNEL walsh_global(float* data) { butterflies(data + blockIdx.x * 1024); }

KERNEL walsh_shared(float* data) {
    __shared__ float v[1024];
    for (int j = threadIdx.x; j < 1024; j += 512) v[j] = data[blockIdx.x * 1024 + j];
    __syncthreads();
    butterflies(v);
    for (int j = threadIdx.x; j < 1024; j += 512) data[blockIdx.x * 1024 + j] = v[j];
}

KERNEL fir_global(const float* in, const float* taps, float* out, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < count; k++) sum += in[i + k] * taps[k];
    out[i] = sum;
}

KERNEL fir_window(const float* in, const float* taps, float* out, int count) {
    __shared__ float tile[1024 + 64], w[64];
    for (int j = threadIdx.x; j < 1024 + 64; j += 256) tile[j] = in[blockIdx.x * 1024 + j];
    if (threadIdx.x < 64) w[threadIdx.x] = taps[threadIdx.x];
    __syncthreads();
    float sum[4] = {};
    for (int k = 0; k < count; k++)
        for (int p = 0; p < 4; p++) sum[p] += tile[threadIdx.x * 4 + p + k] * w[k];
    for (int p = 0; p < 4; p++) out[blockIdx.x * 1024 + threadIdx.x * 4 + p] = sum[p];
}

// Conway's game of life on a torus, a byte for each cell.
KERNEL life_modulo(const unsigned char* in, unsigned char* out, int n) {
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y, alive = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) alive += in[(y + dy + n) % n * n + (x + dx + n) % n];
    out[y * n + x] = alive == 3 || (alive == 4 && in[y * n + x]);
}

KERNEL life_columns(const unsigned char* in, unsigned char* out, int n) {
    int y = blockIdx.x * 32 + threadIdx.x, x = blockIdx.y * 8 + threadIdx.y, alive = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) alive += in[((y + dy) & (n - 1)) * n + ((x + dx) & (n - 1))];
    out[y * n + x] = alive == 3 || (alive == 4 && in[y * n + x]);
}

template <class T>
__device__ void collatz(int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, steps = 0;
    for (T n = i + 1; n > 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    out[i] = steps;
}

KERNEL collatz_narrow(int* out) { collatz<unsigned>(out); }
KERNEL collatz_wide(int* out) { collatz<unsigned long long>(out); }

// Looks keys up in a half-full table with linear probing, or counts them all.
KERNEL probe_plain(const unsigned* table, const unsigned* keys, int* out, unsigned mask) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, key = keys[i], at = key * 2654435761u >> 8 & mask;
    while (table[at] && table[at] != key) at = (at + 1) & mask;
    out[i] = at;
}

KERNEL probe_quad(const unsigned* table, const unsigned* keys, int* out, unsigned mask) {
    unsigned i = (blockIdx.x * blockDim.x + threadIdx.x) / 4, key = keys[i], at = key * 2654435761u >> 8 & mask;
    unsigned shift = threadIdx.x & 28, found;
    for (;; at += 4) {
        unsigned held = table[(at + threadIdx.x % 4) & mask];
        if ((found = __ballot_sync(15u << shift, !held || held == key) >> shift & 15)) break;
    }
    if (threadIdx.x % 4 == 0) out[i] = (at + __ffs(found) - 1) & mask;
}

// Pushes each edge's share of a rank to its end, or pulls it.
KERNEL rank_push(const int* ends, const float* rank, float* out, int degree) {
    int node = blockIdx.x * blockDim.x + threadIdx.x;
    for (int e = 0; e < degree; e++) atomicAdd(&out[ends[node * degree + e]], rank[node] / degree);
}

KERNEL rank_pull(const int* ends, const float* rank, float* out, int degree) {
    int node = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int e = 0; e < degree; e++) sum += rank[ends[node * degree + e]];
    out[node] = sum / degree;
}

// Tridiagonal systems of 64 equations, one for each thread.
__device__ void thomas(const float* side, float* x, int first, int stride, int n) {
    float upper[64], last = 0, value = 0;
    for (int i = 0; i < n; i++) {
        float a = side[first + i * stride], pivot = 4 - a * last;
        upper[i] = last = a / pivot;
        x[first + i * stride] = value = (x[first + i * stride] - a * value) / pivot;
    }
    for (int i = n - 2; i >= 0; i--) x[first + i * stride] = value = x[first + i * stride] - upper[i] * value;
}

KERNEL thomas_rows(const float* side, float* x, int n) { thomas(side, x, (blockIdx.x * blockDim.x + threadIdx.x) * n, 1, n); }
KERNEL thomas_interleaved(const float* side, float* x, int n) {
    thomas(side, x, blockIdx.x * blockDim.x + threadIdx.x, gridDim.x * blockDim.x, n);
}

// The nearest of 64 spheres along each pixel's ray.
template <bool BRANCH>
__device__ void trace(const float4* spheres, float* depth, int count) {
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
    float u = x / 192.0f - 1, v = y / 192.0f - 1, nearest = 9;
    for (int s = 0; s < count; s++) {
        float4 c = spheres[s];
        float left = 0.05f * c.w * c.w - (u - c.x) * (u - c.x) - (v - c.y) * (v - c.y);
        if (!BRANCH) nearest = fminf(nearest, left > 0 ? c.z - __fsqrt_rn(fabsf(left)) * cospif(c.w) : 9);
        else if (left > 0) nearest = fminf(nearest, c.z - left * rsqrtf(left) * __cosf(3.14159265f * c.w));
    }
    depth[y * 384 + x] = nearest;
}

KERNEL rays_exact(const float4* spheres, float* depth, int count) { trace<false>(spheres, depth, count); }
KERNEL rays_fast(const float4* spheres, float* depth, int count) { trace<true>(spheres, depth, count); }

// The median of each 3 x 3 neighbourhood.
KERNEL median_insertion(const float* in, float* out, int n) {
    int i = (blockIdx.y * 8 + threadIdx.y) * n + blockIdx.x * 32 + threadIdx.x;
    float v[9];
    for (int k = 0; k < 9; k++) {
        float value = in[i + k / 3 * n + k % 3];
        int j = k;
        for (; j > 0 && v[j - 1] > value; j--) v[j] = v[j - 1];
        v[j] = value;
    }
    out[i] = v[4];
}

KERNEL median_network(const float* in, float* out, int n) {
    int i = (blockIdx.y * 8 + threadIdx.y) * n + blockIdx.x * 32 + threadIdx.x;
    float v[9];
    for (int k = 0; k < 9; k++) v[k] = in[i + k / 3 * n + k % 3];
#pragma unroll
    for (int a = 0; a < 5; a++)
#pragma unroll
        for (int b = a + 1; b < 9; b++) {
            float low = fminf(v[a], v[b]);
            v[b] = fmaxf(v[a], v[b]), v[a] = low;
        }
    out[i] = v[4];
}
