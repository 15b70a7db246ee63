// Fluids, waves, molecules and images, with much of a thread's data in registers.
#include "kernel.h"
#define FIELDS const float* __restrict__ in, float* __restrict__ out

// A step of a lattice Boltzmann fluid with 27 velocities, on 64 by 64 by 32 periodic cells.
INLINE void collide(FIELDS) {
  int t = blockIdx.x * 128 + threadIdx.x, x = t % 64, y = t / 64 % 64, z = t / 4096;
  float f[27], density = 0, u[3] = {};
  EACH(i, 27) {
    int cx = i % 3 - 1, cy = i / 3 % 3 - 1, cz = i / 9 - 1;
    density += f[i] = 2 + in[i << 17 | (z - cz & 31) << 12 | (y - cy & 63) << 6 | (x - cx & 63)];
    if (cx) u[0] += cx * f[i];
    if (cy) u[1] += cy * f[i];
    if (cz) u[2] += cz * f[i];
  }
  EACH(d, 3) u[d] /= density;
  float rest = 1 - 1.5f * (u[0] * u[0] + u[1] * u[1] + u[2] * u[2]);
  EACH(i, 27) {
    int cx = i % 3 - 1, cy = i / 3 % 3 - 1, cz = i / 9 - 1;
    float along = 3 * (cx * u[0] + cy * u[1] + cz * u[2]), weight = 8 / 27.f / (1 << 2 * (cx * cx + cy * cy + cz * cz));
    out[i << 17 | t] = f[i] + 1.2f * (weight * density * (rest + along + 0.5f * along * along) - f[i]);
  }
}
KERNEL(fluid_free, 128)(FIELDS) { collide(in, out); }
BOUNDED(fluid_spilt, 128, 16)(FIELDS) { collide(in, out); }

// A box of 27 points on 256 by 256 by 32. A thread marches along z with three planes of its rows.
template <int Rows> INLINE void box(FIELDS) {
  constexpr int pitch = 264, plane = 258 * pitch;
  int at = blockIdx.z * 16 * plane + (blockIdx.y * 4 + threadIdx.y) * Rows * pitch + blockIdx.x * 32 + threadIdx.x;
  float near[3][Rows + 2][3];
  EACH(z, 2) EACH(y, Rows + 2) EACH(x, 3) near[z + 1][y][x] = in[at + z * plane + y * pitch + x];
#pragma unroll 1
  for (int step = 0; step < 16; step++, at += plane) {
    EACH(y, Rows + 2) EACH(x, 3) near[0][y][x] = near[1][y][x], near[1][y][x] = near[2][y][x], near[2][y][x] = in[at + 2 * plane + y * pitch + x];
    EACH(r, Rows) {
      float sum = 0;
      EACH(i, 27) sum += 0.01f * (i + 1) * near[i / 9][r + i / 3 % 3][i % 3];
      out[at + r * pitch] = sum;
    }
  }
}
KERNEL(box_one, 128)(FIELDS) { box<1>(in, out); }
KERNEL(box_four, 128)(FIELDS) { box<4>(in, out); }
BOUNDED(box_spilt, 128, 12)(FIELDS) { box<4>(in, out); }

// Fluxes by a fifth-order WENO scheme, in double precision, down the columns of 1024 by 512 points.
template <int Own> INLINE void reconstruct(const double* __restrict__ in, double* __restrict__ out) {
  int at = blockIdx.y * Own * 1024 + blockIdx.x * 128 + threadIdx.x;
  double u[Own + 4];
  auto square = [](double x) { return x * x; };
  EACH(i, Own + 4) u[i] = in[at + i * 1024];
  EACH(i, Own) {
    double a = u[i], b = u[i + 1], c = u[i + 2], d = u[i + 3], e = u[i + 4];
    double r0 = square(1e-6 + 13. / 12 * square(a - 2 * b + c) + 0.25 * square(a - 4 * b + 3 * c));
    double r1 = square(1e-6 + 13. / 12 * square(b - 2 * c + d) + 0.25 * square(b - d));
    double r2 = square(1e-6 + 13. / 12 * square(c - 2 * d + e) + 0.25 * square(3 * c - 4 * d + e));
    double w0 = r1 * r2, w1 = 6 * r0 * r2, w2 = 3 * r0 * r1;
    out[at + i * 1024] = (w0 * (2 * a - 7 * b + 11 * c) + w1 * (5 * c - b + 2 * d) + w2 * (2 * c + 5 * d - e)) / (6 * (w0 + w1 + w2));
  }
}
KERNEL(weno_two, 128)(const double* in, double* out) { reconstruct<2>(in, out); }
KERNEL(weno_sixteen, 128)(const double* in, double* out) { reconstruct<16>(in, out); }
BOUNDED(weno_spilt, 128, 12)(const double* in, double* out) { reconstruct<16>(in, out); }

#define ATOMS const float4* __restrict__ atoms, const int* __restrict__ neighbours, float4* __restrict__ forces, int each
// Lennard-Jones forces from a list of neighbours, of which so many are loaded at once.
template <int Batch> INLINE void repel(ATOMS) {
  int t = blockIdx.x * 128 + threadIdx.x, count = gridDim.x * 128;
  float4 own = atoms[t], sum = {}, other[Batch];
#pragma unroll 1
  for (int n = 0; n < each; n += Batch) {
    EACH(i, Batch) other[i] = atoms[neighbours[(n + i) * count + t]];
    EACH(i, Batch) {
      float x = own.x - other[i].x, y = own.y - other[i].y, z = own.z - other[i].z, r2 = x * x + y * y + z * z + 0.5f;
      float inverse = __fdividef(1, r2), r6 = inverse * inverse * inverse, push = r2 < 3 ? r6 * (2 * r6 - 1) * inverse : 0;
      sum.x += x * push, sum.y += y * push, sum.z += z * push;
    }
  }
  forces[t] = sum;
}
KERNEL(molecules_one, 128)(ATOMS) { repel<1>(atoms, neighbours, forces, each); }
KERNEL(molecules_eight, 128)(ATOMS) { repel<8>(atoms, neighbours, forces, each); }

// Each thread takes Runge-Kutta steps of its own Lorenz 96 system.
template <int N> INLINE void integrate(FIELDS, int steps) {
  int t = blockIdx.x * 128 + threadIdx.x, count = gridDim.x * 128;
  float x[N], trial[N], slope[N], sum[N];
  EACH(i, N) x[i] = in[i * count + t];
  for (int n = 0; n < steps; n++) {
    EACH(i, N) trial[i] = sum[i] = x[i];
    EACH(stage, 4) {
      EACH(i, N) slope[i] = (trial[(i + 1) % N] - trial[(i + N - 2) % N]) * trial[(i + N - 1) % N] - trial[i] + 8;
      EACH(i, N) sum[i] += (stage % 3 ? 0.002f : 0.001f) * slope[i], trial[i] = x[i] + (stage < 2 ? 0.003f : 0.006f) * slope[i];
    }
    EACH(i, N) x[i] = sum[i];
  }
  EACH(i, N) out[i * count + t] = x[i];
}
KERNEL(lorenz_free, 128)(FIELDS, int steps) { integrate<20>(in, out, steps); }
BOUNDED(lorenz_tight, 128, 8)(FIELDS, int steps) { integrate<20>(in, out, steps); }
BOUNDED(lorenz_spilt, 128, 12)(FIELDS, int steps) { integrate<20>(in, out, steps); }

// Each thread raises its own N by N matrix to a power.
template <int N> INLINE void power(FIELDS, int times) {
  int t = blockIdx.x * 64 + threadIdx.x, count = gridDim.x * 64;
  float a[N][N], p[N][N];
  EACH(i, N) EACH(j, N) p[i][j] = a[i][j] = in[(i * N + j) * count + t];
#pragma unroll 1
  for (int n = 1; n < times; n++) EACH(i, N) {
    float row[N] = {};
    EACH(m, N) EACH(j, N) row[j] += p[i][m] * a[m][j];
    EACH(j, N) p[i][j] = row[j];
  }
  EACH(i, N) EACH(j, N) out[(i * N + j) * count + t] = p[i][j];
}
KERNEL(power_free, 64)(FIELDS, int times) { power<6>(in, out, times); }
BOUNDED(power_spilt, 64, 16)(FIELDS, int times) { power<6>(in, out, times); }

// Cosine transforms of the 8 by 8 tiles of 2048 by 1024 points.
__constant__ float cosines[9] = {1, 0.980785f, 0.923880f, 0.831470f, 0.707107f, 0.555570f, 0.382683f, 0.195090f, 0};
template <int Stride> INLINE void cosine(float* x) {
  float folded[2][4];
  EACH(i, 4) folded[0][i] = x[i * Stride] + x[(7 - i) * Stride], folded[1][i] = x[i * Stride] - x[(7 - i) * Stride];
  EACH(f, 8) {
    x[f * Stride] = 0;
    EACH(i, 4) {
      int turn = (2 * i + 1) * f % 32, angle = turn > 16 ? 32 - turn : turn;
      x[f * Stride] += folded[f % 2][i] * (angle > 8 ? -cosines[16 - angle] : cosines[angle]);
    }
  }
}
INLINE void whole_tile(FIELDS) {
  int at = blockIdx.y * 8 * 2048 + (blockIdx.x * 128 + threadIdx.x) * 8;
  __align__(16) float x[64];
  EACH(i, 16) as<float4>(x + 4 * i) = as<float4>(in + at + i / 2 * 2048 + i % 2 * 4);
  EACH(i, 8) cosine<1>(x + 8 * i);
  EACH(i, 8) cosine<8>(x + i);
  EACH(i, 16) as<float4>(out + at + i / 2 * 2048 + i % 2 * 4) = as<float4>(x + 4 * i);
}
KERNEL(cosine_thread, 128)(FIELDS) { whole_tile(in, out); }
BOUNDED(cosine_spilt, 128, 10)(FIELDS) { whole_tile(in, out); }
KERNEL(cosine_shared, 128)(FIELDS) {
  __shared__ float tile[8][129];
  int t = threadIdx.x, at = blockIdx.y * 8 * 2048 + blockIdx.x * 128 + t;
  float x[8];
  EACH(i, 8) x[i] = in[at + i * 2048];
  cosine<1>(x);
  EACH(i, 8) tile[i][t] = x[i];
  __syncwarp(), cosine<1>(&tile[t % 8][t / 8 * 8]), __syncwarp();
  EACH(i, 8) out[at + i * 2048] = tile[i][t];
}
