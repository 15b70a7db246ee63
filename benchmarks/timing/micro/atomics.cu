// Chains of atomics. Lanes below `lanes` take part, `stride` elements apart.
#define KERNEL extern "C" __global__ void
using u64 = unsigned long long;

#define CHAIN(name, T, operation)                                                 \
    __device__ void name(T* place, unsigned* out, int steps, int lanes) {         \
        T a = threadIdx.x;                                                        \
        if (threadIdx.x % 32 >= lanes) return;                                    \
        _Pragma("unroll 8") for (int i = 0; i < steps; i++) a = operation;        \
        if (a == T(123456789)) *out = 0;                                          \
    }                                                                             \
    KERNEL shared_##name(unsigned* out, int steps, int lanes, int stride) {       \
        __shared__ T cells[2048];                                                 \
        for (int i = threadIdx.x; i < 2048; i += blockDim.x) cells[i] = 0;        \
        __syncthreads();                                                          \
        name(cells + threadIdx.x * stride % 2048, out, steps, lanes);             \
    }                                                                             \
    KERNEL global_##name(unsigned* out, int steps, int lanes, int stride) {       \
        int i = blockIdx.x * blockDim.x + threadIdx.x;                            \
        name((T*)out + i * stride, out, steps, lanes);                            \
    }

CHAIN(most, unsigned, atomicMax(place, a / 2048))
CHAIN(exchange, unsigned, atomicExch(place, a / 2048))
CHAIN(swap, unsigned, atomicCAS(place, a + 1, a))
CHAIN(swap_wide, u64, atomicCAS(place, a + 1, a))

// `1 << together` neighbouring threads update one word.
KERNEL runs_most(int* out, int together, int steps) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int s = 0; s < steps; s++) atomicMax(out + ((i + s * gridDim.x * blockDim.x) >> together), i);
}

KERNEL runs_float(float* out, int together, int steps) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int s = 0; s < steps; s++) atomicAdd(out + ((i + s * gridDim.x * blockDim.x) >> together), 1);
}

// Every warp adds to the same `lines` lines, `apart` lines from each other.
KERNEL hot_lines(float* out, int lines, int apart, int steps) {
    for (int s = 0; s < steps; s++) atomicAdd(out + (s + threadIdx.x / 32) % lines * apart * 32 + threadIdx.x % 32, 1);
}

// Lanes leave a loop of swaps after up to `most` rounds, and may or may not meet afterwards.
KERNEL parting(unsigned* out, int steps, int most, int meet) {
    __shared__ unsigned cells[1024];
    cells[threadIdx.x] = 0;
    for (int s = 0; s < steps; s++) {
        unsigned round = (threadIdx.x + s * s) % most;
        while (atomicCAS(cells + threadIdx.x, 1, round) != round) round--;
        if (meet) __syncwarp();
    }
}
