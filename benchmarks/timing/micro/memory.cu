// Whole launches that isolate one figure of the model each. Buffers hold zeros.

#define KERNEL extern "C" __global__ void

__device__ unsigned mix(unsigned x) {
    x = (x ^ x >> 16) * 0x7feb352d;
    x = (x ^ x >> 15) * 0x846ca68b;
    return x ^ x >> 16;
}

// One warp runs a chain of 512 instructions. Shared memory decides how many blocks are resident.
KERNEL turnover(unsigned* out) {
    unsigned a = threadIdx.x;
    if (a >= 32) return;
#pragma unroll 1
    for (int i = 0; i < 16; i++)
        for (int u = 0; u < 32; u++) a = a * a + 1;
    if (a == 12345) *out = a;
}

// Each step loads BATCH random pieces, and the next waits for them. `1 << together` lanes read
// 16 bytes each, side by side. With `alike`, every block reads the same.
template <int BATCH>
__device__ void hop(const uint4* in, unsigned* out, unsigned mask, int together, int steps, int alike) {
    unsigned who = ((alike ? 0 : blockIdx.x) * blockDim.x + threadIdx.x) >> together, sum = 0;
    unsigned within = threadIdx.x & ((1 << together) - 1);
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        uint4 v[BATCH];
        for (int b = 0; b < BATCH; b++)
            v[b] = in[((mix((who * 256 + step) * 8 + b) << together | within) & mask) + sum];
        for (int b = 0; b < BATCH; b++) sum += v[b].x ^ v[b].y ^ v[b].z ^ v[b].w;
    }
    if (sum) *out = sum;
}

KERNEL hop_1(const uint4* in, unsigned* out, unsigned mask, int together, int steps, int alike) {
    hop<1>(in, out, mask, together, steps, alike);
}

KERNEL hop_4(const uint4* in, unsigned* out, unsigned mask, int together, int steps, int alike) {
    hop<4>(in, out, mask, together, steps, alike);
}

KERNEL copy_words(const unsigned* in, unsigned* out) {
    unsigned i = blockIdx.x * blockDim.x * 4 + threadIdx.x, v[4];
    for (int u = 0; u < 4; u++) v[u] = in[i + u * blockDim.x];
    for (int u = 0; u < 4; u++) out[i + u * blockDim.x] = v[u] + i;
}

KERNEL copy_word(const unsigned* in, unsigned* out) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i] + i;
}

// `1 << together` lanes write one word each, side by side, at random.
KERNEL scatter(unsigned* out, unsigned mask, int together, int steps) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int step = 0; step < steps; step++)
        out[(mix((i >> together) * 64 + step) << together | (i & ((1 << together) - 1))) & mask] = 1;
}

KERNEL scatter_add(float* out, unsigned mask, int together, int steps) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int step = 0; step < steps; step++)
        atomicAdd(&out[(mix((i >> together) * 64 + step) << together | (i & ((1 << together) - 1))) & mask], 1);
}

// Lanes walk down the columns of a matrix whose rows are `pitch` words long.
KERNEL columns(const unsigned* in, unsigned* out, int pitch, int steps) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
    for (int step = 0; step < steps; step++) sum += in[i * pitch + step];
    if (sum) *out = sum;
}

KERNEL fences(unsigned* out, int steps, int store) {
#pragma unroll 1
    for (int i = 0; i < steps; i++) {
        if (store) out[threadIdx.x] = i;
        __threadfence();
    }
}

KERNEL matches(unsigned* out, int steps, int values) {
    unsigned a = threadIdx.x;
#pragma unroll 1
    for (int i = 0; i < steps; i++) a = __match_any_sync(~0u, (threadIdx.x + (a == 0)) & (values - 1));
    out[threadIdx.x] = a;
}

// Bulk copies of one line that is in L2, each awaited.
KERNEL bulk(const uint4* in, int steps) {
    __shared__ uint4 tile[8];
    __shared__ unsigned long long barrier;
    unsigned to = __cvta_generic_to_shared(tile), at = __cvta_generic_to_shared(&barrier), over;
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(at));
    asm volatile("fence.proxy.async;");
#pragma unroll 1
    for (int i = 0; i < steps; i++) {
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 128;" ::"r"(at));
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 128, [%2];"
                     ::"r"(to), "l"(in + i % 64 * 256), "r"(at) : "memory");
        do asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p;}"
                        : "=r"(over) : "r"(at), "r"(i & 1) : "memory");
        while (!over);
    }
}

// Sixteen jumps over code that never runs, so that each lands on instructions nothing has fetched.
template <int SKIPPED>
__device__ void jumps(unsigned* out, unsigned taken) {
    unsigned a = threadIdx.x;
#pragma unroll
    for (int part = 0; part < 16; part++)
        if (taken >> part & 1)
#pragma unroll
            for (int i = 0; i < SKIPPED; i++) asm volatile("mad.lo.s32 %0, %0, %0, %0;" : "+r"(a));
    out[threadIdx.x] = a;
}

KERNEL jumps_32(unsigned* out, unsigned taken) { jumps<32>(out, taken); }
KERNEL jumps_256(unsigned* out, unsigned taken) { jumps<256>(out, taken); }

__constant__ unsigned table[8192];

KERNEL constants(unsigned* out, int steps, int stride, int spread) {
    unsigned a = 0;
#pragma unroll 1
    for (int i = 0; i < steps; i++) a += table[(a + i * stride + (threadIdx.x & (spread - 1))) & 8191];
    out[threadIdx.x] = a;
}

// Nothing but a loop with a barrier in it, or a branch that only some lanes take.
KERNEL barriers(unsigned* out, int steps) {
#pragma unroll 1
    for (int i = 0; i < steps; i++) __syncthreads();
}

KERNEL branches(unsigned* out, int steps, unsigned lanes) {
    unsigned a = threadIdx.x;
#pragma unroll 1
    for (int i = 0; i < steps; i++)
        if (__funnelshift_r(lanes, lanes, threadIdx.x + i) & 1)
            for (int u = 0; u < 16; u++) asm volatile("mad.lo.s32 %0, %0, %0, %0;" : "+r"(a));
    out[threadIdx.x] = a;
}

KERNEL shared_float_adds(float* out, unsigned mask, int steps) {
    __shared__ float bins[1024];
    for (int i = threadIdx.x; i < 1024; i += blockDim.x) bins[i] = 0;
    __syncthreads();
    for (int i = 0; i < steps; i++) atomicAdd(&bins[mix(threadIdx.x * 64 + i) & mask], 1);
    __syncthreads();
    out[threadIdx.x] = bins[threadIdx.x];
}

// Each lane stores `count` neighbouring words of its own record, one by one.
KERNEL records(unsigned* data, int stride, int count, int load, int gap) {
    unsigned* mine = data + (blockIdx.x * blockDim.x + threadIdx.x) * stride;
    unsigned value = load ? mine[stride - 1] : 1;
    for (int i = 0; i < 8; i++)
        if (i < count) mine[i * gap] = value + i;
}

// Stores to a local array of 64 words, at a place that is the same in every lane or differs.
KERNEL local_stores(unsigned* out, int steps, unsigned spread) {
    unsigned held[64];
    for (int i = 0; i < steps; i++) held[(i + (threadIdx.x & spread)) & 63] = i;
    out[threadIdx.x] = held[steps & 63];
}
