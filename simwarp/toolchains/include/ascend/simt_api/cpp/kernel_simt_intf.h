// The C++ names, in `AscendC::Simt`.
#pragma once

#define __F __SIMWARP_DEVICE
#define LAUNCH_BOUND(threads) __launch_bounds__(threads)

namespace AscendC::Simt {
using Dim3 = dim3;
template <auto function, class... Args> __F void VF_CALL(Dim3 threads, Args&&... args) {
  asc_vf_call<function>(threads, args...);
}

__F int32_t GetWarpSize() { return warpSize; }
template <int32_t axis = 0> __F uint32_t GetThreadIdx() { return axis == 0 ? threadIdx.x : axis == 1 ? threadIdx.y : threadIdx.z; }
template <int32_t axis = 0> __F uint32_t GetThreadNum() { return axis == 0 ? blockDim.x : axis == 1 ? blockDim.y : blockDim.z; }
__F uint32_t GetBlockIdx() { return blockIdx.x; }
__F uint32_t GetBlockNum() { return gridDim.x; }

__F void ThreadBarrier() { asc_syncthreads(); }
__F void ThreadFence() { asc_threadfence(); }

__F int32_t WarpAllSync(int32_t vote) { return asc_all(vote); }
__F int32_t WarpAnySync(int32_t vote) { return asc_any(vote); }
__F int32_t Uni(int32_t vote) { return __SIMWARP_OP(int32_t, "vote.uni.pred", "v"(vote)); }
__F uint32_t WarpBallotSync(int32_t vote) { return asc_ballot(vote); }
__F uint32_t WarpActiveMask() { return asc_activemask(); }

#define __SHUFFLE(name, plain)                                                                   \
  template <class T> __F T name(T value, int64_t operand, int64_t width = warpSize) __SIMWARP_CONSTANT_OPERANDS { \
    return plain(value, operand, width);                                                         \
  }
__SHUFFLE(WarpShflSync, asc_shfl) __SHUFFLE(WarpShflUpSync, asc_shfl_up)
__SHUFFLE(WarpShflDownSync, asc_shfl_down) __SHUFFLE(WarpShflXorSync, asc_shfl_xor)
#undef __SHUFFLE

template <class T> __F T WarpReduceAddSync(T value) { return asc_reduce_add(value); }
template <class T> __F T WarpReduceMaxSync(T value) { return asc_reduce_max(value); }
template <class T> __F T WarpReduceMinSync(T value) { return asc_reduce_min(value); }

#define __ATOMIC(Name, name) \
  template <class T> __F T Atomic##Name(T* at, T value) { return asc_atomic_##name(at, value); }
__ATOMIC(Add, add) __ATOMIC(Sub, sub) __ATOMIC(Exch, exch) __ATOMIC(Max, max) __ATOMIC(Min, min)
__ATOMIC(Inc, inc) __ATOMIC(Dec, dec) __ATOMIC(And, and) __ATOMIC(Or, or) __ATOMIC(Xor, xor)
#undef __ATOMIC
template <class T> __F T AtomicCas(T* at, T expected, T value) { return asc_atomic_cas(at, expected, value); }
}  // namespace AscendC::Simt
#undef __F
