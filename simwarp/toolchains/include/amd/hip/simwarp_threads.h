// Indices, barriers, fences, votes and shuffles.
#pragma once

#include "hip_vector_types.h"

#define __SPECIAL(name) ({ unsigned __r; asm("; simwarp " name : "=s"(__r)); __r; })
#define __AXIS(axis, value)                               \
  __declspec(property(get = __##axis)) unsigned axis;     \
  static __SIMWARP_DEVICE unsigned __##axis() { return value; }
#define __INDEX(name, X, Y, Z)                                             \
  struct __hip_builtin_##name##_t {                                        \
    __AXIS(x, X) __AXIS(y, Y) __AXIS(z, Z)                                 \
    __SIMWARP_DEVICE operator dim3() const { return {__x(), __y(), __z()}; } \
  };                                                                       \
  static constexpr __hip_builtin_##name##_t name{};
__INDEX(threadIdx, __builtin_amdgcn_workitem_id_x(), __builtin_amdgcn_workitem_id_y(), __builtin_amdgcn_workitem_id_z())
__INDEX(blockIdx, __builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workgroup_id_y(), __builtin_amdgcn_workgroup_id_z())
__INDEX(blockDim, __SPECIAL("ntid.x"), __SPECIAL("ntid.y"), __SPECIAL("ntid.z"))
__INDEX(gridDim, __SPECIAL("nctaid.x"), __SPECIAL("nctaid.y"), __SPECIAL("nctaid.z"))
#undef __INDEX
#undef __AXIS
#undef __SPECIAL

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

#define __AMDGCN_WAVEFRONT_SIZE 64
#define __AMDGCN_WAVEFRONT_SIZE__ 64
static constexpr int warpSize = 64;

__SIMWARP_DEVICE unsigned __lane_id() {
  return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
}
__SIMWARP_DEVICE unsigned long long __lanemask_eq() { return 1ull << __lane_id(); }
__SIMWARP_DEVICE unsigned long long __lanemask_lt() { return __lanemask_eq() - 1; }
__SIMWARP_DEVICE unsigned long long __lanemask_gt() { return ~1ull << __lane_id(); }
__SIMWARP_DEVICE long long clock64() { return __builtin_readcyclecounter(); }
__SIMWARP_DEVICE long long wall_clock64() { return clock64(); }
static __SIMWARP_DEVICE long clock() { return clock64(); }

__SIMWARP_DEVICE void __threadfence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
__SIMWARP_DEVICE void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
__SIMWARP_DEVICE void __threadfence_system() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }
__SIMWARP_DEVICE void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
__SIMWARP_DEVICE void __syncwarp(unsigned long long = ~0ull) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
#define __TALLY(name, form)                                                              \
  __SIMWARP_DEVICE int __syncthreads_##name(int vote) {                                  \
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");                               \
    int tally = __SIMWARP_OP(int, "bar.red.aligned." form, "v"(0), "v"(0), "v"(vote));   \
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");                               \
    return tally;                                                                        \
  }
__TALLY(count, "popc.u32") __TALLY(and, "and.pred") __TALLY(or, "or.pred")
#undef __TALLY

__SIMWARP_DEVICE unsigned long long __ballot(int vote) { return __builtin_amdgcn_ballot_w64(vote); }
__SIMWARP_DEVICE unsigned long long __ballot64(int vote) { return __ballot(vote); }
__SIMWARP_DEVICE unsigned long long __activemask() { return __ballot(1); }
__SIMWARP_DEVICE int __any(int vote) { return __ballot(vote) != 0; }
__SIMWARP_DEVICE int __all(int vote) { return __ballot(!vote) == 0; }

__SIMWARP_DEVICE int __hip_ds_bpermute(int at, int value) { return __builtin_amdgcn_ds_bpermute(at, value); }
__SIMWARP_DEVICE int __hip_ds_permute(int at, int value) { return __builtin_amdgcn_ds_permute(at, value); }
__SIMWARP_DEVICE unsigned __mbcnt_lo(unsigned mask, unsigned n) { return __builtin_amdgcn_mbcnt_lo(mask, n); }
__SIMWARP_DEVICE unsigned __mbcnt_hi(unsigned mask, unsigned n) { return __builtin_amdgcn_mbcnt_hi(mask, n); }
#define __hip_ds_swizzle(value, pattern) __builtin_amdgcn_ds_swizzle(value, pattern)
#define __hip_move_dpp(value, control, rows, banks, bound) __builtin_amdgcn_mov_dpp(value, control, rows, banks, bound)

namespace __simwarp {
template <class M> __SIMWARP_DEVICE unsigned long long members_of(M mask) {
  static_assert(__is_integral(M) && sizeof(M) == 8, "a wave has 64 lanes, so a mask needs 64 bits");
  return mask;
}
struct ActiveLanes {
  __SIMWARP_DEVICE int operator()(int word, int lane) const {
    return __builtin_amdgcn_ds_bpermute(unsigned(lane) << 2, word);
  }
};
struct Members {
  unsigned long long mask;
  __SIMWARP_DEVICE int operator()(int word, int lane) const {
    return __SIMWARP_OP(int, "shfl.sync.b32", "v"(word), "v"(lane), "v"(mask));
  }
};
template <int bytes> struct unsigned_of;
template <> struct unsigned_of<1> { using type = unsigned char; };
template <> struct unsigned_of<2> { using type = unsigned short; };
template <> struct unsigned_of<4> { using type = unsigned; };
template <> struct unsigned_of<8> { using type = unsigned long long; };
template <class T> __SIMWARP_DEVICE typename unsigned_of<sizeof(T)>::type as_bits(T value) {
  return __builtin_bit_cast(typename unsigned_of<sizeof(T)>::type, value);
}
template <class T, class Read> __SIMWARP_DEVICE T shuffle(Read read, T value, int lane) {
  auto bits = as_bits(value);
  decltype(bits) moved = unsigned(read(int(bits), lane));
  if constexpr (sizeof(T) == 8) moved |= decltype(bits)(unsigned(read(bits >> 32, lane))) << 32;
  return __builtin_bit_cast(T, moved);
}
}  // namespace __simwarp

#define __SHUFFLE(name, Operand, source)                                                     \
  template <class T> __SIMWARP_DEVICE T name(T value, Operand n, int width = warpSize) {     \
    int self = __lane_id(), first = self & -width;                                           \
    return __simwarp::shuffle(__simwarp::ActiveLanes{}, value, source);                      \
  }                                                                                          \
  template <class M, class T>                                                                \
  __SIMWARP_DEVICE T name##_sync(M mask, T value, Operand n, int width = warpSize) {         \
    int self = __lane_id(), first = self & -width;                                           \
    return __simwarp::shuffle(__simwarp::Members{__simwarp::members_of(mask)}, value, source); \
  }
__SHUFFLE(__shfl, int, first + (n & (width - 1)))
__SHUFFLE(__shfl_up, unsigned, int(self - n) < first ? self : self - n)
__SHUFFLE(__shfl_down, unsigned, int(self - first + n) >= width ? self : self + n)
__SHUFFLE(__shfl_xor, int, (self ^ n) >= first + width ? self : self ^ n)
#undef __SHUFFLE

#define __WITH_MEMBERS(R, name, T, form)                                           \
  template <class M> __SIMWARP_DEVICE R name(M mask, T value) {                    \
    return __SIMWARP_OP(R, form, "v"(value), "v"(__simwarp::members_of(mask)));    \
  }
__WITH_MEMBERS(unsigned long long, __ballot_sync, int, "vote.sync.ballot.b64")
__WITH_MEMBERS(int, __any_sync, int, "vote.sync.any.pred")
__WITH_MEMBERS(int, __all_sync, int, "vote.sync.all.pred")
#define __REDUCE(mode)                                                                 \
  __WITH_MEMBERS(int, __reduce_##mode##_sync, int, "redux.sync." #mode ".s32")         \
  __WITH_MEMBERS(unsigned, __reduce_##mode##_sync, unsigned, "redux.sync." #mode ".u32")
__REDUCE(add) __REDUCE(min) __REDUCE(max) __REDUCE(and) __REDUCE(or) __REDUCE(xor)
#undef __REDUCE
#undef __WITH_MEMBERS

template <class M, class T> __SIMWARP_DEVICE unsigned long long __match_any_sync(M mask, T value) {
  unsigned long long bits = __simwarp::as_bits(value), lanes = __simwarp::members_of(mask);
  return __SIMWARP_OP(unsigned long long, "match.any.sync.b64.b64", "v"(bits), "v"(lanes));
}
template <class M, class T>
__SIMWARP_DEVICE unsigned long long __match_all_sync(M mask, T value, int* same) {
  *same = __match_any_sync(mask, value) == __ballot_sync(mask, 1);
  return *same ? mask : 0;
}
template <class T> __SIMWARP_DEVICE unsigned long long __match_any(T value) {
  return __match_any_sync(__activemask(), value);
}
template <class T> __SIMWARP_DEVICE unsigned long long __match_all(T value, int* same) {
  return __match_all_sync(__activemask(), value, same);
}
