// The kernels of extension.cpp. With few of PyTorch's headers, nvcc takes seconds and not minutes.
#include <ATen/Dispatch.h>
#include <ATen/core/TensorBase.h>
#include <c10/cuda/CUDAGuard.h>

#include <ATen/cuda/Atomic.cuh>

using Matrix = at::PackedTensorAccessor32<float, 2, at::RestrictPtrTraits>;

template <typename T>
__global__ void scale(const T* x, T* y, float factor, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] = float(x[i]) * factor;  // the line that the faults are at
}

__global__ void add_rows(Matrix x, float* sums) {
  gpuAtomicAdd(&sums[blockIdx.x], x[blockIdx.x][threadIdx.x]);
}

void launch_scale(const at::TensorBase& x, const at::TensorBase& y, double factor, int64_t beyond) {
  const c10::cuda::OptionalCUDAGuard guard(x.device());
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "scale", [&] {
    scale<<<1, 64, 0, c10::cuda::getCurrentCUDAStream()>>>(
        x.const_data_ptr<scalar_t>(), static_cast<scalar_t*>(y.data_ptr()), factor, x.numel() + beyond);
  });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}

void launch_scale(float* x, float* y, int count) { scale<<<1, 64>>>(x, y, 1, count); }

void launch_add_rows(const at::TensorBase& x, float* sums) {
  add_rows<<<x.size(0), x.size(1)>>>(x.packed_accessor32<float, 2, at::RestrictPtrTraits>(), sums);
}
