// Sorts, scans, reductions, sparse products, histograms and transforms.
#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)
#define FOR(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
#define THREAD (int)(blockIdx.x * blockDim.x + threadIdx.x)
#define I4(x) (*(int4*)&(x))

// A bitonic sort of 1024 keys by one warp, in registers.
__device__ __forceinline__ void network(const int* in, int* out) {
    int lane = threadIdx.x % 32;
    __align__(16) int v[32];
    FOR(i, 8) I4(v[4 * i]) = I4(in[(THREAD - lane) * 32 + 128 * i + 4 * lane]);
    auto order = [&](int mask) {
        FOR(i, 32) if (i < (i ^ mask)) {
            int low = min(v[i], v[i ^ mask]);
            v[i ^ mask] = max(v[i], v[i ^ mask]), v[i] = low;
        }
    };
    auto keep = [](int a, int b, bool high) { return high ? max(a, b) : min(a, b); };
    FOR(s, 5) {
        order((2 << s) - 1);
        FOR(d, 4) if (d < s) order(1 << (s - 1 - d));
    }
#pragma unroll 1
    for (int s = 1; s < 32; s *= 2) {
        FOR(i, 16) {
            int a = __shfl_xor_sync(~0u, v[31 - i], 2 * s - 1), b = __shfl_xor_sync(~0u, v[i], 2 * s - 1);
            v[i] = keep(v[i], a, lane & s), v[31 - i] = keep(v[31 - i], b, lane & s);
        }
        for (int d = s / 2; d; d /= 2) FOR(i, 32) v[i] = keep(v[i], __shfl_xor_sync(~0u, v[i], d), lane & d);
        FOR(d, 5) order(16 >> d);
    }
    FOR(i, 8) I4(out[THREAD * 32 + 4 * i]) = I4(v[4 * i]);
}
KERNEL(128) runs_network(const int* in, int* out) { network(in, out); }
KERNEL(128, 12) runs_capped(const int* in, int* out) { network(in, out); }
KERNEL(128) runs_merge(const int* in, int* out) {
    __shared__ int s[1024 + 33];
    auto at = [&](int i) -> int& { return s[i + (i >> 5)]; };
    int t = threadIdx.x, v[8];
    FOR(i, 8) v[i] = in[blockIdx.x * 1024 + 128 * i + t];
    FOR(p, 8) FOR(i, 7) if (i % 2 == p % 2) {
        int low = min(v[i], v[i + 1]);
        v[i + 1] = max(v[i], v[i + 1]), v[i] = low;
    }
    for (int n = 8; n < 1024; n *= 2) {
        __syncthreads();
        FOR(i, 8) at(8 * t + i) = v[i];
        __syncthreads();
        int first = 8 * t & -(2 * n), k = 8 * t - first, low = max(0, k - n), high = min(k, n);
        while (low < high) {
            int mid = (low + high) >> 1;
            if (at(first + mid) <= at(first + n + k - 1 - mid)) low = mid + 1; else high = mid;
        }
        int i = first + low, j = first + n + k - low, a = at(i), b = at(j);
        FOR(e, 8) {
            bool left = j >= first + 2 * n || (i < first + n && a <= b);
            v[e] = left ? a : b;
            if (left) a = at(++i); else b = at(++j);
        }
    }
    FOR(i, 2) ((int4*)out)[THREAD * 2 + i] = {v[4 * i], v[4 * i + 1], v[4 * i + 2], v[4 * i + 3]};
}

// Inclusive sums of rows of 4096.
__device__ __forceinline__ int warp_scan(int v) {
    FOR(i, 5) {
        int left = __shfl_up_sync(~0u, v, 1 << i);
        if (threadIdx.x % 32 >= 1 << i) v += left;
    }
    return v;
}
KERNEL(256, 4) cumulate_raking(const int* __restrict__ in, int* __restrict__ out) {
    __shared__ int s[4096 + 128], totals[8];
    int t = threadIdx.x, v[16], sum = 0;
    FOR(i, 16) s[264 * i + t + t / 32] = in[blockIdx.x * 4096 + 256 * i + t];
    __syncthreads();
    FOR(i, 16) v[i] = sum += s[16 * t + t / 2 + i];
    int before = warp_scan(sum) - sum;
    if (t % 32 == 31) totals[t / 32] = before + sum;
    __syncthreads();
    FOR(w, 7) if (w < t / 32) before += totals[w];
    FOR(i, 16) s[16 * t + t / 2 + i] = v[i] + before;
    __syncthreads();
    FOR(i, 16) out[blockIdx.x * 4096 + 256 * i + t] = s[264 * i + t + t / 32];
}
KERNEL(64) cumulate_carry(const int4* __restrict__ in, int4* __restrict__ out) {
    int at = THREAD / 32 * 1024 + THREAD % 32, carry = 0;
    for (int end = at + 1024; at < end; at += 256) {
        int4 v[8];
        FOR(i, 8) v[i] = in[at + 32 * i];
        FOR(i, 8) {
            int4 u = v[i];
            int sum = carry + warp_scan(u.x + u.y + u.z + u.w);
            out[at + 32 * i] = {sum - u.w - u.z - u.y, sum - u.w - u.z, sum - u.w, sum};
            carry = __shfl_sync(~0u, sum, 31);
        }
    }
}

KERNEL(512) total_redux(const int4* __restrict__ in, int* out, int quads) {
    __shared__ int part[16];
    int sum = 0, t = threadIdx.x;
#pragma unroll 4
    for (int i = THREAD; i < quads; i += gridDim.x * 512) {
        int4 v = __ldcs(in + i);
        sum += v.x + v.y + v.z + v.w;
    }
    sum = __reduce_add_sync(~0u, sum);
    if (t % 32 == 0) part[t / 32] = sum;
    __syncthreads();
    if (t < 16) sum = __reduce_add_sync(0xffff, part[t]);
    if (t == 0) atomicAdd(out, sum);
}
KERNEL(256) total_unrolled(const int* __restrict__ in, int* out, int quads) {
    __shared__ int part[256];
    int sum = 0, t = threadIdx.x;
    FOR(i, 16) sum += in[blockIdx.x * 4096 + 256 * i + t];
    part[t] = sum;
    __syncthreads();
    if (t >= 32) return;
    FOR(i, 7) sum += part[t + 32 + 32 * i];
    FOR(i, 5) sum += __shfl_down_sync(~0u, sum, 16 >> i);
    if (t == 0) atomicAdd(out, sum);
}

// A CSR matrix times 64 dense columns.
#define SPMM const int *__restrict__ start, const int *__restrict__ col, const float *__restrict__ val
KERNEL(256) neighbours_shuffle(SPMM, const float2* __restrict__ x, float2* y) {
    int row = THREAD / 32, lane = THREAD % 32, end = start[row + 1];
    float2 sum = {};
    for (int e = start[row]; e < end; e += 32) {
        int c = e + lane < end ? col[e + lane] : 0;
        float w = e + lane < end ? val[e + lane] : 0;
#pragma unroll 4
        for (int j = 0; j < min(32, end - e); j++) {
            float2 v = x[__shfl_sync(~0u, c, j) * 32 + lane];
            float s = __shfl_sync(~0u, w, j);
            sum.x += s * v.x, sum.y += s * v.y;
        }
    }
    y[THREAD] = sum;
}
KERNEL(128, 8) neighbours_subwarp(SPMM, const float4* __restrict__ x, float4* y) {
    int row = THREAD / 8, lane = THREAD % 8;
    float4 sum[2] = {};
#pragma unroll 2
    for (int e = start[row]; e < start[row + 1]; e++) FOR(h, 2) {
        float4 v = x[col[e] * 16 + 8 * h + lane];
        sum[h].x += val[e] * v.x, sum[h].y += val[e] * v.y, sum[h].z += val[e] * v.z, sum[h].w += val[e] * v.w;
    }
    FOR(h, 2) y[row * 16 + 8 * h + lane] = sum[h];
}

// 256 bins, in a copy for each warp or for each lane.
template <bool LANES> __device__ __forceinline__ void count(const uint4* in, int* bins, int quads) {
    constexpr int COPIES = LANES ? 32 : 8;
    __shared__ int s[256 * COPIES];
    int t = threadIdx.x, sum = 0;
    for (int i = t; i < 256 * COPIES; i += blockDim.x) s[i] = 0;
    __syncthreads();
    for (int i = THREAD; i < quads; i += gridDim.x * blockDim.x) {
        uint4 v = __ldg(in + i);
        unsigned words[] = {v.x, v.y, v.z, v.w};
        FOR(w, 4) FOR(b, 4) {
            int bin = words[w] >> 8 * b & 255;
            atomicAdd(&s[LANES ? bin * 32 + t % 32 : t / 32 * 256 + bin], 1);
        }
    }
    __syncthreads();
    if (t >= 256) return;
    FOR(c, COPIES) sum += s[LANES ? t * 32 + (t + c) % 32 : c * 256 + t];
    atomicAdd(bins + t, sum);
}
KERNEL(256) shades_warps(const uint4* in, int* bins, int quads) { count<false>(in, bins, quads); }
KERNEL(1024, 2) shades_lanes(const uint4* in, int* bins, int quads) { count<true>(in, bins, quads); }

// Walsh-Hadamard transforms of rows of 2048, a row to a warp.
__device__ __forceinline__ void walsh(const int* in, int* out) {
    int lane = THREAD % 32, at = THREAD / 32 * 2048 + 4 * lane;
    __align__(16) int v[64];
    FOR(i, 16) I4(v[4 * i]) = I4(in[at + 128 * i]);
    FOR(s, 6) FOR(i, 64) if (!(i >> s & 1)) {
        int a = v[i], b = v[i | 1 << s];
        v[i] = a + b, v[i | 1 << s] = a - b;
    }
#pragma unroll 1
    for (int d = 1; d < 32; d *= 2) {
        int sign = lane & d ? -1 : 1;
        FOR(i, 64) v[i] = sign * v[i] + __shfl_xor_sync(~0u, v[i], d);
    }
    FOR(i, 16) I4(out[at + 128 * i]) = I4(v[4 * i]);
}
KERNEL(256) walsh_free(const int* in, int* out) { walsh(in, out); }
KERNEL(256, 4) walsh_capped(const int* in, int* out) { walsh(in, out); }
