// What nvcc's users take for granted, and NVRTC leaves out. Comes before every source.
#pragma once
#pragma nv_diag_suppress 47  // libcu++ defines some of these macros again

#define INFINITY (__builtin_bit_cast(float, 0x7f800000))
#define NAN (__builtin_bit_cast(float, 0x7fc00000))
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

#define FLT_RADIX 2
#define FLT_MANT_DIG 24
#define FLT_DIG 6
#define FLT_MIN_EXP (-125)
#define FLT_MAX_EXP 128
#define FLT_MIN 0x1p-126f
#define FLT_TRUE_MIN 0x1p-149f
#define FLT_MAX 0x1.fffffep127f
#define MAXFLOAT FLT_MAX
#define FLT_EPSILON 0x1p-23f
#define DBL_MANT_DIG 53
#define DBL_DIG 15
#define DBL_MIN_EXP (-1021)
#define DBL_MAX_EXP 1024
#define DBL_MIN 0x1p-1022
#define DBL_TRUE_MIN 0x1p-1074
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_EPSILON 0x1p-52

#define CHAR_BIT 8
#define CHAR_MIN (-128)
#define CHAR_MAX 127
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define SHRT_MIN (-SHRT_MAX - 1)
#define SHRT_MAX 0x7fff
#define USHRT_MAX 0xffff
#define INT_MIN (-INT_MAX - 1)
#define INT_MAX 0x7fffffff
#define UINT_MAX 0xffffffff
#define LONG_MIN (-LONG_MAX - 1)
#define LONG_MAX ((long)(ULONG_MAX >> 1))
#define ULONG_MAX (~0UL)
#define LLONG_MIN (-LLONG_MAX - 1)
#define LLONG_MAX 0x7fffffffffffffffLL
#define ULLONG_MAX 0xffffffffffffffffULL
#define RAND_MAX 0x7fffffff
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1

#ifndef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
#endif

extern "C" __device__ void* alloca(size_t size);

typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef long ssize_t;

namespace std {
using ::size_t; using ::ptrdiff_t;
using nullptr_t = decltype(nullptr);
using ::printf; using ::malloc; using ::free; using ::memcpy; using ::memset;
using ::abs; using ::isfinite; using ::isinf; using ::isnan; using ::signbit;
#define SIMWARP_F(name) using ::name; using ::name##f;
SIMWARP_F(acos) SIMWARP_F(acosh) SIMWARP_F(asin) SIMWARP_F(asinh) SIMWARP_F(atan) SIMWARP_F(atan2)
SIMWARP_F(atanh) SIMWARP_F(cbrt) SIMWARP_F(ceil) SIMWARP_F(copysign) SIMWARP_F(cos) SIMWARP_F(cosh)
SIMWARP_F(erf) SIMWARP_F(erfc) SIMWARP_F(exp) SIMWARP_F(exp2) SIMWARP_F(expm1) SIMWARP_F(fabs)
SIMWARP_F(fdim) SIMWARP_F(floor) SIMWARP_F(fma) SIMWARP_F(fmax) SIMWARP_F(fmin) SIMWARP_F(fmod)
SIMWARP_F(frexp) SIMWARP_F(hypot) SIMWARP_F(ilogb) SIMWARP_F(ldexp) SIMWARP_F(lgamma)
SIMWARP_F(llrint) SIMWARP_F(llround) SIMWARP_F(log) SIMWARP_F(log10) SIMWARP_F(log1p)
SIMWARP_F(log2) SIMWARP_F(logb) SIMWARP_F(lrint) SIMWARP_F(lround) SIMWARP_F(modf)
SIMWARP_F(nearbyint) SIMWARP_F(nextafter) SIMWARP_F(pow) SIMWARP_F(remainder) SIMWARP_F(remquo)
SIMWARP_F(rint) SIMWARP_F(round) SIMWARP_F(scalbn) SIMWARP_F(sin) SIMWARP_F(sinh) SIMWARP_F(sqrt)
SIMWARP_F(tan) SIMWARP_F(tanh) SIMWARP_F(tgamma) SIMWARP_F(trunc)
#undef SIMWARP_F
}  // namespace std
