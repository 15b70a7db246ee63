// Layers of neural networks that need no tensor cores.
#include <cuda_fp16.h>

struct Max { __device__ float operator()(float a, float b) const { return fmaxf(a, b); } };
struct Sum { __device__ float operator()(float a, float b) const { return a + b; } };

// Every thread of a group gets the result. Each call needs a `partial` of its own.
template <int GROUP, class Op> __device__ float all_reduce(float v, Op op, float* partial) {
  #pragma unroll
  for (int mask = 16; mask > 0; mask >>= 1) v = op(v, __shfl_xor_sync(0xffffffff, v, mask));
  if (GROUP == 32) return v;
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;
  __syncthreads();
  v = partial[0];
  for (int w = 1; w < GROUP / 32; ++w) v = op(v, partial[w]);
  return v;
}

// Softmax in two passes, with a running maximum in the first.
extern "C" __global__ void logits_online(const float4* __restrict__ in, float4* __restrict__ out, int cols) {
  __shared__ float partial[2][4];
  in += blockIdx.x * (cols / 4), out += blockIdx.x * (cols / 4);
  float top = -INFINITY, sum = 0;
  for (int i = threadIdx.x; i < cols / 4; i += blockDim.x) {
    const float4 v = in[i];
    const float m = fmaxf(top, fmaxf(fmaxf(v.x, v.y), fmaxf(v.z, v.w)));
    sum = sum * __expf(top - m) + __expf(v.x - m) + __expf(v.y - m) + __expf(v.z - m) + __expf(v.w - m);
    top = m;
  }
  const float m = all_reduce<128>(top, Max(), partial[0]);
  const float r = 1 / all_reduce<128>(sum * __expf(top - m), Sum(), partial[1]);
  for (int i = threadIdx.x; i < cols / 4; i += blockDim.x) {
    const float4 v = in[i];
    out[i] = {__expf(v.x - m) * r, __expf(v.y - m) * r, __expf(v.z - m) * r, __expf(v.w - m) * r};
  }
}

// Softmax of a row of at most 2,048 that stays in a group's registers.
template <int GROUP> __device__ void softmax(const float* __restrict__ in, float* __restrict__ out, int cols) {
  __shared__ float partial[2][GROUP / 32];
  const unsigned id = blockIdx.x * blockDim.x + threadIdx.x, me = id % GROUP;
  in += (size_t)(id / GROUP) * cols + me, out += (size_t)(id / GROUP) * cols + me;
  float x[2048 / GROUP], top = -INFINITY, sum = 0;
  #pragma unroll
  for (int i = 0; i < 2048 / GROUP; ++i) top = fmaxf(top, x[i] = me + i * GROUP < cols ? in[i * GROUP] : -INFINITY);
  top = all_reduce<GROUP>(top, Max(), partial[0]);
  #pragma unroll
  for (float& v : x) sum += v = expf(v - top);
  const float r = __frcp_rn(all_reduce<GROUP>(sum, Sum(), partial[1]));
  #pragma unroll
  for (int i = 0; i < 2048 / GROUP; ++i)
    if (me + i * GROUP < cols) out[i * GROUP] = x[i] * r;
}

// Layer norm of x + skip, in rows of 2,048.
struct alignas(16) Half8 { half v[8]; };
template <int GROUP> __device__ void add_norm(const Half8* x, const Half8* skip, const Half8* affine, Half8* y) {
  __shared__ float partial[2][GROUP / 32];
  const unsigned id = blockIdx.x * blockDim.x + threadIdx.x, me = id % GROUP, base = id / GROUP * 256 + me;
  float h[256 / GROUP][8], sum = 0, squares = 0;
  #pragma unroll
  for (int i = 0; i < 256 / GROUP; ++i) {
    const Half8 a = x[base + i * GROUP], b = skip[base + i * GROUP];
    for (int e = 0; e < 8; ++e) sum += h[i][e] = float(a.v[e]) + float(b.v[e]);
  }
  const float mean = all_reduce<GROUP>(sum, Sum(), partial[0]) / 2048;
  #pragma unroll
  for (auto& piece : h)
    for (float& v : piece) v -= mean, squares += v * v;
  const float rstd = rsqrtf(all_reduce<GROUP>(squares, Sum(), partial[1]) / 2048 + 1e-5f);
  #pragma unroll
  for (int i = 0; i < 256 / GROUP; ++i) {
    Half8 gamma = affine[me + i * GROUP], beta = affine[256 + me + i * GROUP], result;
    for (int e = 0; e < 8; ++e) result.v[e] = h[i][e] * rstd * float(gamma.v[e]) + float(beta.v[e]);
    y[base + i * GROUP] = result;
  }
}

// A 7 x 7 depthwise convolution. A block has one plane of 56 x 56, and a thread TH x TW of it.
template <int TH, int TW> __device__ void depthwise(const float* in, const float* filters, float* out) {
  __shared__ float plane[62][62];
  in += blockIdx.x * 3136, out += blockIdx.x * 3136;
  #pragma unroll 6
  for (int i = threadIdx.x; i < 62 * 62; i += 3136 / (TH * TW)) {
    const unsigned y = i / 62 - 3, x = i % 62 - 3;
    (&plane[0][0])[i] = y < 56 && x < 56 ? in[y * 56 + x] : 0.f;
  }
  float w[49], acc[TH][TW] = {};
  for (int i = 0; i < 49; i++) w[i] = __ldg(filters + blockIdx.x * 49 + i);
  __syncthreads();
  const int x0 = threadIdx.x % (56 / TW) * TW, y0 = threadIdx.x / (56 / TW) * TH;
  #pragma unroll
  for (int y = 0; y < TH + 6; y++) {
    #pragma unroll
    for (int x = 0; x < TW + 6; x++) {
      const float v = plane[y0 + y][x0 + x];
      #pragma unroll
      for (int o = 0; o < TH * TW; o++) {
        const unsigned dy = y - o / TW, dx = x - o % TW;
        if (dy < 7 && dx < 7) acc[o / TW][o % TW] += v * w[dy * 7 + dx];
      }
    }
  }
  for (int o = 0; o < TH * TW; o++) out[(y0 + o / TW) * 56 + x0 + o % TW] = acc[o / TW][o % TW];
}

extern "C" {
__global__ void __launch_bounds__(256) logits_block(const float* in, float* out, int cols) { softmax<256>(in, out, cols); }
__global__ void __launch_bounds__(128, 8) logits_capped(const float* in, float* out, int cols) { softmax<32>(in, out, cols); }
__global__ void __launch_bounds__(256)
residual_block(const Half8* x, const Half8* skip, const Half8* affine, Half8* y) { add_norm<256>(x, skip, affine, y); }
__global__ void __launch_bounds__(128, 7)
residual_capped(const Half8* x, const Half8* skip, const Half8* affine, Half8* y) { add_norm<32>(x, skip, affine, y); }
__global__ void __launch_bounds__(224)
depthwise_strip(const float* in, const float* filters, float* out) { depthwise<14, 1>(in, filters, out); }
__global__ void __launch_bounds__(224, 4)
depthwise_patch(const float* in, const float* filters, float* out) { depthwise<7, 2>(in, filters, out); }
}
