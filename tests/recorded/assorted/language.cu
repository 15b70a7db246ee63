// C++ that makes the compiler emit unusual PTX. 64 threads each, with 256 inputs and 1024 outputs.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <stdint.h>

#define KERNEL(name, In, Out) extern "C" __global__ void name(const In* in, Out* all)
#define BEGIN const int t = threadIdx.x; auto* out = all + 16 * t

struct Mixed { char c; short s; double d; unsigned char bytes[5]; float f; };
__device__ __noinline__ Mixed stir(Mixed m, int i, signed char step) {
  m.bytes[i % 5] += step; m.c -= step; m.s *= step; m.d += m.f; return m;
}
__device__ __noinline__ char3 rotate(char3 v) { return make_char3(v.y, v.z, -v.x); }
__device__ __noinline__ double4 halve(double4 v, bool all) {
  return make_double4(v.x / 2, v.y / 2, all ? v.z / 2 : v.z, v.w);
}
KERNEL(struct_calls, int, int) {
  BEGIN;
  Mixed m{(char)in[t], (short)in[t + 1], (double)in[t + 2], {1, 2, 3, 4, 5}, (float)t};
  for (int i = 0; i < t % 4 + 1; ++i) m = stir(m, t + i, in[t + 3]);
  out[0] = m.c; out[1] = m.s; out[2] = m.d;
  for (int i = 0; i < 5; ++i) out[3 + i] = m.bytes[i];
  char3 v = rotate(make_char3(in[t], in[t + 1], in[t + 2]));
  out[8] = v.x; out[9] = v.y; out[10] = v.z;
  double4 d = halve(make_double4(in[t], t, in[t + 5], 7), t & 1);
  out[11] = d.x; out[12] = d.y; out[13] = d.z + d.w;
}

struct Shape { int size; __device__ virtual int area() const = 0; __device__ virtual ~Shape() {} };
struct Square : Shape { __device__ int area() const override { return size * size; } };
struct Strip : Shape { int n = 3; __device__ int area() const override { return size * n; } };
KERNEL(virtual_calls_on_the_heap, int, int) {
  BEGIN;
  Shape* shape = in[t] & 1 ? (Shape*)new Square : new Strip;
  shape->size = in[t + 1] % 1000;
  out[0] = shape->area();
  delete shape;
  int* list = (int*)malloc(4 * (t + 1));
  for (int i = 0; i <= t; ++i) list[i] = in[i] >> 8;
  out[1] = list[(unsigned)in[t] % (t + 1)];
  free(list);
}

__device__ __noinline__ int pick(const int* in, int n, int at) {
  int* scratch = (int*)alloca(4 * n);
  for (int i = 0; i < n; ++i) scratch[i] = in[i] ^ i;
  return scratch[at % n];
}
KERNEL(stack_allocation, int, int) { BEGIN; out[0] = pick(in, t % 9 + 1, t) ^ pick(in + t, 3, t); }

KERNEL(wide_integers, long long, long long) {
  BEGIN;
  __int128 a = ((__int128)in[t] << 64) | (uint64_t)in[t + 64], b = in[t + 128] >> (t % 60) | 1;
  __int128 results[] = {a / b, a % b, a * b, a >> (t * 2), (__int128)((unsigned __int128)a / (uint64_t)b),
                        (__int128)((double)in[t] * 1024.0)};
  for (int i = 0; i < 6; ++i) out[2 * i] = results[i], out[2 * i + 1] = results[i] >> 64;
  out[12] = __double_as_longlong((double)a); out[13] = __float_as_int((float)a); out[14] = a < b;
}

__device__ int twice(int x) { return 2 * x; }
__device__ int negate(int x) { return -x; }
__device__ int (*steps[2])(int) = {twice, negate};
__device__ const char* const words[] = {"warp", "lane", "block"};
__device__ short table[3][4] = {{1, -2}, {3}, {4, 5, -6, 7}};
__device__ short* corner = &table[2][2];
struct __attribute__((packed)) Link { char tag; short* to; };
__device__ Link chain = {9, &table[1][0]};
__constant__ double scales[2] = {0.1, -1e300};
KERNEL(initializers, int, int) {
  BEGIN;
  out[0] = steps[t & 1](in[t] >> 2); out[1] = words[t % 3][t % 4]; out[2] = table[t % 3][t % 4];
  out[3] = *corner + *chain.to + chain.tag; out[4] = __double2hiint(scales[t & 1]);
}

__device__ __noinline__ int ackermann(int m, int n) {
  return m == 0 ? n + 1 : ackermann(m - 1, n == 0 ? 1 : ackermann(m, n - 1));
}
KERNEL(jumps, int, int) {
  BEGIN;
  unsigned x = in[t], turns = 0;
  if (t & 1) goto inside;
  while (x > 9) {
    x -= x / 3;
  inside:
    switch (x % 11) {
      case 0: x >>= 1; case 1: turns += 3; break;
      case 2: x >>= 2; continue;
      case 3: turns ^= x; case 4: case 7: x >>= 1; break;
      case 5: if (turns & 4) goto done; break;
      case 9: turns *= 5; break;
    }
    ++turns;
  }
done:
  out[0] = x; out[1] = turns; out[2] = ackermann(t % 3, t % 2);
}

KERNEL(inline_assembly, int, int) {
  BEGIN;
  int a = in[t], b = in[t + 64], c = in[t + 128];
  asm("{ .reg .pred p, q; setp.gt.s32 p, %3, 0; @p setp.lt.xor.s32 p|q, %2, %4, !p;"
      "  @!p mov.pred q, 0; selp.s32 %0, 1, 2, p; selp.s32 %1, 3, 4, p; }"
      : "=r"(out[0]), "=r"(out[1]) : "r"(a), "r"(b), "r"(c));
  asm("{ .reg .pred p; setp.lt.s32 p, %1, 0; set.hi.or.f32.u32 %0, %1, %2, !p; }"
      : "=r"(out[2]) : "r"(a), "r"(b));
  asm("{ .reg .v4 .b8 v; .reg .b8 x, y; mov.b32 v, %1; mov.b32 {x, _, y, _}, %2;"
      "  mov.b32 %0, {v.w, x, v.y, y}; }" : "=r"(out[3]) : "r"(a), "r"(b));
  asm("{ .reg .b128 w; .reg .b64 l, h; mov.b64 l, {%2, %3}; mov.b64 h, {%4, %2}; mov.b128 w, {l, h};"
      "  mov.b128 {h, l}, w; mov.b64 {%0, %1}, l; }" : "=r"(out[4]), "=r"(out[5]) : "r"(a), "r"(b), "r"(c));
  asm("add.s32 %0, %1, (3 << 4 | 0b101) * -2 + 017 / 2 - (5 > 3 ? WARP_SZ : 1);" : "=r"(out[6]) : "r"(a));
  for (int i = 7; i < 9; ++i)
    asm("{ .reg .pred p; .reg .u32 n; and.b32 n, %1, 7; mov.u32 %0, 1; again: mad.lo.s32 %0, %0, 3, n;"
        "  setp.ne.u32 p, n, 0; sub.u32 n, n, 1; @p bra again; }" : "=&r"(out[i]) : "r"(a >> i));
  asm("{ .reg .u32 n; and.b32 n, %1, 1; list: .branchtargets even, odd; brx.idx n, list;"
      "  even: mov.u32 %0, 10; bra end; odd: mov.u32 %0, 11; end: }" : "=r"(out[9]) : "r"(a));
  asm("vmad.s32.s32.u32.sat %0, -%1.h1, %2.b2, %3;" : "=r"(out[10]) : "r"(a), "r"(b), "r"(c));
  asm("vadd4.s32.s32.u32.sat %0.b31, %1.b0527, %2, %3;" : "=r"(out[11]) : "r"(a), "r"(b), "r"(c));
  asm("{ .reg .u32 m; mov.u32 m, %%lanemask_le; mov.u32 %0, %%lanemask_gt; sub.u32 %0, %0, m;"
      "  mov.u32 m, %%lanemask_eq; xor.b32 %0, %0, m; }" : "=r"(out[12]));
  asm("{ .reg .b64 w; ld.global.s8 w, [%2+3]; mov.b64 {%0, %1}, w; }"
      : "=r"(out[13]), "=r"(out[14]) : "l"(__cvta_generic_to_global(in + t)));
  asm("{ .reg .pred p; setp.lt.s32 p, %1, 0; set.lt.and.u32.f16x2 %0, %1, %2, p; }"
      : "=r"(out[15]) : "r"(a), "r"(b));
}

KERNEL(double_library, double, double) {
  BEGIN;
  double x = in[t], y = in[t + 64], positive = fabs(x) + 0.5;
  int exponent;
  double results[] = {sin(x * 1e6), tan(y), exp(x), log1p(positive), pow(positive, y), atan2(x, y),
                      cbrt(x), erf(y), tgamma(positive), fmod(x * 99, y), hypot(x, y), sinh(y),
                      acos(x / 9), frexp(x, &exponent) + exponent, remainder(x, y), sinpi(y)};
  for (int i = 0; i < 16; ++i) out[i] = results[i];
}

KERNEL(float_library, float, float) {
  BEGIN;
  float x = in[t], y = in[t + 64], positive = fabsf(x) + 0.5f, whole;
  float results[] = {cosf(x * 1e7f), tanf(y), expm1f(x), logf(positive), powf(positive, y), atanf(x),
                     rcbrtf(x), erfcf(y), lgammaf(positive), fmodf(x * 99, y), norm3df(x, y, 1), tanhf(y),
                     asinhf(x), modff(x, &whole) - whole, nextafterf(x, y), roundf(y * 2.5f)};
  for (int i = 0; i < 16; ++i) out[i] = results[i];
}

KERNEL(small_floats, float, float) {
  BEGIN;
  __half2 h = __floats2half2_rn(in[t], in[t + 64]), g = __lowhigh2highlow(h);
  __nv_bfloat162 b = __floats2bfloat162_rn(in[t], in[t + 128]);
  float2 pairs[] = {__half22float2(__hfma2_sat(h, g, h)), __half22float2(__hgt2(h, g)),
                    __half22float2(h2floor(h)), __half22float2(__hmax2_nan(h, __hneg2(g))),
                    __bfloat1622float2(__hfma2(b, b, __habs2(b))),
                    __half22float2(__shfl_xor_sync(~0u, h, 5)),
                    (float2)__nv_fp8x2_e4m3(make_float2(in[t] * 99, in[t + 1]))};
  for (int i = 0; i < 7; ++i) out[2 * i] = pairs[i].x, out[2 * i + 1] = pairs[i].y;
  out[14] = __half2int_rd(h.x) + __bfloat162short_rz(b.y); out[15] = (float)__nv_fp8_e5m2(in[t]);
}

KERNEL(simd_intrinsics, unsigned, unsigned) {
  BEGIN;
  unsigned a = in[t], b = in[t + 64], c = in[t + 128];
  unsigned results[] = {__vaddss4(a, b), __vsubus2(a, b), __vavgs4(a, b), __vcmpgts2(a, b), __vsadu4(a, b),
                        __vabsss2(a), __vmaxs4(a, b), __vsetleu4(a, b), __vhaddu2(a, b),
                        __vimax3_s16x2_relu(a, b, c), (unsigned)__viaddmin_s32(a >> 2, b >> 2, c),
                        (unsigned)__rhadd((int)a, (int)b), __umul24(a, b), __byte_perm(a, b, c),
                        __fns(a, t % 32, t % 7 - 3), (unsigned)__ffsll((long long)a << t % 32)};
  for (int i = 0; i < 16; ++i) out[i] = results[i];
}
