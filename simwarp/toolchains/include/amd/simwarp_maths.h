// <math.h> for the device. What is no instruction is left as a call of AMD's maths library.
#pragma once

#define __F static __SIMWARP_DEVICE

namespace __simwarp {
template <class T, class R>
using if_integer = typename only_if<__is_integral(T), R>::type;
template <class A, class B>
using if_mixed = typename only_if<__is_arithmetic(A) && __is_arithmetic(B) &&
                                      (!__is_same(A, B) || __is_integral(A)), double>::type;
}  // namespace __simwarp

#define __OF_ONE(R32, R64, name, f32, f64)      \
  __F R32 name##f(float x) { return f32(x); }   \
  __F R32 name(float x) { return f32(x); }      \
  __F R64 name(double x) { return f64(x); }     \
  template <class T> __F __simwarp::if_integer<T, R64> name(T x) { return f64(double(x)); }
#define __OF_TWO(name, f32, f64)                                         \
  __F float name##f(float x, float y) { return f32(x, y); }              \
  __F float name(float x, float y) { return f32(x, y); }                 \
  __F double name(double x, double y) { return f64(x, y); }              \
  template <class A, class B> __F __simwarp::if_mixed<A, B> name(A x, B y) { \
    return f64(double(x), double(y));                                    \
  }
#define __LIBRARY(name, ...)                                                       \
  extern "C" __device__ __attribute__((const)) float __ocml_##name##_f32(float __VA_OPT__(, float)); \
  extern "C" __device__ __attribute__((const)) double __ocml_##name##_f64(double __VA_OPT__(, double));
#define __LIBRARY_1(name) \
  __LIBRARY(name) __OF_ONE(float, double, name, __ocml_##name##_f32, __ocml_##name##_f64)
#define __LIBRARY_2(name) __LIBRARY(name, 2) __OF_TWO(name, __ocml_##name##_f32, __ocml_##name##_f64)
#define __BUILTIN_1(name) __OF_ONE(float, double, name, __builtin_##name##f, __builtin_##name)
#define __BUILTIN_2(name) __OF_TWO(name, __builtin_##name##f, __builtin_##name)

__LIBRARY_1(sin) __LIBRARY_1(cos) __LIBRARY_1(tan) __LIBRARY_1(asin) __LIBRARY_1(acos)
__LIBRARY_1(atan) __LIBRARY_1(sinh) __LIBRARY_1(cosh) __LIBRARY_1(tanh) __LIBRARY_1(asinh)
__LIBRARY_1(acosh) __LIBRARY_1(atanh) __LIBRARY_1(expm1) __LIBRARY_1(log1p) __LIBRARY_1(logb)
__LIBRARY_1(cbrt) __LIBRARY_1(erf) __LIBRARY_1(erfc) __LIBRARY_1(tgamma) __LIBRARY_1(lgamma)
__LIBRARY_2(pow) __LIBRARY_2(atan2) __LIBRARY_2(hypot) __LIBRARY_2(fmod) __LIBRARY_2(remainder)
__LIBRARY_2(fdim) __LIBRARY_2(nextafter)
__BUILTIN_1(fabs) __BUILTIN_1(floor) __BUILTIN_1(ceil) __BUILTIN_1(trunc) __BUILTIN_1(rint)
__BUILTIN_1(nearbyint) __BUILTIN_1(round) __BUILTIN_1(sqrt)
__BUILTIN_2(fmin) __BUILTIN_2(fmax) __BUILTIN_2(copysign)

// The back end has these for floats alone.
#define __EITHER(name) __LIBRARY(name) __OF_ONE(float, double, name, __builtin_##name##f, __ocml_##name##_f64)
__EITHER(exp) __EITHER(exp2) __EITHER(exp10) __EITHER(log) __EITHER(log2) __EITHER(log10)

__OF_ONE(long, long, lrint, __builtin_rintf, __builtin_rint)
__OF_ONE(long, long, lround, __builtin_roundf, __builtin_round)
__OF_ONE(long long, long long, llrint, __builtin_rintf, __builtin_rint)
__OF_ONE(long long, long long, llround, __builtin_roundf, __builtin_round)
__OF_ONE(float, double, rsqrt, 1 / __builtin_sqrt, 1 / __builtin_sqrt)
__OF_ONE(float, double, rcbrt, 1 / __ocml_cbrt_f64, 1 / __ocml_cbrt_f64)

#define __OTHERS(T, name, f)                                                         \
  __F T fma##name(T x, T y, T z) { return __builtin_fma##f(x, y, z); }               \
  __F T ldexp##name(T x, int n) { return __builtin_ldexp##f(x, n); }                 \
  __F T scalbn##name(T x, int n) { return __builtin_ldexp##f(x, n); }                \
  __F T frexp##name(T x, int* n) { return __builtin_frexp##f(x, n); }                \
  __F void sincos##name(T x, T* s, T* c) { *s = sin(x), *c = cos(x); }               \
  __F T modf##name(T x, T* whole) {                                                  \
    return *whole = trunc(x), copysign(__builtin_isinf(x) ? T(0) : x - *whole, x);   \
  }
__OTHERS(float, f, f) __OTHERS(float, , f) __OTHERS(double, , )

// Functions that C lacks, or that the host's library is not asked for. Each works in double.
namespace __simwarp {
__F double sinpi(double x, int quarter_turns = 0) {
  double halves = rint(2 * x), angle = (x - halves / 2) * 3.141592653589793;
  int quadrant = (int(fmod(halves, 4.0)) + quarter_turns) & 3;
  double value = quadrant & 1 ? cos(angle) : sin(angle);
  if (value == 0) return quarter_turns ? 0.0 : copysign(0.0, x);
  return quadrant & 2 ? -value : value;
}
__F double erfcx(double x) {
  double square = x * x, step = 0.5 / square, term = 1, sum = 1;
  if (!(x > 25)) return x < -27 ? __builtin_inf() : exp(square) * (1 + fma(x, x, -square)) * erfc(x);
  for (int n = 1; n < 8; n++) sum += term *= (1 - 2 * n) * step;
  return sum / x * 0.5641895835477563;
}
// Newton's method on the logarithm of erfc, which is concave.
__F double erfcinv(double y) {
  double tail = y > 1 ? 2 - y : y, x = sqrt(-log(tail));
  for (int n = 0; n < 7 && tail > 0; n++)
    x += (log(erfcx(x)) - x * x - log(tail)) * erfcx(x) * 0.886226925452758;
  for (int n = 0; n < 2 && tail > 0.5; n++) x -= (erf(x) - (1 - tail)) * exp(x * x) * 0.886226925452758;
  return tail == 1 ? 0 : y > 1 ? -x : x;
}
__F double erfinv(double y) {
  if (!(fabs(y) < 0.5)) return copysign(erfcinv(1 - fabs(y)), y);
  double x = y * 0.886226925452758;
  for (int n = 0; n < 5; n++) x -= (erf(x) - y) * exp(x * x) * 0.886226925452758;
  return x;
}
__F double cospi(double x) { return sinpi(x, 1); }
__F double normcdf(double x) { return erfc(x * -0.7071067811865476) / 2; }
__F double normcdfinv(double y) { return erfcinv(2 * y) * -1.4142135623730951; }
__F int ilogb(double x) { return x != x || x == 0 ? -2147483647 - 1 : fmin(logb(x), 2147483647.0); }
}  // namespace __simwarp
#define __OWN(name) __OF_ONE(float, double, name, __simwarp::name, __simwarp::name)
__OWN(sinpi) __OWN(cospi) __OWN(erfcx) __OWN(erfinv) __OWN(erfcinv) __OWN(normcdf) __OWN(normcdfinv)
__OF_ONE(int, int, ilogb, __simwarp::ilogb, __simwarp::ilogb)
#undef __OWN
#define __MORE(T, f)                                                                         \
  __F void sincospi##f(T x, T* s, T* c) { *s = sinpi(x), *c = cospi(x); }                    \
  __F T nan##f(const char*) { return __builtin_nan##f(""); }                                 \
  __F T powi##f(T x, int n) { return pow(double(x), double(n)); }                            \
  __F T scalbln##f(T x, long n) { return ldexp(x, int(n < -9999 ? -9999 : n > 9999 ? 9999 : n)); } \
  __F T rhypot##f(T x, T y) { return 1 / hypot(double(x), double(y)); }                      \
  __F T norm3d##f(T x, T y, T z) { return hypot(hypot(double(x), double(y)), double(z)); }   \
  __F T norm4d##f(T x, T y, T z, T w) { return hypot(norm3d(x, y, z), double(w)); }          \
  __F T rnorm3d##f(T x, T y, T z) { return 1 / norm3d(x, y, z); }                            \
  __F T rnorm4d##f(T x, T y, T z, T w) { return 1 / norm4d(x, y, z, w); }
__MORE(double, ) __MORE(float, f)
#undef __MORE

#define __CLASSES(T)                                          \
  __F bool isnan(T x) { return __builtin_isnan(x); }          \
  __F bool isinf(T x) { return __builtin_isinf(x); }          \
  __F bool isfinite(T x) { return __builtin_isfinite(x); }    \
  __F bool isnormal(T x) { return __builtin_isnormal(x); }    \
  __F bool signbit(T x) { return __builtin_signbit(x); }      \
  __F T abs(T x) { return fabs(x); }                          \
  static __SIMWARP_BOTH T min(T x, T y) { return __builtin_elementwise_minnum(x, y); } \
  static __SIMWARP_BOTH T max(T x, T y) { return __builtin_elementwise_maxnum(x, y); }
__CLASSES(float) __CLASSES(double)
__F float pow(float x, int n) { return pow(double(x), double(n)); }

__F int abs(int x) { return x < 0 ? 0u - x : x; }
__F long abs(long x) { return x < 0 ? 0ul - x : x; }
__F long long abs(long long x) { return abs(long(x)); }
__F long labs(long x) { return abs(x); }
__F long long llabs(long long x) { return abs(x); }

#define __EXTREMES(R, A, B)                                              \
  static __SIMWARP_BOTH R min(A x, B y) { return (R)x < (R)y ? x : y; }  \
  static __SIMWARP_BOTH R max(A x, B y) { return (R)x > (R)y ? x : y; }
#define __OF_INTEGERS(T)                                                       \
  __EXTREMES(T, T, T) __EXTREMES(unsigned T, unsigned T, unsigned T)           \
  __EXTREMES(unsigned T, T, unsigned T) __EXTREMES(unsigned T, unsigned T, T)
__OF_INTEGERS(int) __OF_INTEGERS(long) __OF_INTEGERS(long long)
__F double min(float x, double y) { return fmin(x, y); }
__F double min(double x, float y) { return fmin(x, y); }
__F double max(float x, double y) { return fmax(x, y); }
__F double max(double x, float y) { return fmax(x, y); }
__F unsigned umin(unsigned x, unsigned y) { return min(x, y); }
__F unsigned umax(unsigned x, unsigned y) { return max(x, y); }

__F float __expf(float x) { return __builtin_amdgcn_exp2f(0x1.715476p+0f * x); }
__F float __exp10f(float x) { return __builtin_amdgcn_exp2f(0x1.a934f0p+1f * x); }
__F float __log2f(float x) { return __builtin_amdgcn_logf(x); }
__F float __logf(float x) { return logf(x); }
__F float __log10f(float x) { return log10f(x); }
__F float __sinf(float x) { return __builtin_sinf(x); }
__F float __cosf(float x) { return __builtin_cosf(x); }
__F float __tanf(float x) { return __sinf(x) / __cosf(x); }
__F void __sincosf(float x, float* s, float* c) { *s = __sinf(x), *c = __cosf(x); }
__F float __powf(float x, float y) { return powf(x, y); }
__F float __fdividef(float x, float y) { return x / y; }
__F float fdividef(float x, float y) { return x / y; }
__F float __saturatef(float x) { return x < 0 ? 0 : x > 1 ? 1 : x; }
__F float __frsqrt_rn(float x) { return rsqrtf(x); }

// As in AMD's headers these are the plain operators, so a product may still be fused with a sum.
#define __NEAREST(T, f)                                   \
  __F T __##f##add_rn(T x, T y) { return x + y; }         \
  __F T __##f##sub_rn(T x, T y) { return x - y; }         \
  __F T __##f##mul_rn(T x, T y) { return x * y; }         \
  __F T __##f##div_rn(T x, T y) { return x / y; }         \
  __F T __##f##rcp_rn(T x) { return 1 / x; }              \
  __F T __##f##sqrt_rn(T x) { return sqrt(x); }
__NEAREST(float, f) __NEAREST(double, d)
__F float __fmaf_rn(float x, float y, float z) { return fma(x, y, z); }
__F double __fma_rn(double x, double y, double z) { return fma(x, y, z); }

#undef __F
#undef __OF_ONE
#undef __OF_TWO
#undef __LIBRARY
#undef __LIBRARY_1
#undef __LIBRARY_2
#undef __BUILTIN_1
#undef __BUILTIN_2
#undef __EITHER
#undef __OTHERS
#undef __CLASSES
#undef __EXTREMES
#undef __OF_INTEGERS
#undef __NEAREST
