// Linked into each extension, since PyTorch's CPU build has no guard for CUDA devices.
#include <c10/cuda/impl/CUDAGuardImpl.h>

C10_REGISTER_GUARD_IMPL(CUDA, c10::cuda::impl::CUDAGuardImpl)
