#include <bits/stdc++.h>
#include <cuComplex.h>
#include <math_constants.h>
#include <cublas_v2.h>
#include <helper_cuda.h>
using namespace std;

const float SOFTENING = 1e-2f;
const int RADIUS = 2;
__constant__ float taps[2 * RADIUS + 1];
std::mt19937 generator(42);

struct Vec {
  float x, y, z;
  __host__ __device__ Vec operator-(Vec o) const { return {x - o.x, y - o.y, z - o.z}; }
  __host__ __device__ float dot(Vec o) const { return x * o.x + y * o.y + z * o.z; }
  friend ostream& operator<<(ostream& out, Vec v) { return out << v.x << ' ' << v.y; }
  void print() const { cout << *this << endl; }
};

__global__ void potential(const Vec* p, float* out, int n) {
  int i = blockDim.x * blockIdx.x + threadIdx.x;
  float sum = 0;
  for (int j = 0; j < n; j++) sum += rsqrtf((p[j] - p[i]).dot(p[j] - p[i]) + SOFTENING);
  out[i] = sum;
}

__global__ void convolve(const float* in, float* out, int n) {
  int i = blockDim.x * blockIdx.x + threadIdx.x;
  float sum = 0;
  for (int k = -RADIUS; k <= RADIUS; k++) sum += taps[k + RADIUS] * in[min(max(i + k, 0), n - 1)];
  out[i] = sum;
}

__global__ void dft(const cuDoubleComplex* in, cuDoubleComplex* out) {
  cuDoubleComplex sum = make_cuDoubleComplex(0, 0);
  for (int t = 0; t < blockDim.x; t++) {
    double s, c;
    sincos(-2 * CUDART_PI * t * threadIdx.x / blockDim.x, &s, &c);
    sum = cuCadd(sum, cuCmul(in[t], make_cuDoubleComplex(c, s)));
  }
  out[threadIdx.x] = sum;
}

__device__ uint32_t pcg(uint64_t& state) {
  uint64_t old = state;
  state = old * 6364136223846793005ULL + 1442695040888963407ULL;
  uint32_t x = ((old >> 18u) ^ old) >> 27u, turn = old >> 59u;
  return (x >> turn) | (x << ((-turn) & 31));
}

__global__ void draw(uint32_t* out, int each) {
  uint64_t state = threadIdx.x;
  for (int i = 0; i < each; i++) out[threadIdx.x] = pcg(state);
}

int main() {
  auto start = chrono::steady_clock::now();
  cublasHandle_t handle;
  checkCudaErrors(cudaMemcpyToSymbol(taps, &start, 4));
}
