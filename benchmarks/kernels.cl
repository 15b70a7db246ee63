// The benchmark workloads for the OpenCL peers, which have no shuffles.

kernel void saxpy(float a, global const float* x, global float* y, int n) {
  int i = get_global_id(0);
  if (i < n) y[i] = a * x[i] + y[i];
}

kernel void copy(global const float* x, global float* y, int n) {
  int i = get_global_id(0);
  if (i < n) y[i] = x[i];
}

kernel void stencil(global const float* x, global float* y, int n) {
  int column = get_global_id(0), row = get_global_id(1), i = row * n + column;
  if (row > 0 && row < n - 1 && column > 0 && column < n - 1)
    y[i] = 0.25f * (x[i - n] + x[i - 1] + x[i + 1] + x[i + n]);
}

kernel void matmul(global const float* a, global const float* b, global float* c, int n) {
  local float as[16][16], bs[16][16];
  int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int base = 0; base < n; base += 16) {
    as[y][x] = a[row * n + base + x];
    bs[y][x] = b[(base + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; k++) sum += as[y][k] * bs[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}

kernel void tree_reduction(global const float* x, global float* sums) {
  local float part[256];
  int t = get_local_id(0);
  part[t] = x[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int step = 128; step > 0; step /= 2) {
    if (t < step) part[t] += part[t + step];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (t == 0) sums[get_group_id(0)] = part[0];
}

kernel void mandelbrot(global int* image, int n, int limit) {
  int column = get_global_id(0), row = get_global_id(1);
  float cx = -2.0f + 3.0f * column / n, cy = -1.5f + 3.0f * row / n, x = 0, y = 0;
  int steps = 0;
  for (; steps < limit && x * x + y * y < 4.0f; steps++) {
    float next = x * x - y * y + cx;
    y = 2.0f * x * y + cy;
    x = next;
  }
  image[row * n + column] = steps;
}

kernel void histogram(global const int* keys, global int* bins, int n) {
  local int counts[256];
  int t = get_local_id(0);
  counts[t] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) atomic_add(&counts[keys[i]], 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&bins[t], counts[t]);
}
