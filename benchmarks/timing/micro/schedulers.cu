// How the warps of one scheduler share it: the cycle at which each ends the same work, as JSON.
// If a scheduler always took the same warp first, they would end one after another.
//
//     nvcc -arch=sm_90 -std=c++17 schedulers.cu -o schedulers && ./schedulers > schedulers.json
#include <cstdio>

#define EACH(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)
enum Work { LoadedProducts, Integers, Chain };

__device__ int ends[32];
__device__ float sink;

template <Work What> __global__ void __launch_bounds__(512) share(int rounds) {
  __shared__ float4 tile[512];
  for (int i = threadIdx.x; i < 512; i += blockDim.x) tile[i] = {1, 2, 3, 4};
  float sum[8][8] = {}, x[8], y[8];
  unsigned bits[8];
  EACH(i, 8) x[i] = sink + i, y[i] = sink - i, bits[i] = threadIdx.x + i;
#pragma unroll 1
  for (int pass = 0; pass < 2; pass++) {  // the first warms the instruction cache
    __syncthreads();
    int start = clock();
#pragma unroll 1
    for (int n = 0; n < rounds; n++) EACH(step, 4) {
      if (What == LoadedProducts) EACH(i, 2) {
        float4 a = tile[(n * 16 + step * 4 + i) % 256 + threadIdx.x / 16], b = tile[(n * 16 + step * 4 + i + 2) % 256 + threadIdx.x % 32 / 2];
        x[4 * i] = a.x, x[4 * i + 1] = a.y, x[4 * i + 2] = a.z, x[4 * i + 3] = a.w;
        y[4 * i] = b.x, y[4 * i + 1] = b.y, y[4 * i + 2] = b.z, y[4 * i + 3] = b.w;
      }
      EACH(i, 8) EACH(j, 8) {
        if (What == Integers) bits[j] = __funnelshift_l(bits[j], bits[j], rounds);
        else if (What == Chain) sum[0][j % 2] = sum[0][j % 2] * x[0] + y[0];
        else sum[i][j] += x[i] * y[j];
      }
    }
    int end = clock();
    if (threadIdx.x % 32 == 0) ends[threadIdx.x / 32] = end - start;
  }
  float total = 0;
  EACH(i, 8) EACH(j, 8) total += sum[i][j] + bits[j];
  if (total == -1) sink = total;
}

template <Work What> void print(const char* name, const char* after = ",") {
  for (int warps = 1; warps <= 4; warps *= 2) {
    share<What><<<1, 128 * warps>>>(8);
    int cycles[32];
    cudaMemcpyFromSymbol(cycles, ends, sizeof cycles);
    printf(" \"%s.%d\": [", name, warps);
    for (int w = 0; w < warps; w++) printf("%s%d", w ? ", " : "", cycles[4 * w]);
    printf("]%s\n", warps < 4 ? "," : after);
  }
}

int main() {
  puts("{");
  print<LoadedProducts>("loaded_products");
  print<Integers>("integers"), print<Chain>("chain", "");
  puts("}");
}
