#pragma once
#include_next <c10/cuda/CUDAStream.h>

// Python keeps each thread's current stream, and fills these in when it has loaded the extension.
extern "C" {
__attribute__((weak, visibility("default"))) int64_t (*simwarp_get_stream)() = nullptr;
__attribute__((weak, visibility("default"))) void (*simwarp_set_stream)(int64_t) = nullptr;
}

namespace c10::cuda {

// A stream's number is its handle.
inline cudaStream_t CUDAStream::stream() const { return reinterpret_cast<cudaStream_t>(id()); }

inline CUDAStream getStreamFromExternal(cudaStream_t handle, DeviceIndex) {
  return CUDAStream(Stream(Stream::UNSAFE, Device(kCUDA, 0), reinterpret_cast<StreamId>(handle)));
}

inline CUDAStream getDefaultCUDAStream(DeviceIndex) { return getStreamFromExternal(nullptr, 0); }

inline CUDAStream getCurrentCUDAStream(DeviceIndex) {
  int64_t handle = simwarp_get_stream ? simwarp_get_stream() : 0;
  return getStreamFromExternal(reinterpret_cast<cudaStream_t>(handle), 0);
}

inline void setCurrentCUDAStream(CUDAStream stream) {
  TORCH_CHECK(simwarp_set_stream, "simwarp cannot set a stream while an extension is being loaded");
  simwarp_set_stream(stream.id());
}

inline CUDAStream getStreamFromPool(const int priority, DeviceIndex) {
  cudaStream_t handle;
  C10_CUDA_CHECK(cudaStreamCreateWithPriority(&handle, cudaStreamNonBlocking, priority));
  return getStreamFromExternal(handle, 0);
}

inline CUDAStream getStreamFromPool(const bool is_urgent, DeviceIndex device) {
  return getStreamFromPool(is_urgent ? -1 : 0, device);
}

inline void CUDAStream::synchronize() const { C10_CUDA_CHECK(cudaStreamSynchronize(stream())); }
inline bool CUDAStream::query() const { return cudaStreamQuery(stream()) == cudaSuccess; }

inline std::ostream& operator<<(std::ostream& out, const CUDAStream& stream) {
  return out << stream.unwrap();
}

}  // namespace c10::cuda
