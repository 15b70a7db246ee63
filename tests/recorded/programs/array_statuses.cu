// What the functions for arrays, textures and surfaces answer, to good arguments and to bad ones.
// nvcc: -lcuda -w
#include <cstdio>
#include <cstring>
#include <cuda.h>
#include <cuda_runtime.h>

#define SHOW(call) (printf("%s: ", #call), printf("%d\n", (int)(call)), cudaGetLastError())
using Format = cudaChannelFormatDesc;
const auto SIGNED = cudaChannelFormatKindSigned, UNSIGNED = cudaChannelFormatKindUnsigned, FLOAT = cudaChannelFormatKindFloat;
const Format F1 = {32, 0, 0, 0, FLOAT}, B4 = {8, 8, 8, 8, UNSIGNED}, I1 = {32, 0, 0, 0, SIGNED};
const unsigned LAYERED = cudaArrayLayered, CUBE = cudaArrayCubemap, SURFACE = cudaArraySurfaceLoadStore, GATHER = cudaArrayTextureGather;
const auto IN = cudaMemcpyHostToDevice, OUT = cudaMemcpyDeviceToHost, WITHIN = cudaMemcpyDeviceToDevice;
unsigned char host[4096];
char* memory;

void words(const void* data, size_t size) {
  for (size_t i = 0; i < size / 4; i++) printf("%x ", ((const unsigned*)data)[i]);
}
void describe(cudaArray_t a) {
  Format f; cudaExtent e; unsigned flags; CUDA_ARRAY3D_DESCRIPTOR d; CUDA_ARRAY_DESCRIPTOR flat;
  cudaArrayGetInfo(&f, &e, &flags, a), cuArray3DGetDescriptor(&d, (CUarray)a);
  printf("[%d %d %d %d %d, %zu %zu %zu, %u; %d %u %zu %zu %zu %u; %d] ", f.x, f.y, f.z, f.w, f.f, e.width, e.height, e.depth, flags,
         d.Format, d.NumChannels, d.Width, d.Height, d.Depth, d.Flags, cuArrayGetDescriptor(&flat, (CUarray)a));
}
int array3(Format f, size_t w, size_t h, size_t d, unsigned flags = 0) {
  cudaArray_t a = nullptr;
  int status = cudaMalloc3DArray(&a, &f, {w, h, d}, flags);
  if (a) describe(a), cudaFreeArray(a);
  return status;
}
int array2(Format f, size_t w, size_t h, unsigned flags = 0) {
  cudaArray_t a = nullptr;
  int status = cudaMallocArray(&a, &f, w, h, flags);
  if (a) describe(a), cudaFreeArray(a);
  return status;
}
int driver_array(int format, unsigned channels, size_t w, size_t h, size_t d, unsigned flags = 0) {
  CUarray a = nullptr;
  CUDA_ARRAY3D_DESCRIPTOR how = {w, h, d, (CUarray_format)format, channels, flags};
  int status = cuArray3DCreate(&a, &how);
  if (a) describe((cudaArray_t)a), cuArrayDestroy(a);
  return status;
}
int mipmaps(size_t w, size_t h, size_t d, unsigned levels, unsigned flags = 0) {
  cudaMipmappedArray_t m = nullptr; cudaArray_t a;
  int status = cudaMallocMipmappedArray(&m, &F1, {w, h, d}, levels, flags), last = 0;
  for (int level = 0; m && !(last = cudaGetMipmappedArrayLevel(&a, m, level)); level++) describe(a);
  if (m) printf("then %d, ", last), cudaFreeMipmappedArray(m);
  return status;
}
cudaResourceDesc of(Format f, unsigned flags = 0) {
  cudaResourceDesc r = {};
  cudaMallocArray(&r.res.array.array, &f, 8, 4, flags);
  return r;
}
cudaResourceDesc line(void* at, size_t size, Format f = F1) {
  cudaResourceDesc r = {cudaResourceTypeLinear};
  r.res.linear.devPtr = at, r.res.linear.desc = f, r.res.linear.sizeInBytes = size;
  return r;
}
cudaResourceDesc rows(void* at, size_t w, size_t h, size_t pitch) {
  cudaResourceDesc r = {cudaResourceTypePitch2D};
  r.res.pitch2D = {at, F1, w, h, pitch};
  return r;
}
int texture(cudaResourceDesc r, int filter = 0, int read = 0, int mode = 0, int normalized = 0, int srgb = 0, int mip = 0) {
  cudaTextureDesc how = {}, back = {}; cudaTextureObject_t t; CUDA_TEXTURE_DESC low = {}; cudaResourceDesc from = {};
  how.filterMode = (cudaTextureFilterMode)filter, how.readMode = (cudaTextureReadMode)read, how.addressMode[0] = (cudaTextureAddressMode)mode;
  how.normalizedCoords = normalized, how.sRGB = srgb, how.mipmapFilterMode = (cudaTextureFilterMode)mip, how.borderColor[1] = 0.3f, how.maxMipmapLevelClamp = 1.3f;
  if (int status = cudaCreateTextureObject(&t, &r, &how, nullptr)) return status;
  cudaGetTextureObjectTextureDesc(&back, t), cuTexObjectGetTextureDesc(&low, t), cudaGetTextureObjectResourceDesc(&from, t);
  words(&back, sizeof back), printf("; "), words(&low, 56), printf("; %d %d, ", from.resType, from.res.array.array == r.res.array.array);
  return cudaDestroyTextureObject(t);
}
int surface(cudaResourceDesc r) {
  cudaSurfaceObject_t s; cudaResourceDesc from = {};
  if (int status = cudaCreateSurfaceObject(&s, &r)) return status;
  cudaGetSurfaceObjectResourceDesc(&from, s), printf("%d %d, ", from.resType, from.res.array.array == r.res.array.array);
  return cudaDestroySurfaceObject(s);
}
int contents(cudaArray_t a) {
  unsigned back[32];
  int status = cudaMemcpy2DFromArray(back, 32, a, 0, 0, 32, 4, OUT);
  return words(back, sizeof back), status;
}

int main() {
  for (int i = 0; i < 4096; i++) host[i] = i;
  cudaMalloc(&memory, 4096), cudaMemcpy(memory, host, 4096, IN);
  SHOW(array2(F1, 8, 4)); SHOW(array2(B4, 8, 0)); SHOW(array2(F1, 0, 0)); SHOW(array2(F1, 0, 4));
  SHOW(array2({16, 16, 0, 0, FLOAT}, 8, 4)); SHOW(array2({8, 0, 0, 0, FLOAT}, 8, 4)); SHOW(array2({32, 32, 32, 0, FLOAT}, 8, 4));
  SHOW(array2({8, 16, 0, 0, SIGNED}, 8, 4)); SHOW(array2({64, 0, 0, 0, FLOAT}, 8, 4)); SHOW(array2({0, 0, 0, 0, cudaChannelFormatKindNone}, 8, 4));
  SHOW(array2({8, 0, 8, 0, SIGNED}, 8, 4));
  SHOW(array2(F1, 131072, 0)); SHOW(array2(F1, 131073, 0)); SHOW(array2(F1, 131072, 1)); SHOW(array2(F1, 131073, 1));
  SHOW(array2(F1, 1, 65536)); SHOW(array2(F1, 1, 65537)); SHOW(array2(F1, 32769, 0, SURFACE)); SHOW(array2(F1, 131072, 1, SURFACE));
  SHOW(array2(F1, 8, 4, SURFACE)); SHOW(array2(F1, 8, 4, GATHER)); SHOW(array2(F1, 8, 0, GATHER)); SHOW(array2(F1, 32769, 1, GATHER));
  SHOW(array2(F1, 8, 4, LAYERED)); SHOW(array2(F1, 8, 8, CUBE)); SHOW(array2(F1, 8, 4, 1 << 20));
  SHOW(array3(F1, 8, 4, 2)); SHOW(array3(F1, 8, 0, 2)); SHOW(array3(F1, 8, 0, 0)); SHOW(array3(F1, 0, 0, 0));
  SHOW(array3(F1, 16384, 1, 1)); SHOW(array3(F1, 16385, 1, 1)); SHOW(array3(F1, 1, 1, 32768)); SHOW(array3(F1, 1, 1, 32769)); SHOW(array3(F1, 8193, 1, 16385));
  SHOW(array3(F1, 8, 0, 2, LAYERED)); SHOW(array3(F1, 8, 4, 0, LAYERED)); SHOW(array3(F1, 8, 4, 2048, LAYERED)); SHOW(array3(F1, 8, 4, 2049, LAYERED));
  SHOW(array3(F1, 32769, 0, 1, LAYERED)); SHOW(array3(F1, 1, 32769, 1, LAYERED));
  SHOW(array3(F1, 8, 8, 6, CUBE)); SHOW(array3(F1, 8, 4, 6, CUBE)); SHOW(array3(F1, 8, 8, 12, CUBE)); SHOW(array3(F1, 8, 8, 12, CUBE | LAYERED));
  SHOW(array3(F1, 8, 8, 8, CUBE | LAYERED)); SHOW(array3(F1, 8, 4, 2, GATHER)); SHOW(array3(F1, 8, 4, 2, GATHER | LAYERED));
  SHOW(driver_array(32, 1, 8, 4, 0)); SHOW(driver_array(32, 3, 8, 4, 0)); SHOW(driver_array(5, 1, 8, 4, 0)); SHOW(driver_array(16, 4, 0, 4, 0));
  SHOW(driver_array(9, 2, 8, 0, 2));
  SHOW(mipmaps(8, 3, 0, 2)); SHOW(mipmaps(9, 3, 0, 99)); SHOW(mipmaps(8, 3, 0, 0)); SHOW(mipmaps(2, 2, 5, 99)); SHOW(mipmaps(2, 0, 5, 99, LAYERED));
  SHOW(mipmaps(0, 0, 0, 1)); SHOW(mipmaps(32769, 0, 0, 1)); SHOW(mipmaps(32769, 1, 0, 2));
  cudaArray_t a = of(F1).res.array.array, b = of(F1).res.array.array, level;
  Format format;
  SHOW(cudaMallocArray(nullptr, &F1, 8, 4)); SHOW(cudaMallocArray(&level, nullptr, 8, 4)); SHOW(cudaFreeArray(nullptr)); SHOW(cudaFreeMipmappedArray(nullptr));
  SHOW(cuArrayDestroy(nullptr)); SHOW(cudaGetChannelDesc(&format, nullptr)); SHOW(cudaGetChannelDesc(nullptr, a)); SHOW(cudaArrayGetInfo(nullptr, nullptr, nullptr, a));
  SHOW(cudaGetMipmappedArrayLevel(&level, nullptr, 0));

  SHOW(cudaMemcpy2DToArray(a, 0, 0, host, 32, 32, 4, IN)); SHOW(cudaMemcpy2DToArray(a, 8, 1, host + 200, 12, 8, 2, IN)); SHOW(contents(a));
  SHOW(cudaMemcpy2DToArray(a, 4, 0, host, 32, 32, 4, IN)); SHOW(cudaMemcpy2DToArray(a, 0, 1, host, 32, 32, 4, IN));
  SHOW(cudaMemcpy2DToArray(a, 0, 0, host, 16, 32, 4, IN)); SHOW(cudaMemcpy2DToArray(a, 0, 0, host, 32, 32, 4, OUT));
  SHOW(cudaMemcpy2DToArray(a, 0, 0, host, 32, 0, 4, IN)); SHOW(cudaMemcpy2DToArray(nullptr, 0, 0, host, 32, 32, 4, IN));
  SHOW(cudaMemcpy2DToArray(b, 2, 0, host, 32, 4, 1, IN)); SHOW(cudaMemcpy2DToArray(b, 0, 0, host, 32, 6, 1, IN));
  SHOW(cudaMemcpy2DFromArray(host, 32, a, 0, 0, 32, 4, IN)); SHOW(cudaMemcpy2DFromArray(host, 32, a, 0, 0, 32, 5, OUT));
  SHOW(cudaMemcpy2DToArrayAsync(b, 0, 0, memory, 64, 32, 4, WITHIN)); SHOW(cudaMemcpy2DArrayToArray(b, 4, 2, a, 8, 1, 12, 2)); SHOW(contents(b));
  SHOW(cudaMemcpyToArray(a, 8, 1, host + 100, 68, IN)); SHOW(contents(a)); SHOW(cudaMemcpyToArray(a, 8, 1, host, 128, IN));
  SHOW(cudaMemcpyArrayToArray(b, 4, 0, a, 16, 1, 40)); SHOW(contents(b));
  SHOW(cudaMemcpyFromArray(memory, a, 4, 0, 64, cudaMemcpyDefault)); SHOW(cudaMemcpyToArrayAsync(b, 0, 0, memory, 128, WITHIN)); SHOW(contents(b));
  cudaArray_t one; cudaMallocArray(&one, &F1, 8);
  unsigned back[8];
  SHOW(cuMemcpyHtoA((CUarray)one, 0, host, 32)); SHOW(cuMemcpyDtoA((CUarray)one, 8, (CUdeviceptr)memory + 40, 8)); SHOW(cuMemcpyHtoA((CUarray)one, 4, host, 32));
  SHOW(cuMemcpyAtoH(back, (CUarray)one, 0, 32)); words(back, 32); SHOW(cuMemcpyHtoA((CUarray)a, 0, host, 64));
  cudaMemcpy3DParms copy = {};
  cudaMalloc3DArray(&copy.dstArray, &F1, {4, 3, 2});
  copy.srcPtr = {host, 32, 8, 4}, copy.extent = {4, 3, 2}, copy.kind = IN;
  SHOW(cudaMemcpy3D(&copy)); copy.dstPos.z = 1; SHOW(cudaMemcpy3D(&copy));
  copy.srcArray = copy.dstArray, copy.dstArray = a, copy.srcPos = {1, 1, 1}, copy.dstPos = {2, 1, 0}, copy.extent = {3, 2, 1}, copy.kind = WITHIN;
  SHOW(cudaMemcpy3D(&copy)); copy.srcPtr = {}; SHOW(cudaMemcpy3D(&copy)); SHOW(contents(a));

  SHOW(texture(of(F1))); SHOW(texture(of(F1), 1, 0, 2, 1)); SHOW(texture(of(F1), 0, 1)); SHOW(texture(of({16, 0, 0, 0, FLOAT}), 1, 1));
  SHOW(texture(of(B4))); SHOW(texture(of(B4), 1)); SHOW(texture(of(B4), 1, 1)); SHOW(texture(of(I1), 0, 1)); SHOW(texture(of(I1), 1)); SHOW(texture(of(I1), 1, 1));
  SHOW(texture(of(B4), 0, 0, 0, 0, 0, 1)); SHOW(texture(of(B4), 0, 1, 3, 0, 1)); SHOW(texture(of(B4), 0, 0, 3, 0, 1)); SHOW(texture(of(F1), 0, 0, 0, 0, 1));
  SHOW(texture(of(F1), 2)); SHOW(texture(of(F1), 0, 2)); SHOW(texture(of(F1), 0, 0, 4)); SHOW(texture({})); SHOW(texture({(cudaResourceType)7}));
  SHOW(texture(line(memory, 4096))); SHOW(texture(line(memory, 4096), 1, 0, 3, 1)); SHOW(texture(line(memory, 64, B4), 1)); SHOW(texture(line(memory + 4, 64)));
  SHOW(texture(line(memory + 32, 64))); SHOW(texture(line(memory + 256, 64))); SHOW(texture(line(memory + 512, 64))); SHOW(texture(line(memory, 0))); SHOW(texture(line(memory, 6)));
  SHOW(texture(line(memory, 8192))); SHOW(texture(line(memory, 1ul << 33))); SHOW(texture(line(nullptr, 64))); SHOW(texture(line(memory, 48, {32, 32, 32, 0, FLOAT})));
  SHOW(texture(line((void*)((size_t)host + 511 & ~511ul), 64)));
  SHOW(texture(rows(memory, 8, 4, 32), 1)); SHOW(texture(rows(memory, 8, 4, 48))); SHOW(texture(rows(memory, 9, 4, 32))); SHOW(texture(rows(memory + 32, 8, 4, 32)));
  SHOW(texture(rows(memory, 0, 4, 32))); SHOW(texture(rows(memory, 8, 400, 32))); SHOW(texture(rows(memory, 8, 65001, 32)));
  cudaResourceDesc chain = {cudaResourceTypeMipmappedArray};
  cudaMallocMipmappedArray(&chain.res.mipmap.mipmap, &B4, {8, 8, 0}, 3, SURFACE);
  SHOW(texture(chain, 0, 1, 0, 1, 0, 1)); SHOW(texture(chain, 0, 0, 0, 1, 0, 1)); SHOW(texture(chain));
  SHOW(surface(of(F1, SURFACE))); SHOW(surface(of(F1))); SHOW(surface(line(memory, 64))); SHOW(surface(chain)); SHOW(surface({}));
  cudaTextureObject_t t; cudaTextureDesc how = {}; cudaResourceDesc r = of(F1, SURFACE); cudaResourceViewDesc view = {}; cudaSurfaceObject_t s;
  SHOW(cudaCreateTextureObject(nullptr, &r, &how, nullptr)); SHOW(cudaCreateTextureObject(&t, nullptr, &how, nullptr)); SHOW(cudaCreateTextureObject(&t, &r, nullptr, nullptr));
  SHOW(cudaCreateTextureObject(&t, &r, &how, nullptr)); SHOW(cudaGetTextureObjectResourceViewDesc(&view, t));
  SHOW(cudaDestroyTextureObject(t)); SHOW(cudaDestroyTextureObject(0)); SHOW(cudaDestroySurfaceObject(0));
  SHOW(cudaFreeArray(a));
}
