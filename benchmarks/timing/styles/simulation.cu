// A wave equation, bodies under gravity, Fourier transforms and sparse products.

// Eighth order in space. Fields have a halo of 4, and a block marches through `depth` planes.
__constant__ float coef[5] = {-8.5416667f, 1.6f, -0.2f, 0.025396825f, -0.0017857143f};

template <int ROWS, bool TILED>
__device__ void wave(const float* __restrict__ u, const float* __restrict__ vel, float* __restrict__ prev, int depth) {
  __shared__ float slab[8 * ROWS + 8][40];
  const int tx = threadIdx.x, ty = threadIdx.y, sy = gridDim.x * 32 + 8, sz = sy * (gridDim.y * 8 * ROWS + 8);
  int at = (blockIdx.z * depth + 4) * sz + (blockIdx.y * 8 * ROWS + ty + 4) * sy + blockIdx.x * 32 + tx + 4;
  float queue[ROWS][9];
  for (int r = 0; r < ROWS; r++)
    for (int d = 1; d < 9; d++) queue[r][d] = u[at + 8 * r * sy + (d - 5) * sz];
  for (int z = 0; z < depth; z++, at += sz) {
    for (int r = 0; r < ROWS; r++) {
      for (int d = 0; d < 8; d++) queue[r][d] = queue[r][d + 1];
      queue[r][8] = u[at + 8 * r * sy + 4 * sz];
    }
    if (TILED) {
      __syncthreads();
      const int up = ty < 4 ? -4 : 8 * ROWS - 4, side = tx < 4 ? -4 : 28;
      slab[ty + 4 + up][tx + 4] = u[at + up * sy];
      for (int r = 0; r < ROWS; r++) {
        slab[ty + 4 + 8 * r][tx + 4] = queue[r][4];
        if (tx < 8) slab[ty + 4 + 8 * r][tx + 4 + side] = u[at + 8 * r * sy + side];
      }
      __syncthreads();
    }
    #pragma unroll
    for (int r = 0; r < ROWS; r++) {
      const int i = at + 8 * r * sy, pitch = TILED ? 40 : sy;
      const float *c = TILED ? &slab[ty + 4 + 8 * r][tx + 4] : u + i, *q = queue[r] + 4;
      float lap = coef[0] * q[0];
      for (int d = 1; d <= 4; d++) lap += coef[d] * (q[d] + q[-d] + c[d] + c[-d] + c[d * pitch] + c[-d * pitch]);
      prev[i] = 2 * q[0] - prev[i] + vel[i] * lap;
    }
  }
}

// A thread has EACH bodies, and a row of the grid has SOURCES of those that pull on them.
template <int EACH, int SOURCES> __device__ void attract(const float4* bodies, float* force, int n, float soft) {
  __shared__ float4 cache[SOURCES];
  if (threadIdx.x < SOURCES) cache[threadIdx.x] = bodies[blockIdx.y * SOURCES + threadIdx.x];
  const int first = blockIdx.x * blockDim.x * EACH + threadIdx.x;
  float4 me[EACH];
  float3 f[EACH] = {};
  for (int b = 0; b < EACH; b++) me[b] = bodies[first + b * blockDim.x];
  __syncthreads();
  #pragma unroll 4
  for (int j = 0; j < SOURCES; j++) {
    const float4 other = cache[j];
    #pragma unroll
    for (int b = 0; b < EACH; b++) {
      const float dx = other.x - me[b].x, dy = other.y - me[b].y, dz = other.z - me[b].z;
      const float inv = rsqrtf(fmaf(dx, dx, fmaf(dy, dy, fmaf(dz, dz, soft)))), s = other.w * inv * inv * inv;
      f[b].x += dx * s, f[b].y += dy * s, f[b].z += dz * s;
    }
  }
  for (int b = 0; b < EACH; b++) {
    float* to = force + first + b * blockDim.x;
    atomicAdd(to, f[b].x), atomicAdd(to + n, f[b].y), atomicAdd(to + 2 * n, f[b].z);
  }
}

// The cosines of the first quarter of a turn, in 64ths.
__device__ constexpr float COS[17] = {1, .99518473f, .98078528f, .95694034f, .92387953f, .88192126f, .83146961f,
  .77301045f, .70710678f, .63439328f, .55557023f, .47139674f, .38268343f, .29028468f, .19509032f, .09801714f, 0};
__device__ inline float2 operator*(float2 a, float2 b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }

template <int R> __device__ __forceinline__ void butterflies(float2 (&v)[R]) {
  if constexpr (R > 1) {
    float2 even[R / 2], odd[R / 2];
    #pragma unroll
    for (int k = 0; k < R / 2; k++) even[k] = v[2 * k], odd[k] = v[2 * k + 1];
    butterflies(even), butterflies(odd);
    #pragma unroll
    for (int k = 0; k < R / 2; k++) {
      const int a = k * 64 / R;
      const float2 e = even[k], o = odd[k], w = {a > 16 ? -COS[32 - a] : COS[a], -COS[a > 16 ? a - 16 : 16 - a]};
      const float2 t = a == 0 ? o : a == 16 ? float2{o.y, -o.x} : o * w;
      v[k] = {e.x + t.x, e.y + t.y}, v[k + R / 2] = {e.x - t.x, e.y - t.y};
    }
  }
}

// Stockham's transform of 4,096 points to a block, R to a thread.
template <int R> __device__ void stockham(const float2* in, float2* out) {
  constexpr unsigned T = 4096 / R;
  __shared__ float2 swap[4096 + T];
  const unsigned t = threadIdx.x;
  float2 v[R];
  #pragma unroll
  for (int r = 0; r < R; r++) v[r] = in[blockIdx.x * 4096 + t + r * T];
  butterflies(v);
  #pragma unroll
  for (unsigned done = 1; done < T; done *= R) {
    if (done > 1) __syncthreads();
    #pragma unroll
    for (unsigned r = 0, i = t / done * done * R + t % done; r < R; r++, i += done) swap[i + i / R] = v[r];
    __syncthreads();
    float2 step, w = {1, 0};
    __sincosf(-6.2831853f / (done * R * R) * (t % (done * R)), &step.y, &step.x);
    #pragma unroll
    for (int r = 0; r < R; r++, w = w * step) v[r] = swap[t + t / R + r * (T + T / R)] * w;
    butterflies(v);
  }
  #pragma unroll
  for (int r = 0; r < R; r++) out[blockIdx.x * 4096 + t + r * T] = v[r];
}

template <int LANES> __device__ void csr(const int* starts, const int* cols, const float* vals, const float* x, float* y) {
  const unsigned id = blockIdx.x * blockDim.x + threadIdx.x, row = id / LANES;
  float sum = 0;
  for (int j = starts[row] + id % LANES, end = starts[row + 1]; j < end; j += LANES) sum += vals[j] * __ldg(x + cols[j]);
  for (int d = LANES / 2; d > 0; d >>= 1) sum += __shfl_down_sync(~0u, sum, d, LANES);
  if (id % LANES == 0) y[row] = sum;
}

extern "C" {
// ELL with the length of each row, stored by columns.
__global__ void __launch_bounds__(256) sparse_ell(const int* __restrict__ lengths, const int* __restrict__ cols,
    const float* __restrict__ vals, const float* __restrict__ x, float* __restrict__ y) {
  const int row = blockIdx.x * 256 + threadIdx.x, rows = gridDim.x * 256, n = lengths[row];
  float sum = 0;
  #pragma unroll 4
  for (int j = 0; j < n; j++) sum += __ldcs(vals + j * rows + row) * x[__ldcs(cols + j * rows + row)];
  y[row] = sum;
}
__global__ void sparse_warp(const int* s, const int* c, const float* v, const float* x, float* y) { csr<32>(s, c, v, x, y); }
__global__ void sparse_eight(const int* s, const int* c, const float* v, const float* x, float* y) { csr<8>(s, c, v, x, y); }
__global__ void wave_queue(const float* u, const float* vel, float* prev, int depth) { wave<1, false>(u, vel, prev, depth); }
__global__ void __launch_bounds__(256, 4)
wave_slab(const float* u, const float* vel, float* prev, int depth) { wave<1, true>(u, vel, prev, depth); }
__global__ void __launch_bounds__(256, 5)
wave_capped(const float* u, const float* vel, float* prev, int depth) { wave<4, true>(u, vel, prev, depth); }
__global__ void bodies_one(const float4* b, float* f, int n, float soft) { attract<1, 128>(b, f, n, soft); }
__global__ void __launch_bounds__(128) bodies_four(const float4* b, float* f, int n, float soft) { attract<4, 64>(b, f, n, soft); }
__global__ void __launch_bounds__(128, 10) bodies_capped(const float4* b, float* f, int n, float soft) { attract<8, 32>(b, f, n, soft); }
__global__ void __launch_bounds__(512) spectrum_eight(const float2* in, float2* out) { stockham<8>(in, out); }
__global__ void __launch_bounds__(256, 2) spectrum_sixteen(const float2* in, float2* out) { stockham<16>(in, out); }
__global__ void __launch_bounds__(64, 8) spectrum_capped(const float2* in, float2* out) { stockham<64>(in, out); }
}
