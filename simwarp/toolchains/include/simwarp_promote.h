// As in <cmath>, integers and mixed arguments are taken as doubles.
#pragma once

template <class T> struct simwarp_promoted {};
#define SIMWARP_NUMBER(T) template <> struct simwarp_promoted<T> { typedef double type; };
#define SIMWARP_INTEGER(T) SIMWARP_NUMBER(signed T) SIMWARP_NUMBER(unsigned T)
SIMWARP_NUMBER(bool) SIMWARP_NUMBER(char) SIMWARP_NUMBER(float) SIMWARP_NUMBER(double)
SIMWARP_INTEGER(char) SIMWARP_INTEGER(short) SIMWARP_INTEGER(int) SIMWARP_INTEGER(long)
SIMWARP_INTEGER(long long)

#define SIMWARP_ONE(name)                                                               \
  template <class A> __device__ typename simwarp_promoted<A>::type name(A a) {          \
    return name((double)a);                                                             \
  }                                                                                     \
  namespace std { using ::name; }
#define SIMWARP_TWO(name)                                                               \
  template <class A, class B, class = typename simwarp_promoted<B>::type>               \
  __device__ typename simwarp_promoted<A>::type name(A a, B b) {                        \
    return name((double)a, (double)b);                                                  \
  }                                                                                     \
  namespace std { using ::name; }
SIMWARP_ONE(acos) SIMWARP_ONE(acosh) SIMWARP_ONE(asin) SIMWARP_ONE(asinh) SIMWARP_ONE(atan)
SIMWARP_ONE(atanh) SIMWARP_ONE(cbrt) SIMWARP_ONE(ceil) SIMWARP_ONE(cos) SIMWARP_ONE(cosh)
SIMWARP_ONE(erf) SIMWARP_ONE(erfc) SIMWARP_ONE(exp) SIMWARP_ONE(exp2) SIMWARP_ONE(expm1)
SIMWARP_ONE(fabs) SIMWARP_ONE(floor) SIMWARP_ONE(lgamma) SIMWARP_ONE(log) SIMWARP_ONE(log10)
SIMWARP_ONE(log1p) SIMWARP_ONE(log2) SIMWARP_ONE(rint) SIMWARP_ONE(round) SIMWARP_ONE(sin)
SIMWARP_ONE(sinh) SIMWARP_ONE(sqrt) SIMWARP_ONE(tan) SIMWARP_ONE(tanh) SIMWARP_ONE(tgamma)
SIMWARP_ONE(trunc)
SIMWARP_TWO(atan2) SIMWARP_TWO(copysign) SIMWARP_TWO(fdim) SIMWARP_TWO(fmax) SIMWARP_TWO(fmin)
SIMWARP_TWO(fmod) SIMWARP_TWO(hypot) SIMWARP_TWO(pow) SIMWARP_TWO(remainder)
#undef SIMWARP_NUMBER
#undef SIMWARP_INTEGER
#undef SIMWARP_ONE
#undef SIMWARP_TWO
