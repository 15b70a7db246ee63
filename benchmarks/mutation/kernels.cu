// Right kernels. See run.py for the comments that launch them and judge their mutants.
#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>
namespace cg = cooperative_groups;
using namespace nvcuda;
#define T ((int)threadIdx.x)
#define B ((int)blockIdx.x)
#define I (B * (int)blockDim.x + T)
#define KERNEL extern "C" __global__ void

// launch: 2, 64, floats(100), floats(100), 100
KERNEL saxpy(const float* x, float* y, int n) {
  if (I < n) y[I] += 2 * x[I];
}

// launch: 2, 32, floats(150), 150
KERNEL grid_stride(float* x, int n) {
  for (int i = I; i < n; i += gridDim.x * blockDim.x) x[i] *= 3;
}

// launch: 1, 32, floats(20 * 9), floats(9), floats(20), 20, 9
KERNEL matrix_vector(const float* a, const float* v, float* out, int rows, int columns) {
  if (T < rows) {
    float sum = 0;
    for (int c = 0; c < columns; c++) sum += a[T * columns + c] * v[c];
    out[T] = sum;
  }
}

// launch: 2, 64, floats(100), floats(2), 100
KERNEL tree_sum(const float* x, float* out, int n) {
  __shared__ float tile[64];
  tile[T] = I < n ? x[I] : 0;
  __syncthreads();
  for (int s = 32; s; s /= 2) {
    if (T < s) tile[T] += tile[T + s];
    __syncthreads();
  }
  if (T == 0) out[B] = tile[0];
}

// launch: 1, 128, floats(300), floats(1), 300
KERNEL shuffle_sum(const float* x, float* out, int n) {
  __shared__ float partial[4];
  float sum = 0;
  for (int i = T; i < n; i += 128) sum += x[i];
  for (int d = 16; d; d /= 2) sum += __shfl_down_sync(~0u, sum, d);
  if (T % 32 == 0) partial[T / 32] = sum;
  __syncthreads();
  if (T == 0) {
    float total = 0;
    for (int w = 0; w < 4; w++) total += partial[w];
    *out = total;
  }
}

// launch: 1, 32, floats(32), floats(1)
KERNEL warp_sum(const float* x, float* out) {
  __shared__ float tile[32];
  tile[T] = x[T];
  __syncwarp();
  for (int s = 16; s; s /= 2) {
    if (T < s) tile[T] += tile[T + s];
    __syncwarp();
  }
  if (T == 0) *out = tile[0];
}

// launch: 1, 64, floats(64)
KERNEL scan(float* x) {
  __shared__ float tile[64];
  tile[T] = x[T];
  __syncthreads();
  for (int d = 1; d < 64; d *= 2) {  // long is harmless: no thread has a partner 64 away
    float other = 0;
    if (d - 1 < T) other = tile[T - d];
    __syncthreads();
    tile[T] += other;
    __syncthreads();
  }
  x[T] = tile[T];
}

// launch: (2, 2), (8, 8), floats(12 * 12), floats(12 * 12), 12
KERNEL transpose(const float* a, float* out, int n) {
  __shared__ float tile[8][9];
  int x = blockIdx.x * 8, y = blockIdx.y * 8, u = threadIdx.x, v = threadIdx.y;
  if (max(x + u, y + v) < n) tile[v][u] = a[(y + v) * n + x + u];  // short is a fault: the edge of the tile is stored unset
  __syncthreads();
  if (max(y + u, x + v) < n) out[(x + v) * n + y + u] = tile[u][v];
}

// launch: (2, 2), (8, 8), floats(256), floats(256), floats(256), 16
KERNEL tiled_product(const float* a, const float* b, float* c, int n) {
  __shared__ float left[8][8], right[8][8];
  int u = threadIdx.x, v = threadIdx.y, column = blockIdx.x * 8 + u, row = blockIdx.y * 8 + v;
  float sum = 0;
  for (int start = 0; start < n; start += 8) {
    left[v][u] = a[row * n + start + u];
    right[v][u] = b[(start + v) * n + column];
    __syncthreads();
    for (int k = 0; k < 8; k++) sum += left[v][k] * right[k][u];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

// launch: 2, 64, integers(200, 16), integers(16, 1), 200
KERNEL histogram(const int* x, int* out, int n) {
  __shared__ int bins[16];
  if (T < 16)  // short is a fault: the last bin is never cleared
    bins[T] = 0;
  __syncthreads();
  for (int i = I; i < n; i += 128) atomicAdd(&bins[x[i]], 1);
  __syncthreads();
  if (T < 16) atomicAdd(&out[T], bins[T]);
}

// launch: 2, 64, floats(132), floats(128)
KERNEL stencil(const float* x, float* out) {
  __shared__ float tile[68];
  tile[T] = x[I];
  if (T < 4) tile[64 + T] = x[I + 64];  // short is a fault: the last thread reads the unset end
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 5; k++) sum += tile[T + k];
  out[I] = sum;
}

// launch: 1, 64, floats(64), 3
KERNEL jacobi(float* x, int rounds) {
  __shared__ float cells[2][64];
  cells[0][T] = x[T];
  __syncthreads();
  for (int r = 0; r < rounds; r++) {  // long is harmless: one more round
    cells[~r & 1][T] = (cells[r & 1][(T + 1) % 64] + cells[r & 1][(T + 63) % 64]) / 2;
    __syncthreads();
  }
  x[T] = cells[rounds & 1][T];
}

// launch: 1, 64, floats(64)
KERNEL bitonic_sort(float* x) {
  __shared__ float keys[64];
  keys[T] = x[T];
  __syncthreads();
  for (int size = 2; size < 128; size *= 2)
    for (int step = size / 2; step; step /= 2) {
      int other = T ^ step;
      if (other > T && (keys[T] > keys[other]) == !(T & size)) {
        float kept = keys[T];
        keys[T] = keys[other];
        keys[other] = kept;
      }
      __syncthreads();
    }
  x[T] = keys[T];
}

// launch: 1, 32, floats(32 * 6), floats(32)
KERNEL local_median(const float* x, float* out) {
  float window[5];
  for (int i = 0; i < 5; i++) window[i] = x[T * 6 + i];  // short is a fault: the sort compares the unset end
  for (int i = 1; i < 5; i++)
    for (int j = i; j && window[j - 1] > window[j]; j--) {
      float kept = window[j];
      window[j] = window[j - 1];
      window[j - 1] = kept;
    }
  out[T] = window[2];
}

// launch: 1, 32, floats(32), floats(32)
KERNEL two_local_arrays(const float* x, float* out) {
  float powers[4], weights[4];
  for (int i = 0; i < 4; i++) powers[i] = x[T] * i;  // short is a fault: the sum reads the unset end
  for (int i = 0; i < 4; i++) weights[i] = 1.f / (i + 1);  // short is a fault: as above
  float sum = 0;
  for (int i = 0; i < 4; i++) sum += powers[i] * weights[i];
  out[T] = sum;
}

// launch: 1, 32, integers(32 * 8, 4), integers(32 * 4, 1)
KERNEL local_counts(const int* x, int* out) {
  int counts[4] = {0};
  for (int i = 0; i < 8; i++) counts[x[T * 8 + i]]++;
  for (int k = 0; k < 4; k++) out[T * 4 + k] = counts[k];
}

// launch: 2, 64, floats(2 * 90), 90
KERNEL softmax(float* x, int n) {
  __shared__ float partial[2];
  float* row = x + B * n;
  float top = -1e30f;
  for (int i = T; i < n; i += 64) top = fmaxf(top, row[i]);
  for (int d = 16; d; d /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, d));
  if (T % 32 == 0) partial[T / 32] = top;
  __syncthreads();
  top = fmaxf(partial[0], partial[1]);
  __syncthreads();
  float sum = 0;
  for (int i = T; i < n; i += 64) sum += __expf(row[i] - top);
  for (int d = 16; d; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
  if (T % 32 == 0) partial[T / 32] = sum;
  __syncthreads();
  for (int i = T; i < n; i += 64) row[i] = __expf(row[i] - top) / (partial[0] + partial[1]);
}

// launch: 1, 64, integers(60, 2), integers(60, 1), integers(1, 1), 60
KERNEL compact(const int* x, int* out, int* kept, int n) {
  __shared__ int count;
  if (T == 0) count = 0;
  __syncthreads();
  if (T < n && x[T]) out[atomicAdd(&count, 1)] = T;
  __syncthreads();
  if (T == 63) *kept = count;
}

// launch: 1, 32, floats(20 * 3), floats(4 * 3), integers(20, 1), 20
KERNEL nearest_centre(const float* points, const float* centres, int* out, int n) {
  if (T < n) {
    float best = 1e30f;
    int which = -1;  // dropping is harmless: the first centre always sets it
    for (int c = 0; c < 4; c++) {
      float distance = 0;
      for (int k = 0; k < 3; k++) distance += fabsf(points[T * 3 + k] - centres[c * 3 + k]);
      if (best > distance) best = distance, which = c;
    }
    out[T] = which;
  }
}

// launch: 1, 64, floats(3 * 64), floats(64), 3
KERNEL pipelined_sum(const float* x, float* out, int tiles) {
  __shared__ float stage[64];
  float sum = 0;
  for (int t = 0; t < tiles; t++) {
    __pipeline_memcpy_async(&stage[T], &x[t * 64 + T], 4);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    sum += stage[63 - T];
    __syncthreads();
  }
  out[T] = sum;
}

// launch: 1, 64, floats(4 * 64), floats(64), 4
KERNEL double_buffer(const float* x, float* out, int tiles) {
  __shared__ float stage[2][64];
  float sum = 0;
  __pipeline_memcpy_async(&stage[0][T], &x[T], 4);
  __pipeline_commit();
  for (int t = 0; t < tiles; t++) {  // long is harmless: it adds a finished stage once more
    if (t + 1 < tiles) __pipeline_memcpy_async(&stage[~t & 1][T], &x[t * 64 + 64 + T], 4);
    __pipeline_commit();
    __pipeline_wait_prior(1);
    sum += stage[t & 1][T];
  }
  out[T] = sum;
}

// launch: 1, 32, halves(16 * 32), halves(32 * 16), floats(256), 32
KERNEL tensor_product(const half* a, const half* b, float* c, int depth) {
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
  wmma::fill_fragment(sum, 0);
  for (int k = 0; k < depth; k += 16) {
    wmma::load_matrix_sync(left, a + k, depth);
    wmma::load_matrix_sync(right, b + k * 16, 16);
    wmma::mma_sync(sum, left, right, sum);
  }
  wmma::store_matrix_sync(c, sum, 16, wmma::mem_row_major);
}

// launch: 3, 32, floats(3), floats(3), integers(1, 1), floats(1)
KERNEL last_block_sums(const float* x, float* partial, int* done, float* out) {
  if (T) return;
  partial[B] = x[B] * 2;
  __threadfence();
  if (atomicAdd(done, 1) != gridDim.x - 1) return;
  __threadfence();
  float total = 0;
  for (int b = 0; b < 3; b++) total += partial[b];
  *out = total;
}

// launch: 2, 32, floats(1), integers(1, 1), floats(1)
KERNEL message(float* data, int* flag, float* out) {
  if (I == 0) {
    *data = 42;
    __threadfence();
    atomicExch(flag, 1);
  } else if (I == 32) {
    while (atomicAdd(flag, 0) == 0) {}
    __threadfence();
    *out = *data;
  }
}

// launch: 1, 64, floats(64)
KERNEL tile_rotation(float* x) {
  __shared__ float cells[64];
  auto tile = cg::tiled_partition<16>(cg::this_thread_block());
  cells[T] = x[T];
  tile.sync();
  float next = cells[T / 16 * 16 + (T + 1) % 16];
  tile.sync();
  cells[T] = next;
  cg::this_thread_block().sync();
  x[T] = cells[63 - T];
}

// launch: 1, 4, floats(4), 6
KERNEL heap_scratch(float* out, int n) {
  float* scratch = (float*)malloc(n * sizeof(float));
  for (int i = 0; i < n; i++) scratch[i] = i + T;  // short is a fault: the sum reads the unset end
  float sum = 0;
  for (int i = 0; i < n; i++) sum += scratch[i];
  out[T] = sum;
  free(scratch);
}

// launch: 1, 32, floats(32 * 4), floats(32 * 2)
KERNEL moments(const float* x, float* out) {
  struct { float sum, squares; } m = {0, 0};
  for (int i = 0; i < 4; i++) m.sum += x[T * 4 + i], m.squares += x[T * 4 + i] * x[T * 4 + i];
  out[2 * T] = m.sum / 4;
  out[2 * T + 1] = m.squares / 4;
}

// launch: 1, 32, floats(4 * 9), floats(32)
KERNEL shared_rows(const float* x, float* out) {
  __shared__ float table[5][8];
  for (int i = T; i < 40; i += 32) table[i / 8][i % 8] = x[i % 36];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 8; k++) sum += table[T % 4][k];
  out[T] = sum;
}
