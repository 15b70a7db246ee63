// AMD's own instructions, and the rest of what HIP has for a wave.
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#define ROW(n) out[(n) * 64 + threadIdx.x]

__global__ void votes(const int* in, unsigned long long* out) {
  int v = in[threadIdx.x];
  ROW(0) = __ballot(v & 1);
  ROW(1) = __any(v == in[63]) + 2 * __all(v != in[40]);
  ROW(2) = __lane_id();
  if (v & 2) ROW(3) = __activemask();
  ROW(4) = __match_any(v & 3);
  ROW(5) = __builtin_amdgcn_mbcnt_hi(0x0F0F0F0F, __builtin_amdgcn_mbcnt_lo(0xFF00FF00, 5));
}

__global__ void shuffles(const double* in, double* out) {
  double v = in[threadIdx.x];
  ROW(0) = __shfl(v, 47);
  ROW(1) = __shfl(v, 19, 16);
  ROW(2) = __shfl_up(v, 35);
  ROW(3) = __shfl_down(float(v), 3, 16);
  ROW(4) = __shfl_xor(short(v), 33);
  ROW(5) = __shfl_down_sync(~0ull, v, 40);
}

__global__ void moves(const int* in, int* out) {
  int t = threadIdx.x, v = in[t];
  ROW(0) = __builtin_amdgcn_update_dpp(-1, v, 0x111, 0xF, 0xF, false);  // row_shr:1
  ROW(1) = __builtin_amdgcn_update_dpp(-1, v, 0x142, 0xA, 0xF, false);  // row_bcast:15
  ROW(2) = __builtin_amdgcn_mov_dpp(v, 0x130, 0xF, 0xF, true);          // wave_shl:1
  ROW(3) = __builtin_amdgcn_ds_swizzle(v, 0x101F);                      // swap 4
  ROW(4) = __builtin_amdgcn_ds_permute(4 * (t * 5 % 64), v);
  ROW(5) = __builtin_amdgcn_ds_bpermute(4 * (t * 5 % 64), v);
  ROW(6) = __builtin_amdgcn_readlane(v, 50);
  if (t > 36) ROW(7) = __builtin_amdgcn_readfirstlane(v);
}

__global__ void buffers(int* in, int* out, int in_bytes, int out_bytes) {
  auto from = __builtin_amdgcn_make_buffer_rsrc(in, 0, in_bytes, 0x20000);
  auto to = __builtin_amdgcn_make_buffer_rsrc(out, 0, out_bytes, 0x20000);
  auto four = __builtin_amdgcn_raw_buffer_load_b128(from, 16 * threadIdx.x, 0, 0);
  __builtin_amdgcn_raw_buffer_store_b128(four + 1, to, 16 * threadIdx.x, 0, 0);
}

template <class T> __device__ void sixteen_bits(const T* in, T* out) {
  T a = in[threadIdx.x], b = in[64 + threadIdx.x];
  ROW(0) = a + b;
  ROW(1) = a * b;
  ROW(2) = a / b;
  ROW(3) = __hmax(a, -b);
  ROW(4) = hsqrt(__habs(a));
  ROW(5) = a < b ? T(1.5f) : T(threadIdx.x);
  unsafeAtomicAdd(out + 6 * 64, T(2));
}
__global__ void halves(const __half* in, __half* out) { sixteen_bits(in, out); }
__global__ void bfloats(const __hip_bfloat16* in, __hip_bfloat16* out) { sixteen_bits(in, out); }

__global__ void add_tiny(float* sum) { atomicAdd(sum, 1e-45f); }

// Block 0 hands a value to block 1.
template <int Scope> __global__ void hand_over(int* value, int* flag, int* out) {
  if (blockIdx.x == 0) {
    *value = 42;
    __hip_atomic_store(flag, 1, __ATOMIC_RELEASE, Scope);
  } else {
    while (!__hip_atomic_load(flag, __ATOMIC_ACQUIRE, Scope)) __builtin_amdgcn_s_sleep(1);
    *out = *value;
  }
}
template __global__ void hand_over<__HIP_MEMORY_SCOPE_WORKGROUP>(int*, int*, int*);
template __global__ void hand_over<__HIP_MEMORY_SCOPE_AGENT>(int*, int*, int*);

__global__ void greet(int* count) {
  *count = printf("%s %d %5.2f %llx %c\n", "wave", -7, 2.5f, 1ull << 40, 'x');
}

__global__ void expect_small(int n) {
  assert(n < 3);  // assertion
}

__global__ void sum_never_set(const int* in, int* out) {
  int sum;
  for (int i = 0; i < 4; i++) sum += in[i];
  *out = sum;  // unset
}

__device__ int fourth(const int* values) {
  return values[3];  // overrun
}
__global__ void one_too_far(const int* in, int* out) {
  int three[3] = {in[0], in[1], in[2]};
  *out = fourth(three);  // caller
}

__global__ void narrow_mask(const int* in, int* out) {
  *out = 1 << in[0];  // shift
}

__global__ void after_free(const int* in, int* out) {
  int* mine = new int(in[0]);
  delete mine;
  *out = *mine;  // freed
}

__global__ void unsupported(int* out) {
  asm volatile("s_waitcnt vmcnt(0)" ::: "memory");
  asm("v_lerp_u8 %0, %1, %1" : "=v"(out[0]) : "v"(out[1]));  // assembly
  out[2] = __builtin_amdgcn_s_getreg(1);  // intrinsic
}

__global__ __launch_bounds__(128) void with_lds(const float* in, float* out) {
  __shared__ float tile[1000];
  tile[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}
