#include "both.h"

__device__ int table[2] = {10, 20};
static __device__ int own = 7;
static __device__ __noinline__ int step(int x) { return x * own; }
__device__ int (*theirs)(int) = step;

__device__ int from_two(const int* x, int i) {
  int dropped = x[i];  // in the other file
  return count<int>();
}

extern "C" __global__ void child() {}
extern "C" __global__ void parent(int* x, int i) { child<<<1, 1>>>(); }
