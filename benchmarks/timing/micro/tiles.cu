// The traffic of a matrix product without its arithmetic, and the latencies of a spilt register.
#define EACH(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
#define KERNEL extern "C" __global__ void

// Blocks of 128 threads copy tiles of 8 KB with cp.async, half from a panel that `across` blocks in a
// row share, and half from one that a column shares. A tile's rows have `pieces` of 16 bytes.
template <int Stages> __device__ void panels(const uint4* in, unsigned pieces, unsigned across, unsigned steps) {
  __shared__ uint4 tile[Stages][512];
  unsigned t = threadIdx.x, pitch = pieces * steps, rows = 256 / pieces;
  const uint4* own = in + t / pieces * pitch + t % pieces;
  const uint4* from[2] = {own + blockIdx.x % across * rows * pitch, own + (across + blockIdx.x / across) * rows * pitch};
#pragma unroll 1
  for (unsigned n = 0; n < steps; n++) {
    EACH(i, 4) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((unsigned)__cvta_generic_to_shared(&tile[n % Stages][t + 128 * i])),
                            "l"(from[i / 2] + i % 2 * rows / 2 * pitch + n * pieces));
    asm volatile("cp.async.commit_group; cp.async.wait_group %0;" ::"n"(Stages - 1));
    __syncthreads();
  }
  asm volatile("cp.async.wait_all;");
}
KERNEL panels_1(const uint4* in, unsigned pieces, unsigned across, unsigned steps) { panels<1>(in, pieces, across, steps); }
KERNEL panels_4(const uint4* in, unsigned pieces, unsigned across, unsigned steps) { panels<4>(in, pieces, across, steps); }

// Results of 128 by 128 floats, stored as mma leaves them: 32 bytes in each of eight rows.
KERNEL fragments(float2* out, unsigned across) {
  unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32, pitch = 64 * across;
  out += (blockIdx.x / across * 128 + warp / 4 * 64 + lane / 4) * pitch + blockIdx.x % across * 64 + warp % 4 * 16 + lane % 4;
  EACH(i, 4) EACH(j, 4) EACH(h, 2) out[(16 * i + 8 * h) * pitch + 4 * j] = {1, 2};
}

// A value goes to local memory and back, again and again.
KERNEL round_trips(unsigned* out, unsigned rounds, unsigned place) {
  unsigned own[64], x = place;
#pragma unroll 1
  for (unsigned n = 0; n < rounds; n++) own[n % 4] = x, x = own[(n + place) % 4] + 1;
  if (x == 0) *out = x;
}

// Chains of reciprocal roots that may meet denormals.
template <int Chains> __device__ void roots(float* out, unsigned rounds) {
  float x[Chains], total = 0;
  EACH(i, Chains) x[i] = threadIdx.x + i;
#pragma unroll 1
  for (unsigned n = 0; n < rounds; n++) EACH(step, 8) EACH(i, Chains) x[i] = rsqrtf(x[i]);
  EACH(i, Chains) total += x[i];
  if (total == -1) *out = total;
}
KERNEL roots_1(float* out, unsigned rounds) { roots<1>(out, rounds); }
KERNEL roots_8(float* out, unsigned rounds) { roots<8>(out, rounds); }

// cp.async from a few lines, which stay in L1. Runs of `together` lanes read neighbouring pieces
// of one line, and lanes write `apart` pieces from each other.
template <int Bytes> __device__ void pieces(const char* in, unsigned together, unsigned apart, unsigned steps) {
  __shared__ __align__(128) char tile[32768];
  unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  unsigned to = __cvta_generic_to_shared(tile) + warp * 4096 + lane * apart * Bytes % 4096;
  in += (blockIdx.x * 8 + warp) * 4096 + lane / together * 128 + lane % together * Bytes;
#pragma unroll 1
  for (unsigned n = 0; n < steps; n++) {
    EACH(i, 4) asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to), "l"(in), "n"(Bytes));
    asm volatile("cp.async.commit_group; cp.async.wait_group 3;");
  }
  asm volatile("cp.async.wait_all;");
}
#define PIECES(name, bytes) KERNEL name(const char* in, unsigned together, unsigned apart, unsigned steps) { pieces<bytes>(in, together, apart, steps); }
PIECES(pieces_4, 4) PIECES(pieces_16, 16)
