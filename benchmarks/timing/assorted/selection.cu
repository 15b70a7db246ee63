// Selection, sampling, searching, elimination and merging.
#define KERNEL extern "C" __global__ void

// The eight smallest of 128 values, for each thread.
KERNEL smallest_insertion(const float* in, float* out, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, n = gridDim.x * blockDim.x, kept = 0;
    float best[32];
    for (int k = 0; k < count; k++) {
        float value = in[k * n + i];
        if (kept == 8 && value >= best[7]) continue;
        int j = kept < 8 ? kept++ : 7;
        for (; j > 0 && best[j - 1] > value; j--) best[j] = best[j - 1];
        best[j] = value;
    }
    out[i] = best[7];
}

KERNEL smallest_chain(const float* in, float* out, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, n = gridDim.x * blockDim.x;
    float best[8] = {9, 9, 9, 9, 9, 9, 9, 9};
    for (int k = 0; k < count; k++) {
        float value = in[k * n + i];
        for (float& held : best) {
            float low = fminf(held, value);
            value = fmaxf(held, value), held = low;
        }
    }
    out[i] = best[7];
}

// Darts at a circle, with two generators.
KERNEL darts_linear(unsigned* hits, int throws) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, state = i * 2654435761u, inside = 0;
    for (int t = 0; t < throws; t++) {
        float x = (state = state * 1664525 + 1013904223) * 2.3283064e-10f;
        float y = (state = state * 1664525 + 1013904223) * 2.3283064e-10f;
        inside += x * x + y * y < 1;
    }
    hits[i] = inside;
}

KERNEL darts_mixed(unsigned* hits, int throws) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, inside = 0;
    for (unsigned long long t = 0; t < throws; t++) {
        unsigned long long z = (i * 4096ull + t) * 0x9E3779B97F4A7C15;
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9, z = (z ^ z >> 27) * 0x94D049BB133111EB;
        double x = unsigned(z) * 2.3283064365386963e-10, y = (z >> 32) * 2.3283064365386963e-10;
        inside += x * x + y * y < 1;
    }
    hits[i] = inside;
}

// Turns an image, with bilinear sampling.
__device__ void turn(const float* in, float* out, int n, int x, int y) {
    float u = 0.28f * (x - n / 2) - 0.96f * (y - n / 2) + n / 2, v = 0.96f * (x - n / 2) + 0.28f * (y - n / 2) + n / 2;
    int left = floorf(u), top = floorf(v);
    if (left < 0 || top < 0 || left >= n - 1 || top >= n - 1) return;
    const float* p = in + top * n + left;
    float a = u - left, b = v - top;
    out[y * n + x] = (1 - b) * ((1 - a) * p[0] + a * p[1]) + b * ((1 - a) * p[n] + a * p[n + 1]);
}

KERNEL turn_rows(const float* in, float* out, int n) { turn(in, out, n, blockIdx.x * 256 + threadIdx.x, blockIdx.y); }
KERNEL turn_tiles(const float* in, float* out, int n) {
    turn(in, out, n, blockIdx.x * 8 + threadIdx.x, blockIdx.y * 32 + threadIdx.y);
}

// The sums of the columns of a tall matrix.
KERNEL columns_thread(const float* in, float* out, int rows, int n) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int r = 0; r < rows; r++) sum += in[r * n + column];
    out[column] = sum;
}

KERNEL columns_atomic(const float* in, float* out, int rows, int n) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int r = blockIdx.y; r < rows; r += gridDim.y) sum += in[r * n + column];
    atomicAdd(&out[column], sum);
}

// Counts the places where a pattern of eight letters occurs.
KERNEL find_early(const unsigned char* text, const unsigned char* pattern, int* count, int length) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, k = 0;
    while (k < length && text[i + k] == pattern[k]) k++;
    if (k == length) atomicAdd(count, 1);
}

KERNEL find_shift(const unsigned char* text, const unsigned char* pattern, int* count, int length) {
    __shared__ unsigned masks[256];
    unsigned mask = 0, state = 0, found = 0;
    for (int k = 0; k < length; k++) mask |= (pattern[k] == threadIdx.x) << k;
    masks[threadIdx.x] = mask;
    __syncthreads();
    int start = (blockIdx.x * blockDim.x + threadIdx.x) * 32;
    for (int k = 0; k < 31 + length; k++) {
        state = (state << 1 | 1) & masks[text[start + k]];
        found += state >> (length - 1);
    }
    if (found) atomicAdd(count, found);
}

// Eliminates below the diagonal of many 32 x 32 matrices.
KERNEL eliminate_shared(float* matrices) {
    __shared__ float m[32][33];
    float* mine = matrices + blockIdx.x * 1024;
    int x = threadIdx.x % 32, y = threadIdx.x / 32;
    for (int r = y; r < 32; r += 8) m[r][x] = mine[r * 32 + x] + 40 * (r == x);
    for (int k = 0; k < 31; k++) {
        __syncthreads();
        for (int r = k + 1 + y; r < 32; r += 8)
            if (x > k) m[r][x] -= m[r][k] / m[k][k] * m[k][x];
    }
    __syncthreads();
    for (int r = y; r < 32; r += 8) mine[r * 32 + x] = m[r][x];
}

KERNEL eliminate_warp(float* matrices) {
    float* mine = matrices + (blockIdx.x * 4 + threadIdx.x / 32) * 1024;
    int x = threadIdx.x % 32;
    float m[32];
    for (int r = 0; r < 32; r++) m[r] = mine[r * 32 + x] + 40 * (r == x);
#pragma unroll
    for (int k = 0; k < 31; k++) {
        float scaled = m[k] / __shfl_sync(~0u, m[k], k) * (x > k);
#pragma unroll
        for (int r = k + 1; r < 32; r++) m[r] -= __shfl_sync(~0u, m[r], k) * scaled;
    }
    for (int r = 0; r < 32; r++) mine[r * 32 + x] = m[r];
}

// Grey from three bytes.
KERNEL grey_bytes(const unsigned char* in, unsigned char* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = (77 * in[3 * i] + 150 * in[3 * i + 1] + 29 * in[3 * i + 2]) >> 8;
}

KERNEL grey_words(const unsigned* in, unsigned* out) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, w[] = {in[3 * i], in[3 * i + 1], in[3 * i + 2]}, packed = 0;
    auto byte = [&](int n) { return w[n / 4] >> n % 4 * 8 & 255; };
    for (int p = 0; p < 4; p++) packed |= (77 * byte(3 * p) + 150 * byte(3 * p + 1) + 29 * byte(3 * p + 2)) >> 8 << 8 * p;
    out[i] = packed;
}

// Each sample's votes from decision trees of depth 10.
__device__ int descend(const float* cuts, const float* sample, int stride) {
    int node = 1;
    while (node < 1024) node = 2 * node + (sample[node % 16 * stride] > cuts[node]);
    return node & 1;
}

KERNEL forest_global(const float* cuts, const float* samples, int* votes, int trees) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
    for (int t = 0; t < trees; t++) sum += descend(cuts + t * 1024, samples + i * 16, 1);
    votes[i] = sum;
}

KERNEL forest_shared(const float* cuts, const float* samples, int* votes, int trees) {
    __shared__ float features[16][256];
    int i = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
    for (int f = 0; f < 16; f++) features[f][threadIdx.x] = samples[i * 16 + f];
    for (int t = 0; t < trees; t++) sum += descend(cuts + t * 1024, &features[0][threadIdx.x], 256);
    votes[i] = sum;
}

// The bits in which a fingerprint of 512 differs from each of 64 others, at the least.
KERNEL hamming_words(const unsigned* prints, int* out, int others) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, least = 512;
    for (int o = 0; o < others; o++) {
        int sum = 0;
        for (int w = 0; w < 16; w++) sum += __popc(prints[(i + others) * 16 + w] ^ prints[o * 16 + w]);
        least = min(least, sum);
    }
    out[i] = least;
}

KERNEL hamming_lanes(const unsigned* prints, int* out, int others) {
    int i = (blockIdx.x * blockDim.x + threadIdx.x) / 16, w = threadIdx.x % 16, least = 512;
    for (int o = 0; o < others; o++) {
        int sum = __popc(prints[(i + others) * 16 + w] ^ prints[o * 16 + w]);
        for (int s = 8; s; s /= 2) sum += __shfl_xor_sync(~0u, sum, s);
        least = min(least, sum);
    }
    if (w == 0) out[i] = least;
}

// Merges pairs of sorted runs of 4096.
KERNEL merge_ranks(const int* in, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, value = in[i], low = 0, high = 4096;
    const int* other = in + ((i ^ 4096) & -4096);
    while (low < high) {
        int middle = (low + high) / 2;
        if (other[middle] < value + (i >> 12 & 1)) low = middle + 1;
        else high = middle;
    }
    out[(i & -8192) + (i & 4095) + low] = value;
}

KERNEL merge_path(const int* in, int* out) {
    int start = (blockIdx.x * blockDim.x + threadIdx.x) * 16, k = start & 8191, low = max(0, k - 4096), high = min(k, 4096);
    const int *a = in + (start & -8192), *b = a + 4096;
    while (low < high) {
        int middle = (low + high) / 2;
        if (a[middle] <= b[k - middle - 1]) low = middle + 1;
        else high = middle;
    }
    for (int n = 0, j = k - low; n < 16; n++) out[start + n] = j >= 4096 || (low < 4096 && a[low] <= b[j]) ? a[low++] : b[j++];
}
