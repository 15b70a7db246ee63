// Sorts, scans, histograms and transposes, in blocks of 256 threads.
typedef unsigned int uint;

// The sum of `v` over the threads before this one, and over all of them.
__device__ __forceinline__ uint blockScan(uint v, uint& total) {
  __shared__ uint warpSums[8];
  const uint lane = threadIdx.x & 31, warp = threadIdx.x >> 5;
  uint upTo = v;
  #pragma unroll
  for (int d = 1; d < 32; d <<= 1) {
    const uint below = __shfl_up_sync(~0u, upTo, d);
    if (lane >= d) upTo += below;
  }
  if (lane == 31) warpSums[warp] = upTo;
  __syncthreads();
  const uint part = lane < 8 ? warpSums[lane] : 0;
  total = __reduce_add_sync(~0u, part);
  upTo += __reduce_add_sync(~0u, lane < warp ? part : 0);
  __syncthreads();
  return upTo - v;
}

extern "C" {
// Each block sorts 1,024 keys.
__global__ void sort_shared(const uint* in, uint* out) {
  __shared__ uint s[1024];
  for (int i = 0; i < 1024; i += 256) s[i + threadIdx.x] = in[blockIdx.x * 1024 + i + threadIdx.x];
  for (uint size = 2; size <= 1024; size <<= 1)
    for (uint stride = size >> 1; stride; stride >>= 1) {
      __syncthreads();
      for (int i = 0; i < 512; i += 256) {
        const uint pair = i + threadIdx.x, lo = 2 * pair - (pair & (stride - 1)), a = s[lo], b = s[lo + stride];
        if ((a > b) == !(lo & size)) s[lo] = b, s[lo + stride] = a;
      }
    }
  __syncthreads();
  for (int i = 0; i < 1024; i += 256) out[blockIdx.x * 1024 + i + threadIdx.x] = s[i + threadIdx.x];
}

__global__ void __launch_bounds__(256) sort_shuffles(const uint4* in, uint4* out) {
  __shared__ uint4 far[256];
  const uint t = threadIdx.x;
  uint4 k = in[blockIdx.x * 256 + t];
  auto order = [](uint& a, uint& b, bool up) { const uint lo = min(a, b), hi = max(a, b); a = up ? lo : hi, b = up ? hi : lo; };
  order(k.x, k.y, true), order(k.z, k.w, false);
  #pragma unroll
  for (int level = 0; level <= 8; level++) {
    const bool up = !(t >> level & 1);
    #pragma unroll
    for (int bit = level - 1; bit >= 0; bit--) {
      const uint d = 1 << bit;
      uint4 o;
      if (d >= 32) far[t] = k, __syncthreads(), o = far[t ^ d], __syncthreads();
      else o = {__shfl_xor_sync(~0u, k.x, d), __shfl_xor_sync(~0u, k.y, d), __shfl_xor_sync(~0u, k.z, d), __shfl_xor_sync(~0u, k.w, d)};
      const bool low = up == !(t & d);
      order(k.x, o.x, low), order(k.y, o.y, low), order(k.z, o.z, low), order(k.w, o.w, low);
    }
    order(k.x, k.z, up), order(k.y, k.w, up), order(k.x, k.y, up), order(k.z, k.w, up);
  }
  out[blockIdx.x * 256 + t] = k;
}

// Digits of 8 bits, ranked within a warp by matching.
__global__ void __launch_bounds__(256, 4) sort_radix(const uint* in, uint* out) {
  __shared__ uint counts[8][256], moved[1024];
  const uint t = threadIdx.x, lane = t % 32, warp = t / 32, mine = warp * 128 + lane;
  uint key[4], rank[4], total;
  for (int i = 0; i < 4; i++) key[i] = in[blockIdx.x * 1024 + mine + 32 * i];
  for (int shift = 0; shift < 32; shift += 8) {
    for (int d = 0; d < 256; d += 32) counts[warp][d + lane] = 0;
    __syncwarp();
    for (int i = 0; i < 4; i++) {
      const uint digit = key[i] >> shift & 255, peers = __match_any_sync(~0u, digit);
      rank[i] = counts[warp][digit] + __popc(peers & ((1u << lane) - 1));
      __syncwarp();
      if (peers >> lane == 1) counts[warp][digit] = rank[i] + 1;
      __syncwarp();
    }
    __syncthreads();
    uint before[8], sum = 0;
    for (int w = 0; w < 8; w++) before[w] = sum, sum += counts[w][t];
    const uint start = blockScan(sum, total);
    for (int w = 0; w < 8; w++) counts[w][t] = start + before[w];
    __syncthreads();
    for (int i = 0; i < 4; i++) moved[counts[warp][key[i] >> shift & 255] + rank[i]] = key[i];
    __syncthreads();
    for (int i = 0; i < 4; i++) key[i] = moved[mine + 32 * i];
  }
  for (int i = 0; i < 4; i++) out[blockIdx.x * 1024 + mine + 32 * i] = key[i];
}

// Each block makes the inclusive sums of one row.
__global__ void cumsum_scalar(const uint* in, uint* out, int cols) {
  uint carry = 0, total;
  for (int i = threadIdx.x; i < cols; i += 256, carry += total) {
    const uint v = in[blockIdx.x * cols + i];
    out[blockIdx.x * cols + i] = carry + blockScan(v, total) + v;
  }
}

__global__ void __launch_bounds__(256, 8) cumsum_ahead(const uint4* __restrict__ in, uint4* __restrict__ out, int cols) {
  const int n = cols / 4, row = blockIdx.x * n;
  uint4 next = in[row + threadIdx.x];
  uint carry = 0, total;
  for (int i = threadIdx.x; i < n; i += 256, carry += total) {
    uint4 v = next;
    if (i + 256 < n) next = in[row + i + 256];
    v.y += v.x, v.z += v.y, v.w += v.z;
    const uint base = carry + blockScan(v.w, total);
    out[row + i] = {base + v.x, base + v.y, base + v.z, base + v.w};
  }
}

// Histograms of the red, green and blue of RGBA pixels.
__global__ void colours_block(const uchar4* pixels, uint* bins, int n) {
  __shared__ uint mine[768];
  for (int b = threadIdx.x; b < 768; b += blockDim.x) mine[b] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    const uchar4 p = pixels[i];
    atomicAdd(mine + p.x, 1), atomicAdd(mine + 256 + p.y, 1), atomicAdd(mine + 512 + p.z, 1);
  }
  __syncthreads();
  for (int b = threadIdx.x; b < 768; b += blockDim.x) atomicAdd(bins + b, mine[b]);
}

__global__ void __launch_bounds__(256) colours_copies(const uint4* __restrict__ pixels, uint* bins, int n) {
  __shared__ uint copies[8][769];
  for (int b = threadIdx.x; b < 8 * 769; b += 256) (&copies[0][0])[b] = 0;
  __syncthreads();
  #pragma unroll 2
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n / 4; i += gridDim.x * 256) {
    const uint4 v = pixels[i];
    const uint four[] = {v.x, v.y, v.z, v.w};
    for (uint p : four)
      for (int c = 0; c < 3; c++) atomicAdd(&copies[threadIdx.x % 8][256 * c + (p >> 8 * c & 255)], 1);
  }
  __syncthreads();
  for (int b = threadIdx.x; b < 768; b += 256) {
    uint sum = 0;
    for (auto& copy : copies) sum += copy[b];
    if (sum) atomicAdd(bins + b, sum);
  }
}

// A thread turns 4 x 4 in its registers, and a block 64 x 64. The sizes are in elements.
__global__ void flip_registers(const float4* __restrict__ in, float4* __restrict__ out, int rows, int cols) {
  const int x = blockIdx.x * 16 + threadIdx.x % 16, y = blockIdx.y * 16 + threadIdx.x / 16;
  float4 v[4];
  for (int i = 0; i < 4; i++) v[i] = in[(4 * y + i) * (cols / 4) + x];
  for (int i = 0; i < 4; i++)
    out[(4 * x + i) * (rows / 4) + y] = {(&v[0].x)[i], (&v[1].x)[i], (&v[2].x)[i], (&v[3].x)[i]};
}

__global__ void __launch_bounds__(256)
flip_swizzled(const float4* __restrict__ in, float4* __restrict__ out, int rows, int cols) {
  __shared__ float4 tile[64][16];
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  float4 v[4];
  for (int i = 0; i < 4; i++) v[i] = in[(blockIdx.y * 64 + 4 * y + i) * (cols / 4) + blockIdx.x * 16 + x];
  for (int i = 0; i < 4; i++) tile[4 * x + i][y ^ x] = {(&v[0].x)[i], (&v[1].x)[i], (&v[2].x)[i], (&v[3].x)[i]};
  __syncthreads();
  for (int i = 0; i < 64; i += 16)
    out[(blockIdx.x * 64 + y + i) * (rows / 4) + blockIdx.y * 16 + x] = tile[y + i][x ^ (y + i) / 4];
}
}
