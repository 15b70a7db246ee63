// Activations, pairs, tables, images, dynamic programming and copies.
#include <cuda_fp16.h>

#include <initializer_list>
#define KERNEL extern "C" __global__ void
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define THREADS (gridDim.x * blockDim.x)
using u64 = unsigned long long;

// GELU of halves.
__device__ float gelu(float x) { return 0.5f * x * (1 + tanhf(0.79788f * (x + 0.044715f * x * x * x))); }
KERNEL gelu_single(const half* in, half* out) { out[THREAD] = gelu(in[THREAD]); }
KERNEL gelu_power(const half2* in, half2* out) {
    float2 v = __half22float2(in[THREAD]);
    auto f = [](float x) { return 0.5f * x * (1 + erff(x * powf(2 + x * x * 1e-9f, -0.5f))); };
    out[THREAD] = __floats2half2_rn(f(v.x), f(v.y));
}

// Attention of each query to 128 keys of 16 features, with a running softmax.
__device__ void attend(const float* queries, const float* keys, float* out, int count) {
    float q[16], sum[16] = {}, most = -1e9f, total = 0;
    for (int d = 0; d < 16; d++) q[d] = queries[THREAD * 16 + d];
    for (int k = 0; k < count; k++) {
        float score = 0;
        for (int d = 0; d < 16; d++) score += q[d] * keys[k * 16 + d];
        float next = fmaxf(most, score), old = __expf(most - next), weight = __expf(score - next);
        for (int d = 0; d < 16; d++) sum[d] = sum[d] * old + weight * keys[k * 16 + d];
        most = next, total = total * old + weight;
    }
    for (int d = 0; d < 16; d++) out[THREAD * 16 + d] = sum[d] / total;
}
KERNEL attend_global(const float* q, const float* keys, float* out, int n) { attend(q, keys, out, n); }
KERNEL attend_shared(const float* q, const float* keys, float* out, int n) {
    __shared__ float held[2048];
    for (int i = threadIdx.x; i < 2048; i += blockDim.x) held[i] = keys[i];
    __syncthreads();
    attend(q, held, out, n);
}

// The place of the largest value, packed with it in 64 bits.
__device__ u64 packed(const unsigned* in) { return u64(in[THREAD]) << 32 | THREAD; }
KERNEL argmax_each(const unsigned* in, u64* out) { atomicMax(out + THREAD % 64 * 16, packed(in)); }
KERNEL argmax_block(const unsigned* in, u64* out) {
    __shared__ u64 best[64];
    if (threadIdx.x < 64) best[threadIdx.x] = 0;
    __syncthreads();
    atomicMax(best + threadIdx.x % 64, packed(in));
    __syncthreads();
    if (threadIdx.x < 64) atomicMax(out + threadIdx.x * 16, best[threadIdx.x]);
}

// The roots of a forest.
KERNEL roots_chase(const int* parent, int* out) {
    int node = THREAD;
    while (parent[node] != node) node = parent[node];
    out[THREAD] = node;
}
KERNEL roots_pair(const int* __restrict__ parent, int* out) {
    int a = THREAD, b = a + THREADS;
    for (int x = -1, y = -1; x != a || y != b;) x = a, y = b, a = parent[a], b = parent[b];
    out[THREAD] = a, out[THREAD + THREADS] = b;
}

// Pooling over windows of 3 by 3, two apart, in 32 images of 257 by 257.
__device__ void pool(const float* in, float* out, int c, int x, int y) {
    float most = -1;
    for (int k = 0; k < 9; k++) most = fmaxf(most, in[((2 * y + k / 3) * 257 + 2 * x + k % 3) + c * 257 * 257]);
    out[THREAD] = most;
}
KERNEL pool_along(const float* in, float* out) {
    pool(in, out, THREAD >> 14, THREAD & 127, THREAD >> 7 & 127);
}
KERNEL pool_across(const float* in, float* out) {
    pool(in, out, THREAD & 31, THREAD >> 5 & 127, THREAD >> 12);
}

// Runs are written out, by a thread or a warp for each.
KERNEL expand_thread(const int* starts, short* out) {
    for (int i = starts[THREAD]; i < starts[THREAD + 1]; i++) out[i] = THREAD & 255;
}
KERNEL expand_warp(const int* starts, short* out) {
    int run = THREAD / 32;
    for (int i = starts[run] + THREAD % 32; i < starts[run + 1]; i += 32) out[i] = run & 255;
}

// Viterbi's recurrence over 32 states, for each warp.
KERNEL viterbi_shared(const float* moves, const float* seen, float* out, int steps) {
    __shared__ float table[32][32], scores[128];
    for (int i = threadIdx.x; i < 1024; i += 128) table[i / 32][i % 32] = moves[i];
    int lane = threadIdx.x % 32;
    scores[threadIdx.x] = 0;
    for (int t = 0; t < steps; t++) {
        __syncthreads();
        float best = -1e9f;
        for (int s = 0; s < 32; s++) best = fmaxf(best, scores[threadIdx.x - lane + s] + table[s][lane]);
        __syncthreads();
        scores[threadIdx.x] = best + seen[t * THREADS + THREAD];
    }
    out[THREAD] = scores[threadIdx.x];
}
KERNEL viterbi_shuffle(const float* moves, const float* seen, float* out, int steps) {
    float column[32], score = 0;
    for (int s = 0; s < 32; s++) column[s] = moves[s * 32 + threadIdx.x % 32];
    for (int t = 0; t < steps; t++) {
        float best = -1e9f;
        for (int s = 0; s < 32; s++) best = fmaxf(best, __shfl_sync(~0u, score, s) + column[s]);
        score = best + seen[t * THREADS + THREAD];
    }
    out[THREAD] = score;
}

// A finite automaton of 32 states reads 128 bytes for each thread.
KERNEL automaton_bytes(const unsigned char* text, const unsigned char* table, int* out, int n) {
    int state = 0;
    for (int i = 0; i < n; i++) state = table[state * 256 + text[THREAD * n + i]];
    out[THREAD] = state;
}
KERNEL automaton_words(const uint4* text, const unsigned char* table, int* out, int n) {
    __shared__ unsigned char held[8192];
    for (int i = threadIdx.x; i < 8192; i += blockDim.x) held[i] = table[i];
    __syncthreads();
    int state = 0;
    for (int i = 0; i < n / 16; i++) {
        uint4 v = text[THREAD * (n / 16) + i];
        for (unsigned word : {v.x, v.y, v.z, v.w})
            for (int b = 0; b < 32; b += 8) state = held[state * 256 + (word >> b & 255)];
    }
    out[THREAD] = state;
}

// Products modulo a prime of 61 bits.
constexpr u64 PRIME = (1ull << 61) - 1;
KERNEL residue_division(u64* data, u64 prime, int rounds) {
    u64 x = data[THREAD];
    for (int r = 0; r < rounds; r++) x = (unsigned __int128)x * x % prime;
    data[THREAD] = x;
}
KERNEL residue_folding(u64* data, u64, int rounds) {
    u64 x = data[THREAD];
    for (int r = 0; r < rounds; r++) {
        x = (x * x & PRIME) + (__umul64hi(x, x) << 3 | x * x >> 61);
        if (x >= PRIME) x -= PRIME;
    }
    data[THREAD] = x;
}

// Keys go to one of 64 buckets, at a place that an atomic hands out.
KERNEL buckets_global(const int* keys, int* counts, int* out) {
    int key = keys[THREAD];
    out[key % 64 * 8192 + atomicAdd(counts + key % 64, 1)] = key;
}
KERNEL buckets_block(const int* keys, int* counts, int* out) {
    __shared__ int mine[64];
    int key = keys[THREAD], t = threadIdx.x;
    if (t < 64) mine[t] = 0;
    __syncthreads();
    int place = atomicAdd(mine + key % 64, 1);
    __syncthreads();
    if (t < 64) mine[t] = atomicAdd(counts + t, mine[t]);
    __syncthreads();
    out[key % 64 * 8192 + mine[key % 64] + place] = key;
}

// Runge-Kutta steps of the Lorenz system.
template <typename T>
__device__ void lorenz(float* data, int steps) {
    T p[3] = {data[THREAD], 1, 1}, h = 0.002;
    for (int s = 0; s < steps; s++) {
        T k[3] = {}, sum[3] = {};
        for (int stage = 0; stage < 4; stage++) {
            T a = stage == 3 ? h : h / 2, x = p[0] + a * k[0], y = p[1] + a * k[1], z = p[2] + a * k[2];
            k[0] = 10 * (y - x), k[1] = x * (28 - z) - y, k[2] = x * y - T(8.0 / 3) * z;
            for (int d = 0; d < 3; d++) sum[d] += k[d] * (stage % 3 ? 2 : 1);
        }
        for (int d = 0; d < 3; d++) p[d] += h / 6 * sum[d];
    }
    data[THREAD] = p[2];
}
KERNEL lorenz_float(float* data, int steps) { lorenz<float>(data, steps); }
KERNEL lorenz_double(float* data, int steps) { lorenz<double>(data, steps); }

// Points of three floats are made into unit vectors, in place.
KERNEL unit_fields(float3* points) {
    float3 p = points[THREAD];
    float scale = rsqrtf(p.x * p.x + p.y * p.y + p.z * p.z);
    points[THREAD] = {p.x * scale, p.y * scale, p.z * scale};
}
KERNEL unit_staged(float* points) {
    __shared__ float s[768];
    float *mine = points + blockIdx.x * 768, *p = s + 3 * threadIdx.x;
    for (int k = 0; k < 768; k += 256) s[k + threadIdx.x] = mine[k + threadIdx.x];
    __syncthreads();
    float scale = rsqrtf(p[0] * p[0] + p[1] * p[1] + p[2] * p[2]);
    for (int d = 0; d < 3; d++) p[d] *= scale;
    __syncthreads();
    for (int k = 0; k < 768; k += 256) mine[k + threadIdx.x] = s[k + threadIdx.x];
}
