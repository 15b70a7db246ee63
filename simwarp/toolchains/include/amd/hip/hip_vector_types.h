// float4 and its kin. Unlike CUDA's, they have operators.
#pragma once

#include <type_traits>

#include "hip_common.h"

namespace __simwarp {
template <class T, unsigned N> struct members;
template <class T> struct members<T, 1> { T x; };
template <class T> struct alignas(2 * sizeof(T)) members<T, 2> { T x, y; };
template <class T> struct members<T, 3> { T x, y, z; };
template <class T> struct alignas(4 * sizeof(T)) members<T, 4> { T x, y, z, w; };
}  // namespace __simwarp

template <class T, unsigned N> struct HIP_vector_type : __simwarp::members<T, N> {
  using value_type = T;
  using __Base = __simwarp::members<T, N>;
  using __Self = HIP_vector_type;

  HIP_vector_type() = default;
  template <class... A, typename __simwarp::only_if<sizeof...(A) == N && (std::is_convertible<A, T>::value && ...), int>::type = 0>
  __SIMWARP_BOTH constexpr HIP_vector_type(A... a) : __Base{static_cast<T>(a)...} {}
  template <class A, typename __simwarp::only_if<(N > 1) && std::is_convertible<A, T>::value, int>::type = 0>
  __SIMWARP_BOTH explicit HIP_vector_type(A a) { *this = __map([=](T, T) { return a; }, {}, {}); }

  template <class F> static __SIMWARP_BOTH __Self __map(F f, const __Self& a, const __Self& b) {
    __Self r;
    r.x = f(a.x, b.x);
    if constexpr (N > 1) r.y = f(a.y, b.y);
    if constexpr (N > 2) r.z = f(a.z, b.z);
    if constexpr (N > 3) r.w = f(a.w, b.w);
    return r;
  }
};

// These are templates, so that a program's own operators are preferred to them.
#define __V HIP_vector_type<T, N>
#define __IF_SCALAR typename __simwarp::only_if<std::is_arithmetic<S>::value, __V>::type
#define __OPERATOR(o)                                                                            \
  template <class T, unsigned N> __SIMWARP_BOTH __V operator o(const __V& a, const __V& b) {     \
    return __V::__map([](T p, T q) { return p o q; }, a, b);                                     \
  }                                                                                              \
  template <class T, unsigned N, class S>                                                        \
  __SIMWARP_BOTH __IF_SCALAR operator o(const __V& a, S b) { return a o __V(b); }                \
  template <class T, unsigned N, class S>                                                        \
  __SIMWARP_BOTH __IF_SCALAR operator o(S a, const __V& b) { return __V(a) o b; }                \
  template <class T, unsigned N, class S>                                                        \
  __SIMWARP_BOTH __V& operator o##=(__V& a, const S& b) { return a = a o b; }
__OPERATOR(+) __OPERATOR(-) __OPERATOR(*) __OPERATOR(/) __OPERATOR(%)
__OPERATOR(&) __OPERATOR(|) __OPERATOR(^) __OPERATOR(<<) __OPERATOR(>>)
template <class T, unsigned N> __SIMWARP_BOTH __V operator-(const __V& a) {
  return __V::__map([](T p, T) { return -p; }, a, a);
}
template <class T, unsigned N> __SIMWARP_BOTH bool operator==(const __V& a, const __V& b) {
  bool same = true;
  __V::__map([&](T p, T q) { return same &= p == q; }, a, b);
  return same;
}
template <class T, unsigned N> __SIMWARP_BOTH bool operator!=(const __V& a, const __V& b) {
  return !(a == b);
}
#undef __OPERATOR
#undef __IF_SCALAR
#undef __V

#define __VECTORS(name, T)                                                         \
  using name##1 = HIP_vector_type<T, 1>;                                           \
  using name##2 = HIP_vector_type<T, 2>;                                           \
  using name##3 = HIP_vector_type<T, 3>;                                           \
  using name##4 = HIP_vector_type<T, 4>;                                           \
  __SIMWARP_BOTH name##1 make_##name##1(T x) { return {x}; }                       \
  __SIMWARP_BOTH name##2 make_##name##2(T x, T y) { return {x, y}; }               \
  __SIMWARP_BOTH name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }       \
  __SIMWARP_BOTH name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
__VECTORS(char, char) __VECTORS(uchar, unsigned char) __VECTORS(short, short)
__VECTORS(ushort, unsigned short) __VECTORS(int, int) __VECTORS(uint, unsigned)
__VECTORS(long, long) __VECTORS(ulong, unsigned long) __VECTORS(longlong, long long)
__VECTORS(ulonglong, unsigned long long) __VECTORS(float, float) __VECTORS(double, double)
#undef __VECTORS

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

struct dim3 {
  unsigned x, y, z;
  __SIMWARP_BOTH constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
