// Kernels for two streams. A test finds a line by its comment.
#include <cuda/atomic>
#include <cuda_pipeline.h>

__constant__ int factor;
__device__ int table[32];

__global__ void produce(int* x) { x[threadIdx.x] = 1; }  // produce
__global__ void consume(const int* x, int* y) { y[threadIdx.x] = x[threadIdx.x]; }  // consume
__global__ void scale(int* x) { x[threadIdx.x] *= factor; }  // scale
__global__ void set_table() { table[threadIdx.x] = 1; }  // set_table
__global__ void get_table(int* y) { y[threadIdx.x] = table[threadIdx.x]; }  // get_table
__global__ void follow(int* const* rows, int* y) {
  const int* row = rows[0];
  y[threadIdx.x] = row[threadIdx.x];  // follow
}
__global__ void drop(const int* x) { [[maybe_unused]] int unused = x[threadIdx.x]; }  // drop

__global__ void stage(const int* x, int* y) {
  __shared__ int tile[32];
  __pipeline_memcpy_async(&tile[threadIdx.x], &x[threadIdx.x], 4);  // stage
  __pipeline_commit();
  __pipeline_wait_prior(0);
  y[threadIdx.x] = tile[threadIdx.x];
}

__global__ void add_in_block(int* total) { atomicAdd_block(total, 1); }  // add_in_block
__global__ void add_in_system(int* total) { atomicAdd_system(total, 1); }
__global__ void add(int* total) { atomicAdd(total, 1); }  // add
__global__ void add_by_swaps(int* total) {
  int old = *total, assumed;
  do {
    assumed = old;
    old = atomicCAS(total, assumed, assumed + 1);
  } while (old != assumed);
}

__global__ void send_volatile(int* x, volatile int* flag) {
  *x = 7;
  __threadfence();
  *flag = 1;
}
__global__ void receive_volatile(int* x, volatile int* flag) {
  while (!*flag) {}
  __threadfence();
  *x += 1;
}
__global__ void relay(volatile int* from, volatile int* to) {
  while (!*from) {}
  __threadfence();
  *to = 1;
}

using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;
__global__ void send_release(int* x, int* flag) {
  *x = 7;
  Flag(*flag).store(1, cuda::memory_order_release);
}
__global__ void receive_release(int* x, int* flag) {
  while (!Flag(*flag).load(cuda::memory_order_acquire)) {}
  *x += 1;
}

__global__ void locked(int* x, int* lock) {
  while (atomicCAS(lock, 0, 1)) {}
  __threadfence();
  *x += 4;
  __threadfence();
  atomicExch(lock, 0);
}

__global__ void shift(const int* __restrict__ from, int* __restrict__ to) {
  int value = from[threadIdx.x];  // shift
  __syncthreads();
  to[threadIdx.x] = value;  // shift
}
