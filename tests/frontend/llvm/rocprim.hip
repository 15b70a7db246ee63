// rocPRIM's warp and block primitives, from its own headers.
#include <hip/hip_runtime.h>

#include <rocprim/functional.hpp>
// Release 5.3 needs that one first.
#include <rocprim/block/block_exchange.hpp>
#include <rocprim/block/block_radix_sort.hpp>
#include <rocprim/block/block_reduce.hpp>
#include <rocprim/block/block_scan.hpp>
#include <rocprim/block/block_sort.hpp>
#include <rocprim/warp/warp_exchange.hpp>
#include <rocprim/warp/warp_reduce.hpp>
#include <rocprim/warp/warp_scan.hpp>
#include <rocprim/warp/warp_sort.hpp>

constexpr int THREADS = 128;

template <class T, int N, int W, bool SHUFFLES>
__global__ void exchange(const T* in, const int* ranks, T* out) {
  using Exchange = rocprim::warp_exchange<T, N, W>;
  __shared__ typename Exchange::storage_type storage[3][THREADS / W];
  int t = threadIdx.x, to[N];
  T items[N], results[5][N];
  for (int i = 0; i < N; i++) items[i] = in[t * N + i], to[i] = ranks[t * N + i];
  Exchange().blocked_to_striped(items, results[0], storage[0][t / W]);
  Exchange().striped_to_blocked(items, results[1], storage[1][t / W]);
  Exchange().scatter_to_striped(items, results[2], to, storage[2][t / W]);
  if constexpr (SHUFFLES) {
    Exchange().blocked_to_striped_shuffle(items, results[3]);
    Exchange().striped_to_blocked_shuffle(items, results[4]);
  }
  for (int op = 0; op < (SHUFFLES ? 5 : 3); op++)
    for (int i = 0; i < N; i++) out[(op * THREADS + t) * N + i] = results[op][i];
}

template <class T, int W> __global__ void warp(const T* in, T* out) {
  using Reduce = rocprim::warp_reduce<T, W, true>;
  using Scan = rocprim::warp_scan<T, W>;
  __shared__ typename Reduce::storage_type reducing[THREADS / W];
  __shared__ typename Scan::storage_type scanning[THREADS / W];
  int t = threadIdx.x;
  T value = in[t];
  Reduce().reduce(value, out[t], reducing[t / W]);
  Scan().inclusive_scan(value, out[THREADS + t], scanning[t / W]);
  Scan().exclusive_scan(value, out[2 * THREADS + t], T(0), scanning[t / W]);
  rocprim::warp_sort<T, W>().sort(value);
  out[3 * THREADS + t] = value;
}
template __global__ void warp<int, 64>(const int*, int*);
template __global__ void warp<double, 16>(const double*, double*);
template __global__ void warp<short, 32>(const short*, short*);

template <int Algorithm> __global__ void block_sums(const int* in, int* out) {
  using Reduce = rocprim::block_reduce<int, THREADS, rocprim::block_reduce_algorithm(Algorithm)>;
  using Scan = rocprim::block_scan<int, THREADS, rocprim::block_scan_algorithm(Algorithm)>;
  __shared__ typename Reduce::storage_type reducing;
  __shared__ typename Scan::storage_type scanning;
  int t = threadIdx.x, items[2] = {in[2 * t], in[2 * t + 1]}, total;
  Reduce().reduce(items, total, reducing);
  if (t == 0) out[2 * THREADS] = total;
  Scan().inclusive_scan(items, items, scanning);
  out[2 * t] = items[0], out[2 * t + 1] = items[1];
}
template __global__ void block_sums<0>(const int*, int*);
template __global__ void block_sums<1>(const int*, int*);

__global__ void radix_sort(float* keys, int* values) {
  using Sort = rocprim::block_radix_sort<float, THREADS, 2, int>;
  __shared__ Sort::storage_type storage;
  int t = threadIdx.x, carried[2] = {2 * t, 2 * t + 1};
  float own[2] = {keys[2 * t], keys[2 * t + 1]};
  Sort().sort(own, carried, storage);
  for (int i = 0; i < 2; i++) keys[2 * t + i] = own[i], values[2 * t + i] = carried[i];
}

__global__ void block_sort(int* keys) {
  using Sort = rocprim::block_sort<int, THREADS>;
  __shared__ Sort::storage_type storage;
  int key = keys[threadIdx.x];
  Sort().sort(key, storage);
  keys[threadIdx.x] = key;
}

__global__ void reuse(int* data, bool waits) {
  using Exchange = rocprim::block_exchange<int, THREADS, 2>;
  __shared__ Exchange::storage_type storage;
  int t = threadIdx.x, items[2] = {data[2 * t], data[2 * t + 1]};
  Exchange().blocked_to_striped(items, items, storage);  // first use
  if (waits) __syncthreads();
  Exchange().blocked_to_striped(items, items, storage);  // second use
  data[2 * t] = items[0] + 1, data[2 * t + 1] = items[1] + 1;
}
