#include <cstdio>
#include <string>

class Shape {
 public:
  __device__ virtual float area() const = 0;
  __device__ virtual ~Shape() {}
};
class Square : public Shape {
  float side;
 public:
  __device__ Square(float side) : side(side) {}
  __device__ float area() const override { return side * side; }
};
class Triangle : public Shape {
  float side;
 public:
  __device__ Triangle(float side) : side(side) {}
  __device__ float area() const override { return side * side / 2; }
};

__global__ void areas(float* out) {
  int t = threadIdx.x;
  Shape* shape = t % 2 ? (Shape*)new Square(t) : new Triangle(t);
  out[t] = shape->area();
  delete shape;
}

struct Lock {
  int* mutex;
  Lock() { cudaMalloc((void**)&mutex, sizeof(int)); cudaMemset(mutex, 0, sizeof(int)); }
  ~Lock() { cudaFree(mutex); }
  __device__ void lock() { while (atomicCAS(mutex, 0, 1) != 0) {} __threadfence(); }
  __device__ void unlock() { __threadfence(); atomicExch(mutex, 0); }
};

__global__ void locked_sum(Lock lock, int* total) {
  lock.lock();
  *total += threadIdx.x;
  lock.unlock();
}

struct alignas(16) Best { double value; long long index; };
__global__ void arg_max(const double* x, Best* best) {
  Best mine = {x[blockIdx.x * blockDim.x + threadIdx.x], blockIdx.x * blockDim.x + threadIdx.x};
  Best seen = {-1, -1};
  while (mine.value > seen.value) {
    Best old = atomicCAS(best, seen, mine);
    if (old.index == seen.index) break;
    seen = old;
  }
}

__global__ void report(int i, float f) {
  printf("%d %5u %-4x| %#o %c %s %.3s %lld %llu %hd %zu %%\n", i, 7u, 255, 8, 'A', "text", "cut off",
         -(1LL << 40), ~0ULL, (short)-2, sizeof(Best));
  printf("%f %8.2f %+e %G %a %*d %05.1lf\n", f, f, f, f * 1e-7, f, 4, i, (double)f);
}

int main() { Lock lock; std::string name = "sum"; locked_sum<<<2, 32>>>(lock, nullptr); }
