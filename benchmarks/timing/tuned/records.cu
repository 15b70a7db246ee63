// Sorts, scans, selections, sparse products, histograms, hashes and alignments.
#include "kernel.h"
#define WORDS const unsigned* __restrict__ in, unsigned* __restrict__ out

// A bitonic sort of 1024 keys: within a thread, then by shuffles, then through shared memory.
template <int Own> INLINE void bitonic(WORDS) {
  constexpr int threads = 1024 / Own;
  __shared__ unsigned tile[Own][threads];
  unsigned t = threadIdx.x, x[Own];
  EACH(i, Own) x[i] = in[blockIdx.x * 1024 + i * threads + t];
  auto within = [&](int size) {
    UNROLL for (int apart = Own / 2; apart; apart /= 2) EACH(i, Own) if (apart < size && !(i & apart)) {
      unsigned low = min(x[i], x[i | apart]), high = max(x[i], x[i | apart]);
      bool falls = (t * Own + i) & size;
      x[i] = falls ? high : low, x[i | apart] = falls ? low : high;
    }
  };
  UNROLL for (int size = 2; size <= Own; size *= 2) within(size);
#pragma unroll 1
  for (int size = 2; size <= threads; size *= 2) {
#pragma unroll 1
    for (int apart = size / 2; apart; apart /= 2) {
      bool takes_low = !(t & apart) == !(t & size);
      auto keep = [&](int i, unsigned other) { x[i] = takes_low ? min(x[i], other) : max(x[i], other); };
      if (apart < 32) {
        EACH(i, Own) keep(i, __shfl_xor_sync(~0u, x[i], apart));
      } else {
        __syncthreads();
        EACH(i, Own) tile[i][t] = x[i];
        __syncthreads();
        EACH(i, Own) keep(i, tile[i][t ^ apart]);
      }
    }
    __builtin_assume(size * Own > Own);
    within(size * Own);
  }
  EACH(i, Own / 4) as<uint4>(out + blockIdx.x * 1024 + t * Own + 4 * i) = {x[4 * i], x[4 * i + 1], x[4 * i + 2], x[4 * i + 3]};
}
KERNEL(bitonic_four, 256)(WORDS) { bitonic<4>(in, out); }
KERNEL(bitonic_many, 32)(WORDS) { bitonic<32>(in, out); }
extern "C" __global__ void __maxnreg__(40) bitonic_spilt(WORDS) { bitonic<32>(in, out); }

// The recurrence h = a * h + b along rows of 4096, as a scan of pairs.
template <int Own, int Threads> INLINE void recur(const float2* __restrict__ in, float* __restrict__ out) {
  __shared__ float2 totals[Threads / 32];
  auto then = [](float2 first, float2 second) { return float2{first.x * second.x, first.y * second.x + second.y}; };
  auto from_below = [](float2 v, int by) { return float2{__shfl_up_sync(~0u, v.x, by), __shfl_up_sync(~0u, v.y, by)}; };
  int t = threadIdx.x, lane = t % 32;
  float carried = 0;
#pragma unroll 1
  for (int at = blockIdx.x * 4096 + t * Own; at < (blockIdx.x + 1) * 4096; at += Own * Threads) {
    __align__(16) float2 x[Own];
    EACH(i, Own / 2) as<float4>(x + 2 * i) = as<float4>(in + at + 2 * i);
    EACH(i, Own - 1) x[i + 1] = then(x[i], x[i + 1]);
    float2 sum = x[Own - 1];
    EACH(i, 5) { float2 below = from_below(sum, 1 << i); if (lane >= 1 << i) sum = then(below, sum); }
    __syncthreads();
    if (lane == 31) totals[t / 32] = sum;
    __syncthreads();
    float h = carried;
    EACH(w, Threads / 32) { if (w == t / 32) h = carried; carried = carried * totals[w].x + totals[w].y; }
    sum = from_below(sum, 1);
    if (lane) h = h * sum.x + sum.y;
    auto value = [&](int i) { return h * x[i].x + x[i].y; };
    EACH(i, Own / 4) as<float4>(out + at + 4 * i) = {value(4 * i), value(4 * i + 1), value(4 * i + 2), value(4 * i + 3)};
  }
}
KERNEL(recurrence_four, 256)(const float2* in, float* out) { recur<4, 256>(in, out); }
KERNEL(recurrence_sixteen, 128)(const float2* in, float* out) { recur<16, 128>(in, out); }
BOUNDED(recurrence_spilt, 128, 16)(const float2* in, float* out) { recur<16, 128>(in, out); }

// Each thread keeps the K greatest of its column, in order.
template <int K> INLINE void greatest(WORDS, int rows) {
  int t = blockIdx.x * 128 + threadIdx.x, count = gridDim.x * 128;
  unsigned best[K] = {};
  for (int row = 0; row < rows; row++) {
    unsigned x = in[row * count + t];
    if (x > best[K - 1]) EACH(i, K) { unsigned low = min(x, best[i]); best[i] = max(x, best[i]), x = low; }
  }
  EACH(i, K) out[i * count + t] = best[i];
}
KERNEL(top_free, 128)(WORDS, int rows) { greatest<32>(in, out, rows); }
BOUNDED(top_spilt, 128, 16)(WORDS, int rows) { greatest<32>(in, out, rows); }

#define BLOCKS const int* __restrict__ columns, const float4* __restrict__ values, const float4* __restrict__ x, float* __restrict__ y, int each
// A sparse matrix of 4 by 4 blocks, with as many in each row. A thread has so many rows of a block.
template <int Rows, int Batch> INLINE void blocked(BLOCKS) {
  int t = blockIdx.x * 128 + threadIdx.x, count = gridDim.x * 32 * Rows;
  float sum[Rows] = {};
#pragma unroll 1
  for (int n = 0; n < each; n += Batch) EACH(i, Batch) {
    float4 v = x[columns[(n + i) * count + t * Rows / 4]];
    EACH(r, Rows) { float4 m = values[(n + i) * count * 4 + t * Rows + r]; sum[r] += m.x * v.x + m.y * v.y + m.z * v.z + m.w * v.w; }
  }
  EACH(r, Rows) y[t * Rows + r] = sum[r];
}
KERNEL(ell_row, 128)(BLOCKS) { blocked<1, 1>(columns, values, x, y, each); }
KERNEL(ell_batched, 128)(BLOCKS) { blocked<1, 8>(columns, values, x, y, each); }
KERNEL(ell_block, 128)(BLOCKS) { blocked<4, 4>(columns, values, x, y, each); }

#define SAMPLED const int* __restrict__ columns, const float4* __restrict__ a, const float4* __restrict__ b, float* __restrict__ out
// Products of rows of 64, at 32 places in each row of a sparse matrix. So many lanes share one.
template <int Lanes> INLINE void sampled(SAMPLED) {
  int t = blockIdx.x * 128 + threadIdx.x, row = t / 32, part = t % Lanes;
  float4 own[16 / Lanes];
  EACH(i, 16 / Lanes) own[i] = a[row * 16 + i * Lanes + part];
  int mine = columns[t];
  float result = 0;
  EACH(n, Lanes) {
    int column = __shfl_sync(~0u, mine, n, Lanes);
    float sum = 0;
    EACH(i, 16 / Lanes) { float4 v = b[column * 16 + i * Lanes + part]; sum += v.x * own[i].x + v.y * own[i].y + v.z * own[i].z + v.w * own[i].w; }
    UNROLL for (int i = 1; i < Lanes; i *= 2) sum += __shfl_xor_sync(~0u, sum, i);
    if (n == part) result = sum;
  }
  out[t] = result;
}
KERNEL(sddmm_lane, 128)(SAMPLED) { sampled<1>(columns, a, b, out); }
KERNEL(sddmm_eight, 128)(SAMPLED) { sampled<8>(columns, a, b, out); }

// Histograms of 32 bins, over the top bits of each word.
INLINE void in_registers(const uint4* __restrict__ in, unsigned* out, int count) {
  unsigned own[32] = {}, mine = 0;
  for (int at = blockIdx.x * 256 + threadIdx.x; at < count; at += gridDim.x * 256) {
    uint4 v = in[at];
    unsigned even = (1u << (v.x >> 27)), odd = (1u << (v.y >> 27)), third = (1u << (v.z >> 27)), last = (1u << (v.w >> 27));
    EACH(bin, 32) own[bin] += __popc(__byte_perm(__byte_perm(even, odd, bin / 8 * 17 + 64), __byte_perm(third, last, bin / 8 * 17 + 64), 0x5410) & 0x01010101u << bin % 8);
  }
  EACH(bin, 32) { unsigned sum = __reduce_add_sync(~0u, own[bin]); if (bin == threadIdx.x % 32) mine = sum; }
  atomicAdd(out + threadIdx.x % 32, mine);
}
KERNEL(shades_registers, 256)(const uint4* in, unsigned* out, int count) { in_registers(in, out, count); }
BOUNDED(shades_spilt, 256, 8)(const uint4* in, unsigned* out, int count) { in_registers(in, out, count); }
KERNEL(shades_columns, 256)(const uint4* __restrict__ in, unsigned* out, int count) {
  __shared__ unsigned own[32][256];
  unsigned t = threadIdx.x, sum = 0;
  EACH(bin, 32) own[bin][t] = 0;
  for (int at = blockIdx.x * 256 + t; at < count; at += gridDim.x * 256) {
    uint4 v = in[at];
    own[v.x >> 27][t]++, own[v.y >> 27][t]++, own[v.z >> 27][t]++, own[v.w >> 27][t]++;
  }
  __syncwarp();
  EACH(i, 32) sum += own[t % 32][t / 32 * 32 + (t + i) % 32];
  atomicAdd(out + t % 32, sum);
}

// Rounds of the Keccak permutation, on 25 words of 64 bits.
INLINE void permute(const unsigned long long* __restrict__ in, unsigned* __restrict__ out, int rounds) {
  int t = blockIdx.x * 128 + threadIdx.x, count = gridDim.x * 128;
  unsigned long long a[25], b[25], parity[5];
  auto rotated = [](unsigned long long x, int by) { return by ? x << by | x >> 64 - by : x; };
  EACH(i, 25) a[i] = in[i * count + t];
#pragma unroll 1
  for (int round = 0; round < rounds; round++) {
    EACH(x, 5) parity[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20];
    EACH(i, 25) b[i / 5 + (2 * i + 3 * (i / 5)) % 5 * 5] = rotated(a[i] ^ parity[(i + 4) % 5] ^ rotated(parity[(i + 1) % 5], 1), i * (i + 1) / 2 % 64);
    EACH(i, 25) a[i] = b[i] ^ ~b[i / 5 * 5 + (i + 1) % 5] & b[i / 5 * 5 + (i + 2) % 5];
    a[0] ^= round;
  }
  EACH(i, 8) out[i * count + t] = a[i / 2] >> i % 2 * 32;
}
KERNEL(sponge_free, 128)(const unsigned long long* in, unsigned* out, int rounds) { permute(in, out, rounds); }
BOUNDED(sponge_spilt, 128, 10)(const unsigned long long* in, unsigned* out, int rounds) { permute(in, out, rounds); }

// Each thread aligns 24 letters with a text, by Smith and Waterman's method with affine gaps.
INLINE void align(const unsigned char* __restrict__ in, int* __restrict__ out, int length) {
  int t = blockIdx.x * 128 + threadIdx.x, count = gridDim.x * 128, query[24], score[24] = {}, gap[24] = {}, best = 0;
  EACH(i, 24) query[i] = in[i * count + t];
#pragma unroll 1
  for (int at = 0; at < length; at++) {
    int letter = in[(24 + at) * count + t], diagonal = 0, above = 0, down = 0;
    EACH(i, 24) {
      gap[i] = max(gap[i] - 1, score[i] - 3), down = max(down - 1, above - 3);
      above = max(max(diagonal + (query[i] == letter ? 2 : -1), 0), max(gap[i], down));
      diagonal = score[i], score[i] = above, best = max(best, above);
    }
  }
  out[t] = best;
}
KERNEL(align_free, 128)(const unsigned char* in, int* out, int length) { align(in, out, length); }
BOUNDED(align_spilt, 128, 8)(const unsigned char* in, int* out, int length) { align(in, out, length); }
