// Lattices, transforms, filters, particles and orbits.
#define KERNEL extern "C" __global__ void
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define THREADS (gridDim.x * blockDim.x)

// One lattice Boltzmann step with nine directions, on a torus of 512 by 512.
template <int cell, int direction>
__device__ void lattice(const float* in, float* out) {
    int x = THREAD % 512, y = THREAD / 512;
    float f[9], mass = 0, u = 0, v = 0;
    for (int d = 0; d < 9; d++) {
        int dx = d % 3 - 1, dy = d / 3 - 1;
        f[d] = 2 + in[(((y - dy) & 511) * 512 + ((x - dx) & 511)) * cell + d * direction];
        mass += f[d], u += dx * f[d], v += dy * f[d];
    }
    u /= mass, v /= mass;
    for (int d = 0; d < 9; d++) {
        float e = 3 * ((d % 3 - 1) * u + (d / 3 - 1) * v);
        float rest = mass * 0.11f * (1 + e + 0.5f * e * e - 1.5f * (u * u + v * v));
        out[THREAD * cell + d * direction] = f[d] + 0.6f * (rest - f[d]);
    }
}
KERNEL lattice_cells(const float* in, float* out) { lattice<9, 1>(in, out); }
KERNEL lattice_planes(const float* in, float* out) { lattice<1, 512 * 512>(in, out); }

// A 13-point stencil of doubles in a cube of 128, with a halo of two.
constexpr int ROW = 132, PLANE = ROW * ROW;
__device__ double around(const double* p) {
    return 1.3 * (p[-1] + p[1] + p[-ROW] + p[ROW]) - 0.1 * (p[-2] + p[2] + p[-2 * ROW] + p[2 * ROW]);
}
KERNEL wave_point(const double* in, double* out, int) {
    int i = (blockIdx.z + 2) * PLANE + (blockIdx.y * 8 + threadIdx.y + 2) * ROW + THREAD + 2;
    const double* p = in + i;
    out[i] = around(p) + 1.3 * (p[-PLANE] + p[PLANE]) - 0.1 * (p[-2 * PLANE] + p[2 * PLANE]) - 7 * *p;
}
KERNEL wave_column(const double* __restrict__ in, double* __restrict__ out, int depth) {
    int i = (blockIdx.z * depth + 2) * PLANE + (blockIdx.y * 8 + threadIdx.y + 2) * ROW + THREAD + 2;
    double a = in[i - 2 * PLANE], b = in[i - PLANE], c = in[i], d = in[i + PLANE];
    for (int z = 0; z < depth; z++, i += PLANE) {
        double e = in[i + 2 * PLANE];
        out[i] = around(in + i) + 1.3 * (b + d) - 0.1 * (a + e) - 7 * c;
        a = b, b = c, c = d, d = e;
    }
}

// Fourier transforms of 512 points, one for each block.
__device__ float2 twiddled(float2 v, float half_turns) {
    float s, c;
    sincospif(-half_turns, &s, &c);
    return {v.x * c - v.y * s, v.x * s + v.y * c};
}
KERNEL fft_reversed(float2* data) {
    __shared__ float2 s[512];
    int t = threadIdx.x;
    data += blockIdx.x * 512;
    for (int i = t; i < 512; i += 256) s[__brev(i) >> 23] = data[i];
    for (int span = 1; span < 512; span *= 2) {
        __syncthreads();
        int k = t & (span - 1), i = 2 * (t - k) + k;
        float2 a = s[i], b = twiddled(s[i + span], float(k) / span);
        s[i] = {a.x + b.x, a.y + b.y}, s[i + span] = {a.x - b.x, a.y - b.y};
    }
    __syncthreads();
    for (int i = t; i < 512; i += 256) data[i] = s[i];
}
KERNEL fft_stockham(float2* data) {
    __shared__ float2 s[2][512];
    int t = threadIdx.x, from = 0;
    data += blockIdx.x * 512;
    for (int i = t; i < 512; i += 256) s[0][i] = data[i];
    for (int span = 1; span < 512; span *= 2, from ^= 1) {
        __syncthreads();
        int k = t & (span - 1), i = 2 * (t - k) + k;
        float2 a = s[from][t], b = twiddled(s[from][t + 256], float(k) / span);
        s[!from][i] = {a.x + b.x, a.y + b.y}, s[!from][i + span] = {a.x - b.x, a.y - b.y};
    }
    __syncthreads();
    for (int i = t; i < 512; i += 256) data[i] = s[from][i];
}

// A 3 by 3 convolution layer from 16 channels to 16, on images of 128 by 128 with a halo.
template <int outputs>
__device__ void layer(const float* in, const float* weights, float* out, int channels) {
    int x = THREAD % 128, y = THREAD / 128, first = blockIdx.y * outputs;
    float sums[outputs] = {};
    for (int c = 0; c < channels; c++)
        for (int k = 0; k < 9; k++) {
            float pixel = in[(c * 130 + y + k / 3) * 130 + x + k % 3];
            for (int o = 0; o < outputs; o++) sums[o] += pixel * weights[(c * 9 + k) * 16 + first + o];
        }
    for (int o = 0; o < outputs; o++) out[(first + o) * 16384 + THREAD] = fmaxf(sums[o], 0);
}
KERNEL layer_one(const float* in, const float* w, float* out, int n) { layer<1>(in, w, out, n); }
KERNEL layer_eight(const float* in, const float* w, float* out, int n) { layer<8>(in, w, out, n); }

// A bilateral filter of bytes, on an image of 512 by 256.
template <typename Weight>
__device__ void bilateral(const unsigned char* in, float* out, int radius, Weight weight) {
    int x = THREAD % 512, y = THREAD / 512, centre = in[THREAD];
    float sum = 0, total = 0;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++) {
            int pixel = in[min(max(y + dy, 0), 255) * 512 + min(max(x + dx, 0), 511)];
            float w = weight(abs(pixel - centre)) / (1 + dx * dx + dy * dy);
            sum += w * pixel, total += w;
        }
    out[THREAD] = sum / total;
}
KERNEL bilateral_computed(const unsigned char* in, float* out, int radius) {
    bilateral(in, out, radius, [](int d) { return expf(d * d * -1e-4f); });
}
KERNEL bilateral_table(const unsigned char* in, float* out, int radius) {
    __shared__ float table[256];
    table[threadIdx.x] = expf(threadIdx.x * threadIdx.x * -1e-4f);
    __syncthreads();
    bilateral(in, out, radius, [&](int d) { return table[d]; });
}

// Particles leave their charge on the two nearest of 64 cells.
template <typename T>
__device__ void deposit(const float* places, T* cells, int n) {
    for (int i = THREAD; i < n; i += THREADS) {
        float x = (places[i] + 1) * 31;
        int cell = x;
        atomicAdd(cells + cell, T(cell + 1 - x)), atomicAdd(cells + cell + 1, T(x - cell));
    }
}
template <typename T>
__device__ void deposit_staged(const float* places, float* cells, int n) {
    __shared__ T mine[64];
    if (threadIdx.x < 64) mine[threadIdx.x] = 0;
    __syncthreads();
    deposit(places, mine, n);
    __syncthreads();
    if (threadIdx.x < 64) atomicAdd(cells + threadIdx.x, float(mine[threadIdx.x]));
}
KERNEL deposit_global(const float* p, float* cells, int n) { deposit(p, cells, n); }
KERNEL deposit_shared(const float* p, float* cells, int n) { deposit_staged<float>(p, cells, n); }
KERNEL deposit_double(const float* p, float* cells, int n) { deposit_staged<double>(p, cells, n); }

// Kepler's equation by Newton's method.
template <typename T>
__device__ void kepler(const float* in, float* out) {
    T mean = 3 * in[THREAD], e = T(0.9) * fabs(in[THREAD + THREADS]), angle = mean, step = 1;
    for (int k = 0; k < 20 && fabs(step) > T(1e-5); k++)
        angle -= step = (angle - e * sin(angle) - mean) / (1 - e * cos(angle));
    out[THREAD] = 2 * atan2(sqrt(1 + e) * sin(angle / 2), sqrt(1 - e) * cos(angle / 2));
}
KERNEL kepler_float(const float* in, float* out) { kepler<float>(in, out); }
KERNEL kepler_double(const float* in, float* out) { kepler<double>(in, out); }

// Power iteration on an 8 by 8 matrix for each thread. The bounds make ptxas spill.
__device__ void eigen(const float* in, float* out, int rounds) {
    float m[64], v[8] = {1, 1, 1, 1, 1, 1, 1, 1};
    for (int k = 0; k < 64; k++) m[k] = fabsf(in[k * THREADS + THREAD]);
    for (int r = 0; r < rounds; r++) {
        float w[8] = {}, norm = 0;
        for (int k = 0; k < 64; k++) w[k / 8] += m[k] * v[k % 8];
        for (int k = 0; k < 8; k++) norm += w[k] * w[k];
        for (int k = 0; k < 8; k++) v[k] = w[k] * rsqrtf(norm);
    }
    out[THREAD] = v[0];
}
KERNEL eigen_free(const float* in, float* out, int rounds) { eigen(in, out, rounds); }
KERNEL __launch_bounds__(256, 4) eigen_bounded(const float* in, float* out, int rounds) {
    eigen(in, out, rounds);
}

// Running sums along the rows of a matrix.
KERNEL running_thread(const float* in, float* out, int width) {
    float sum = 0;
    for (int x = 0; x < width; x++) out[THREAD * width + x] = sum += in[THREAD * width + x];
}
KERNEL running_warp(const float* in, float* out, int width) {
    int row = THREAD / 32, lane = THREAD % 32;
    float carry = 0;
    for (int x = lane; x < width; x += 32) {
        float sum = in[row * width + x];
        for (int d = 1; d < 32; d *= 2) {
            float below = __shfl_up_sync(~0u, sum, d);
            if (lane >= d) sum += below;
        }
        out[row * width + x] = sum += carry;
        carry = __shfl_sync(~0u, sum, 31);
    }
}
