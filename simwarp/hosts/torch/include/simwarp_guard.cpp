// Linked into each extension, since PyTorch's CPU build has no guard for CUDA devices.
#include <c10/cuda/impl/CUDAGuardImpl.h>

C10_REGISTER_GUARD_IMPL(CUDA, c10::cuda::impl::CUDAGuardImpl)

// Its own would say that there is no GPU. Hidden ones are taken first.
#pragma GCC visibility push(hidden)
namespace torch::cuda {
c10::DeviceIndex device_count() { return c10::cuda::device_count(); }
bool is_available() { return true; }
void synchronize(int64_t) { c10::cuda::device_synchronize(); }
}  // namespace torch::cuda
#pragma GCC visibility pop
