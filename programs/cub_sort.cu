#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_store.cuh>

// Each block sorts one row of THREADS * ITEMS keys.
__global__ void sort_rows(float* keys) {
  using Load = cub::BlockLoad<float, THREADS, ITEMS, cub::BLOCK_LOAD_TRANSPOSE>;
  using Sort = cub::BlockRadixSort<float, THREADS, ITEMS>;
  __shared__ union {
    Load::TempStorage load;
    Sort::TempStorage sort;
  } scratch;

  float* row = keys + blockIdx.x * THREADS * ITEMS;
  float mine[ITEMS];
  Load(scratch.load).Load(row, mine);
  __syncthreads();
  Sort(scratch.sort).SortBlockedToStriped(mine);
  cub::StoreDirectStriped<THREADS>(threadIdx.x, row, mine);
}
