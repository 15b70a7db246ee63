// The runtime's C++ forms, which take typed pointers, variables and kernels.
#pragma once

#define __TYPED template <class T> hipError_t
__TYPED hipMalloc(T** result, size_t size) { return hipMalloc((void**)result, size); }
__TYPED hipMallocHost(T** result, size_t size) { return hipMallocHost((void**)result, size); }
__TYPED hipHostMalloc(T** result, size_t size, unsigned flags = 0) {
  return hipHostMalloc((void**)result, size, flags);
}
__TYPED hipHostAlloc(T** result, size_t size, unsigned flags = 0) {
  return hipHostAlloc((void**)result, size, flags);
}
__TYPED hipMallocManaged(T** result, size_t size, unsigned flags = hipMemAttachGlobal) {
  return hipMallocManaged((void**)result, size, flags);
}
__TYPED hipMallocPitch(T** result, size_t* pitch, size_t width, size_t rows) {
  return hipMallocPitch((void**)result, pitch, width, rows);
}
__TYPED hipMallocAsync(T** result, size_t size, hipStream_t stream) {
  return hipMallocAsync((void**)result, size, stream);
}
__TYPED hipMallocFromPoolAsync(T** result, size_t size, hipMemPool_t pool, hipStream_t stream) {
  return hipMallocFromPoolAsync((void**)result, size, pool, stream);
}
#undef __TYPED
template <class T> hipError_t hipMallocAsync(T** result, size_t size, hipMemPool_t pool, hipStream_t stream) {
  return hipMallocFromPoolAsync((void**)result, size, pool, stream);
}

template <class T> hipError_t hipGetSymbolAddress(void** result, const T& symbol) {
  return hipGetSymbolAddress(result, (const void*)&symbol);
}
template <class T> hipError_t hipGetSymbolSize(size_t* result, const T& symbol) {
  return hipGetSymbolSize(result, (const void*)&symbol);
}
template <class T>
hipError_t hipMemcpyToSymbol(const T& symbol, const void* from, size_t size, size_t offset = 0,
                             hipMemcpyKind kind = hipMemcpyHostToDevice) {
  return hipMemcpyToSymbol((const void*)&symbol, from, size, offset, kind);
}
template <class T>
hipError_t hipMemcpyFromSymbol(void* to, const T& symbol, size_t size, size_t offset = 0,
                               hipMemcpyKind kind = hipMemcpyDeviceToHost) {
  return hipMemcpyFromSymbol(to, (const void*)&symbol, size, offset, kind);
}
template <class T>
hipError_t hipMemcpyToSymbolAsync(const T& symbol, const void* from, size_t size, size_t offset,
                                  hipMemcpyKind kind, hipStream_t stream = 0) {
  return hipMemcpyToSymbolAsync((const void*)&symbol, from, size, offset, kind, stream);
}
template <class T>
hipError_t hipMemcpyFromSymbolAsync(void* to, const T& symbol, size_t size, size_t offset,
                                    hipMemcpyKind kind, hipStream_t stream = 0) {
  return hipMemcpyFromSymbolAsync(to, (const void*)&symbol, size, offset, kind, stream);
}

template <class Kernel>
hipError_t hipLaunchCooperativeKernel(Kernel kernel, dim3 grid, dim3 block, void** arguments,
                                      size_t shared, hipStream_t stream) {
  return hipLaunchCooperativeKernel((const void*)kernel, grid, block, arguments, shared, stream);
}
template <class Kernel>
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel kernel, int threads, size_t shared) {
  return hipOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (const void*)kernel, threads, shared);
}
template <class Kernel>
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, Kernel kernel, int threads,
                                                                 size_t shared, unsigned) {
  return hipOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared);
}
template <class Kernel>
hipError_t hipOccupancyMaxPotentialBlockSize(int* grid, int* block, Kernel kernel, size_t shared = 0, int limit = 0) {
  return hipOccupancyMaxPotentialBlockSize(grid, block, (const void*)kernel, shared, limit);
}

template <class T> hipError_t hipHostGetDevicePointer(T** result, void* host, unsigned flags) {
  return hipHostGetDevicePointer((void**)result, host, flags);
}
template <class... P> hipError_t hipFuncGetAttributes(hipFuncAttributes* result, void (*kernel)(P...)) {
  return hipFuncGetAttributes(result, (const void*)kernel);
}
template <class... P> hipError_t hipFuncSetAttribute(void (*kernel)(P...), hipFuncAttribute which, int value) {
  return hipFuncSetAttribute((const void*)kernel, which, value);
}
template <class... P> hipError_t hipFuncSetCacheConfig(void (*kernel)(P...), hipFuncCache_t preference) {
  return hipFuncSetCacheConfig((const void*)kernel, preference);
}
