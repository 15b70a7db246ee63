template <class T> __device__ T& cell() { static T value; return value; }
template <class T> __device__ __noinline__ T count() { return ++cell<T>(); }
