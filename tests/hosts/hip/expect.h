// A program prints "passed" and the number of its tests, or the first that fails.
#pragma once
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

static int passed;
#define EXPECT(...) ((__VA_ARGS__) ? (void)passed++ : (printf("line %d: %s\n", __LINE__, #__VA_ARGS__), exit(3)))
#define OK(...) EXPECT((__VA_ARGS__) == hipSuccess)

template <class T> T* upload(const std::vector<T>& host) {
  T* device;
  OK(hipMalloc(&device, host.size() * sizeof(T)));
  OK(hipMemcpy(device, host.data(), host.size() * sizeof(T), hipMemcpyHostToDevice));
  return device;
}

template <class T> std::vector<T> download(const T* device, size_t n) {
  std::vector<T> host(n);
  OK(hipMemcpyDtoH(host.data(), (hipDeviceptr_t)device, n * sizeof(T)));
  return host;
}
