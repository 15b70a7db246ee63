// Of all that this header brings on an NPU, only the SIMT part.
#pragma once

#include "simt_api/cpp/kernel_simt_intf.h"
#include "utils/debug/asc_assert.h"

#define GM_ADDR uint8_t*
#define KERNEL_TASK_TYPE_DEFAULT(type)

namespace AscendC {
using ::printf;
__SIMWARP_DEVICE int64_t GetBlockIdx() { return blockIdx.x; }
__SIMWARP_DEVICE int64_t GetBlockNum() { return gridDim.x; }
__SIMWARP_DEVICE void InitSocState() {}
}  // namespace AscendC

// All SIMD code holds its data in one of these.
#define GlobalTensor __SIMWARP_SIMD(GlobalTensor)
#define LocalTensor __SIMWARP_SIMD(LocalTensor)
#define LocalMemAllocator __SIMWARP_SIMD(LocalMemAllocator)
#define RegTensor __SIMWARP_SIMD(RegTensor)
#define TBuf __SIMWARP_SIMD(TBuf)
#define TPipe __SIMWARP_SIMD(TPipe)
#define TQue __SIMWARP_SIMD(TQue)
#define TQueBind __SIMWARP_SIMD(TQueBind)
#define DataCopy __SIMWARP_SIMD(DataCopy)
#define PipeBarrier __SIMWARP_SIMD(PipeBarrier)
#define SetFlag __SIMWARP_SIMD(SetFlag)
#define WaitFlag __SIMWARP_SIMD(WaitFlag)
