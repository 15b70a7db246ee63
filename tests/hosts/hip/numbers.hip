// The headers' types and functions, on both sides, beside the system's C++ library.
#include <hip/hip_bf16.h>
#include <hip/hip_bfloat16.h>
#include <hip/hip_complex.h>
#include <hip/hip_fp16.h>
#include <hip/hip_math_constants.h>

#include <complex>
#include <iostream>
#include <limits>
#include <numeric>

#include "expect.h"

using namespace std;

__host__ __device__ void compute(const float* x, float* out) {
  hipComplex z = hipCdivf(hipCmulf(make_hipComplex(x[0], x[1]), {x[1], x[2]}), {x[1], x[2]});
  float4 v = make_float4(x[0], x[1], x[2], 1) * 2.f + make_float4(1, 1, 1, 1);
  complex<float> c = complex<float>(x[0], x[1]) * complex<float>(0, 2) / complex<float>(x[2], 0) + abs(complex<float>(0, x[0])) * complex<float>(0, 1);
  float values[] = {
      hipCrealf(z), hipCabsf(z), v.z, c.imag(), __half2float(__hadd(__float2half(x[3]), __half(1))),
      __bfloat162float(__float2bfloat16(x[3])), __hip_bfloat16(double(x[4]) + 1e-12), float(hip_bfloat16(x[4])),
      max(x[0], x[1]), float(min(3, 4)), std::sqrt(x[1]), std::abs(-x[0]), float(isnan(HIP_NAN_F * x[0])),
      float(pow(x[0], 2)), std::exp(x[0] - 3), float(numeric_limits<short>::max()), floor(HIP_PI_F * x[0])};
  memcpy(out, values, sizeof values);
}
__global__ void on_the_device(const float* x, float* out) { compute(x, out); }

int main() {
  vector<float> x = {3, 4, 2, 2049.5f, 257}, host(17);
  vector<float> expected = {3, 5, 5, 6, 2052, 2048, 258, 256, 4, 3, 2, 3, 1, 9, 1, 32767, 9};
  float* out = upload(host);
  compute(x.data(), host.data());
  on_the_device<<<1, 1>>>(upload(x), out);
  for (int n = 0; n < 17; n++)
    if (host[n] != expected[n] || download(out, 17)[n] != expected[n]) cout << n << ": " << host[n] << " " << download(out, 17)[n] << endl;
  cout << "passed" << endl;
}
