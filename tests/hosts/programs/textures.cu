// Each task but the first has a fault, or asks for what is refused.
#include <cstdio>
#include <string>
#include <cuda.h>

__global__ void fetch(cudaTextureObject_t t, float* out) { out[threadIdx.x] = tex3D<float>(t, threadIdx.x, 1, 1); }
__global__ void fetch_level(cudaTextureObject_t t, float* out) { out[threadIdx.x] = tex2DLod<float>(t, 0.75f, 0.25f, threadIdx.x / 2.f); }

int main(int, char** words) {
  std::string task = words[1];
  float host[2][3][4], *out;
  for (int n = 0; n < 24; n++) (**host)[n] = n;
  cudaMallocManaged(&out, 16);
  cudaStream_t a, b;
  cudaStreamCreate(&a), cudaStreamCreate(&b);
  cudaChannelFormatDesc format = task == "compressed" ? cudaCreateChannelDesc<cudaChannelFormatKindUnsignedBlockCompressed1>() : cudaCreateChannelDesc<float>();
  cudaResourceDesc volume = {}, chain = {cudaResourceTypeMipmappedArray};
  cudaMalloc3DArray(&volume.res.array.array, &format, {4, 2, 2});

  CUDA_MEMCPY3D copy = {};
  copy.srcMemoryType = CU_MEMORYTYPE_HOST, copy.srcHost = host, copy.srcPitch = 16, copy.srcHeight = 3, copy.srcY = 1;
  copy.dstMemoryType = CU_MEMORYTYPE_ARRAY, copy.dstArray = (CUarray)volume.res.array.array;
  copy.WidthInBytes = 16, copy.Height = 2, copy.Depth = task == "unwritten" ? 1 : 2;
  cuMemcpy3DAsync(&copy, a);

  cudaTextureDesc how = {};
  how.maxAnisotropy = task == "anisotropic" ? 8 : 1;
  cudaTextureObject_t texture;
  cudaCreateTextureObject(&texture, &volume, &how, nullptr);
  if (task == "destroyed") cudaDestroyTextureObject(texture);
  if (task == "freed") cudaFreeArray(volume.res.array.array);
  fetch<<<1, 4, 0, a>>>(texture, out);
  if (task == "unordered") cuMemcpy3DAsync(&copy, b);
  if (cudaDeviceSynchronize()) return 0;
  printf("%g %g\n", out[0], out[3]);

  cudaMallocMipmappedArray(&chain.res.mipmap.mipmap, &format, {2, 2, 0}, 2);
  for (int level = 0; level < 2; level++) {
    CUDA_MEMCPY2D rows = {};
    rows.srcMemoryType = CU_MEMORYTYPE_HOST, rows.srcHost = host[level], rows.srcPitch = 16, rows.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    cudaGetMipmappedArrayLevel((cudaArray_t*)&rows.dstArray, chain.res.mipmap.mipmap, level);
    rows.WidthInBytes = 8 >> level, rows.Height = 2 >> level;
    cuMemcpy2D(&rows);
  }
  how.mipmapFilterMode = cudaFilterModeLinear, how.maxMipmapLevelClamp = 1;
  cudaCreateTextureObject(&texture, &chain, &how, nullptr);
  fetch_level<<<1, 3>>>(texture, out);
  cudaDeviceSynchronize();
  printf("%g %g %g\n", out[0], out[1], out[2]);
}
