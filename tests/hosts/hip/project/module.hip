#include <hip/hip_runtime.h>

extern "C" __global__ void add(int* x, int n) { x[threadIdx.x] += n; }
