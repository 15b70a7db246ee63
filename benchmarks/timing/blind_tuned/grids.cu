// Convolutions, stencils and a lattice Boltzmann step.
#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)
#define UNROLL(i, n) _Pragma("unroll") for (int i = 0; i < (n); ++i)
#define INLINE __device__ __forceinline__

// A 7 by 7 filter from rows of 2056 to rows of 2048.
#define CONV const float *__restrict__ in, const float *__restrict__ filter, float *__restrict__ out
KERNEL(256) conv_shared(CONV) {
  __shared__ __align__(16) float tile[38][40], w[49];
  int t = threadIdx.x, x = blockIdx.x * 32, y = blockIdx.y * 32;
  if (t < 49) w[t] = filter[t];
  for (int i = t; i < 380; i += 256)
    ((float4 *)tile)[i] = *(const float4 *)(in + (y + i / 10) * 2056 + x + i % 10 * 4);
  __syncthreads();
  float sum[4] = {};
  UNROLL(q, 7) UNROLL(p, 7) UNROLL(r, 4) sum[r] += w[p * 7 + q] * tile[t / 32 * 4 + r + p][t % 32 + q];
  UNROLL(r, 4) out[(y + t / 32 * 4 + r) * 2048 + x + t % 32] = sum[r];
}
INLINE void conv(CONV) {
  int x = (blockIdx.x * 128 + threadIdx.x) * 4, y = blockIdx.y * 8;
  alignas(16) float w[49], sum[8][4] = {}, line[12];
  UNROLL(i, 49) w[i] = filter[i];
  UNROLL(r, 14) {
    UNROLL(i, 3) ((float4 *)line)[i] = ((const float4 *)(in + (y + r) * 2056 + x))[i];
    UNROLL(p, 7) if (r >= p && r - p < 8) UNROLL(q, 7) UNROLL(i, 4) sum[r - p][i] += w[p * 7 + q] * line[i + q];
    if (r >= 6) *(float4 *)(out + (y + r - 6) * 2048 + x) = *(float4 *)sum[r - 6];
  }
}
KERNEL(128) conv_registers(CONV) { conv(in, filter, out); }
KERNEL(128, 16) conv_capped(CONV) { conv(in, filter, out); }

// A star of radius 4 on 64 by 128 by 256 points, which have a halo.
#define STAR const float *__restrict__ u, float *__restrict__ out
constexpr int ROW = 264, PLANE = 136 * ROW;
template <int DEPTH, bool TILED> INLINE void star(STAR) {
  __shared__ float tile[16][40];
  int i = threadIdx.x, j = threadIdx.y, x = blockIdx.x * 32 + i, y = blockIdx.y * 8 + j, z = blockIdx.z * DEPTH;
  u += (z + 4) * PLANE + (y + 4) * ROW + x + 4;
  float queue[9];
  UNROLL(d, 8) queue[d + 1] = u[(d - 4) * PLANE];
  UNROLL(step, DEPTH) {
    UNROLL(d, 8) queue[d] = queue[d + 1];
    queue[8] = u[4 * PLANE];
    if (TILED) {
      float side = i < 8 ? u[i < 4 ? -4 : 28] : 0, edge = u[j < 4 ? -4 * ROW : 4 * ROW];
      __syncthreads();
      tile[j + 4][i + 4] = queue[4], tile[j < 4 ? j : j + 8][i + 4] = edge;
      if (i < 8) tile[j + 4][i < 4 ? i : i + 32] = side;
      __syncthreads();
    }
    auto at = [&](int p, int q) { return TILED ? tile[j + 4 + p][i + 4 + q] : u[p * ROW + q]; };
    float sum = -3 * queue[4];
    UNROLL(e, 4) {
      int d = e + 1;
      sum += 1.f / d * (queue[4 - d] + queue[4 + d] + at(-d, 0) + at(d, 0) + at(0, -d) + at(0, d));
    }
    out[((z + step) * 128 + y) * 256 + x] = sum, u += PLANE;
  }
}
KERNEL(256) star_pairs(STAR) { star<2, false>(u, out); }
KERNEL(256, 8) star_march(STAR) { star<16, false>(u, out); }
KERNEL(256, 4) star_tiled(STAR) { star<16, true>(u, out); }

// D3Q27 on a periodic lattice of 32 by 32 by 128: pull, then collide.
#define LATTICE const double *__restrict__ in, double *__restrict__ out
INLINE void lattice(LATTICE) {
  int x = threadIdx.x, y = blockIdx.x, z = blockIdx.y;
  double f[27], rho = 0, u = 0, v = 0, w = 0;
  UNROLL(i, 27) {
    int a = i % 3 - 1, b = i / 3 % 3 - 1, c = i / 9 - 1;
    f[i] = in[((i * 32 + (z - c & 31)) * 32 + (y - b & 31)) * 128 + (x - a & 127)];
    rho += f[i];
    if (a) u += a * f[i];
    if (b) v += b * f[i];
    if (c) w += c * f[i];
  }
  double r = 1 / rho, rest = 1 - 1.5 * (u * u + v * v + w * w) * r * r;
  UNROLL(i, 27) {
    int a = i % 3 - 1, b = i / 3 % 3 - 1, c = i / 9 - 1;
    double e = 3 * r * (a * u + b * v + c * w), weight = 8. / 27 / (1 << 2 * (a * a + b * b + c * c));
    out[((i * 32 + z) * 32 + y) * 128 + x] = f[i] + 1.2 * (weight * rho * (rest + e + e * e / 2) - f[i]);
  }
}
KERNEL(128) lattice_free(LATTICE) { lattice(in, out); }
KERNEL(128, 8) lattice_capped(LATTICE) { lattice(in, out); }
