// `<<<...>>>` on the host, and `asc_vf_call` on the device.
#pragma once

namespace __simwarp {
// A kernel of threads takes <<<grid, block, bytes, stream>>>, and one that calls a vector function
// takes <<<blocks, bytes, stream>>>.
struct LaunchWord {
  template <class T> LaunchWord(const T&) {}
};
}  // namespace __simwarp
extern "C" int __hipPushCallConfiguration(dim3, __simwarp::LaunchWord = 0, __simwarp::LaunchWord = 0, void* = nullptr);
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, size_t, void*);

extern "C" __device__ void __simwarp_expect_block(unsigned, unsigned, unsigned);
__SIMWARP_DEVICE void asc_syncthreads() { asm volatile("s_barrier" ::: "memory"); }

// Every thread runs the kernel's own code. This stays a call, so that the front end can tell that
// code from the threads'.
template <auto function, class... Args>
__device__ __attribute__((noinline)) void __simwarp_vector_function(Args... args) { function(args...); }
template <auto function, class... Args> __SIMWARP_DEVICE void asc_vf_call(dim3 threads, Args&&... args) {
  __simwarp_expect_block(threads.x, threads.y, threads.z);
  asc_syncthreads();
  __simwarp_vector_function<function>(args...);
  asc_syncthreads();
}
