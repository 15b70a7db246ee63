// Groups of threads: a grid, a block, a tile, and the lanes that are active.
#pragma once

#include "hip_runtime.h"

extern "C" __device__ __attribute__((const)) unsigned* __simwarp_grid_barrier();

namespace cooperative_groups {
#define __F __SIMWARP_DEVICE
using lane_mask = unsigned long long;

class thread_group {
 public:
  __F unsigned size() const { return size_; }
  __F unsigned num_threads() const { return size_; }
  __F unsigned thread_rank() const { return rank_; }
  __F bool is_valid() const { return true; }
  __F void sync() const { barrier_ ? barrier_() : __syncwarp(); }

 protected:
  __F thread_group(unsigned size, unsigned rank, void (*barrier)() = nullptr)
      : size_(size), rank_(rank), barrier_(barrier) {}

 private:
  unsigned size_, rank_;
  void (*barrier_)();
};

namespace details {
__F unsigned flat(dim3 at, dim3 extent) { return at.x + extent.x * (at.y + extent.y * at.z); }
__F unsigned count(dim3 extent) { return extent.x * extent.y * extent.z; }
__device__ inline void block_barrier() { __syncthreads(); }

// The blocks' increments add up to the top bit, which flips when the last has come.
__device__ inline void grid_barrier() {
  unsigned* arrived = __simwarp_grid_barrier();
  if (!arrived) __assert_fail("a grid's barrier is in a cooperative launch", "", 0, "");
  __syncthreads();
  if (!flat(threadIdx, blockDim)) {
    unsigned step = flat(blockIdx, gridDim) ? 1 : 0x80000001u - count(gridDim);
    unsigned before = __hip_atomic_fetch_add(arrived, step, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
    while (!((before ^ __hip_atomic_load(arrived, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT)) >> 31)) {}
  }
  __syncthreads();
}
}  // namespace details

struct thread_block : thread_group {
  __F thread_block()
      : thread_group(details::count(blockDim), details::flat(threadIdx, blockDim), details::block_barrier) {}
  static __F void sync() { __syncthreads(); }
  static __F dim3 group_index() { return blockIdx; }
  static __F dim3 thread_index() { return threadIdx; }
  static __F dim3 group_dim() { return blockDim; }
};
__F thread_block this_thread_block() { return {}; }

struct grid_group : thread_group {
  __F grid_group(thread_block own = {})
      : thread_group(own.size() * details::count(gridDim),
                     own.size() * details::flat(blockIdx, gridDim) + own.thread_rank(), details::grid_barrier) {}
  __F bool is_valid() const { return __simwarp_grid_barrier(); }
  __F void sync() const { details::grid_barrier(); }
  __F dim3 group_dim() const { return gridDim; }
};
__F grid_group this_grid() { return {}; }

// Some lanes of one wave. Ranks, and the bits of a mask that is given back, count only those.
class coalesced_group : public thread_group {
 public:
  __F explicit coalesced_group(lane_mask lanes, unsigned number = 0, unsigned count = 1)
      : thread_group(__popcll(lanes), __popcll(lanes & __lanemask_lt())), lanes_(lanes), number_(number), count_(count) {}
  __F void sync() const { __syncwarp(); }
  __F unsigned meta_group_rank() const { return number_; }
  __F unsigned meta_group_size() const { return count_; }
  template <class T> __F T shfl(T value, int rank) const { return __shfl(value, lane_of(unsigned(rank) % size())); }
  template <class T> __F T shfl_down(T value, unsigned n) const { return from(value, thread_rank() + n); }
  template <class T> __F T shfl_up(T value, unsigned n) const { return from(value, thread_rank() - n); }
  __F lane_mask ballot(int vote) const { return ranks(__ballot(vote)); }
  __F int any(int vote) const { return (__ballot(vote) & lanes_) != 0; }
  __F int all(int vote) const { return !any(!vote); }
  template <class T> __F lane_mask match_any(T value) const { return ranks(__match_any(value)); }
  template <class T> __F lane_mask match_all(T value, int& same) const {
    same = (__match_any(value) & lanes_) == lanes_;
    return same ? ranks(lanes_) : 0;
  }
  __F lane_mask __lanes() const { return lanes_; }

 private:
  lane_mask lanes_;
  unsigned number_, count_;

  __F int lane_of(unsigned rank) const {
    lane_mask rest = lanes_;
    while (rank--) rest &= rest - 1;
    return __ffsll(rest) - 1;
  }
  template <class T> __F T from(T value, unsigned rank) const { return shfl(value, rank < size() ? rank : thread_rank()); }
  __F lane_mask ranks(lane_mask lanes) const {
    lane_mask found = 0, bit = 1;
    for (lane_mask rest = lanes_; rest; rest &= rest - 1, bit <<= 1) found |= lanes & rest & -rest ? bit : 0;
    return found;
  }
};
__F coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }

template <unsigned N, class Parent = void> class thread_block_tile : public thread_group {
  static_assert(N && N <= 64 && !(N & (N - 1)), "a tile has a power of two of lanes, up to 64");

 public:
  __F explicit thread_block_tile(const thread_group& parent)
      : thread_group(N, parent.thread_rank() % N), number_(parent.thread_rank() / N), count_((parent.size() + N - 1) / N) {}
  template <class Other>
  __F thread_block_tile(const thread_block_tile<N, Other>& same)
      : thread_group(same), number_(same.meta_group_rank()), count_(same.meta_group_size()) {}
  static __F constexpr unsigned size() { return N; }
  static __F constexpr unsigned num_threads() { return N; }
  static __F void sync() { __syncwarp(); }
  __F unsigned meta_group_rank() const { return number_; }
  __F unsigned meta_group_size() const { return count_; }
  template <class T> __F T shfl(T value, int rank) const { return __shfl(value, rank, N); }
  template <class T> __F T shfl_down(T value, unsigned n) const { return __shfl_down(value, n, N); }
  template <class T> __F T shfl_up(T value, unsigned n) const { return __shfl_up(value, n, N); }
  template <class T> __F T shfl_xor(T value, unsigned n) const { return __shfl_xor(value, n, N); }
  __F lane_mask ballot(int vote) const { return ranks(__ballot(vote)); }
  __F int any(int vote) const { return ballot(vote) != 0; }
  __F int all(int vote) const { return !any(!vote); }
  template <class T> __F lane_mask match_any(T value) const { return ranks(__match_any(value)); }
  template <class T> __F lane_mask match_all(T value, int& same) const {
    same = match_any(value) == ballot(1);
    return same ? ballot(1) : 0;
  }
  __F lane_mask __lanes() const { return ~0ull >> (64 - N) << (__lane_id() & -N); }

 private:
  unsigned number_, count_;

  __F lane_mask ranks(lane_mask lanes) const {
    if constexpr (N == 64) return lanes;
    else return (lanes & __lanes()) >> (__lane_id() & -N);
  }
};

struct tiled_group : thread_group {
  __F tiled_group(const thread_group& parent, unsigned size) : thread_group(size, parent.thread_rank() % size) {
    if (size > 64 || size & (size - 1)) __assert_fail("a tile has a power of two of lanes, up to 64", "", 0, "");
  }
};

template <unsigned N, class Parent> __F thread_block_tile<N, Parent> tiled_partition(const Parent& parent) {
  return thread_block_tile<N, Parent>(static_cast<const thread_group&>(parent));
}
__F tiled_group tiled_partition(const thread_group& parent, unsigned size) { return {parent, size}; }
__F coalesced_group tiled_partition(const coalesced_group& parent, unsigned size) {
  unsigned number = parent.thread_rank() / size;
  return coalesced_group(parent.__lanes() & __match_any(number), number, (parent.size() + size - 1) / size);
}
template <class Group> __F coalesced_group binary_partition(const Group& parent, bool side) {
  return coalesced_group(parent.__lanes() & __match_any(side), side, 2);
}

template <class Group> __F unsigned group_size(const Group& group) { return group.size(); }
template <class Group> __F unsigned thread_rank(const Group& group) { return group.thread_rank(); }
template <class Group> __F bool is_valid(const Group& group) { return group.is_valid(); }
template <class Group> __F void sync(const Group& group) { group.sync(); }

#undef __F
}  // namespace cooperative_groups
