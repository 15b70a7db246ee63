// A kernel is a template's instance. With `blocks`, ptxas must leave registers for so many.
#define KERNEL(name, threads) extern "C" __global__ void __launch_bounds__(threads) name
#define BOUNDED(name, threads, blocks) extern "C" __global__ void __launch_bounds__(threads, blocks) name
#define UNROLL _Pragma("unroll")
#define EACH(i, n) UNROLL for (int i = 0; i < (n); i++)
#define INLINE __device__ __forceinline__

template <class Wide, class T> INLINE Wide& as(T* at) { return *(Wide*)at; }
template <class Wide, class T> INLINE const Wide& as(const T* at) { return *(const Wide*)at; }
INLINE unsigned in_shared(const void* at) { return __cvta_generic_to_shared(at); }
INLINE void copy_16(void* to, const void* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(in_shared(to)), "l"(from));
}
INLINE void commit() { asm volatile("cp.async.commit_group;"); }
template <int Pending> INLINE void await() { asm volatile("cp.async.wait_group %0;" ::"n"(Pending)); }
