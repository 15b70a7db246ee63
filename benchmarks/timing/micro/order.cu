// The order in which L1 serves requests, and which stores it merges. Buffers hold zeros.
#define EACH(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
#define KERNEL extern "C" __global__ void

__device__ unsigned load(const unsigned* at) {
  unsigned value;
  asm volatile("ld.global.u32 %0, [%1];" : "=r"(value) : "l"(at));
  return value;
}

// In each step, warp `misser` misses once, and warp 0 has a chain of 16 hits that do not depend on
// that. They are in local memory if `local` is set.
KERNEL behind(unsigned* in, unsigned misser, unsigned local, unsigned steps) {
  unsigned own[16], warp = threadIdx.x / 32, hit = 0, missed = 0;
  EACH(i, 16) own[i] = steps >> 16;
#pragma unroll 1
  for (unsigned n = 1; n <= steps; n++) {
    if (warp == misser) missed = load(in + 4096 * n + missed);
    if (warp == 0 && local) EACH(i, 16) hit = own[hit];
    if (warp == 0 && !local) EACH(i, 16) hit = load(in + hit);
  }
  if (hit + missed) *in = 1;
}

// The same in one warp, whose miss is that of a cp.async. It bypasses L1 if `past` is set.
KERNEL behind_copy(unsigned* in, unsigned past, unsigned steps) {
  __shared__ uint4 tile[32];
  unsigned hit = 0, to = __cvta_generic_to_shared(tile + threadIdx.x);
#pragma unroll 1
  for (unsigned n = 1; n <= steps; n++) {
#pragma unroll 1  // or ptxas moves the wait before the hits
    for (unsigned i = 0; i < 12; i++) hit = load(in + hit);
    asm volatile("cp.async.wait_all;");
    if (past) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(in + 4096 * n + hit));
    else asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(to), "l"(in + 4096 * n + hit));
  }
  asm volatile("cp.async.wait_all;");
  if (hit) *in = 1;
}

// Each lane stores `Count` neighbouring words in each of `rows` records, which are `stride` words
// from the next lane's. It may load them first.
template <int Count, bool Loads> __device__ void bursts(unsigned* data, unsigned stride, unsigned rows) {
  data += (blockIdx.x * blockDim.x + threadIdx.x) * stride;
  unsigned pitch = gridDim.x * blockDim.x * stride;
#pragma unroll 4
  for (unsigned row = 0; row < rows; row++, data += pitch) {
    unsigned values[Count];
    EACH(i, Count) values[i] = Loads ? data[i] + 1 : row;
    EACH(i, Count) data[i] = values[i];
  }
}
#define BURSTS(count, loads) KERNEL bursts_##count##_##loads(unsigned* data, unsigned stride, unsigned rows) { bursts<count, loads>(data, stride, rows); }
BURSTS(2, 0) BURSTS(4, 0) BURSTS(8, 0) BURSTS(2, 1) BURSTS(4, 1) BURSTS(8, 1)

// Each round has so many stores of whole lines, and then a chain of shuffles. That overlaps with the
// stores that are still on their way.
KERNEL backlog(unsigned* out, unsigned stores, unsigned shuffles, unsigned rounds) {
  unsigned value = threadIdx.x;
  out += blockIdx.x * stores * blockDim.x + threadIdx.x;
#pragma unroll 1
  for (unsigned n = 0; n < rounds; n++) {
    for (unsigned i = 0; i < stores; i++) out[i * blockDim.x] = value;
    __syncthreads();
    for (unsigned i = 0; i < shuffles; i++) value = __shfl_xor_sync(~0u, value, 1);
    __syncthreads();
  }
}

// All blocks add vectors of `Words` floats to the same `lines`.
template <int Words> __device__ void hot(float* out, unsigned lines) {
  for (unsigned at = threadIdx.x * Words; at < 32 * lines; at += blockDim.x * Words) {
    if (Words == 1) atomicAdd(out + at, 1);
    if (Words == 4) atomicAdd((float4*)(out + at), float4{1, 1, 1, 1});
  }
}
KERNEL hot_1(float* out, unsigned lines) { hot<1>(out, lines); }
KERNEL hot_4(float* out, unsigned lines) { hot<4>(out, lines); }
