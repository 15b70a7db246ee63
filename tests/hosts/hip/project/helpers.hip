#include "kernels.h"

static __device__ int offset() { return 0; }

__device__ int scaled(const int* x, int i) {
  return x[i] * factor + offset();  // FAULT out-of-bounds
}
