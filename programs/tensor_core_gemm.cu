// C = A B on tensor cores. A (m by k) and B (k by n) are f16, C is f32, and all are row-major.
// Four warps share a 64 by 64 tile of C, and each owns a 32 by 32 quarter of it.
// k and n are multiples of 8, so that a 16-byte chunk is wholly inside a matrix or wholly outside.
#include <cuda_fp16.h>

constexpr int TILE = 64, THREADS = 128, STAGES = 3;
constexpr int CHUNKS = TILE / 8;  // of 16 bytes, in one row of a tile

// A row is 128 bytes, which is all 32 banks. Without the swizzle, the eight rows that ldmatrix
// reads together would lie in the same four banks.
__device__ unsigned chunk_address(const uint4* tile, int row, int chunk, bool swizzle) {
  return __cvta_generic_to_shared(tile + row * CHUNKS + (swizzle ? chunk ^ row % 8 : chunk));
}

// Starts the copy of a tile. What lies outside the matrix is filled with zeros.
__device__ void copy_tile(uint4* tile, const half* matrix, int rows, int columns, int top, int left,
                          bool swizzle) {
  for (int i = threadIdx.x; i < TILE * CHUNKS; i += THREADS) {
    int row = i / CHUNKS, chunk = i % CHUNKS;
    bool inside = top + row < rows && left + 8 * chunk < columns;
    const half* source = inside ? matrix + (top + row) * columns + left + 8 * chunk : matrix;
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "r"(chunk_address(tile, row, chunk, swizzle)), "l"(source), "r"(inside ? 16 : 0)
                 : "memory");
  }
}

__device__ void multiply(float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

#define LOAD_FRAGMENT(form, to, address)                                            \
  asm volatile("ldmatrix.sync.aligned.m8n8." form ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])                 \
               : "r"(address)                                                       \
               : "memory")

extern "C" __global__ void gemm(const half* a, const half* b, float* c, int m, int n, int k,
                                bool swizzle) {
  __shared__ uint4 a_tiles[STAGES][TILE * CHUNKS], b_tiles[STAGES][TILE * CHUNKS];
  int lane = threadIdx.x % 32, warp_row = threadIdx.x / 64 * 32, warp_column = threadIdx.x & 32;
  int top = blockIdx.y * TILE, left = blockIdx.x * TILE, steps = (k + TILE - 1) / TILE;
  float sums[2][4][4] = {};

  auto start_copies = [&](int step) {
    if (step < steps) {
      copy_tile(a_tiles[step % STAGES], a, m, k, top, step * TILE, swizzle);
      copy_tile(b_tiles[step % STAGES], b, k, n, step * TILE, left, swizzle);
    }
    asm volatile("cp.async.commit_group;");  // an empty group too, so that the wait counts right
  };

  for (int step = 0; step < STAGES - 1; step++) start_copies(step);
  for (int step = 0; step < steps; step++) {
    // The wait lands this thread's share of the step's tiles. The barrier shows it to the others,
    // and says that they have finished with the stage that is filled next.
    asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
    __syncthreads();
    start_copies(step + STAGES - 1);

    const uint4 *a_tile = a_tiles[step % STAGES], *b_tile = b_tiles[step % STAGES];
#pragma unroll
    for (int depth = 0; depth < TILE; depth += 16) {
      unsigned x[2][4], y[2][4];
#pragma unroll
      for (int i = 0; i < 2; i++) {
        int row = warp_row + 16 * i + lane % 16, chunk = warp_column / 8 + 2 * i + lane / 16;
        LOAD_FRAGMENT("x4", x[i], chunk_address(a_tile, row, depth / 8 + lane / 16, swizzle));
        LOAD_FRAGMENT("x4.trans", y[i], chunk_address(b_tile, depth + lane % 16, chunk, swizzle));
      }
#pragma unroll
      for (int i = 0; i < 2; i++)
#pragma unroll
        for (int j = 0; j < 4; j++)
          multiply(sums[i][j], x[i], y[j / 2][j % 2 * 2], y[j / 2][j % 2 * 2 + 1]);
    }
  }

#pragma unroll
  for (int i = 0; i < 4; i++)
#pragma unroll
    for (int j = 0; j < 4; j++) {
      int row = top + warp_row + 8 * i + lane / 4;
      int column = left + warp_column + 8 * j + lane % 4 * 2;
      const float* pair = sums[i / 2][j] + i % 2 * 2;
      if (row < m && column < n) *(float2*)(c + row * n + column) = make_float2(pair[0], pair[1]);
    }
}
