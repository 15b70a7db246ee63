// Scans, sorts, searches and sparse data.
#define KERNEL extern "C" __global__ void

KERNEL scan_doubling(const int* in, int* out) {
    __shared__ int part[2][512];
    int t = threadIdx.x, side = 0;
    part[0][t] = in[blockIdx.x * 512 + t];
    __syncthreads();
    for (int s = 1; s < 512; s *= 2, side ^= 1) {
        part[side ^ 1][t] = part[side][t] + (t >= s ? part[side][t - s] : 0);
        __syncthreads();
    }
    out[blockIdx.x * 512 + t] = part[side][t];
}

KERNEL scan_tree(const int* in, int* out) {
    __shared__ int part[512];
    int t = threadIdx.x;
    part[t] = in[blockIdx.x * 512 + t], part[t + 256] = in[blockIdx.x * 512 + t + 256];
    for (int s = 1; s < 512; s *= 2) {
        __syncthreads();
        int i = (t + 1) * 2 * s - 1;
        if (i < 512) part[i] += part[i - s];
    }
    for (int s = 128; s; s /= 2) {
        __syncthreads();
        int i = (t + 1) * 2 * s - 1;
        if (i + s < 512) part[i + s] += part[i];
    }
    __syncthreads();
    out[blockIdx.x * 512 + t] = part[t], out[blockIdx.x * 512 + t + 256] = part[t + 256];
}

KERNEL sort_bitonic(int* keys) {
    __shared__ int k[256];
    int t = threadIdx.x;
    k[t] = keys[blockIdx.x * 256 + t];
    __syncthreads();
    for (int size = 2; size <= blockDim.x; size *= 2)
        for (int s = size / 2; s; s /= 2) {
            if ((t ^ s) > t && (k[t] > k[t ^ s]) == !(t & size)) {
                int held = k[t];
                k[t] = k[t ^ s], k[t ^ s] = held;
            }
            __syncthreads();
        }
    keys[blockIdx.x * 256 + t] = k[t];
}

KERNEL sort_ranks(int* keys) {
    __shared__ int k[256];
    int t = threadIdx.x, mine = k[t] = keys[blockIdx.x * 256 + t], rank = 0;
    __syncthreads();
    for (int j = 0; j < blockDim.x; j++) rank += k[j] < mine || (k[j] == mine && j < t);
    keys[blockIdx.x * 256 + rank] = mine;
}

KERNEL spmv_thread(const int* starts, const int* columns, const float* values, const float* x, float* y) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int j = starts[row]; j < starts[row + 1]; j++) sum += values[j] * x[columns[j]];
    y[row] = sum;
}

KERNEL spmv_warp(const int* starts, const int* columns, const float* values, const float* x, float* y) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    float sum = 0;
    for (int j = starts[row] + threadIdx.x % 32; j < starts[row + 1]; j += 32) sum += values[j] * x[columns[j]];
    for (int s = 16; s; s /= 2) sum += __shfl_down_sync(~0u, sum, s);
    if (threadIdx.x % 32 == 0) y[row] = sum;
}

__device__ int lower_bound(const int* sorted, int low, int high, int key) {
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < key) low = middle + 1;
        else high = middle;
    }
    return low;
}

KERNEL search_plain(const int* sorted, const int* keys, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = lower_bound(sorted, 0, n, keys[i]);
}

KERNEL search_sampled(const int* sorted, const int* keys, int* out, int n) {
    __shared__ int samples[1024];
    int i = blockIdx.x * blockDim.x + threadIdx.x, gap = n / 1024;
    samples[threadIdx.x] = sorted[threadIdx.x * gap + gap - 1];
    __syncthreads();
    int part = lower_bound(samples, 0, 1023, keys[i]);
    out[i] = lower_bound(sorted, part * gap, part * gap + gap, keys[i]);
}

KERNEL histogram_global(const unsigned char* in, unsigned* bins, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) atomicAdd(&bins[in[i]], 1);
}

KERNEL histogram_shared(const unsigned char* in, unsigned* bins, int n) {
    __shared__ unsigned local[256];
    local[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) atomicAdd(&local[in[i]], 1);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], local[threadIdx.x]);
}

KERNEL filter_atomic(const int* in, int* out, int* count) {
    int value = in[blockIdx.x * blockDim.x + threadIdx.x];
    if (value > 0) out[atomicAdd(count, 1)] = value;
}

KERNEL filter_block(const int* in, int* out, int* count) {
    __shared__ int kept, start;
    int value = in[blockIdx.x * blockDim.x + threadIdx.x], place;
    if (threadIdx.x == 0) kept = 0;
    __syncthreads();
    if (value > 0) place = atomicAdd(&kept, 1);
    __syncthreads();
    if (threadIdx.x == 0) start = atomicAdd(count, kept);
    __syncthreads();
    if (value > 0) out[start + place] = value;
}

KERNEL crc_bits(const unsigned* in, const unsigned* table, unsigned* out, int words) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, crc = ~0u;
    for (int w = 0; w < words; w++) {
        crc ^= in[w * gridDim.x * blockDim.x + i];
        for (int bit = 0; bit < 32; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
    }
    out[i] = crc;
}

KERNEL crc_table(const unsigned* in, const unsigned* table, unsigned* out, int words) {
    __shared__ unsigned local[256];
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, crc = ~0u;
    local[threadIdx.x] = table[threadIdx.x];
    __syncthreads();
    for (int w = 0; w < words; w++) {
        crc ^= in[w * gridDim.x * blockDim.x + i];
        for (int byte = 0; byte < 4; byte++) crc = crc >> 8 ^ local[crc & 255];
    }
    out[i] = crc;
}
