// <stdint.h>, with the types that libcu++ chooses under NVRTC, so that both can be included.
#pragma once

#define SIMWARP_INTEGERS(prefix, sign)                                                \
  typedef sign char prefix##8_t, prefix##_least8_t, prefix##_fast8_t;                 \
  typedef sign short prefix##16_t, prefix##_least16_t, prefix##_fast16_t;             \
  typedef sign int prefix##32_t, prefix##_least32_t, prefix##_fast32_t;               \
  typedef sign long long prefix##64_t, prefix##_least64_t, prefix##_fast64_t,         \
      prefix##ptr_t, prefix##max_t;
SIMWARP_INTEGERS(int, signed)
SIMWARP_INTEGERS(uint, unsigned)
namespace std {
SIMWARP_INTEGERS(int, signed)
SIMWARP_INTEGERS(uint, unsigned)
}  // namespace std
#undef SIMWARP_INTEGERS

#define INT8_MIN SCHAR_MIN
#define INT16_MIN SHRT_MIN
#define INT32_MIN INT_MIN
#define INT64_MIN LLONG_MIN
#define INT8_MAX SCHAR_MAX
#define INT16_MAX SHRT_MAX
#define INT32_MAX INT_MAX
#define INT64_MAX LLONG_MAX
#define UINT8_MAX UCHAR_MAX
#define UINT16_MAX USHRT_MAX
#define UINT32_MAX UINT_MAX
#define UINT64_MAX ULLONG_MAX
#define SIZE_MAX UINT64_MAX

#define INT8_C(value) value
#define INT16_C(value) value
#define INT32_C(value) value
#define INT64_C(value) value##LL
#define UINT8_C(value) value
#define UINT16_C(value) value
#define UINT32_C(value) value##U
#define UINT64_C(value) value##ULL

#define PRId32 "d"
#define PRIu32 "u"
#define PRIx32 "x"
#define PRId64 "lld"
#define PRIu64 "llu"
#define PRIx64 "llx"
