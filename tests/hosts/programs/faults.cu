// Faults between the host and the device, each beside its repaired twin.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <vector>

__device__ int table[8];
struct Padded { char tag; alignas(32) double value; };
__global__ void set(int* x) { x[threadIdx.x] = 7; }
__global__ void set_even(int* x) { x[2 * threadIdx.x] = 7; }
__global__ void set_padded(Padded* x) { x[threadIdx.x].tag = 1, x[threadIdx.x].value = 2; }
__global__ void from_host(int* x) { x[threadIdx.x] += 1; }  // FAULT out-of-bounds
__global__ void after_free(int** x) { x[0][threadIdx.x] += 1; }  // FAULT use-after-free
__global__ void past_managed(int* x) { x[threadIdx.x] = 1; }  // FAULT out-of-bounds
__global__ void sum_unset(int* x) { atomicAdd(x, 1); }  // FAULT uninitialized
__global__ void sum(int* x) { atomicAdd(x, 1); }
__global__ void announce_early(int* data, volatile int* flag) { *data = 1, __threadfence(), *flag = 1; }  // FAULT race
__global__ void announce(int* data, volatile int* flag) { *data = 1, __threadfence_system(), *flag = 1; }

int* zeros(int bytes = 256) {
  int* x;
  cudaMalloc(&x, bytes), cudaMemset(x, 0, bytes);
  return x;
}

void copies() {
  static int host[1024];
  int *x = zeros(), *large = zeros(1 << 22);
  cudaMemcpy(x, host, 256, cudaMemcpyHostToDevice);
  cudaMemcpy(x, host, 257, cudaMemcpyHostToDevice);  // FAULT out-of-bounds
  cudaMemcpy(host, x + 1, 256, cudaMemcpyDeviceToHost);  // FAULT out-of-bounds
  cudaMemcpy(host, x, 4, cudaMemcpyHostToDevice);  // FAULT out-of-bounds
  cudaMemcpy(nullptr, x, 4, cudaMemcpyDeviceToHost);  // FAULT out-of-bounds
  cudaMemcpy2D(x, 64, host, 64, 32, 4, cudaMemcpyHostToDevice);
  cudaMemcpy2D(x, 64, host, 64, 32, 5, cudaMemcpyHostToDevice);  // FAULT out-of-bounds
  cudaMemset(x, 0, 1024);  // FAULT out-of-bounds
  cudaMemcpyToSymbol(table, host, 32);
  cudaMemcpyToSymbol(table, host, 32, 4);  // FAULT out-of-bounds
  int on_stack[16];
  cudaMemcpy(on_stack, large, sizeof on_stack, cudaMemcpyDeviceToHost);
  cudaMemcpy(on_stack, large, 4096, cudaMemcpyDeviceToHost);  // FAULT out-of-bounds
  cudaMemcpy(host + 24, large, 4000, cudaMemcpyDeviceToHost);
  cudaMemcpy(host + 25, large, 4000, cudaMemcpyDeviceToHost);  // FAULT out-of-bounds
  for (size_t n : {1000, 1 << 20}) {
    long* elements = (long*)malloc(n);
    cudaMemcpy(elements, large, n, cudaMemcpyDeviceToHost);
    elements[1] = 33;  // as a chunk's size would look
    cudaMemcpy(large, elements + 2, n - 16, cudaMemcpyHostToDevice);
    if (n < 4096) cudaMemcpy(elements, large, 4 * n, cudaMemcpyDeviceToHost);  // FAULT out-of-bounds
    else cudaMemcpyAsync(elements, large, 4 * n, cudaMemcpyDeviceToHost);  // FAULT out-of-bounds
  }
}

void frees() {
  int *x = zeros(), *pinned, word;
  cudaStream_t stream;
  cudaMallocHost(&pinned, 4);
  cudaFree(x + 1);  // FAULT out-of-bounds
  cudaFree(&word);  // FAULT out-of-bounds
  cudaFree(pinned);  // FAULT out-of-bounds
  cudaFreeHost(pinned), cudaFree(x);
  cudaFree(x);  // FAULT use-after-free
  cudaMemcpy(&word, x, 4, cudaMemcpyDeviceToHost);  // FAULT use-after-free
  cudaStreamCreate(&stream), cudaStreamDestroy(stream);
  cudaStreamSynchronize(stream);  // FAULT use-after-free
  cudaStreamCreate(&stream), cudaDeviceReset();
  cudaStreamQuery(stream);  // FAULT use-after-free
}

void unwritten() {
  static int host[1024];
  int *x, *managed, *cleared;
  Padded* padded;
  cudaMalloc(&x, 4096), cudaMalloc(&padded, 64 * sizeof(Padded));
  cudaMemcpy(host, x, 4, cudaMemcpyDeviceToHost);  // FAULT uninitialized
  set_even<<<1, 8>>>(x);
  cudaMemcpy(host, x, 60, cudaMemcpyDeviceToHost);  // FAULT uninitialized
  set<<<1, 1023>>>(x);
  cudaMemcpy(host, x, 4092, cudaMemcpyDeviceToHost);
  cudaMemcpy(host, x, 4096, cudaMemcpyDeviceToHost);  // FAULT uninitialized
  set_padded<<<1, 64>>>(padded);
  cudaMemcpy(host, padded, sizeof(Padded), cudaMemcpyDeviceToHost);
  cudaMemcpy(host, padded, 64 * sizeof(Padded), cudaMemcpyDeviceToHost);
  cudaMallocManaged(&managed, 4096);
  cudaMemcpy(managed, x, 4096, cudaMemcpyDefault);  // FAULT uninitialized
  cudaMallocHost(&managed, 4096), cudaMemcpy(x, managed, 4096, cudaMemcpyDefault);
  cudaMemcpy(host, x, 4, cudaMemcpyDefault);  // FAULT uninitialized
  cudaMallocManaged(&managed, 4), cudaMallocManaged(&cleared, 4), *cleared = 0;
  sum_unset<<<1, 1>>>(managed), sum<<<1, 1>>>(cleared);
  cudaDeviceSynchronize();
}

void too_soon() {
  volatile int *managed, *pinned, *flag;
  int *x = zeros(1 << 14), sink = open("/dev/null", O_WRONLY);
  cudaStream_t stream;
  cudaEvent_t done;
  cudaStreamCreate(&stream), cudaEventCreate(&done);
  cudaMallocManaged(&managed, 4096), cudaMallocHost(&pinned, 1 << 14), cudaMallocHost(&flag, 4);
  set<<<1, 32>>>((int*)managed);
  managed[1] += 1;  // FAULT race
  cudaDeviceSynchronize();
  set<<<1, 32>>>((int*)managed);
  for (int n = 32; n < 64; n++) managed[n] = 1;
#ifdef __x86_64__
  managed[31] = 1;  // FAULT race
#endif
  cudaDeviceSynchronize();
  set<<<1, 32>>>((int*)managed);
  if (write(sink, (int*)managed, 4) != 4) abort();  // FAULT race
  cudaDeviceSynchronize();
  cudaMemcpyAsync((int*)pinned, x, 8192, cudaMemcpyDeviceToHost, stream);
  pinned[2048] = 1;
  if (pinned[5]) abort();  // FAULT race
  cudaEventRecord(done, stream), cudaEventSynchronize(done);
  cudaMemcpyAsync(x, (int*)pinned, 8192, cudaMemcpyHostToDevice, stream);
  if (pinned[5]) abort();
  pinned[5] = 1;  // FAULT race
  std::thread([=] { cudaStreamSynchronize(stream); }).join();
  pinned[5] = *flag = 0;
  announce<<<1, 1>>>((int*)pinned, flag);
  while (!*flag) {}
  if (*pinned != 1) abort();
  *flag = 0, set<<<1, 1>>>((int*)pinned), announce_early<<<1, 1>>>((int*)managed, flag);
  while (!*flag) {}
  if (*pinned != 7) abort();
  if (*managed != 1) abort();  // FAULT race
  cudaStream_t other;
  cudaStreamCreate(&other), cudaDeviceSynchronize();
  set<<<1, 1, 0, stream>>>((int*)managed), set<<<1, 1, 0, other>>>((int*)managed + 1);
  cudaLaunchHostFunc(stream, [](void* own) { *(int*)own += 1; }, (int*)managed);
  cudaDeviceSynchronize();
  float milliseconds;
  set<<<1, 1>>>(x), cudaEventRecord(done);
  cudaEventElapsedTime(&milliseconds, done, done);  // FAULT unchecked-error
  cudaEventSynchronize(done);
  cudaEventElapsedTime(&milliseconds, done, done);
  static std::mutex held;
  held.lock();
  cudaLaunchHostFunc(stream, [](void*) { held.lock(); }, nullptr);
  held.unlock();
  cudaDeviceSynchronize();
}

void never_asked() {
  int *x = zeros(), *huge;
  set<<<1, 2000>>>(x);
  cudaSetDevice(3);
  cudaGetLastError();
  if (cudaMalloc(&huge, 1ull << 50) == cudaSuccess) abort();
  (void)cudaSetDevice(4);
  cudaMalloc(&huge, 1ull << 50);  // FAULT unchecked-error
  set<<<0, 32>>>(x);  // FAULT unchecked-error
  if (cudaDeviceSynchronize() != cudaSuccess) abort();
}

int main() {
  void (*each_in_a_process[])() = {
      [] { copies(), frees(), unwritten(), too_soon(), never_asked(), puts("all returned"); },
      [] { from_host<<<1, 4>>>(std::vector<int>(4).data()); },
      [] {
        int *x = zeros(), **holder = (int**)zeros();
        cudaMemcpy(holder, &x, 8, cudaMemcpyHostToDevice), cudaFree(x), zeros();
        after_free<<<1, 4>>>(holder);
      },
      [] {
        int *first, *second;
        cudaMallocManaged(&first, 16), cudaMallocManaged(&second, 16);
        past_managed<<<1, 5>>>(first);
      },
      [] { zeros()[3] = 1; },  // FAULT out-of-bounds
      [] { fwrite(zeros(1 << 16), 1, 1 << 16, stderr); },  // FAULT out-of-bounds
      [] { *(int* volatile*)nullptr = zeros(); },  // a crash of the host's own
      [] {
        volatile int* x;
        cudaMallocManaged(&x, 4), cudaFree((int*)x);
        *x = 1;  // FAULT use-after-free
      },
  };
  for (auto each : each_in_a_process)
    if (fork()) wait(nullptr);
    else return each(), 0;
}
