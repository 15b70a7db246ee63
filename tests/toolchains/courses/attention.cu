// As an extension of PyTorch is written.
#include <torch/extension.h>
#include <ATen/cuda/CUDAContext.h>
#include <cuda.h>
#include <cuda_runtime.h>
#include <cuda_fp16.h>
#include <cuda_bf16.h>
#include <cfloat>

#define CHECK_INPUT(x) TORCH_CHECK(x.is_cuda(), #x " must be a CUDA tensor")
#define HALF2(value) (reinterpret_cast<half2*>(&(value))[0])
#define LDST128BITS(value) (reinterpret_cast<float4*>(&(value))[0])

namespace {
template <int B, int D>
__global__ void __launch_bounds__(B, 2)
attend(const float* __restrict__ Q, const float* __restrict__ K, const float* __restrict__ V,
       float* __restrict__ O, const int N, const float scale) {
  extern __shared__ float sram[];
  float (*keys)[D] = reinterpret_cast<float (*)[D]>(sram), (*values)[D] = keys + B;
  const int row = blockIdx.x * B + threadIdx.x;
  float q[D], o[D] = {0}, m = -INFINITY, l = 0;
#pragma unroll
  for (int d = 0; d < D; d++) q[d] = Q[row * D + d];
  for (int first = 0; first <= blockIdx.x * B; first += B) {
    for (int i = threadIdx.x; i < B * D; i += B) {
      keys[i / D][i % D] = K[first * D + i];
      values[i / D][i % D] = __ldg(V + first * D + i);
    }
    __syncthreads();
    for (int j = 0; j < B && first + j <= row; j++) {
      float s = 0;
      for (int d = 0; d < D; d++) s += q[d] * keys[j][d];
      float top = max(m, s *= scale), p = __expf(s - top), fade = __expf(m - top);
      l = l * fade + p, m = top;
      for (int d = 0; d < D; d++) o[d] = o[d] * fade + p * values[j][d];
    }
    __syncthreads();
  }
  for (int d = 0; d < D; d++) O[row * D + d] = __fdividef(o[d], l);
}
}  // namespace

__global__ void axpy_relu(half* x, half* y, half a, int n) {
  int i = 8 * (blockIdx.x * blockDim.x + threadIdx.x);
  if (i >= n) return;
  alignas(16) half xs[8], ys[8];
  LDST128BITS(xs[0]) = LDST128BITS(x[i]);
  LDST128BITS(ys[0]) = LDST128BITS(y[i]);
#pragma unroll
  for (int k = 0; k < 8; k += 2)
    HALF2(ys[k]) = __hmax2(__hfma2(__half2half2(a), HALF2(xs[k]), HALF2(ys[k])), __float2half2_rn(0));
  LDST128BITS(y[i]) = LDST128BITS(ys[0]);
}

template <typename scalar_t>
__global__ void rms_norm(scalar_t* out, const scalar_t* in, const float epsilon, const int64_t width) {
  float squares = 0;
  for (int i = threadIdx.x; i < width; i += warpSize) squares += powf(in[blockIdx.x * width + i], 2);
  for (int mask = 16; mask > 0; mask >>= 1) squares += __shfl_xor_sync(uint32_t(-1), squares, mask);
  for (int i = threadIdx.x; i < width; i += warpSize)
    out[blockIdx.x * width + i] = (float)in[blockIdx.x * width + i] * rsqrtf(squares / width + epsilon);
}

torch::Tensor forward(torch::Tensor Q, torch::Tensor K, torch::Tensor V) {
  CHECK_INPUT(Q);
  auto O = torch::zeros_like(Q);
  attend<32, 8><<<Q.size(0) / 32, 32, 2048, at::cuda::getCurrentCUDAStream()>>>(
      Q.data_ptr<float>(), K.data_ptr<float>(), V.data_ptr<float>(), O.data_ptr<float>(), Q.size(0), 1);
  return O;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward, "attention"); }
