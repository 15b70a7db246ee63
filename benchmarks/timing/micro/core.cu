// What a multiprocessor's own parts sustain: its registers, its instruction cache, local memory.
#define EACH(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
#define KERNEL extern "C" __global__ void

// A tile of 8 by 8 sums, with `Loads` shared loads of `Wide` for each step. Lanes `apart` have
// different addresses.
template <class T, class Wide, int Loads> __device__ void outer(T* out, unsigned rounds, unsigned apart) {
  __shared__ __align__(16) T tile[2048];
  __align__(16) T x[16];
  T sum[8][8] = {};
  for (int i = threadIdx.x; i < 2048; i += blockDim.x) tile[i] = i % 3;
  __syncthreads();
  EACH(i, 16) x[i] = tile[threadIdx.x + i];
  const Wide* from = (Wide*)tile + threadIdx.x % 32 / apart;
#pragma unroll 1
  for (unsigned n = 0; n < rounds; n++) EACH(step, 4) {
    EACH(i, Loads) ((Wide*)x)[i] = from[(n & 1) * 32 + (step * Loads + i) * 4];
    EACH(i, 8) EACH(j, 8) sum[i][j] += x[i] * x[8 + j];
  }
  T total = 0;
  EACH(i, 64) total += sum[i / 8][i % 8];
  if (total == -1) *out = total;
}
KERNEL outer_alone(float* out, unsigned rounds, unsigned apart) { outer<float, float, 0>(out, rounds, apart); }
KERNEL outer_vectors(float* out, unsigned rounds, unsigned apart) { outer<float, float4, 4>(out, rounds, apart); }
KERNEL outer_words(float* out, unsigned rounds, unsigned apart) { outer<float, float, 16>(out, rounds, apart); }
KERNEL outer_doubles(double* out, unsigned rounds, unsigned apart) { outer<double, double, 0>(out, rounds, apart); }

KERNEL shared_vectors(unsigned* out, unsigned rounds, unsigned apart, unsigned stores) {
  __shared__ uint4 tile[512];
  for (int i = threadIdx.x; i < 512; i += blockDim.x) tile[i] = {};
  __syncthreads();
  unsigned at = __cvta_generic_to_shared(tile + threadIdx.x % 32 / apart), x[8][4] = {}, total = 0;
#pragma unroll 1
  for (unsigned n = 0; n < rounds; n++) {
    if (stores) {
      EACH(i, 8) asm volatile("st.volatile.shared.v4.u32 [%0], {%1,%1,%1,%1};" ::"r"(at + 512 * i), "r"(total));
    } else {
      EACH(i, 8) asm volatile("ld.volatile.shared.v4.u32 {%0,%1,%2,%3}, [%4];"
                              : "=r"(x[i][0]), "=r"(x[i][1]), "=r"(x[i][2]), "=r"(x[i][3]) : "r"(at + 512 * i));
    }
  }
  EACH(i, 32) total |= x[i / 4][i % 4];
  if (total) *out = total;
}

// Each round reads `words` of a thread's local memory, and may write them back.
KERNEL locals(unsigned* out, unsigned rounds, unsigned words, unsigned stores) {
  unsigned own[256], total = 0;
  for (unsigned i = 0; i < words; i++) own[i] = 0;
#pragma unroll 1
  for (unsigned n = 0; n < rounds; n++)
#pragma unroll 1
    for (unsigned at = 0; at < words; at += 8) {
      unsigned x[8];
      EACH(i, 8) asm volatile("ld.local.u32 %0, [%1];" : "=r"(x[i]) : "l"(__cvta_generic_to_local(own + at) + 4 * (i * 3 % 8)) : "memory");
      EACH(i, 8) total += x[i];
      if (stores) EACH(i, 8) own[(at + i * 3 % 8 + n) % 256 & words - 1] = total;
    }
  if (total) *out = total;
}

template <int Length> __device__ void straight(float* out, unsigned rounds) {
  float x[8];
  EACH(i, 8) x[i] = threadIdx.x + i;
#pragma unroll 1
  for (unsigned n = 0; n < rounds; n++) EACH(i, Length) x[i % 8] = x[i % 8] * 0.5f + x[(i + 3) % 8] * 0;
  float total = 0;
  EACH(i, 8) total += x[i];
  if (total == -1) *out = total;
}
KERNEL straight_256(float* out, unsigned rounds) { straight<128>(out, rounds); }
KERNEL straight_1024(float* out, unsigned rounds) { straight<512>(out, rounds); }
KERNEL straight_4096(float* out, unsigned rounds) { straight<2048>(out, rounds); }

// Sixteen independent products a step, with `Loads` of ldmatrix.
template <int Loads> __device__ void products(float* out, unsigned rounds) {
  __shared__ uint4 tile[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) tile[i] = {};
  __syncthreads();
  unsigned at = __cvta_generic_to_shared(tile + threadIdx.x % 32), x[8][4];
  EACH(i, 32) x[i / 4][i % 4] = tile[threadIdx.x + i].x;
  float d[16][4] = {}, total = 0;
#pragma unroll 1
  for (unsigned n = 0; n < rounds; n++) EACH(step, 2) {
    EACH(i, Loads) asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                                : "=r"(x[i][0]), "=r"(x[i][1]), "=r"(x[i][2]), "=r"(x[i][3]) : "r"(at + 512 * (i + 8 * step + n % 2)));
    EACH(i, 16) asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(d[i][0]), "+f"(d[i][1]), "+f"(d[i][2]), "+f"(d[i][3])
        : "r"(x[i / 4][0]), "r"(x[i / 4][1]), "r"(x[i / 4][2]), "r"(x[i / 4][3]),
          "r"(x[4 + i % 4 / 2][i % 2 * 2]), "r"(x[4 + i % 4 / 2][i % 2 * 2 + 1]));
  }
  EACH(i, 64) total += d[i / 4][i % 4];
  if (total) *out = total;
}
KERNEL products_alone(float* out, unsigned rounds) { products<0>(out, rounds); }
KERNEL products_loaded(float* out, unsigned rounds) { products<6>(out, rounds); }

// Every multiprocessor reads the same `lines` from L2, in the same order.
KERNEL same_lines(const uint4* in, unsigned* out, unsigned lines, unsigned rounds) {
  unsigned total = 0;
#pragma unroll 4
  for (unsigned n = 0; n < rounds; n++) total += __ldcg(in + (n * blockDim.x + threadIdx.x) % (8 * lines)).x;
  if (total) *out = total;
}
