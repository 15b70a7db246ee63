// A 16-bit float and its pair. The includer names them: __T and __T2 are the types, __RAW holds the
// bits, __NATIVE is the compiler's, and __IN(before, after) makes a function's name around the type's word.

struct __RAW { unsigned short x; };
struct __T {
  __NATIVE data;
  __T() = default;
  __SIMWARP_BOTH constexpr __T(__RAW raw) : data(__builtin_bit_cast(__NATIVE, raw)) {}
  __SIMWARP_BOTH constexpr operator __RAW() const { return __builtin_bit_cast(__RAW, data); }
  template <class A, typename __simwarp::only_if<__is_arithmetic(A) || __is_enum(A), int>::type = 0>
  __SIMWARP_BOTH constexpr __T(A x) : data(static_cast<__NATIVE>(x)) {}
  __SIMWARP_BOTH constexpr operator float() const { return data; }
};
struct alignas(4) __T2 {
  __T x, y;
  __T2() = default;
  __SIMWARP_BOTH constexpr __T2(__T x, __T y) : x(x), y(y) {}
};

#define __F __SIMWARP_BOTH
__F __T __IN(__float2, )(float x) { return x; }
__F __T __IN(__float2, _rn)(float x) { return x; }
__F __T __IN(__double2, )(double x) { return x; }
__F float __IN(__, 2float)(__T x) { return x; }
__F short __IN(__, _as_short)(__T x) { return __builtin_bit_cast(short, x); }
__F unsigned short __IN(__, _as_ushort)(__T x) { return __builtin_bit_cast(unsigned short, x); }
__F __T __IN(__short_as_, )(short x) { return __builtin_bit_cast(__T, x); }
__F __T __IN(__ushort_as_, )(unsigned short x) { return __builtin_bit_cast(__T, x); }
__F __T2 __IN(make_, 2)(__T x, __T y) { return {x, y}; }
__F __T2 __IN(__halves2, 2)(__T x, __T y) { return {x, y}; }
__F __T2 __IN(__floats2, 2_rn)(float x, float y) { return {x, y}; }
__F __T2 __IN(__float2, 2_rn)(float x) { return {x, x}; }
__F __T2 __IN(__float22, 2_rn)(float2 a) { return {a.x, a.y}; }
__F float2 __IN(__, 22float2)(__T2 a) { return {float(a.x), float(a.y)}; }
__F __T __IN(__low2, )(__T2 a) { return a.x; }
__F __T __IN(__high2, )(__T2 a) { return a.y; }
__F __T2 __IN(__lows2, 2)(__T2 a, __T2 b) { return {a.x, b.x}; }
__F __T2 __IN(__highs2, 2)(__T2 a, __T2 b) { return {a.y, b.y}; }
__F __T2 __IN(__low2, 2)(__T2 a) { return {a.x, a.x}; }
__F __T2 __IN(__high2, 2)(__T2 a) { return {a.y, a.y}; }
__F float __low2float(__T2 a) { return a.x; }
__F float __high2float(__T2 a) { return a.y; }
__F __T2 __lowhigh2highlow(__T2 a) { return {a.y, a.x}; }

#define __ARITHMETIC(o, name)                                                    \
  __F __T name(__T a, __T b) { return __NATIVE(a.data o b.data); }               \
  __F __T name##_rn(__T a, __T b) {                                              \
    _Pragma("clang fp contract(off)") return __NATIVE(a.data o b.data);          \
  }                                                                              \
  __F __T2 name##2(__T2 a, __T2 b) { return {name(a.x, b.x), name(a.y, b.y)}; }  \
  __F __T2 name##2_rn(__T2 a, __T2 b) { return {name##_rn(a.x, b.x), name##_rn(a.y, b.y)}; } \
  __F __T operator o(__T a, __T b) { return name(a, b); }                        \
  __F __T2 operator o(__T2 a, __T2 b) { return name##2(a, b); }                  \
  __F __T& operator o##=(__T& a, __T b) { return a = a o b; }                    \
  __F __T2& operator o##=(__T2& a, __T2 b) { return a = a o b; }
__ARITHMETIC(+, __hadd) __ARITHMETIC(-, __hsub) __ARITHMETIC(*, __hmul) __ARITHMETIC(/, __hdiv)
#undef __ARITHMETIC

// Unlike CUDA's, AMD's `__hne` holds for a NaN.
#define __COMPARISON(o, name, both)                                                  \
  __F bool operator o(__T a, __T b) { return a.data o b.data; }                      \
  __F bool name(__T a, __T b) { return a o b; }                                      \
  __F bool name##u(__T a, __T b) { return __builtin_isunordered(a.data, b.data) || a o b; } \
  __F __T2 name##2(__T2 a, __T2 b) { return {name(a.x, b.x), name(a.y, b.y)}; }      \
  __F __T2 name##u2(__T2 a, __T2 b) { return {name##u(a.x, b.x), name##u(a.y, b.y)}; } \
  __F bool both##2(__T2 a, __T2 b) { return name(a.x, b.x) && name(a.y, b.y); }      \
  __F bool both##u2(__T2 a, __T2 b) { return name##u(a.x, b.x) && name##u(a.y, b.y); }
__COMPARISON(==, __heq, __hbeq) __COMPARISON(!=, __hne, __hbne) __COMPARISON(<, __hlt, __hblt)
__COMPARISON(<=, __hle, __hble) __COMPARISON(>, __hgt, __hbgt) __COMPARISON(>=, __hge, __hbge)
#undef __COMPARISON

__F bool __hisnan(__T a) { return a != a; }
__F bool __hisinf(__T a) { return __builtin_isinf(float(a)); }
__F __T __hneg(__T a) { return __NATIVE(-a.data); }
__F __T __habs(__T a) { return __builtin_elementwise_abs(a.data); }
__F __T __hmin(__T a, __T b) { return __builtin_fminf(a, b); }
__F __T __hmax(__T a, __T b) { return __builtin_fmaxf(a, b); }
__F __T __hmin_nan(__T a, __T b) { return __hisnan(a) ? a : __hisnan(b) ? b : __hmin(a, b); }
__F __T __hmax_nan(__T a, __T b) { return __hisnan(a) ? a : __hisnan(b) ? b : __hmax(a, b); }
__F __T __hfma(__T a, __T b, __T c) { return __builtin_elementwise_fma(a.data, b.data, c.data); }
__F __T2 __hneg2(__T2 a) { return {__hneg(a.x), __hneg(a.y)}; }
__F __T2 __habs2(__T2 a) { return {__habs(a.x), __habs(a.y)}; }
__F __T2 __hmin2(__T2 a, __T2 b) { return {__hmin(a.x, b.x), __hmin(a.y, b.y)}; }
__F __T2 __hmax2(__T2 a, __T2 b) { return {__hmax(a.x, b.x), __hmax(a.y, b.y)}; }
__F __T2 __h2div(__T2 a, __T2 b) { return a / b; }
__F __T2 __hfma2(__T2 a, __T2 b, __T2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }
__F __T2 __hisnan2(__T2 a) { return {__hisnan(a.x), __hisnan(a.y)}; }
__F bool operator==(__T2 a, __T2 b) { return __hbeq2(a, b); }
__F bool operator!=(__T2 a, __T2 b) { return !(a == b); }
__F __T& operator++(__T& a) { return a += __T(1); }
__F __T& operator--(__T& a) { return a -= __T(1); }
__F __T operator-(__T a) { return __hneg(a); }
__F __T2 operator-(__T2 a) { return __hneg2(a); }
#undef __F

#define __THROUGH_FLOAT(name, value)                                              \
  __SIMWARP_DEVICE __T h##name(__T a) { float x = a; return value; }              \
  __SIMWARP_DEVICE __T2 h2##name(__T2 a) { return {h##name(a.x), h##name(a.y)}; }
#define __LIBRARY(name) __THROUGH_FLOAT(name, name##f(x))
__LIBRARY(sqrt) __LIBRARY(rsqrt) __LIBRARY(exp) __LIBRARY(exp2) __LIBRARY(exp10) __LIBRARY(log)
__LIBRARY(log2) __LIBRARY(log10) __LIBRARY(sin) __LIBRARY(cos) __LIBRARY(floor) __LIBRARY(ceil)
__LIBRARY(trunc) __LIBRARY(rint) __THROUGH_FLOAT(rcp, 1 / x)
#undef __LIBRARY
#undef __THROUGH_FLOAT

__SIMWARP_DEVICE __T unsafeAtomicAdd(__T* at, __T value) {
  return __hip_atomic_fetch_add(&at->data, value.data, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
__SIMWARP_DEVICE __T2 unsafeAtomicAdd(__T2* at, __T2 value) {
  return {unsafeAtomicAdd(&at->x, value.x), unsafeAtomicAdd(&at->y, value.y)};
}

#undef __T
#undef __T2
#undef __RAW
#undef __NATIVE
#undef __IN
