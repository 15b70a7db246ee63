#include "both.h"

extern __device__ int table[];
extern __device__ int (*theirs)(int);
__device__ int from_two(const int* x, int i);

static __device__ int own = 5;
static __device__ __noinline__ int step(int x) { return x + own; }
__device__ int (*ours)(int) = step;
__constant__ int never_set, zero = 0;

extern "C" __global__ void across(int* x, int i) {
  x[0] = from_two(x, i);
  x[1] = count<int>();
  x[2] = ours(table[1]);
  x[3] = theirs(table[1]);
}

struct Span { int size; int* data; };
extern "C" __global__ void in_struct(Span span) {
  int dropped = span.data[span.size];  // past the end
}

extern "C" __global__ void constants(int* x, int i) { x[0] = i ? never_set : zero; }

extern "C" __global__ void unset(float* x, int i) {
  float sum;
  sum += x[i];  // before it is set
  x[0] = sum;
}
