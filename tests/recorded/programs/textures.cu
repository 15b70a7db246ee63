// Texture objects over an array and over linear memory, and a surface.
#include "common.h"

__global__ void rotate(cudaTextureObject_t image, cudaSurfaceObject_t out) {
  int x = threadIdx.x, y = blockIdx.x;
  float u = x / 64.f - 0.5f, v = y / 64.f - 0.5f;
  surf2Dwrite(tex2D<float>(image, u * 0.8f - v * 0.9f + 0.5f, v * 0.8f + u * 0.9f + 0.5f), out, x * 4, y);
}
__global__ void fetch(cudaTextureObject_t line, int* out) { out[threadIdx.x] = tex1Dfetch<int>(line, 3 * threadIdx.x); }

int main() {
  auto pixels = sample<float>(64 * 64, 9, 256);
  cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaResourceDesc from = {}, to = {}, linear = {};
  from.resType = to.resType = cudaResourceTypeArray;
  CHECK(cudaMallocArray(&from.res.array.array, &format, 64, 64));
  CHECK(cudaMallocArray(&to.res.array.array, &format, 64, 64, cudaArraySurfaceLoadStore));
  CHECK(cudaMemcpy2DToArray(from.res.array.array, 0, 0, pixels.data(), 256, 256, 64, cudaMemcpyHostToDevice));
  cudaSurfaceObject_t surface;
  CHECK(cudaCreateSurfaceObject(&surface, &to));
  cudaTextureObject_t texture;
  for (auto filter : {cudaFilterModePoint, cudaFilterModeLinear})
    for (auto edge : {cudaAddressModeWrap, cudaAddressModeClamp}) {
      cudaTextureDesc how = {};
      how.addressMode[0] = how.addressMode[1] = edge, how.filterMode = filter, how.normalizedCoords = 1;
      CHECK(cudaCreateTextureObject(&texture, &from, &how, nullptr));
      rotate<<<64, 64>>>(texture, surface);
      CHECK(cudaMemcpy2DFromArray(pixels.data(), 256, to.res.array.array, 0, 0, 256, 64, cudaMemcpyDeviceToHost));
      double sum = 0;
      for (float pixel : pixels) sum += pixel;
      printf("filter %d, edge %d: mean %.2f, %.1f %.1f\n", filter, edge, sum / 4096, pixels[1], pixels[2000]);
      CHECK(cudaDestroyTextureObject(texture));
    }
  linear.resType = cudaResourceTypeLinear;
  linear.res.linear = {upload(sample<int>(96, 10)), cudaCreateChannelDesc<int>(), 96 * 4};
  cudaTextureDesc plain = {};
  CHECK(cudaCreateTextureObject(&texture, &linear, &plain, nullptr));
  int* out = upload(std::vector<int>(32));
  fetch<<<1, 32>>>(texture, out);
  show_device("fetched", out, 32);
}
