// What comes before every HIP source: the language's keywords, and the C library for the device.
#pragma once

// The wheel's libc++ takes its configuration from the command line.
#define _LIBCPP_ABI_NAMESPACE __1
#define _LIBCPP_ABI_VERSION 1
#define _LIBCPP_ASSERTION_SEMANTIC_DEFAULT _LIBCPP_ASSERTION_SEMANTIC_IGNORE
#define _LIBCPP_HARDENING_MODE _LIBCPP_HARDENING_MODE_NONE
#define _LIBCPP_HAS_FILESYSTEM 1
#define _LIBCPP_HAS_LOCALIZATION 1
#define _LIBCPP_HAS_MONOTONIC_CLOCK 1
#define _LIBCPP_HAS_MUSL_LIBC 1
#define _LIBCPP_HAS_RANDOM_DEVICE 1
#define _LIBCPP_HAS_TERMINAL 1
#define _LIBCPP_HAS_THREADS 1
#define _LIBCPP_HAS_TIME_ZONE_DATABASE 1
#define _LIBCPP_HAS_UNICODE 1
#define _LIBCPP_HAS_VENDOR_AVAILABILITY_ANNOTATIONS 0
#define _LIBCPP_HAS_WIDE_CHARACTERS 1
#define _LIBCPP_PSTL_BACKEND_SERIAL 1

#include "hip/hip_common.h"

// rocPRIM has such code, which earlier releases of clang accept.
#pragma clang diagnostic ignored "-Wmissing-template-arg-list-after-template-kw"

// An instruction of simwarp's own, where AMD's headers call their device library. To the back end
// it is a comment.
#define __SIMWARP_OP(type, name, ...)                    \
  ({                                                     \
    type __r;                                            \
    asm volatile("; simwarp " name : "=v"(__r) : __VA_ARGS__); \
    __r;                                                 \
  })

// These come before the host's headers, so that `std::` has them too.
extern "C" {
__device__ int printf(const char*, ...) __attribute__((format(printf, 1, 2)));
__device__ void* malloc(__SIZE_TYPE__);
__device__ void free(void*);
__device__ __attribute__((noreturn)) void __assert_fail(const char*, const char*, int, const char*);
__device__ __attribute__((weak, noreturn)) void __cxa_pure_virtual() { __builtin_trap(); }
__device__ __attribute__((weak, noreturn)) void __cxa_deleted_virtual() { __builtin_trap(); }
}
static __SIMWARP_DEVICE __attribute__((noreturn)) void abort() { __builtin_trap(); }
static __SIMWARP_DEVICE void* memcpy(void* to, const void* from, __SIZE_TYPE__ size) {
  return __builtin_memcpy(to, from, size);
}
static __SIMWARP_DEVICE void* memset(void* to, int byte, __SIZE_TYPE__ size) {
  return __builtin_memset(to, byte, size);
}
__SIMWARP_DEVICE void* operator new(__SIZE_TYPE__, void* place) noexcept { return place; }
__SIMWARP_DEVICE void* operator new[](__SIZE_TYPE__, void* place) noexcept { return place; }
__SIMWARP_DEVICE void operator delete(void*, void*) noexcept {}
__SIMWARP_DEVICE void operator delete[](void*, void*) noexcept {}
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Winline-new-delete"
__SIMWARP_DEVICE void* operator new(__SIZE_TYPE__ size) { return malloc(size ? size : 1); }
__SIMWARP_DEVICE void* operator new[](__SIZE_TYPE__ size) { return malloc(size ? size : 1); }
__SIMWARP_DEVICE void operator delete(void* block) noexcept { free(block); }
__SIMWARP_DEVICE void operator delete[](void* block) noexcept { free(block); }
__SIMWARP_DEVICE void operator delete(void* block, __SIZE_TYPE__) noexcept { free(block); }
__SIMWARP_DEVICE void operator delete[](void* block, __SIZE_TYPE__) noexcept { free(block); }
#pragma clang diagnostic pop

#include "simwarp_maths.h"
