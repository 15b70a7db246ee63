// cuRAND's device API, in a kernel, gives the numbers that its host API documents.
#include <cublas_v2.h>
#include <curand.h>
#include <curand_kernel.h>

#include <cstdio>

const int n = 8;

template <typename State>
__global__ void first_of_each_sequence(unsigned* out) {
  State state;
  curand_init(42, threadIdx.x, 0, &state);
  out[threadIdx.x] = curand(&state);
}

__global__ void sobol(unsigned* directions, unsigned* out) {
  curandStateSobol32_t state;
  curand_init(directions, threadIdx.x, &state);
  out[threadIdx.x] = curand(&state);
}

void compare(curandRngType_t kind, unsigned* numbers) {
  curandGenerator_t generator;
  curandCreateGenerator(&generator, kind);
  if (kind != CURAND_RNG_QUASI_SOBOL32) curandSetPseudoRandomGeneratorSeed(generator, 42);
  curandGenerate(generator, numbers + n, n);
  curandDestroyGenerator(generator);
  cudaDeviceSynchronize();
  printf("%d\n", numbers[1] && numbers[0] == numbers[n] && numbers[1] == numbers[n + 1]);
}

// A replay reads the vector anew, but keeps the scalar that was on the host.
void replay(float* x) {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  cublasHandle_t handle;
  cudaStreamCreate(&stream);
  cublasCreate(&handle);
  cublasSetStream(handle, stream);
  float factor = 3;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cublasSscal(handle, 1, &factor, x, 1);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&ready, graph);
  *x = factor = 2;
  for (int i = 0; i < 2; i++) cudaGraphLaunch(ready, stream);
  cudaStreamSynchronize(stream);
  printf("%g\n", *x);
}

int main() {
  unsigned *numbers, *directions;
  cudaMallocManaged(&numbers, 2 * n * sizeof(unsigned));
  first_of_each_sequence<curandStateXORWOW_t><<<1, n>>>(numbers);
  compare(CURAND_RNG_PSEUDO_XORWOW, numbers);
  first_of_each_sequence<curandStateMRG32k3a_t><<<1, n>>>(numbers);
  compare(CURAND_RNG_PSEUDO_MRG32K3A, numbers);
  curandDirectionVectors32_t* table;
  curandGetDirectionVectors32(&table, CURAND_DIRECTION_VECTORS_32_JOEKUO6);
  cudaMalloc(&directions, sizeof *table);
  cudaMemcpy(directions, table, sizeof *table, cudaMemcpyHostToDevice);
  sobol<<<1, n>>>(directions, numbers);
  compare(CURAND_RNG_QUASI_SOBOL32, numbers);
  replay((float*)numbers);
}
