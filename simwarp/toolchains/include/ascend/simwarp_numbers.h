// 16-bit floats and their pairs, constants, and the functions that HIP spells otherwise or lacks.
#pragma once

using half = _Float16;
using bfloat16_t = __bf16;
struct alignas(4) half2 { half x, y; };
struct alignas(4) bfloat16x2_t { bfloat16_t x, y; };

#define __F __SIMWARP_DEVICE
#define __ARITHMETIC(T, T2, o, name)                                    \
  __F T name(T a, T b) { return a o b; }                                \
  __F T2 name##x2(T2 a, T2 b) { return {T(a.x o b.x), T(a.y o b.y)}; }  \
  __F T2 operator o(T2 a, T2 b) { return name##x2(a, b); }              \
  __F T2& operator o##=(T2& a, T2 b) { return a = a o b; }
#define __TEST(T, T2, name, holds)                                                          \
  __F bool __h##name(T a, T b) { return holds; }                                            \
  __F T2 __h##name##x2(T2 a, T2 b) { return {T(__h##name(a.x, b.x)), T(__h##name(a.y, b.y))}; } \
  __F bool __hb##name##x2(T2 a, T2 b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); } \
  __F unsigned __h##name##x2_mask(T2 a, T2 b) { return 0xFFFFu * __h##name(a.x, b.x) + 0xFFFF0000u * __h##name(a.y, b.y); }
#define __COMPARISON(T, T2, o, name) \
  __TEST(T, T2, name, a == a && b == b && a o b) __TEST(T, T2, name##u, a != a || b != b || a o b)
#define __THROUGH_FLOAT(T, T2, name, value)                 \
  __F T h##name(T a) { float x = a; return value; }         \
  __F T2 h2##name(T2 a) { return {h##name(a.x), h##name(a.y)}; }
#define __LIBRARY(T, T2, name) __THROUGH_FLOAT(T, T2, name, name##f(x))
#define __OF_BOTH(T2, name) __F T2 name##x2(T2 a, T2 b) { return {name(a.x, b.x), name(a.y, b.y)}; }
#define __FLOATS(T, T2, word)                                                                     \
  __ARITHMETIC(T, T2, +, __hadd) __ARITHMETIC(T, T2, -, __hsub)                                   \
  __ARITHMETIC(T, T2, *, __hmul) __ARITHMETIC(T, T2, /, __hdiv)                                   \
  __COMPARISON(T, T2, ==, eq) __COMPARISON(T, T2, !=, ne) __COMPARISON(T, T2, <, lt)              \
  __COMPARISON(T, T2, <=, le) __COMPARISON(T, T2, >, gt) __COMPARISON(T, T2, >=, ge)              \
  __LIBRARY(T, T2, sqrt) __LIBRARY(T, T2, rsqrt) __LIBRARY(T, T2, exp) __LIBRARY(T, T2, exp2)     \
  __LIBRARY(T, T2, exp10) __LIBRARY(T, T2, log) __LIBRARY(T, T2, log2) __LIBRARY(T, T2, log10)    \
  __LIBRARY(T, T2, sin) __LIBRARY(T, T2, cos) __LIBRARY(T, T2, tanh) __LIBRARY(T, T2, floor)      \
  __LIBRARY(T, T2, ceil) __LIBRARY(T, T2, trunc) __LIBRARY(T, T2, rint) __THROUGH_FLOAT(T, T2, rcp, 1 / x) \
  __F bool __hisnan(T a) { return a != a; }                                                       \
  __F bool __hisinf(T a) { return isinf(float(a)); }                                              \
  __F T __hneg(T a) { return -a; }                                                                \
  __F T __habs(T a) { return __builtin_elementwise_abs(a); }                                      \
  __F T __hmin(T a, T b) { return fminf(a, b); }                                                  \
  __F T __hmax(T a, T b) { return fmaxf(a, b); }                                                  \
  __F T __hfma(T a, T b, T c) { return __builtin_elementwise_fma(a, b, c); }                      \
  __OF_BOTH(T2, __hmin) __OF_BOTH(T2, __hmax)                                                     \
  __F T2 __hnegx2(T2 a) { return {__hneg(a.x), __hneg(a.y)}; }                                    \
  __F T2 __habsx2(T2 a) { return {__habs(a.x), __habs(a.y)}; }                                    \
  __F T2 __hfmax2(T2 a, T2 b, T2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }    \
  __F T2 operator-(T2 a) { return __hnegx2(a); }                                                  \
  __F T __float2##word(float x) { return x; }                                                     \
  __F T __float2##word##_rn(float x) { return x; }                                                \
  __F T __int2##word##_rn(int x) { return x; }                                                    \
  __F T __uint2##word##_rn(unsigned x) { return x; }                                              \
  __F T __ushort_as_##word(unsigned short x) { return __builtin_bit_cast(T, x); }                 \
  __F float __##word##2float(T x) { return x; }                                                   \
  __F int __##word##2int_rn(T x) { return rintf(x); }                                             \
  __F int __##word##2int_rz(T x) { return x; }                                                    \
  __F T2 make_##word##2(T x, T y) { return {x, y}; }                                              \
  __F T2 __halves2##word##2(T x, T y) { return {x, y}; }                                          \
  __F T2 __floats2##word##2_rn(float x, float y) { return {T(x), T(y)}; }                         \
  __F T2 __float22##word##2_rn(float2 a) { return {T(a.x), T(a.y)}; }                             \
  __F float2 __##word##22float2(T2 a) { return {float(a.x), float(a.y)}; }                        \
  __F T __low2##word(T2 a) { return a.x; }                                                        \
  __F T __high2##word(T2 a) { return a.y; }                                                       \
  __F float __low2float(T2 a) { return a.x; }                                                     \
  __F float __high2float(T2 a) { return a.y; }                                                    \
  __F T2 __lowhigh2highlow(T2 a) { return {a.y, a.x}; }
__FLOATS(half, half2, half) __FLOATS(bfloat16_t, bfloat16x2_t, bfloat16)
#undef __FLOATS
#undef __OF_BOTH
#undef __LIBRARY
#undef __THROUGH_FLOAT
#undef __COMPARISON
#undef __TEST
#undef __ARITHMETIC

// Where HIP has `__popcll` and its kin, Ascend C has overloads.
template <class T, class R> using __simwarp_if_64_bits = typename __simwarp::only_if<__is_integral(T) && sizeof(T) == 8, R>::type;
template <class T> __F __simwarp_if_64_bits<T, int> __popc(T x) { return __popcll(x); }
template <class T> __F __simwarp_if_64_bits<T, int> __clz(T x) { return __clzll(x); }
template <class T> __F __simwarp_if_64_bits<T, int> __ffs(T x) { return __ffsll(x); }
template <class T> __F __simwarp_if_64_bits<T, T> __brev(T x) { return __brevll(x); }
__F long long __mul_i32toi64(int x, int y) { return (long long)x * y; }
__F unsigned long long __mul_i32toi64(unsigned x, unsigned y) { return (unsigned long long)x * y; }
__F long long llmin(long long x, long long y) { return min(x, y); }
__F long long llmax(long long x, long long y) { return max(x, y); }
__F unsigned long long ullmin(unsigned long long x, unsigned long long y) { return min(x, y); }
__F unsigned long long ullmax(unsigned long long x, unsigned long long y) { return max(x, y); }
#undef __F

#define ASCRT_INF_F __builtin_inff()
#define ASCRT_NAN_F __builtin_nanf("")
#define ASCRT_MIN_DENORM_F __FLT_DENORM_MIN__
#define ASCRT_MAX_NORMAL_F __FLT_MAX__
#define ASCRT_NORM_HUGE_F __FLT_MAX__
#define ASCRT_NEG_ZERO_F (-0.0f)
#define ASCRT_ZERO_F 0.0f
#define ASCRT_ONE_F 1.0f
#define ASCRT_THIRD_F 0.333333333f
#define ASCRT_SQRT_HALF_F 0.707106781f
#define ASCRT_SQRT_TWO_F 1.414213562f
#define ASCRT_PI_F 3.141592654f
#define ASCRT_PIO2_F 1.570796327f
#define ASCRT_PIO4_F 0.785398163f
#define ASCRT_3PIO4_F 2.356194490f
#define ASCRT_2_OVER_PI_F 0.636619772f
#define ASCRT_SQRT_2_OVER_PI_F 0.797884561f
#define ASCRT_L2E_F 1.442695041f
#define ASCRT_L2T_F 3.321928095f
#define ASCRT_LG2_F 0.301029996f
#define ASCRT_LGE_F 0.434294482f
#define ASCRT_LN2_F 0.693147181f
#define ASCRT_LNT_F 2.302585093f
#define ASCRT_LNPI_F 1.144729886f
#define ASCRT_MIN_VAL_S INT32_MIN
#define ASCRT_MAX_VAL_S INT32_MAX
#define ASCRT_INF_FP16 half(ASCRT_INF_F)
#define ASCRT_NAN_FP16 half(ASCRT_NAN_F)
#define ASCRT_MIN_DENORM_FP16 half(0x1p-24f)
#define ASCRT_MAX_NORMAL_FP16 half(65504)
#define ASCRT_NEG_ZERO_FP16 half(-0.0f)
#define ASCRT_ZERO_FP16 half(0)
#define ASCRT_ONE_FP16 half(1)
#define ASCRT_INF_BF16 bfloat16_t(ASCRT_INF_F)
#define ASCRT_NAN_BF16 bfloat16_t(ASCRT_NAN_F)
#define ASCRT_MIN_DENORM_BF16 bfloat16_t(0x1p-133f)
#define ASCRT_MAX_NORMAL_BF16 bfloat16_t(0x1.fep127f)
#define ASCRT_NEG_ZERO_BF16 bfloat16_t(-0.0f)
#define ASCRT_ZERO_BF16 bfloat16_t(0)
#define ASCRT_ONE_BF16 bfloat16_t(1)
