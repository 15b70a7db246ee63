// Pitched rows, rectangles and a copy on the device.
#include "common.h"

__global__ void blur(const char* in, char* out, size_t pitch, int width, int height) {
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  if (x >= width || y >= height) return;
  auto at = [&](int row) { return ((const float*)(in + min(max(row, 0), height - 1) * pitch))[x]; };
  ((float*)(out + y * pitch))[x] = (at(y - 1) + at(y) + at(y + 1)) / 3;
}

int main() {
  const int width = 70, height = 45;
  auto image = sample<float>(width * height, 2);
  char *in, *out;
  size_t pitch;
  CHECK(cudaMallocPitch(&in, &pitch, width * 4, height));
  CHECK(cudaMallocPitch(&out, &pitch, width * 4, height));
  CHECK(cudaMemcpy2D(in, pitch, image.data(), width * 4, width * 4, height, cudaMemcpyHostToDevice));
  CHECK(cudaMemset2D(in + 5 * pitch + 40, pitch, 0, 80, 10));
  blur<<<dim3(5, 3), dim3(16, 16)>>>(in, out, pitch, width, height);
  CHECK(cudaMemcpy2D(out, pitch, in + 20 * pitch, pitch, 32, 4, cudaMemcpyDeviceToDevice));
  CHECK(cudaMemcpy2D(image.data(), width * 4, out, pitch, width * 4, height, cudaMemcpyDeviceToHost));
  printf("pitch %zu\n", pitch);
  show("image", image.data(), image.size() * 4);
}
