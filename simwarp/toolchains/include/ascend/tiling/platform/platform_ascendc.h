#pragma once

namespace platform_ascendc {
struct PlatformAscendC {
  uint32_t GetCoreNum() const { return GetCoreNumAiv(); }
  uint32_t GetCoreNumAiv() const {
    int cores = 0;
    return hipDeviceGetAttribute(&cores, hipDeviceAttributeMultiprocessorCount, 0) ? 0 : cores;
  }
};
struct PlatformAscendCManager {
  static PlatformAscendC* GetInstance(const char* = nullptr) {
    static PlatformAscendC platform;
    return &platform;
  }
};
}  // namespace platform_ascendc
