// Fences, atomics, and accesses with a hint for the cache.
#pragma once

#define __F __SIMWARP_DEVICE

__F void asc_threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
__F void asc_threadfence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
__F void asc_nop() {}

template <class T> __F T asc_ldca(const T* at) { return *at; }
template <class T> __F T asc_ldcg(const T* at) { return *at; }
template <class T> __F void asc_stcg(T* at, typename __simwarp::only_if<true, T>::type value) { *at = value; }
template <class T> __F void asc_stwt(T* at, typename __simwarp::only_if<true, T>::type value) { *at = value; }

__F unsigned __isUbuf(const void* at) { return __builtin_amdgcn_is_shared(at); }
__F unsigned __isLocal(const void* at) { return __builtin_amdgcn_is_private(at); }
__F unsigned __isGlobal(const void* at) { return !__isUbuf(at) && !__isLocal(at); }

#define __RELAXED __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT
#define __UPDATE(T, name, builtin) \
  __F T asc_atomic_##name(T* at, T value) { return __hip_atomic_##builtin(at, value, __RELAXED); }
#define __EXTREMES_AND_SUM(T) __UPDATE(T, add, fetch_add) __UPDATE(T, min, fetch_min) __UPDATE(T, max, fetch_max)
#define __NUMBER(T)                                                                       \
  __EXTREMES_AND_SUM(T) __UPDATE(T, sub, fetch_sub) __UPDATE(T, exch, exchange)           \
  __F T asc_atomic_cas(T* at, T expected, T value) {                                      \
    __hip_atomic_compare_exchange_strong(at, &expected, value, __ATOMIC_RELAXED, __RELAXED); \
    return expected;                                                                      \
  }
#define __INTEGER(T) __NUMBER(T) __UPDATE(T, and, fetch_and) __UPDATE(T, or, fetch_or) __UPDATE(T, xor, fetch_xor)
#define __WRAPPING(name, bits)                                                         \
  __F uint##bits##_t asc_atomic_##name(uint##bits##_t* at, uint##bits##_t last) {     \
    return __builtin_amdgcn_atomic_##name##bits(at, last, __ATOMIC_RELAXED, "agent"); \
  }
#define __EACH_HALF(T2, name) \
  __F T2 asc_atomic_##name(T2* at, T2 value) { return {asc_atomic_##name(&at->x, value.x), asc_atomic_##name(&at->y, value.y)}; }
#define __PAIR(T, T2)                                                                           \
  __EXTREMES_AND_SUM(T) __EACH_HALF(T2, add) __EACH_HALF(T2, min) __EACH_HALF(T2, max)    \
  __F T2 asc_atomic_sub(T2* at, T2 value) { return asc_atomic_add(at, -value); }                \
  __F T2 asc_atomic_exch(T2* at, T2 value) {                                                    \
    return __builtin_bit_cast(T2, asc_atomic_exch((uint32_t*)at, __builtin_bit_cast(uint32_t, value))); \
  }                                                                                             \
  __F T2 asc_atomic_cas(T2* at, T2 expected, T2 value) {                                        \
    uint32_t old = __builtin_bit_cast(uint32_t, expected), next = __builtin_bit_cast(uint32_t, value); \
    return __builtin_bit_cast(T2, asc_atomic_cas((uint32_t*)at, old, next));                    \
  }
__INTEGER(int32_t) __INTEGER(uint32_t) __INTEGER(int64_t) __INTEGER(uint64_t) __NUMBER(float)
__WRAPPING(inc, 32) __WRAPPING(dec, 32) __WRAPPING(inc, 64) __WRAPPING(dec, 64)
__PAIR(half, half2) __PAIR(bfloat16_t, bfloat16x2_t)
#undef __PAIR
#undef __EACH_HALF
#undef __WRAPPING
#undef __INTEGER
#undef __NUMBER
#undef __EXTREMES_AND_SUM
#undef __UPDATE
#undef __RELAXED
#undef __F
