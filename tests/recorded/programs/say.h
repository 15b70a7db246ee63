// Prints a call and its status.
#pragma once
#include <cuda_runtime.h>

#include <cstdio>

#define SAY(...) printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(__VA_ARGS__))
#define SHOW(...) printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))
