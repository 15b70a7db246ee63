#ifndef COMMON_H
#define COMMON_H
#include <cuda_runtime.h>
#include <device_launch_parameters.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <iostream>
#include <vector>

#define CHECK(call) check((call), #call, __FILE__, __LINE__)
#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))

inline void check(cudaError_t status, const char* call, const char* file, int line) {
  if (status != cudaSuccess) {
    std::cerr << file << ":" << line << " " << call << ": " << cudaGetErrorString(status) << "\n";
    exit(EXIT_FAILURE);
  }
}

inline double seconds() {
  struct timeval now;
  gettimeofday(&now, NULL);
  return now.tv_sec + now.tv_usec * 1e-6;
}

template <class T> T* upload(const std::vector<T>& host) {
  T* device;
  CHECK(cudaMalloc(&device, host.size() * sizeof(T)));
  CHECK(cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
  return device;
}

struct Timer {
  cudaEvent_t begin, end;
  Timer() { cudaEventCreate(&begin); cudaEventCreate(&end); }
  void start() { cudaEventRecord(begin); }
};

__device__ __forceinline__ int global_id() { return blockIdx.x * blockDim.x + threadIdx.x; }
#endif
