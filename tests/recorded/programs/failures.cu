// What a program sees after each kind of failure. Each runs in a process of its own.
// findings: assertion misaligned out-of-bounds trap use-after-free
#include <sys/wait.h>
#include <unistd.h>

#include <cassert>

#include "say.h"

__global__ void store(int* x) { *x = 1; }
__global__ void insist(int n) { assert(n > 0); }
__global__ void give_up() { __trap(); }
__global__ void greet() { printf("device\n"); }
__device__ int table[8];

void afterwards() {
  int *x, n;
  cudaStream_t stream;
  SAY(cudaDeviceSynchronize());
  SAY(cudaGetLastError());
  SAY(cudaGetLastError());
  SAY(cudaMalloc(&x, 4));
  SAY(cudaGetLastError());
  SAY(cudaStreamCreate(&stream));
  SAY(cudaGetDevice(&n));
  SAY(cudaGetDeviceCount(&n));
  SAY(cudaDeviceGetAttribute(&n, cudaDevAttrWarpSize, 0));
  SAY(cudaSetDevice(0));
  SAY(cudaFree(nullptr));
  SAY(cudaGetLastError());
}

int* fresh() {
  int* x;
  cudaMalloc(&x, 256), cudaMemset(x, 0, 256);
  return x;
}

void copies() {
  int *x = fresh(), *y = fresh(), host[1024] = {};
  SAY(cudaMemcpy(x, host, 257, cudaMemcpyHostToDevice));
  SAY(cudaMemcpy(host, x + 1, 256, cudaMemcpyDeviceToHost));
  SAY(cudaMemset(x, 0, 257));
  SAY(cudaMemset(host, 0, 4));
  SAY(cudaMemcpy(nullptr, host, 4, cudaMemcpyHostToDevice));
  SAY(cudaMemcpy(x, nullptr, 4, cudaMemcpyHostToDevice));
  SAY(cudaMemcpy(host, x, 4, cudaMemcpyHostToDevice));
  SAY(cudaMemcpy(x, host, 4, cudaMemcpyDeviceToHost));
  SAY(cudaMemcpy(x, host, 4, cudaMemcpyDeviceToDevice));
  SAY(cudaMemcpy(host, x, 4, cudaMemcpyDeviceToDevice));
  SAY(cudaMemcpy(host, host + 1, 4, cudaMemcpyHostToDevice));
  SAY(cudaMemcpy(x, y, 4, cudaMemcpyHostToDevice));
  SAY(cudaMemcpy(x, y, 4, cudaMemcpyDeviceToHost));
  SAY(cudaMemcpy(x, host, 4, cudaMemcpyHostToHost));
  SAY(cudaMemcpyToSymbol(table, host, 36));
}

void frees() {
  int *x = fresh(), *pinned, host[4];
  cudaMallocHost(&pinned, 256);
  SAY(cudaFree(x + 1));
  SAY(cudaFree(host));
  SAY(cudaFree(pinned));
  SAY(cudaFreeHost(x));
  SAY(cudaFree(x));
  SAY(cudaFree(x));
  SAY(cudaMemcpy(x, host, 4, cudaMemcpyHostToDevice));
}

void printing() {
  int *x = fresh(), n;
  greet<<<1, 1>>>(), puts("before a copy"), cudaMemcpy(&n, x, 4, cudaMemcpyDeviceToHost), puts("after");
  greet<<<1, 1>>>(), puts("before a free"), cudaFree(x), puts("after");
  greet<<<1, 1>>>(), puts("before a reset"), cudaDeviceReset(), puts("after");
}

int main() {
  void (*cases[])() = {
      [] { store<<<1, 1>>>(nullptr), afterwards(); },
      [] { store<<<1, 1>>>((int*)((char*)fresh() + 1)), afterwards(); },
      [] { insist<<<1, 1>>>(0), afterwards(); },
      [] { give_up<<<1, 1>>>(), afterwards(); },
      copies,
      frees,
      printing,
  };
  for (auto each : cases) {
    fflush(stdout);
    if (!fork()) return each(), 0;
    int status;
    wait(&status);
    SHOW(status);
  }
  fresh(), fflush(stdout);
  if (!fork()) return SAY(cudaDeviceSynchronize()), 0;
  wait(nullptr);
}
