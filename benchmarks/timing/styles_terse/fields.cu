// Normalisations, a convolution, a stencil and small factorisations.
#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)
#define FOR(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
#define F4(x) (*(float4*)&(x))

template <int THREADS, bool MAX = false> __device__ __forceinline__ float across(float v) {
    auto both = [](float a, float b) { return MAX ? fmaxf(a, b) : a + b; };
    FOR(i, 5) v = both(v, __shfl_xor_sync(~0u, v, 1 << i));
    if (THREADS == 32) return v;
    __shared__ float part[THREADS / 32];
    __syncthreads();
    if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = v;
    __syncthreads();
    v = part[0];
    FOR(i, THREADS / 32 - 1) v = both(v, part[i + 1]);
    return v;
}

// THREADS threads hold a row of 2048 in registers.
#define NORM const float *__restrict__ x, const float *__restrict__ gain, float *__restrict__ y
template <int THREADS> __device__ __forceinline__ void standardise(NORM) {
    constexpr int N = 2048 / THREADS;
    int col = threadIdx.x % THREADS * 4, at = (blockIdx.x * blockDim.x + threadIdx.x) / THREADS * 2048 + col;
    __align__(16) float v[N];
    float sum = 0, squares = 0;
    FOR(i, N / 4) F4(v[4 * i]) = F4(x[at + 4 * THREADS * i]);
    FOR(i, N) sum += v[i];
    float mean = across<THREADS>(sum) / 2048;
    FOR(i, N) v[i] -= mean, squares += v[i] * v[i];
    float s = rsqrtf(across<THREADS>(squares) / 2048 + 1e-5f);
    FOR(i, N / 4) {
        float4 g = F4(gain[col + 4 * THREADS * i]), u = F4(v[4 * i]);
        F4(y[at + 4 * THREADS * i]) = {u.x * s * g.x, u.y * s * g.y, u.z * s * g.z, u.w * s * g.w};
    }
}
KERNEL(256) standard_block(NORM) { standardise<256>(x, gain, y); }
KERNEL(128) standard_warp(NORM) { standardise<32>(x, gain, y); }
KERNEL(128, 8) standard_capped(NORM) { standardise<32>(x, gain, y); }

KERNEL(256) logits_online(const float4* __restrict__ x, float4* __restrict__ y, int quads) {
    x += blockIdx.x * quads, y += blockIdx.x * quads;
    float top = -1e30f, sum = 0;
    for (int i = threadIdx.x; i < quads; i += 256) {
        float4 v = x[i];
        float m = fmaxf(fmaxf(fmaxf(v.x, v.y), fmaxf(v.z, v.w)), top);
        sum = sum * __expf(top - m) + __expf(v.x - m) + __expf(v.y - m) + __expf(v.z - m) + __expf(v.w - m);
        top = m;
    }
    float m = across<256, true>(top);
    m += __logf(across<256>(sum * __expf(top - m)));
    for (int i = threadIdx.x; i < quads; i += 256) {
        float4 v = __ldcs(x + i);
        __stcs(y + i, {__expf(v.x - m), __expf(v.y - m), __expf(v.z - m), __expf(v.w - m)});
    }
}
KERNEL(512, 2) logits_held(const float* __restrict__ x, float* __restrict__ y, int quads) {
    int at = blockIdx.x * quads * 4 + threadIdx.x;
    float v[16], top = -1e30f, sum = 0;
    FOR(i, 16) top = fmaxf(top, v[i] = x[at + 512 * i]);
    top = across<512, true>(top);
    FOR(i, 16) sum += v[i] = __expf(v[i] - top);
    sum = 1 / across<512>(sum);
    FOR(i, 16) y[at + 512 * i] = v[i] * sum;
}

// A 7x7 filter on an image whose rows are 8 wider than the result's.
#define FILTER const float *__restrict__ in, const float *__restrict__ taps, float *__restrict__ out, int n
KERNEL(256) filter_strip(FILTER) {
    __shared__ __align__(16) float tile[70][40], w[49];
    int t = threadIdx.x, x = t % 32, y = t / 32 * 8;
    in += blockIdx.y * 64 * (n + 8) + blockIdx.x * 32;
    for (int i = t; i < 700; i += 256) F4(tile[i / 10][i % 10 * 4]) = F4(in[i / 10 * (n + 8) + i % 10 * 4]);
    if (t < 49) w[t] = taps[t];
    __syncthreads();
    float acc[8] = {};
    FOR(c, 7) FOR(r, 7) FOR(i, 8) acc[i] += w[7 * r + c] * tile[y + i + r][x + c];
    FOR(i, 8) out[(blockIdx.y * 64 + y + i) * n + blockIdx.x * 32 + x] = acc[i];
}
__device__ __forceinline__ void patch(FILTER) {
    int x = (blockIdx.x * 32 + threadIdx.x % 32) * 4, y = (blockIdx.y * 4 + threadIdx.x / 32) * 8;
    __align__(16) float w[49], row[12], acc[8][4] = {};
    FOR(i, 49) w[i] = taps[i];
    FOR(r, 14) {
        FOR(i, 3) F4(row[4 * i]) = F4(in[(y + r) * (n + 8) + x + 4 * i]);
        FOR(i, 8) if (r >= i && r - i < 7) FOR(c, 7) FOR(j, 4) acc[i][j] += w[7 * (r - i) + c] * row[j + c];
        if (r >= 6) F4(out[(y + r - 6) * n + x]) = F4(acc[r - 6]);
    }
}
KERNEL(128) filter_patch(FILTER) { patch(in, taps, out, n); }
KERNEL(128, 16) filter_capped(FILTER) { patch(in, taps, out, n); }

// An eighth-order Laplacian on 256x128x96 points, with a halo of 4.
constexpr int ROW = 264, PLANE = ROW * 136;
__constant__ float WEIGHT[5] = {-8.5416667f, 1.6f, -0.2f, 0.0253968f, -0.0017857f};
#define WAVE const float *__restrict__ u, float *__restrict__ out, int planes
KERNEL(512, 2) seismic_tile(WAVE) {
    __shared__ float tile[24][40];
    int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * 32 + tx, y = blockIdx.y * 16 + ty, z = blockIdx.z * planes;
    u += (z + 4) * PLANE + (y + 4) * ROW + x + 4;
    float q[9];
    FOR(i, 8) q[i + 1] = u[(i - 4) * PLANE];
#pragma unroll 3
    for (int end = z + planes; z < end; z++, u += PLANE) {
        FOR(i, 8) q[i] = q[i + 1];
        q[8] = u[4 * PLANE];
        __syncthreads();
        if (ty < 4) tile[ty][tx + 4] = u[-4 * ROW], tile[ty + 20][tx + 4] = u[16 * ROW];
        if (tx < 4) tile[ty + 4][tx] = u[-4], tile[ty + 4][tx + 36] = u[32];
        float* at = &tile[ty + 4][tx + 4];
        *at = q[4];
        __syncthreads();
        float sum = WEIGHT[0] * q[4];
#pragma unroll
        for (int r = 1; r < 5; r++)
            sum += WEIGHT[r] * (q[4 - r] + q[4 + r] + at[-r] + at[r] + at[-40 * r] + at[40 * r]);
        out[(z * 128 + y) * 256 + x] = sum;
    }
}
__device__ __forceinline__ void march(WAVE) {
    int x = (blockIdx.x * 32 + threadIdx.x) * 4, y = blockIdx.y * 4 + threadIdx.y, z = blockIdx.z * planes;
    u += (z + 4) * PLANE + (y + 4) * ROW + x + 4;
    __align__(16) float q[9][4], row[12], north[4], south[4], sum[4];
    FOR(i, 8) F4(q[i + 1]) = F4(u[(i - 4) * PLANE]);
    for (int end = z + planes; z < end; z++, u += PLANE) {
        FOR(i, 8) F4(q[i]) = F4(q[i + 1]);
        F4(q[8]) = F4(u[4 * PLANE]), F4(row[0]) = F4(u[-4]), F4(row[4]) = F4(q[4]), F4(row[8]) = F4(u[4]);
        FOR(j, 4) sum[j] = WEIGHT[0] * q[4][j];
#pragma unroll
        for (int r = 1; r < 5; r++) {
            F4(north) = F4(u[-r * ROW]), F4(south) = F4(u[r * ROW]);
            FOR(j, 4) sum[j] += WEIGHT[r] * (q[4 - r][j] + q[4 + r][j] + row[4 + j - r] + row[4 + j + r] +
                                             north[j] + south[j]);
        }
        F4(out[(z * 128 + y) * 256 + x]) = F4(sum);
    }
}
KERNEL(128) seismic_vector(WAVE) { march(u, out, planes); }
KERNEL(128, 10) seismic_capped(WAVE) { march(u, out, planes); }

// Each thread factors an 8x8 matrix as LU. The batch is the fastest axis.
__device__ __forceinline__ void factor(double* batch, int count) {
    batch += blockIdx.x * blockDim.x + threadIdx.x;
    double a[8][8];
    FOR(i, 8) FOR(j, 8) a[i][j] = batch[(8 * i + j) * count];
    FOR(k, 8) {
        double inverse = 1 / a[k][k];
        FOR(i, 8) if (i > k) {
            a[i][k] *= inverse;
            FOR(j, 8) if (j > k) a[i][j] -= a[i][k] * a[k][j];
        }
    }
    FOR(i, 8) FOR(j, 8) batch[(8 * i + j) * count] = a[i][j];
}
KERNEL(64) factor_free(double* batch, int count) { factor(batch, count); }
KERNEL(128, 4) factor_capped(double* batch, int count) { factor(batch, count); }
