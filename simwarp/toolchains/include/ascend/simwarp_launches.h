// `<<<...>>>` on the host, and `asc_vf_call` on the device.
#pragma once

#include <cstdio>
#include <cstdlib>

#include "hip/hip_runtime_api.h"

namespace __simwarp {
// A kernel of threads takes <<<grid, block, bytes, stream>>>. One that calls a vector function takes
// <<<blocks, bytes, stream>>>, which compiles, but does not tell the host the size of a block.
struct Block {
  dim3 threads = 0;
  template <class T> Block(const T& given) {
    if constexpr (__is_convertible(T, dim3)) threads = given;
  }
};
struct Bytes {
  size_t count = 0;
  bool is_stream;
  template <class T> Bytes(const T& given) : is_stream(!__is_convertible(T, size_t)) {
    if constexpr (__is_convertible(T, size_t)) count = given;
  }
};
}  // namespace __simwarp

// clang calls the last function of this name.
static inline __attribute__((always_inline)) hipError_t __hipPushCallConfiguration(
    dim3 grid, __simwarp::Block block = nullptr, __simwarp::Bytes bytes = 0, void* stream = nullptr) {
  if (bytes.is_stream) {
    fputs("simwarp: a program cannot launch a kernel of vector functions, with <<<blocks, bytes, stream>>>: "
          "run the kernel alone, with --kernel and --block\n", stderr);
    exit(2);
  }
  return __hipPushCallConfiguration(grid, block.threads, bytes.count, hipStream_t(stream));
}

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
