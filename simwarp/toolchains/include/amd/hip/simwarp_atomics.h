// Atomic functions. All are relaxed, and hold for the device or, with `_system`, for the system.
#pragma once

#define __UPDATE(T, name, builtin)                                               \
  __SIMWARP_DEVICE T name(T* at, T value) {                                      \
    return builtin(at, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);       \
  }                                                                              \
  __SIMWARP_DEVICE T name##_system(T* at, T value) {                             \
    return builtin(at, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM);      \
  }
#define __SWAP(T, name, scope)                                                                     \
  __SIMWARP_DEVICE T name(T* at, T expected, T value) {                                            \
    __hip_atomic_compare_exchange_strong(at, &expected, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED, scope); \
    return expected;                                                                               \
  }
#define __SWAPS(T) \
  __SWAP(T, atomicCAS, __HIP_MEMORY_SCOPE_AGENT) __SWAP(T, atomicCAS_system, __HIP_MEMORY_SCOPE_SYSTEM)
#define __NUMBER(T)                                                                               \
  __UPDATE(T, atomicAdd, __hip_atomic_fetch_add) __UPDATE(T, atomicSub, __hip_atomic_fetch_sub)   \
  __UPDATE(T, atomicMin, __hip_atomic_fetch_min) __UPDATE(T, atomicMax, __hip_atomic_fetch_max)   \
  __UPDATE(T, atomicExch, __hip_atomic_exchange) __SWAPS(T)
#define __INTEGER(T)                                                                              \
  __NUMBER(T) __UPDATE(T, atomicAnd, __hip_atomic_fetch_and)                                      \
  __UPDATE(T, atomicOr, __hip_atomic_fetch_or) __UPDATE(T, atomicXor, __hip_atomic_fetch_xor)
#define __REAL(T)                                                                                 \
  __NUMBER(T) __SIMWARP_DEVICE T unsafeAtomicAdd(T* at, T value) { return atomicAdd(at, value); } \
  __SIMWARP_DEVICE T safeAtomicAdd(T* at, T value) { return atomicAdd(at, value); }               \
  __SIMWARP_DEVICE T unsafeAtomicMin(T* at, T value) { return atomicMin(at, value); }             \
  __SIMWARP_DEVICE T unsafeAtomicMax(T* at, T value) { return atomicMax(at, value); }             \
  __SIMWARP_DEVICE T safeAtomicMin(T* at, T value) { return atomicMin(at, value); }               \
  __SIMWARP_DEVICE T safeAtomicMax(T* at, T value) { return atomicMax(at, value); }
__INTEGER(int) __INTEGER(unsigned) __INTEGER(unsigned long) __INTEGER(unsigned long long)
__NUMBER(long long) __REAL(float) __REAL(double) __SWAPS(unsigned short)
#undef __REAL
#undef __INTEGER
#undef __NUMBER
#undef __SWAPS
#undef __SWAP
#undef __UPDATE

__SIMWARP_DEVICE void atomicAddNoRet(float* at, float value) { atomicAdd(at, value); }
__SIMWARP_DEVICE unsigned atomicInc(unsigned* at, unsigned last) {
  return __builtin_amdgcn_atomic_inc32(at, last, __ATOMIC_RELAXED, "agent");
}
__SIMWARP_DEVICE unsigned atomicDec(unsigned* at, unsigned last) {
  return __builtin_amdgcn_atomic_dec32(at, last, __ATOMIC_RELAXED, "agent");
}
