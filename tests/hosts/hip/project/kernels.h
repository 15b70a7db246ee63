#include <hip/hip_runtime.h>

#include <vector>

__device__ int scaled(const int* x, int i);
extern __device__ int factor;
void scale(const std::vector<int>& x, int* out, int by, int extra);
