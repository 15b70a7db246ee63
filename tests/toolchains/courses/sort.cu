#include <stdlib.h>
#include <stdio.h>
#include <time.h>
#include <algorithm>
#include <thrust/device_vector.h>
#include <thrust/sort.h>

#define THREADS 64
typedef struct { float key; int index; } Item;
float* host_values;
int verbose = 0;

void print_elapsed(clock_t start, clock_t stop) {
  printf("Elapsed: %.3fs\n", ((double)(stop - start)) / CLOCKS_PER_SEC);
}
float random_float() { return (float)rand() / (float)RAND_MAX; }
void bitonic_sort(float* values);

template <typename T> __device__ inline void swap(T& a, T& b) { T t = a; a = b; b = t; }

__global__ void bitonic(Item* items) {
  __shared__ Item s[THREADS];
  const unsigned t = threadIdx.x;
  s[t] = items[t];
  __syncthreads();
  for (unsigned k = 2; k <= THREADS; k *= 2)
    for (unsigned j = k / 2; j > 0; j /= 2) {
      unsigned other = t ^ j;
      if (other > t && (s[t].key > s[other].key) == ((t & k) == 0)) swap(s[t], s[other]);
      __syncthreads();
    }
  items[t] = s[t];
}

__global__ void histogram(const unsigned char* text, long size, unsigned int* bins) {
  __shared__ unsigned int mine[256];
  mine[threadIdx.x] = 0;
  __syncthreads();
  for (long i = threadIdx.x + blockIdx.x * blockDim.x; i < size; i += blockDim.x * gridDim.x)
    atomicAdd(&mine[text[i]], 1);
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], mine[threadIdx.x]);
}

void bitonic_sort(float* values) {
  thrust::device_vector<float> d(values, values + THREADS);
  thrust::sort(d.begin(), d.end());
}

int main(void) {
  srand(time(NULL));
  dim3 blocks(1, 1), threads(THREADS, 1);
  bitonic<<<blocks, threads>>>(nullptr);
}
