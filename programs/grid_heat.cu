#include <cooperative_groups.h>

struct Rod {
  float* now;
  float* next;
  int cells;
};

__constant__ float weights[3];

// Many steps in one launch: the whole grid meets at a barrier after each.
__global__ void diffuse(Rod rod, int steps) {
  auto grid = cooperative_groups::this_grid();
  for (int step = 0; step < steps; ++step) {
    for (int i = 1 + grid.thread_rank(); i < rod.cells - 1; i += grid.size())
      rod.next[i] =
          weights[0] * rod.now[i - 1] + weights[1] * rod.now[i] + weights[2] * rod.now[i + 1];
    grid.sync();
    rod = {rod.next, rod.now, rod.cells};
  }
}
