// Kernels that are mostly arithmetic.
#include <cuda_fp16.h>
#include <mma.h>
#define KERNEL extern "C" __global__ void

__device__ void pull(float4 p, float4 q, float3& sum) {
    float x = q.x - p.x, y = q.y - p.y, z = q.z - p.z, r = rsqrtf(x * x + y * y + z * z + 0.01f);
    float force = q.w * r * r * r;
    sum.x += x * force, sum.y += y * force, sum.z += z * force;
}

KERNEL nbody_global(const float4* bodies, float3* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float3 sum = {};
    for (int j = 0; j < n; j++) pull(bodies[i], bodies[j], sum);
    out[i] = sum;
}

KERNEL nbody_tiled(const float4* bodies, float3* out, int n) {
    __shared__ float4 tile[128];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 p = bodies[i];
    float3 sum = {};
    for (int base = 0; base < n; base += 128) {
        tile[threadIdx.x] = bodies[base + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < 128; j++) pull(p, tile[j], sum);
        __syncthreads();
    }
    out[i] = sum;
}

KERNEL softmax_passes(const float* in, float* out, int n) {
    int start = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * n, lane = threadIdx.x % 32;
    float top = -1e30f, sum = 0;
    for (int j = lane; j < n; j += 32) top = fmaxf(top, in[start + j]);
    for (int s = 16; s; s /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, s));
    for (int j = lane; j < n; j += 32) sum += expf(in[start + j] - top);
    for (int s = 16; s; s /= 2) sum += __shfl_xor_sync(~0u, sum, s);
    for (int j = lane; j < n; j += 32) out[start + j] = expf(in[start + j] - top) / sum;
}

KERNEL softmax_held(const float* in, float* out, int n) {
    int start = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * 512 + threadIdx.x % 32;
    float v[16], top = -1e30f, sum = 0;
    for (int j = 0; j < 16; j++) top = fmaxf(top, v[j] = in[start + j * 32]);
    for (int s = 16; s; s /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, s));
    for (int j = 0; j < 16; j++) sum += v[j] = __expf(v[j] - top);
    for (int s = 16; s; s /= 2) sum += __shfl_xor_sync(~0u, sum, s);
    for (int j = 0; j < 16; j++) out[start + j * 32] = v[j] * __frcp_rn(sum);
}

template <class T>
__device__ void price(const float* spot, const float* years, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    T s = 30 + 20 * spot[i], t = T(1.5) + years[i], spread = T(0.3) * sqrt(t);
    T d = (log(s / 30) + T(0.065) * t) / spread;
    out[i] = (s * erfc(-d * T(0.70710678)) - 30 * exp(T(-0.02) * t) * erfc((spread - d) * T(0.70710678))) / 2;
}

KERNEL option_float(const float* spot, const float* years, float* out) { price<float>(spot, years, out); }
KERNEL option_double(const float* spot, const float* years, float* out) { price<double>(spot, years, out); }

KERNEL power_remainder(const unsigned* in, unsigned* out, unsigned modulus) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned long long base = in[i] % modulus, result = 1;
    for (unsigned e = modulus - 2; e; e /= 2) {
        if (e & 1) result = result * base % modulus;
        base = base * base % modulus;
    }
    out[i] = result;
}

KERNEL power_constant(const unsigned* in, unsigned* out, unsigned modulus) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned long long base = in[i] % 998244353, result = 1;
    for (unsigned e = modulus - 2; e; e /= 2) {
        if (e & 1) result = result * base % 998244353;
        base = base * base % 998244353;
    }
    out[i] = result;
}

using namespace nvcuda::wmma;

// A warp owns SIDE x SIDE tiles of 16 x 16.
template <int SIDE>
__device__ void product(const half* a, const half* b, float* c, int n, int k) {
    int warp = threadIdx.x / 32, row = (blockIdx.y * 2 + warp / 2) * 16 * SIDE, col = (blockIdx.x * 2 + warp % 2) * 16 * SIDE;
    fragment<accumulator, 16, 16, 16, float> sum[SIDE * SIDE];
    for (auto& s : sum) fill_fragment(s, 0);
    for (int i = 0; i < k; i += 16) {
        fragment<matrix_a, 16, 16, 16, half, row_major> left[SIDE];
        fragment<matrix_b, 16, 16, 16, half, col_major> right[SIDE];
        for (int s = 0; s < SIDE; s++) {
            load_matrix_sync(left[s], a + (row + s * 16) * k + i, k);
            load_matrix_sync(right[s], b + (col + s * 16) * k + i, k);
        }
#pragma unroll
        for (int s = 0; s < SIDE * SIDE; s++) mma_sync(sum[s], left[s / SIDE], right[s % SIDE], sum[s]);
    }
#pragma unroll
    for (int s = 0; s < SIDE * SIDE; s++)
        store_matrix_sync(c + (row + s / SIDE * 16) * n + col + s % SIDE * 16, sum[s], n, mem_row_major);
}

KERNEL hgemm_one(const half* a, const half* b, float* c, int n, int k) { product<1>(a, b, c, n, k); }
KERNEL hgemm_four(const half* a, const half* b, float* c, int n, int k) { product<2>(a, b, c, n, k); }
