// Scans, histograms, merges, sparse matrices and graphs.
#define KERNEL extern "C" __global__ void
#define THREAD (int)(blockIdx.x * blockDim.x + threadIdx.x)

KERNEL sections_kogge(const int* in, int* out) {
    __shared__ int s[512];
    int t = threadIdx.x;
    s[t] = in[THREAD];
    for (int d = 1; d < blockDim.x; d *= 2) {
        __syncthreads();
        int left = t >= d ? s[t - d] : 0;
        __syncthreads();
        s[t] += left;
    }
    out[THREAD] = s[t];
}
KERNEL sections_brent(const int* in, int* out) {
    __shared__ int s[512];
    int t = threadIdx.x, i = blockIdx.x * 512 + t;
    s[t] = in[i], s[t + 256] = in[i + 256];
    for (int d = 1; d <= blockDim.x; d *= 2) {
        __syncthreads();
        int j = (t + 1) * 2 * d - 1;
        if (j < 512) s[j] += s[j - d];
    }
    for (int d = 128; d; d /= 2) {
        __syncthreads();
        int j = (t + 1) * 2 * d - 1;
        if (j + d < 512) s[j + d] += s[j];
    }
    __syncthreads();
    out[i] = s[t], out[i + 256] = s[t + 256];
}

KERNEL tally_global(const int* keys, int* bins, int n) {
    if (THREAD < n) atomicAdd(&bins[keys[THREAD]], 1);
}
KERNEL tally_private(const int* keys, int* bins, int n) {
    __shared__ int mine[4096];
    for (int b = threadIdx.x; b < 4096; b += blockDim.x) mine[b] = 0;
    __syncthreads();
    for (int i = THREAD; i < n; i += gridDim.x * blockDim.x) atomicAdd(&mine[keys[i]], 1);
    __syncthreads();
    for (int b = threadIdx.x; b < 4096; b += blockDim.x)
        if (mine[b]) atomicAdd(&bins[b], mine[b]);
}

__device__ int count_below(const int* a, int n, int key) {
    int low = 0;
    while (low < n) {
        int mid = (low + n) / 2;
        if (a[mid] < key) low = mid + 1; else n = mid;
    }
    return low;
}
KERNEL join_rank(const int* a, const int* b, int* c, int n) {
    int i = THREAD;
    c[i + count_below(b, n, a[i])] = a[i];
    c[i + count_below(a, n, b[i] + 1)] = b[i];
}
KERNEL join_corank(const int* a, const int* b, int* c, int n) {
    int k = THREAD * 8, i = max(0, k - n), high = min(k, n);
    while (i < high) {
        int mid = (i + high) / 2;
        if (a[mid] <= b[k - 1 - mid]) i = mid + 1; else high = mid;
    }
    for (int j = k - i, end = k + 8; k < end; k++) c[k] = j == n || (i < n && a[i] <= b[j]) ? a[i++] : b[j++];
}

// Each kernel of these two families is given the matrix in every format.
#define MATRIX const int *start, const int *row, const int *col
#define SPARSE MATRIX, const float *val, const int *ell_col, const float *ell_val, const float *x, float *y, int n
KERNEL formats_coo(SPARSE) {
    int e = THREAD;
    if (e < start[n]) atomicAdd(&y[row[e]], val[e] * x[col[e]]);
}
KERNEL formats_csr(SPARSE) {
    int r = THREAD;
    float sum = 0;
    for (int e = start[r]; e < start[r + 1]; e++) sum += val[e] * x[col[e]];
    y[r] = sum;
}
KERNEL formats_ell(SPARSE) {
    int r = THREAD;
    float sum = 0;
    for (int j = 0; j < start[r + 1] - start[r]; j++) sum += ell_val[j * n + r] * x[ell_col[j * n + r]];
    y[r] = sum;
}

KERNEL level_push(MATRIX, const int* level, int* next, int now, int n) {
    int v = THREAD;
    if (level[v] != now) return;
    for (int e = start[v]; e < start[v + 1]; e++)
        if (level[col[e]] == -1) atomicExch(&next[col[e]], now + 1);
}
KERNEL level_pull(MATRIX, const int* level, int* next, int now, int n) {
    int v = THREAD;
    if (level[v] != -1) return;
    for (int e = start[v]; e < start[v + 1]; e++)
        if (level[col[e]] == now) {
            next[v] = now + 1;
            break;
        }
}
KERNEL level_edge(MATRIX, const int* level, int* next, int now, int n) {
    int e = THREAD;
    if (e < start[n] && level[row[e]] == now && level[col[e]] == -1) atomicExch(&next[col[e]], now + 1);
}
