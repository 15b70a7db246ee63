#pragma once
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/CUDAStream.h>

namespace c10::cuda::impl {

struct CUDAGuardImpl final : c10::impl::DeviceGuardImplInterface {
  static constexpr DeviceType static_type = kCUDA;

  CUDAGuardImpl() = default;
  explicit CUDAGuardImpl(DeviceType type) {
    TORCH_CHECK(type == kCUDA, "CUDAGuardImpl initialized with non-CUDA DeviceType: ", type);
  }

  DeviceType type() const override { return kCUDA; }
  DeviceIndex deviceCount() const noexcept override { return 1; }
  Device getDevice() const override { return Device(kCUDA, 0); }
  void uncheckedSetDevice(Device) const noexcept override {}
  Stream getStream(Device) const override { return getCurrentCUDAStream(); }

  void setDevice(Device device) const override {
    TORCH_CHECK(device.is_cuda(), "Expected a CUDA device, but got ", device);
    TORCH_CHECK(device.index() < 1, "CUDA error: invalid device ordinal");
  }

  Device exchangeDevice(Device device) const override {
    setDevice(device);
    return getDevice();
  }

  Stream exchangeStream(Stream stream) const override {
    Stream before = getCurrentCUDAStream();
    setCurrentCUDAStream(CUDAStream(stream));
    return before;
  }
};

}  // namespace c10::cuda::impl
