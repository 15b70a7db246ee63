// Declarations alone, so that the kernels of a file with host code can be loaded.
#pragma once

namespace platform_ascendc {
enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM };
struct PlatformAscendC {
  uint32_t GetCoreNum() const, GetCoreNumAiv() const, GetCoreNumAic() const;
  void GetCoreMemSize(const CoreMemType&, uint64_t&) const;
};
struct PlatformAscendCManager {
  static PlatformAscendC* GetInstance(const char* = nullptr);
};
}  // namespace platform_ascendc
