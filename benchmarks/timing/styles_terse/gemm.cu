// Matrix products in single precision, half precision and bytes, and attention.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>
#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)
#define FOR(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
#define F4(x) (*(float4*)&(x))

#define SGEMM const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c, int n, int depth
KERNEL(256) ladder_outer(SGEMM) {
    __shared__ float as[64][17], bs[16][64];
    int t = threadIdx.x, x = t % 16, y = t / 16;
    a += blockIdx.y * 64 * depth, b += blockIdx.x * 64, c += blockIdx.y * 64 * n + blockIdx.x * 64;
    float acc[4][4] = {};
    for (int k0 = 0; k0 < depth; k0 += 16) {
        FOR(i, 4) as[y + 16 * i][x] = a[(y + 16 * i) * depth + k0 + x];
        F4(bs[y][4 * x]) = F4(b[(k0 + y) * n + 4 * x]);
        __syncthreads();
        FOR(k, 16) FOR(i, 4) FOR(j, 4) acc[i][j] += as[4 * y + i][k] * bs[k][4 * x + j];
        __syncthreads();
    }
    FOR(i, 4) F4(c[(4 * y + i) * n + 4 * x]) = F4(acc[i]);
}
// Warps own 32x64 of a 128x128 tile, and the next slab waits in registers.
__device__ __forceinline__ void warp_tiles(SGEMM) {
    __shared__ __align__(16) float as[2][8][132], bs[2][8][128];
    int t = threadIdx.x, y = t / 64 * 32 + t % 32 / 8 * 4, x = t / 32 % 2 * 64 + t % 8 * 4;
    a += (blockIdx.y * 128 + t / 2) * depth + t % 2 * 4, b += t / 32 * n + blockIdx.x * 128 + t % 32 * 4;
    __align__(16) float acc[8][8] = {}, next[4], u[8], v[8];
    F4(next) = F4(*a);
    float4 next_b = F4(*b);
    for (int k0 = 8, s = 0; k0 <= depth; k0 += 8, s ^= 1) {
        FOR(i, 4) as[s][t % 2 * 4 + i][t / 2] = next[i];
        F4(bs[s][t / 32][t % 32 * 4]) = next_b;
        __syncthreads();
        if (k0 < depth) F4(next) = F4(a[k0]), next_b = F4(b[k0 * n]);
        FOR(k, 8) {
            FOR(h, 2) F4(u[4 * h]) = F4(as[s][k][y + 16 * h]), F4(v[4 * h]) = F4(bs[s][k][x + 32 * h]);
            FOR(i, 8) FOR(j, 8) acc[i][j] += u[i] * v[j];
        }
    }
    c += (blockIdx.y * 128 + y) * n + blockIdx.x * 128 + x;
    FOR(i, 8) FOR(h, 2) F4(c[(i / 4 * 16 + i % 4) * n + 32 * h]) = F4(acc[i][4 * h]);
}
KERNEL(256, 2) ladder_warps(SGEMM) { warp_tiles(a, b, c, n, depth); }
KERNEL(256, 3) ladder_capped(SGEMM) { warp_tiles(a, b, c, n, depth); }
KERNEL(128) ladder_async(SGEMM) {
    __shared__ __align__(16) float as[3][64][12], bs[3][8][128];
    int t = threadIdx.x, x = t % 16 * 4, y = t / 16;
    a += (blockIdx.y * 64 + t / 2) * depth + t % 2 * 4, b += y * n + blockIdx.x * 128 + x;
    auto fetch = [&](int p) {
        if (p * 8 < depth) {
            __pipeline_memcpy_async(&as[p % 3][t / 2][t % 2 * 4], a + p * 8, 16);
            FOR(h, 2) __pipeline_memcpy_async(&bs[p % 3][y][x + 64 * h], b + p * 8 * n + 64 * h, 16);
        }
        __pipeline_commit();
    };
    __align__(16) float acc[8][8] = {};
    fetch(0), fetch(1);
    for (int p = 0; p < depth / 8; p++) {
        __pipeline_wait_prior(1);
        __syncthreads();
        fetch(p + 2);
        FOR(k, 8) FOR(i, 8) FOR(j, 8) acc[i][j] += as[p % 3][y + 8 * i][k] * bs[p % 3][k][x + j / 4 * 64 + j % 4];
    }
    FOR(i, 8) FOR(h, 2) F4(c[(blockIdx.y * 64 + y + 8 * i) * n + blockIdx.x * 128 + x + 64 * h]) = F4(acc[i][4 * h]);
}

template <bool TRANSPOSE = false> __device__ __forceinline__ void ldmatrix(unsigned* r, const void* from) {
    unsigned at = __cvta_generic_to_shared(from);
    if (TRANSPOSE)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(at) : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(at) : "memory");
}
#define MMA(shape, kind) \
    asm("mma.sync.aligned." shape " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
        : kind(d[0]), kind(d[1]), kind(d[2]), kind(d[3]) \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
__device__ __forceinline__ void mma(float* d, const unsigned* a, unsigned b0, unsigned b1) {
    MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
}
__device__ __forceinline__ void mma(int* d, const unsigned* a, unsigned b0, unsigned b1) {
    MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
}
// C = A B', with rows of `depth` 16-byte chunks, through two swizzled stages.
#define TN(Sum) const int4 *__restrict__ a, const int4 *__restrict__ b, Sum *__restrict__ c, int n, int depth
template <class Sum, class Pair> __device__ __forceinline__ void tensor_tiles(TN(Sum)) {
    __shared__ int4 as[2][512], bs[2][512];
    int t = threadIdx.x, lane = t % 32, y = t / 128 * 64, x = t / 32 % 4 * 32;
    auto at = [](int row, int chunk) { return row * 4 + (chunk ^ (row >> 1 & 3)); };
    auto fetch = [&](int p) {
        FOR(h, 2) {
            int row = t / 4 + 64 * h, from = row * depth + 4 * p + t % 4;
            __pipeline_memcpy_async(&as[p & 1][at(row, t % 4)], a + blockIdx.y * 128 * depth + from, 16);
            __pipeline_memcpy_async(&bs[p & 1][at(row, t % 4)], b + blockIdx.x * 128 * depth + from, 16);
        }
        __pipeline_commit();
    };
    Sum acc[4][4][4] = {};
    fetch(0);
    for (int p = 0; p < depth / 4; p++) {
        __pipeline_wait_prior(0);
        __syncthreads();
        if (p + 1 < depth / 4) fetch(p + 1);
        FOR(k, 2) {
            unsigned u[4][4], v[2][4];
            FOR(i, 4) ldmatrix(u[i], &as[p & 1][at(y + 16 * i + lane % 16, 2 * k + lane / 16)]);
            FOR(j, 2) ldmatrix(v[j], &bs[p & 1][at(x + 16 * j + lane % 16, 2 * k + lane / 16)]);
            FOR(i, 4) FOR(j, 4) mma(acc[i][j], u[i], v[j / 2][j % 2], v[j / 2][j % 2 + 2]);
        }
    }
    c += (blockIdx.y * 128 + y + lane / 4) * n + blockIdx.x * 128 + x + lane % 4 * 2;
    FOR(i, 4) FOR(j, 4) FOR(h, 2)
        *(Pair*)&c[(16 * i + 8 * h) * n + 8 * j] = {acc[i][j][2 * h], acc[i][j][2 * h + 1]};
}
KERNEL(256, 2) halves_mma(TN(float)) { tensor_tiles<float, float2>(a, b, c, n, depth); }
KERNEL(256, 3) halves_capped(TN(float)) { tensor_tiles<float, float2>(a, b, c, n, depth); }
KERNEL(128) halves_wmma(TN(float)) {
    using namespace nvcuda::wmma;
    __shared__ __align__(32) int4 as[64][9], bs[64][9];
    int t = threadIdx.x, y = t / 64 * 32, x = t / 32 % 2 * 32;
    fragment<accumulator, 16, 16, 16, float> acc[2][2];
    fragment<matrix_a, 16, 16, 16, half, row_major> u[2];
    fragment<matrix_b, 16, 16, 16, half, col_major> v[2];
    FOR(i, 2) FOR(j, 2) fill_fragment(acc[i][j], 0);
    for (int p = 0; p < depth; p += 8) {
        FOR(h, 4) {
            int row = t / 8 + 16 * h;
            as[row][t % 8] = a[(blockIdx.y * 64 + row) * depth + p + t % 8];
            bs[row][t % 8] = b[(blockIdx.x * 64 + row) * depth + p + t % 8];
        }
        __syncthreads();
        FOR(k, 4) {
            FOR(i, 2) load_matrix_sync(u[i], (half*)&as[y + 16 * i][2 * k], 72);
            FOR(j, 2) load_matrix_sync(v[j], (half*)&bs[x + 16 * j][2 * k], 72);
            FOR(i, 2) FOR(j, 2) mma_sync(acc[i][j], u[i], v[j], acc[i][j]);
        }
        __syncthreads();
    }
    c += (blockIdx.y * 64 + y) * n + blockIdx.x * 64 + x;
    FOR(i, 2) FOR(j, 2) store_matrix_sync(c + 16 * (i * n + j), acc[i][j], n, mem_row_major);
}
KERNEL(256) quantised_mma(TN(int)) { tensor_tiles<int, int2>(a, b, c, n, depth); }
KERNEL(256, 2) quantised_dp4a(TN(int)) {
    __shared__ int4 as[128][3], bs[128][3];
    int t = threadIdx.x, x = t % 16, y = t / 16, acc[8][8] = {};
    for (int p = 0; p < depth; p += 2) {
        as[t / 2][t % 2] = a[(blockIdx.y * 128 + t / 2) * depth + p + t % 2];
        bs[t / 2][t % 2] = b[(blockIdx.x * 128 + t / 2) * depth + p + t % 2];
        __syncthreads();
        FOR(k, 2) FOR(i, 8) FOR(j, 8) {
            int4 u = as[y + 16 * i][k], v = bs[x + 16 * j][k];
            acc[i][j] = __dp4a(u.x, v.x, __dp4a(u.y, v.y, __dp4a(u.z, v.z, __dp4a(u.w, v.w, acc[i][j]))));
        }
        __syncthreads();
    }
    FOR(i, 8) FOR(j, 8) c[(blockIdx.y * 128 + y + 16 * i) * n + blockIdx.x * 128 + x + 16 * j] = acc[i][j];
}

// Heads of 64 halves. A warp owns 16 queries, and the scores never leave its registers.
#define FLASH const unsigned *q, const int4 *__restrict__ k, const int4 *__restrict__ v, float2 *out, int length
__device__ __forceinline__ void flash(FLASH) {
    __shared__ int4 ks[64][9], vs[64][9];
    int t = threadIdx.x, lane = t % 32, head = blockIdx.y * length;
    int mine = (head + blockIdx.x * 64 + t / 32 * 16 + lane / 4) * 32 + lane % 4;
    unsigned query[4][4], f[4], p[4];
    FOR(d, 4) FOR(i, 4) query[d][i] = q[mine + i % 2 * 256 + 8 * d + i / 2 * 4];
    float o[8][4] = {}, top[2] = {-1e30f, -1e30f}, sum[2] = {};
    for (int first = head; first < head + length; first += 64) {
        __syncthreads();
        FOR(h, 4) ks[t / 8 + 16 * h][t % 8] = k[first * 8 + 128 * h + t];
        FOR(h, 4) vs[t / 8 + 16 * h][t % 8] = v[first * 8 + 128 * h + t];
        __syncthreads();
        float s[8][4] = {};
        FOR(d, 4) FOR(j, 4) {
            ldmatrix(f, &ks[16 * j + lane % 16][2 * d + lane / 16]);
            FOR(h, 2) mma(s[2 * j + h], query[d], f[h], f[h + 2]);
        }
        FOR(h, 2) {
            float m = top[h];
            FOR(j, 8) FOR(i, 2) m = fmaxf(m, s[j][2 * h + i]);
            FOR(i, 2) m = fmaxf(m, __shfl_xor_sync(~0u, m, 1 << i));
            float scale = __expf((top[h] - m) / 8);
            top[h] = m, sum[h] *= scale;
            FOR(j, 8) FOR(i, 2) {
                sum[h] += s[j][2 * h + i] = __expf((s[j][2 * h + i] - m) / 8);
                o[j][2 * h + i] *= scale;
            }
        }
        FOR(j, 4) {
            FOR(i, 4) (half2&)p[i] = __floats2half2_rn(s[2 * j + i / 2][i % 2 * 2], s[2 * j + i / 2][i % 2 * 2 + 1]);
            FOR(d, 4) {
                ldmatrix<true>(f, &vs[16 * j + lane % 16][2 * d + lane / 16]);
                FOR(h, 2) mma(o[2 * d + h], p, f[2 * h], f[2 * h + 1]);
            }
        }
    }
    FOR(h, 2) {
        FOR(i, 2) sum[h] += __shfl_xor_sync(~0u, sum[h], 1 << i);
        float scale = 1 / sum[h];
        FOR(j, 8) out[mine + 256 * h + 4 * j] = {o[j][2 * h] * scale, o[j][2 * h + 1] * scale};
    }
}
KERNEL(128) heads_free(FLASH) { flash(q, k, v, out, length); }
KERNEL(128, 5) heads_capped(FLASH) { flash(q, k, v, out, length); }

// Many queries attend to 64 keys of 32 floats. LANES threads share a query.
#define CROSS const float *__restrict__ q, const float *__restrict__ k, const float *__restrict__ v, float *out
template <int LANES> __device__ __forceinline__ void cross(CROSS) {
    constexpr int D = 32 / LANES;
    __shared__ __align__(16) float ks[2048], vs[2048];
    int t = threadIdx.x, mine = (blockIdx.x * 128 + t) * D, part = t % LANES * D;
    FOR(i, 4) F4(ks[512 * i + 4 * t]) = F4(k[512 * i + 4 * t]), F4(vs[512 * i + 4 * t]) = F4(v[512 * i + 4 * t]);
    __align__(16) float query[D], o[D] = {};
    FOR(d, D / 4) F4(query[4 * d]) = F4(q[mine + 4 * d]);
    __syncthreads();
    float top = -1e30f, sum = 0;
#pragma unroll 1
    for (int first = 0; first < 64; first += 8) {
        float s[8] = {}, m = top;
        FOR(j, 8) {
            FOR(d, D) s[j] += query[d] * ks[(first + j) * 32 + part + d];
            if (LANES == 2) s[j] += __shfl_xor_sync(~0u, s[j], 1);
            m = fmaxf(m, s[j]);
        }
        float scale = __expf(top - m);
        top = m, sum *= scale;
        FOR(d, D) o[d] *= scale;
        FOR(j, 8) {
            float p = __expf(s[j] - m);
            sum += p;
            FOR(d, D) o[d] += p * vs[(first + j) * 32 + part + d];
        }
    }
    FOR(d, D) o[d] *= __frcp_rn(sum);
    FOR(d, D / 4) F4(out[mine + 4 * d]) = F4(o[4 * d]);
}
KERNEL(128) cross_thread(CROSS) { cross<1>(q, k, v, out); }
KERNEL(128, 6) cross_capped(CROSS) { cross<1>(q, k, v, out); }
KERNEL(128, 4) cross_pair(CROSS) { cross<2>(q, k, v, out); }
