// Votes, shuffles and reductions among the active lanes. `simwarp.lib.ascend` has the same.
#pragma once

#define __F __SIMWARP_DEVICE

__F int32_t laneid() { return __SIMWARP_SPECIAL("laneid"); }
__F int32_t lanemask_eq() { return 1u << laneid(); }
__F int32_t lanemask_lt() { return (1u << laneid()) - 1; }
__F int32_t lanemask_le() { return (2u << laneid()) - 1; }
__F int32_t lanemask_gt() { return ~lanemask_le(); }
__F int32_t lanemask_ge() { return ~lanemask_lt(); }

__F int32_t asc_all(int32_t vote) { return __SIMWARP_OP(int32_t, "vote.all.pred", "v"(vote)); }
__F int32_t asc_any(int32_t vote) { return __SIMWARP_OP(int32_t, "vote.any.pred", "v"(vote)); }
__F uint32_t asc_ballot(int32_t vote) { return __SIMWARP_OP(uint32_t, "vote.ballot.b32", "v"(vote)); }
__F uint32_t asc_activemask() { return __SIMWARP_OP(uint32_t, "activemask.b32"); }

extern "C" __device__ void __simwarp_expect_shuffle(int64_t operand, int64_t width, int32_t source);

namespace __simwarp {
template <class T, class... Allowed> constexpr bool is_one_of = (__is_same(T, Allowed) || ...);

template <class T> __F T shuffle(T value, int64_t operand, int64_t width, int32_t source) {
  static_assert(is_one_of<T, int32_t, uint32_t, int64_t, uint64_t, half, half2, float, bfloat16_t, bfloat16x2_t>,
                "a shuffle takes int32_t, uint32_t, int64_t, uint64_t, half, half2, float, bfloat16_t or bfloat16x2_t");
  __simwarp_expect_shuffle(operand, width, source &= 31);
  auto move = [=](uint32_t word) __attribute__((always_inline)) {
    return __SIMWARP_OP(uint32_t, "shfl.b32", "v"(word), "v"(source));
  };
  if constexpr (sizeof(T) == 2) return __builtin_bit_cast(T, uint16_t(move(__builtin_bit_cast(uint16_t, value))));
  else if constexpr (sizeof(T) == 4) return __builtin_bit_cast(T, move(__builtin_bit_cast(uint32_t, value)));
  else return move(value) | uint64_t(move(uint64_t(value) >> 32)) << 32;
}
}  // namespace __simwarp

#define __SIMWARP_CONSTANT_OPERANDS                                                              \
  __attribute__((diagnose_if(operand < 0 || operand > 31, "a shuffle's operand must be from 0 to 31", "error"), \
                 diagnose_if(width < 1 || width > 32 || (width & (width - 1)),                   \
                             "a shuffle's width must be a power of two up to 32", "error")))
#define __SHUFFLE(name, source)                                                                  \
  template <class T> __F T name(T value, int64_t operand, int64_t width = warpSize) __SIMWARP_CONSTANT_OPERANDS { \
    uint32_t self = laneid(), n = operand, size = width, first = self & -size;                   \
    return __simwarp::shuffle(value, operand, width, source);                                    \
  }
__SHUFFLE(asc_shfl, first + (n & (size - 1)))
__SHUFFLE(asc_shfl_up, self - n * (n <= self - first))
__SHUFFLE(asc_shfl_down, self + n * (self + n < first + size))
__SHUFFLE(asc_shfl_xor, self ^ n * ((self ^ n) < first + size))
#undef __SHUFFLE

#define __REDUCTION(mode)                                                                        \
  template <class T> __F T asc_reduce_##mode(T value) {                                          \
    static_assert(__simwarp::is_one_of<T, int32_t, uint32_t, half, float>,                       \
                  "a reduction takes int32_t, uint32_t, half or float");                         \
    if constexpr (__is_same(T, int32_t)) return __SIMWARP_OP(T, "warp_reduce." #mode ".s32", "v"(value));       \
    else if constexpr (__is_same(T, uint32_t)) return __SIMWARP_OP(T, "warp_reduce." #mode ".u32", "v"(value)); \
    else if constexpr (__is_same(T, half)) return __SIMWARP_OP(T, "warp_reduce." #mode ".f16", "v"(value));     \
    else return __SIMWARP_OP(T, "warp_reduce." #mode ".f32", "v"(value));                        \
  }
__REDUCTION(add) __REDUCTION(max) __REDUCTION(min)
#undef __REDUCTION
#undef __F
