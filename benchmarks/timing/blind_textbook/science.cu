// Applications that are bound by arithmetic.
#define KERNEL extern "C" __global__ void
#define THREAD (int)(blockIdx.x * blockDim.x + threadIdx.x)

template <int POINTS> __device__ void potential(const float4* atoms, float* out, int count) {
    int x = blockIdx.x * 16 * POINTS + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
    float sum[POINTS] = {};
    for (int a = 0; a < count; a++) {
        float4 p = atoms[a];
        float dy = y / 512.f - p.y, rest = dy * dy + p.z * p.z;
        for (int j = 0; j < POINTS; j++) {
            float dx = (x + 16 * j) / 512.f - p.x;
            sum[j] += p.w * rsqrtf(dx * dx + rest);
        }
    }
    for (int j = 0; j < POINTS; j++) out[y * 512 + x + 16 * j] = sum[j];
}
KERNEL charges_gather(const float4* atoms, float* out, int count) { potential<1>(atoms, out, count); }
KERNEL charges_coarse(const float4* atoms, float* out, int count) { potential<4>(atoms, out, count); }

__device__ void attract(float4 p, float4 q, float4& a) {
    float x = q.x - p.x, y = q.y - p.y, z = q.z - p.z, r = rsqrtf(x * x + y * y + z * z + 0.01f), f = q.w * r * r * r;
    a.x += f * x, a.y += f * y, a.z += f * z;
}
KERNEL stars_global(const float4* body, float4* pull, int heavy) {
    float4 p = body[THREAD], a = {};
    for (int j = 0; j < heavy; j++) attract(p, body[j], a);
    pull[THREAD] = a;
}
KERNEL stars_tiled(const float4* body, float4* pull, int heavy) {
    __shared__ float4 tile[128];
    float4 p = body[THREAD], a = {};
    for (int first = 0; first < heavy; first += 128) {
        tile[threadIdx.x] = body[first + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < 128; j++) attract(p, tile[j], a);
        __syncthreads();
    }
    pull[THREAD] = a;
}

template <class Real> __device__ void escape(int* out, int limit) {
    int px = blockIdx.x * blockDim.x + threadIdx.x, py = blockIdx.y * blockDim.y + threadIdx.y, i = 0;
    Real cx = px / Real(256) - 2, cy = py / Real(256) - Real(1.25), x = 0, y = 0;
    for (; i < limit && x * x + y * y < 4; i++) {
        Real next = x * x - y * y + cx;
        y = 2 * x * y + cy, x = next;
    }
    out[py * 768 + px] = i;
}
KERNEL fractal_float(int* out, int limit) { escape<float>(out, limit); }
KERNEL fractal_double(int* out, int limit) { escape<double>(out, limit); }

__device__ int nearest(const float* point, const float* centres, int k, int dims) {
    int best = 0;
    float least = INFINITY;
    for (int c = 0; c < k; c++) {
        float sum = 0;
        for (int d = 0; d < dims; d++) sum += (point[d] - centres[c * dims + d]) * (point[d] - centres[c * dims + d]);
        if (sum < least) least = sum, best = c;
    }
    return best;
}
KERNEL cluster_global(const float* points, const float* centres, int* label, int k, int dims) {
    label[THREAD] = nearest(points + THREAD * dims, centres, k, dims);
}
KERNEL cluster_shared(const float* points, const float* centres, int* label, int k, int dims) {
    __shared__ float copy[256];
    if (threadIdx.x < k * dims) copy[threadIdx.x] = centres[threadIdx.x];
    __syncthreads();
    label[THREAD] = nearest(points + THREAD * dims, copy, k, dims);
}

#define OPTIONS const float *spot, const float *strike, const float *years, float *call
KERNEL option_library(OPTIONS) {
    int i = THREAD;
    float t = years[i], spread = 0.3f * sqrtf(t), d = (logf(spot[i] / strike[i]) + 0.065f * t) / spread;
    call[i] = spot[i] * normcdff(d) - strike[i] * expf(-0.02f * t) * normcdff(d - spread);
}
__device__ float normal_cdf(float d) {
    float k = __fdividef(1, 1 + 0.33267f * fabsf(d));
    float tail = 0.3989423f * __expf(-0.5f * d * d) * k * (0.4361836f + k * (0.937298f * k - 0.1201676f));
    return d > 0 ? 1 - tail : tail;
}
KERNEL option_intrinsics(OPTIONS) {
    int i = THREAD;
    float t = years[i], spread = 0.3f * t * rsqrtf(t);
    float d = __fdividef(__logf(__fdividef(spot[i], strike[i])) + 0.065f * t, spread);
    call[i] = spot[i] * normal_cdf(d) - strike[i] * __expf(-0.02f * t) * normal_cdf(d - spread);
}
