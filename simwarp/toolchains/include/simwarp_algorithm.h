// The part of <algorithm> that kernels use.
// Template parameters have reserved names, since the user's macros come before this header.
#pragma once

namespace std {
template <class _Tp>
__device__ constexpr const _Tp& min(const _Tp& a, const _Tp& b) { return b < a ? b : a; }
template <class _Tp>
__device__ constexpr const _Tp& max(const _Tp& a, const _Tp& b) { return a < b ? b : a; }
template <class _Tp>
__device__ constexpr const _Tp& clamp(const _Tp& value, const _Tp& low, const _Tp& high) {
  return value < low ? low : high < value ? high : value;
}
}  // namespace std
