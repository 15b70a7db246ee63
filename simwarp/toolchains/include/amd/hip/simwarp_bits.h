// Integer intrinsics, and conversions between numbers.
#pragma once

#define __F __SIMWARP_DEVICE
#define __U64 unsigned long long

__F unsigned __popc(unsigned x) { return __builtin_popcount(x); }
__F unsigned __popcll(__U64 x) { return __builtin_popcountll(x); }
__F int __clz(int x) { return __builtin_clzg(unsigned(x), 32); }
__F int __clzll(long long x) { return __builtin_clzg((__U64)x, 64); }
__F unsigned __ffs(int x) { return __builtin_ffs(x); }
__F unsigned __ffsll(long long x) { return __builtin_ffsll(x); }
__F unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
__F __U64 __brevll(__U64 x) { return __builtin_bitreverse64(x); }
__F int __mulhi(int x, int y) { return (long long)x * y >> 32; }
__F unsigned __umulhi(unsigned x, unsigned y) { return (__U64)x * y >> 32; }
__F long long __mul64hi(long long x, long long y) { return (__int128)x * y >> 64; }
__F __U64 __umul64hi(__U64 x, __U64 y) { return (unsigned __int128)x * y >> 64; }
__F int __mul24(int x, int y) { return unsigned(int(unsigned(x) << 8) >> 8) * (int(unsigned(y) << 8) >> 8); }
__F unsigned __umul24(unsigned x, unsigned y) { return (x & 0xFFFFFF) * (y & 0xFFFFFF); }
__F int __hadd(int x, int y) { return ((long long)x + y) >> 1; }
__F int __rhadd(int x, int y) { return ((long long)x + y + 1) >> 1; }
__F unsigned __uhadd(unsigned x, unsigned y) { return ((__U64)x + y) >> 1; }
__F unsigned __urhadd(unsigned x, unsigned y) { return ((__U64)x + y + 1) >> 1; }
__F unsigned __sad(int x, int y, unsigned z) { return unsigned(max(x, y)) - min(x, y) + z; }
__F unsigned __usad(unsigned x, unsigned y, unsigned z) { return max(x, y) - min(x, y) + z; }

__F __U64 __simwarp_joined(unsigned low, unsigned high) { return (__U64)high << 32 | low; }
__F unsigned __funnelshift_l(unsigned low, unsigned high, unsigned n) { return __simwarp_joined(low, high) << (n & 31) >> 32; }
__F unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned n) { return __simwarp_joined(low, high) << min(n, 32u) >> 32; }
__F unsigned __funnelshift_r(unsigned low, unsigned high, unsigned n) { return __simwarp_joined(low, high) >> (n & 31); }
__F unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned n) { return __simwarp_joined(low, high) >> min(n, 32u); }
__F unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
  unsigned bytes = 0;
  for (int n = 0; n < 4; n++) bytes |= (__simwarp_joined(x, y) >> 8 * (selector >> 4 * n & 7) & 255) << 8 * n;
  return bytes;
}

__F unsigned __bitextract_u32(unsigned x, unsigned at, unsigned n) { return x >> (at & 31) & ~(~0u << (n & 31)); }
__F __U64 __bitextract_u64(__U64 x, unsigned at, unsigned n) { return x >> (at & 63) & ~(~0ull << (n & 63)); }
__F unsigned __bitinsert_u32(unsigned x, unsigned field, unsigned at, unsigned n) {
  return x ^ (__bitextract_u32(x, at, n) ^ __bitextract_u32(field, 0, n)) << (at & 31);
}
__F __U64 __bitinsert_u64(__U64 x, __U64 field, unsigned at, unsigned n) {
  return x ^ (__bitextract_u64(x, at, n) ^ __bitextract_u64(field, 0, n)) << (at & 63);
}

#define __AS(name, To, From) __F To name(From x) { return __builtin_bit_cast(To, x); }
__AS(__float_as_int, int, float) __AS(__float_as_uint, unsigned, float)
__AS(__int_as_float, float, int) __AS(__uint_as_float, float, unsigned)
__AS(__double_as_longlong, long long, double) __AS(__longlong_as_double, double, long long)
#undef __AS
__F int __double2loint(double x) { return __double_as_longlong(x); }
__F int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
__F double __hiloint2double(int high, int low) { return __longlong_as_double(__simwarp_joined(low, high)); }

#define __TO_WHOLE(name, To, From)                      \
  __F To name##_rn(From x) { return rint(x); }      \
  __F To name##_rz(From x) { return x; }            \
  __F To name##_rd(From x) { return floor(x); }     \
  __F To name##_ru(From x) { return ceil(x); }
#define __TO_WHOLES(T)                                                      \
  __TO_WHOLE(__##T##2int, int, T) __TO_WHOLE(__##T##2uint, unsigned, T)     \
  __TO_WHOLE(__##T##2ll, long long, T) __TO_WHOLE(__##T##2ull, __U64, T)
__TO_WHOLES(float) __TO_WHOLES(double)
#undef __TO_WHOLES
#undef __TO_WHOLE

#define __ROUNDED(name, To, From, types)                                          \
  __F To name##_rn(From x) { return x; }                                      \
  __F To name##_rz(From x) { return __SIMWARP_OP(To, "cvt.rz." types, "v"(x)); }  \
  __F To name##_rd(From x) { return __SIMWARP_OP(To, "cvt.rm." types, "v"(x)); }  \
  __F To name##_ru(From x) { return __SIMWARP_OP(To, "cvt.rp." types, "v"(x)); }
__ROUNDED(__int2float, float, int, "f32.s32") __ROUNDED(__uint2float, float, unsigned, "f32.u32")
__ROUNDED(__ll2float, float, long long, "f32.s64") __ROUNDED(__ull2float, float, __U64, "f32.u64")
__ROUNDED(__ll2double, double, long long, "f64.s64") __ROUNDED(__ull2double, double, __U64, "f64.u64")
__ROUNDED(__double2float, float, double, "f32.f64")
#undef __ROUNDED
__F double __int2double_rn(int x) { return x; }
__F double __uint2double_rn(unsigned x) { return x; }

template <class T> __F T __ldg(const T* at) { return *at; }

#undef __U64
#undef __F
