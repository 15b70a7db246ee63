// Objects that one launch builds on the device heap and later launches use; a table of pointers.
#include "common.h"

struct Shape {
  __device__ virtual float area() const = 0;
  __device__ virtual ~Shape() {}
};
struct Square : Shape {
  float side;
  __device__ Square(float side) : side(side) {}
  __device__ float area() const override { return side * side; }
};
struct Disc : Shape {
  float radius;
  __device__ Disc(float radius) : radius(radius) {}
  __device__ float area() const override { return 3.14159f * radius * radius; }
};

__global__ void build(Shape** shapes) {
  int i = threadIdx.x;
  shapes[i] = i % 3 ? (Shape*)new Square(i) : new Disc(i);
}
__global__ void measure(Shape** shapes, float** outputs) {
  outputs[threadIdx.x % 4][threadIdx.x / 4] = shapes[threadIdx.x]->area();
}
__global__ void destroy(Shape** shapes) { delete shapes[threadIdx.x]; }

int main() {
  CHECK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20));
  Shape** shapes;
  CHECK(cudaMalloc(&shapes, 64 * sizeof(Shape*)));
  std::vector<float*> outputs;
  for (int i = 0; i < 4; i++) outputs.push_back(upload(std::vector<float>(16)));
  build<<<1, 64>>>(shapes);
  measure<<<1, 64>>>(shapes, upload(outputs));
  destroy<<<1, 64>>>(shapes);
  for (float* output : outputs) show_device("areas", output, 16);
}
