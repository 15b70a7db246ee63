// What kernels use of PyTorch's headers.
// Template parameters have reserved names, since the user's macros come before this header.
#pragma once
#include <assert.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <stdint.h>
#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#define C10_HOST_DEVICE __host__ __device__
#define C10_DEVICE __device__
#define C10_HOST __host__
#define C10_WARP_SIZE 32
#define CUDA_KERNEL_ASSERT(condition) assert(condition)

namespace c10 {
// Arithmetic is done in float, and rounded to 16 bits unless the other operand is a real.
#define SIMWARP_OPERATOR(T, op)                                                                \
  C10_HOST_DEVICE inline T operator op(const T& a, const T& b) { return float(a) op float(b); } \
  C10_HOST_DEVICE inline T& operator op##=(T & a, const T & b) { return a = a op b; }          \
  SIMWARP_MIXED(T, op, float, float) SIMWARP_MIXED(T, op, double, double)                      \
  SIMWARP_MIXED(T, op, int, T) SIMWARP_MIXED(T, op, int64_t, T)
#define SIMWARP_MIXED(T, op, Other, Result)                                                    \
  C10_HOST_DEVICE inline Result operator op(T a, Other b) { return Result(a) op Result(b); }   \
  C10_HOST_DEVICE inline Result operator op(Other a, T b) { return Result(a) op Result(b); }
#define SIMWARP_COMPARE(T, op)                                                                 \
  template <class _Ap, std::enable_if_t<std::is_same<_Ap, T>::value, T*> = nullptr>            \
  C10_HOST_DEVICE bool operator op(_Ap a, _Ap b) { return float(a) op float(b); }
#define SIMWARP_NARROW(T, Native)                                                              \
  struct alignas(2) T {                                                                        \
    unsigned short x;                                                                          \
    T() = default;                                                                             \
    C10_HOST_DEVICE T(const Native& value) : x(Native##_raw(value).x) {}                       \
    C10_HOST_DEVICE T(float value) : T(Native(value)) {}                                       \
    C10_HOST_DEVICE operator Native() const { return Native(Native##_raw{x}); }                \
    C10_HOST_DEVICE operator float() const { return float(operator Native()); }                \
  };                                                                                           \
  C10_HOST_DEVICE inline T operator-(const T& a) { return -float(a); }                         \
  SIMWARP_COMPARE(T, ==) SIMWARP_COMPARE(T, !=) SIMWARP_COMPARE(T, <) SIMWARP_COMPARE(T, <=)   \
  SIMWARP_COMPARE(T, >) SIMWARP_COMPARE(T, >=)                                                 \
  SIMWARP_OPERATOR(T, +) SIMWARP_OPERATOR(T, -) SIMWARP_OPERATOR(T, *) SIMWARP_OPERATOR(T, /)
SIMWARP_NARROW(Half, __half)
SIMWARP_NARROW(BFloat16, __nv_bfloat16)
#undef SIMWARP_NARROW
#undef SIMWARP_COMPARE
#undef SIMWARP_MIXED
#undef SIMWARP_OPERATOR
}  // namespace c10

namespace at {
using namespace c10;

template <class _Tp> struct OpMathType { using type = _Tp; };
template <> struct OpMathType<Half> { using type = float; };
template <> struct OpMathType<BFloat16> { using type = float; };
template <class _Tp> using opmath_type = typename OpMathType<_Tp>::type;

template <class _Tp> struct DefaultPtrTraits {};
template <class _Tp> struct RestrictPtrTraits {};

// A view of one index of a packed accessor.
template <class _Tp, size_t _Np, class _Index> struct Rows {
  _Tp* data;
  const _Index *sizes, *strides;
  C10_HOST_DEVICE _Index size(_Index axis) const { return sizes[axis]; }
  C10_HOST_DEVICE _Index stride(_Index axis) const { return strides[axis]; }
  C10_HOST_DEVICE decltype(auto) operator[](_Index i) const {
    if constexpr (_Np == 1) return data[*strides * i];
    else return Rows<_Tp, _Np - 1, _Index>{data + *strides * i, sizes + 1, strides + 1};
  }
};

template <class _Tp, size_t _Np, template <class> class = DefaultPtrTraits, class _Index = int64_t>
struct GenericPackedTensorAccessor {
  _Tp* data_;
  _Index sizes_[_Np], strides_[_Np];
  C10_HOST_DEVICE _Tp* data() const { return data_; }
  C10_HOST_DEVICE _Index size(_Index axis) const { return sizes_[axis]; }
  C10_HOST_DEVICE _Index stride(_Index axis) const { return strides_[axis]; }
  C10_HOST_DEVICE decltype(auto) operator[](_Index i) const {
    return Rows<_Tp, _Np, _Index>{data_, sizes_, strides_}[i];
  }
};
template <class _Tp, size_t _Np, template <class> class _Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<_Tp, _Np, _Traits, int32_t>;
template <class _Tp, size_t _Np, template <class> class _Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<_Tp, _Np, _Traits, int64_t>;
}  // namespace at
