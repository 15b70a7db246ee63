// Kernels that stream, for check_speed.py. Each takes an input, an output and their side.

#define KERNEL(name, type) extern "C" __global__ void name(const type* x, type* y, int side)
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#define COLUMN (blockIdx.x * 16 + threadIdx.x)
#define ROW (blockIdx.y * 16 + threadIdx.y)

KERNEL(copy, float) {
  if (INDEX < side * side) y[INDEX] = x[INDEX];
}

KERNEL(add_bytes, unsigned char) {
  if (INDEX < side * side) y[INDEX] += x[INDEX];
}

KERNEL(add_doubles, double) {
  if (INDEX < side * side) y[INDEX] += x[INDEX];
}

KERNEL(grid_stride, float) {
  for (int i = INDEX; i < side * side; i += gridDim.x * blockDim.x) y[i] += x[i];
}

KERNEL(stencil, float) {
  int i = INDEX + 1;
  if (i < side * side - 1) y[i] = x[i - 1] + x[i] + x[i + 1];
}

KERNEL(add_2d, float) {
  if (ROW < side && COLUMN < side) y[ROW * side + COLUMN] += x[ROW * side + COLUMN];
}

KERNEL(transpose, float) {
  if (ROW < side && COLUMN < side) y[COLUMN * side + ROW] = x[ROW * side + COLUMN];
}

KERNEL(tiled_transpose, float) {
  __shared__ float tile[16][17];
  if (ROW < side && COLUMN < side) tile[threadIdx.y][threadIdx.x] = x[ROW * side + COLUMN];
  __syncthreads();
  int row = blockIdx.x * 16 + threadIdx.y, column = blockIdx.y * 16 + threadIdx.x;
  if (row < side && column < side) y[row * side + column] = tile[threadIdx.x][threadIdx.y];
}

KERNEL(scatter, float) {
  if (INDEX < side * side) y[INDEX * 7919ull % (side * side)] = x[INDEX];
}
