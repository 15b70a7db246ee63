"""How near `simwarp.estimate` comes to a whole timed launch, and in what part of its CPU time.

python benchmarks/timing/estimate.py
"""

import time

import numpy as np

import simwarp

SOURCE = """
__global__ void matmul(const float* a, const float* b, float* c, int n) {
  __shared__ float left[16][16], right[16][16];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float sum = 0;
  for (int at = 0; at < n; at += 16) {
    left[y][x] = a[row * n + at + x], right[y][x] = b[(at + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}
__global__ void saxpy(const float* x, const float* y, float* out, int n) {
  int i = (blockIdx.y * gridDim.x + blockIdx.x) * 256 + threadIdx.y * 16 + threadIdx.x;
  out[i] = 2 * x[i] + y[i];
}
__global__ void mandelbrot(const float*, const float*, float* out, int n) {
  int row = blockIdx.y * 16 + threadIdx.y, column = blockIdx.x * 16 + threadIdx.x, steps = 0;
  float a = 3.f * column / n - 2, b = 3.f * row / n - 1.5f, x = 0, y = 0;
  for (; steps < 256 && x * x + y * y < 4; steps++) {
    float next = x * x - y * y + a;
    y = 2 * x * y + b, x = next;
  }
  out[row * n + column] = steps;
}
"""


def run(function, kernel, n):
    arrays = np.ones((n, n), "f4"), np.ones((n, n), "f4"), np.zeros((n, n), "f4")
    start = time.process_time()
    report = function(kernel, (n // 16, n // 16), (16, 16), (*arrays, n), timing=True, check=False)
    seconds = time.process_time() - start
    assert arrays[2].any() == (function is simwarp.launch)
    return report, seconds


def main():
    module = simwarp.load_source(SOURCE)
    print("| Kernel | Off by | It said | Its time over the whole launch's |\n|---|--:|--:|--:|")
    times = {}
    for name, n in ("matmul", 1536), ("saxpy", 8192), ("mandelbrot", 4096):
        run(simwarp.estimate, module[name], 32)
        estimated, times[name] = run(simwarp.estimate, module[name], n)
        whole, seconds = run(simwarp.launch, module[name], n)
        off, said = estimated.cycles / whole.cycles - 1, estimated.timing.estimate.error
        print(
            f"| `{name}`, {n}x{n} | {off:+.1%} | {said:.0%} | {times[name] / seconds:.2f} |",
            flush=True,
        )
    _, seconds = run(simwarp.estimate, module["matmul"], 8192)
    print(f"\nThe matmul at 8192: {seconds:.1f} s, {seconds / times['matmul']:.2f}x that at 1536.")


if __name__ == "__main__":
    main()
