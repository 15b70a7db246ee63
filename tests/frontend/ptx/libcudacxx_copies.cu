// Asynchronous copies as libcu++ writes them.
#include <cuda.h>
#include <cuda/barrier>
#include <cuda/ptx>

using Barrier = cuda::barrier<cuda::thread_scope_block>;
namespace ptx = cuda::ptx;
#pragma nv_diag_suppress static_var_with_dynamic_init

__device__ void prepare(Barrier& barrier) {
  if (threadIdx.x == 0) {
    init(&barrier, blockDim.x);
    ptx::fence_proxy_async(ptx::space_shared);
  }
  __syncthreads();
}

// Adds its index to each element of a box of 8 x 16.
__global__ void add_to_box(const __grid_constant__ CUtensorMap map, int column, int row) {
  __shared__ alignas(128) int tile[8][16];
  __shared__ Barrier barrier;
  prepare(barrier);
  const int corner[] = {column, row};
  Barrier::arrival_token token;
  if (threadIdx.x == 0) {
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile, &map, corner,
                              cuda::device::barrier_native_handle(barrier));
    token = cuda::device::barrier_arrive_tx(barrier, 1, sizeof(tile));
  } else {
    token = barrier.arrive();
  }
  barrier.wait(cuda::std::move(token));
  tile[threadIdx.x / 16][threadIdx.x % 16] += threadIdx.x;
  ptx::fence_proxy_async(ptx::space_shared);
  __syncthreads();
  if (threadIdx.x == 0) {
    ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &map, corner, tile);
    ptx::cp_async_bulk_commit_group();
    ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
    (&barrier)->~barrier();
  }
}

// Every block adds its row to the first 128 totals.
__global__ void add_rows(const int* rows, int* totals) {
  __shared__ alignas(16) int tile[128];
  __shared__ Barrier barrier;
  prepare(barrier);
  if (threadIdx.x == 0)
    cuda::memcpy_async(tile, rows + 128 * blockIdx.x, cuda::aligned_size_t<16>(512), barrier);
  barrier.arrive_and_wait();
  if (threadIdx.x == 0) {
    ptx::cp_reduce_async_bulk(ptx::space_global, ptx::space_shared, ptx::op_add, totals, tile, 512);
    ptx::cp_async_bulk_commit_group();
    ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
  }
}
