// Straight-line kernels for one wave. `s` is aligned as the back end chooses.
#include <hip/hip_runtime.h>

#ifdef BY_INDEX
#define AT(stride, offset) s[stride * t + offset]
#else
#define AT(stride, offset) (s + stride * t)[offset]
#endif

// The kernel reads, or writes, the elements `stride * t + offset` for each offset.
#define BOTH(name, T, stride, ...)                                      \
  extern "C" __global__ void read_##name(T* x) {                        \
    __shared__ T s[4096];                                               \
    unsigned t = threadIdx.x, n = 0;                                    \
    s[t] = x[t];                                                        \
    __syncthreads();                                                    \
    constexpr unsigned offsets[] = {__VA_ARGS__};                       \
    T sum = 0;                                                          \
    _Pragma("unroll") for (unsigned offset : offsets) sum += AT(stride, offset) * (T)(n += 3); \
    x[t] = sum;                                                         \
  }                                                                     \
  extern "C" __global__ void write_##name(T* x) {                       \
    __shared__ T s[4096];                                               \
    unsigned t = threadIdx.x, n = 0;                                    \
    constexpr unsigned offsets[] = {__VA_ARGS__};                       \
    T value = x[t];                                                     \
    _Pragma("unroll") for (unsigned offset : offsets) AT(stride, offset) = value * (T)(n += 3); \
    __syncthreads();                                                    \
    x[t] = s[t];                                                        \
  }

BOTH(two_aligned, float, 2, 0, 1)
BOTH(two_unaligned, float, 3, 0, 1)
BOTH(three_aligned, float, 4, 0, 1, 2)
BOTH(three_unaligned, float, 3, 0, 1, 2)
BOTH(four_aligned, float, 4, 0, 1, 2, 3)
BOTH(four_backwards, int, 4, 3, 1, 2, 0)
BOTH(four_half_aligned, float, 6, 0, 1, 2, 3)
BOTH(four_unaligned, float, 5, 0, 1, 2, 3)
BOTH(four_displaced, float, 8, 1, 2, 3, 4)
BOTH(six, float, 8, 0, 1, 2, 3, 4, 5)
BOTH(eight, float, 8, 0, 1, 2, 3, 4, 5, 6, 7)
BOTH(gaps, float, 8, 0, 2, 4, 7, 5)
BOTH(striped, float, 1, 0, 64, 128, 192)
BOTH(padded_column, float, 1, 0, 65, 130, 195, 260, 325, 390)
BOTH(far_by_64, float, 1, 0, 1024, 2048, 3072)
BOTH(too_far, float, 1, 0, 1001, 2003, 3006)
BOTH(far_then_near, float, 1, 1001, 1100)
BOTH(doubles_aligned, double, 2, 0, 1)
BOTH(doubles_unaligned, double, 3, 0, 1, 2)
BOTH(doubles_striped, double, 1, 0, 64, 200, 300)
BOTH(shorts_two, short, 2, 0, 1)
BOTH(shorts_eight, short, 8, 0, 1, 2, 3, 4, 5, 6, 7)
BOTH(shorts_unaligned, short, 3, 0, 1)
BOTH(shorts_striped, short, 1, 0, 64)
BOTH(bytes_four, char, 4, 0, 1, 2, 3)
