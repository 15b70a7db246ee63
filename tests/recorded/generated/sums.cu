#pragma nv_diag_suppress 177, 550
extern "C" __global__ void sum0(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = ((a - 0.3f) - -(b));
  float v1 = (c * ((b - d) - (b - a)));
  if (a > 0) v1 = ((v1 - v0) - (0.3f * d));
  float v2 = -((a * v1));
  for (int k = 0; k < n; k++) v2 = v2 * a - (v0 * -0.5f) + in[k];
  float v3 = (a - ((a * b) * (b + d)));
  float v4 = (((b - c) + 1.7f) - ((v0 * b) * (v0 * d)));
  o[0] = v0;
  o[1] = v1;
  o[2] = v2;
  o[3] = v4;
}

extern "C" __global__ void sum1(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = (b - d);
  float v1 = (((0.3f * 2.0f) * (c - d)) * ((2.0f * v0) * (2.0f * b)));
  float v2 = ((v1 + 0.3f) + (b + c));
  o[0] = v0;
  o[1] = v2;
}

extern "C" __global__ void sum2(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = a;
  float v1 = (((b - c) - (b * a)) + d);
  float v2 = -(v1);
  if (c > 0) v2 = ((-0.5f * v2) - (a - v0));
  float v3 = ((v0 * v1) * (b * b));
  if (v0 > 0) o[7] = -((b - b)); else v3 += (2.0f + v2);
  float v4 = (((-0.5f * v2) * (v0 * -0.5f)) - fabs((v1 - b)));
  if (v1 > 0) v4 = ((v3 + v1) - (2.0f - c));
  float v5 = ((v2 - a) + -(v2));
  o[0] = v1;
  o[1] = v2;
  o[2] = v3;
  o[3] = v4;
  o[4] = v5;
}

extern "C" __global__ void sum3(const double* in, double* out, int n) {
  int t = threadIdx.x;
  double a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  double v0 = (a * b);
  if (b > 0) v0 = ((v0 * v0) - fabs(b));
  double v1 = (-((b - v0)) * (-(b) * (v0 + v0)));
  double v2 = (-0.5 - d);
  for (int k = 0; k < n; k++) v2 = v2 * b - (0.3 - d) + in[k];
  double v3 = (((a + c) * -(v0)) * v2);
  if (b > 0) v3 = -(c);
  double v4 = ((2.0 - 2.0) * v3);
  double v5 = ((fabs(a) + (v2 + d)) * (b + (v3 * 2.0)));
  o[0] = v1;
  o[1] = v3;
  o[2] = v5;
}

extern "C" __global__ void sum4(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = -((b - a));
  float v1 = ((d * 1.7f) - (d - v0));
  if (b > 0) o[7] = ((c + b) * (d - c)); else v1 += (1.7f + d);
  float v2 = -(c);
  for (int k = 0; k < n; k++) v2 = v2 * a - (a - v2) + in[k];
  o[0] = v0;
  o[1] = v1;
  o[2] = v2;
}

extern "C" __global__ void sum5(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = ((d * (c * c)) - ((d + c) - (-0.5f + b)));
  float v1 = (-(d) + (a * b));
  if (d > 0) o[7] = ((d - v0) * (v0 * d)); else v1 += (a * a);
  float v2 = (c * d);
  float v3 = ((a * b) + (v2 * a));
  if (v2 > 0) v3 = d;
  float v4 = 0.3f;
  if (c > 0) v4 = ((a - -0.5f) * -(v0));
  o[0] = v0;
  o[1] = v1;
  o[2] = v2;
  o[3] = v4;
}

extern "C" __global__ void sum6(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = (a - b);
  float v1 = a;
  float v2 = -((v1 - -0.5f));
  float v3 = a;
  if (a > 0) o[7] = b; else v3 += (d - v3);
  o[0] = v1;
  o[1] = v3;
}

extern "C" __global__ void sum7(const double* in, double* out, int n) {
  int t = threadIdx.x;
  double a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  double v0 = ((b - 1.7) + (a * c));
  if (b > 0) o[7] = 1.7; else v0 += (2.0 + b);
  double v1 = a;
  for (int k = 0; k < n; k++) v1 = v1 * a - (v0 + 0.3) + in[k];
  double v2 = ((a + fabs(b)) * -((-0.5 - d)));
  o[0] = v0;
  o[1] = v1;
  o[2] = v2;
}

extern "C" __global__ void sum8(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = -(fabs(b));
  if (d > 0) v0 = ((c + d) * (0.3f * c));
  float v1 = (((b + c) - -(b)) - (-(v0) + fabs(c)));
  if (c > 0) v1 = ((a * d) - (v0 - a));
  float v2 = b;
  float v3 = (c * ((d * 1.7f) - (2.0f * -0.5f)));
  float v4 = 0.3f;
  if (v0 > 0) v4 = ((2.0f - 1.7f) * a);
  o[0] = v3;
  o[1] = v4;
}

extern "C" __global__ void sum9(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = (((c - a) * a) * (-(b) * (a * a)));
  float v1 = v0;
  if (d > 0) o[7] = (a + (d * b)); else v1 += (a + b);
  float v2 = ((a - v1) + (c - a));
  if (v2 > 0) o[7] = ((a - a) * (c * v1)); else v2 += (v0 * v1);
  float v3 = (a + a);
  if (c > 0) o[7] = ((c - d) + (a * b)); else v3 += (v1 + b);
  float v4 = (a + (v1 * b));
  if (a > 0) v4 = (v4 - (v0 - 2.0f));
  o[0] = v1;
  o[1] = v2;
  o[2] = v4;
}

extern "C" __global__ void sum10(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = (((c - c) * (-0.5f * c)) - fabs((a * c)));
  float v1 = (a * a);
  float v2 = ((a * v0) * 2.0f);
  o[0] = v0;
  o[1] = v1;
  o[2] = v2;
}

extern "C" __global__ void sum11(const double* in, double* out, int n) {
  int t = threadIdx.x;
  double a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  double v0 = (2.0 - (-0.5 * a));
  double v1 = ((c * c) - 1.7);
  for (int k = 0; k < n; k++) v1 = v1 * b - (d - v1) + in[k];
  double v2 = a;
  double v3 = -((v0 + c));
  double v4 = v0;
  o[0] = v0;
  o[1] = v2;
  o[2] = v4;
}

extern "C" __global__ void sum12(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = ((c - c) - -(d));
  float v1 = ((a - c) * -(b));
  float v2 = ((d - v0) - (0.3f - d));
  o[0] = v0;
  o[1] = v2;
}

extern "C" __global__ void sum13(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = ((2.0f * c) * (b * a));
  if (d > 0) o[7] = ((c * v0) * (a * b)); else v0 += -(v0);
  float v1 = c;
  if (d > 0) o[7] = -((c - d)); else v1 += (b * v1);
  float v2 = -((b - b));
  o[0] = v1;
  o[1] = v2;
}

extern "C" __global__ void sum14(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = (c * b);
  float v1 = v0;
  float v2 = ((b * v1) - (c + b));
  if (d > 0) o[7] = ((-0.5f * 2.0f) * (v2 - c)); else v2 += (c * a);
  float v3 = -(((v0 - d) - (d + a)));
  if (b > 0) v3 = ((v2 + v2) + c);
  float v4 = ((v1 - v3) * fabs(d));
  if (a > 0) o[7] = ((v0 - 0.3f) - (v1 + v4)); else v4 += (v2 + v3);
  o[0] = v0;
  o[1] = v1;
  o[2] = v2;
  o[3] = v4;
}

extern "C" __global__ void sum15(const double* in, double* out, int n) {
  int t = threadIdx.x;
  double a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  double v0 = 2.0;
  if (c > 0) v0 = -((c - b));
  double v1 = -(d);
  double v2 = v1;
  double v3 = -(((b * c) - (b - c)));
  o[0] = v0;
  o[1] = v1;
  o[2] = v3;
}

extern "C" __global__ void sum16(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = ((a * b) + fabs(b));
  if (b > 0) o[7] = ((b * c) + (c * d)); else v0 += (b - v0);
  float v1 = (-0.5f * b);
  if (v1 > 0) v1 = ((v1 + a) * (v0 * v0));
  float v2 = ((-(b) * v0) * -((-0.5f * 2.0f)));
  if (c > 0) o[7] = -(b); else v2 += (b * 0.3f);
  o[0] = v2;
}

extern "C" __global__ void sum17(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = c;
  float v1 = b;
  if (c > 0) v1 = ((v0 + d) - b);
  float v2 = (v1 - v1);
  float v3 = ((b * v1) * (c - d));
  o[0] = v1;
  o[1] = v2;
  o[2] = v3;
}

extern "C" __global__ void sum18(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = (c - c);
  if (v0 > 0) v0 = d;
  float v1 = (fabs(c) + (a + 1.7f));
  float v2 = ((v1 + a) * (c - d));
  if (a > 0) v2 = (c + (v2 * d));
  float v3 = ((a + v0) * (v2 - v0));
  float v4 = fabs(v3);
  o[0] = v3;
  o[1] = v4;
}

extern "C" __global__ void sum19(const double* in, double* out, int n) {
  int t = threadIdx.x;
  double a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  double v0 = (a + c);
  double v1 = (((c - -0.5) * -(d)) * ((c + 1.7) + b));
  double v2 = (b + (c * (v1 * b)));
  if (c > 0) v2 = ((a + 0.3) + (1.7 + c));
  double v3 = ((v0 * 1.7) + fabs(d));
  if (v2 > 0) v3 = ((v2 * v2) - fabs(1.7));
  o[0] = v1;
  o[1] = v2;
  o[2] = v3;
}

extern "C" __global__ void sum20(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = (d * b);
  float v1 = ((2.0f * v0) + (v0 + v0));
  for (int k = 0; k < n; k++) v1 = v1 * b - v1 + in[k];
  float v2 = (((v1 * a) * (a - v0)) - ((b * b) * (c * b)));
  float v3 = ((b + d) - a);
  o[0] = v0;
  o[1] = v2;
  o[2] = v3;
}

extern "C" __global__ void sum21(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = (c * a);
  if (b > 0) o[7] = d; else v0 += (d * d);
  float v1 = (a * b);
  float v2 = (d + v0);
  float v3 = v2;
  o[0] = v2;
  o[1] = v3;
}

extern "C" __global__ void sum22(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = fabs(c);
  float v1 = (b - d);
  for (int k = 0; k < n; k++) v1 = v1 * a - (d + a) + in[k];
  float v2 = (fabs(v1) + (d - a));
  if (b > 0) o[7] = ((v2 + 0.3f) * (v1 * b)); else v2 += (a + c);
  float v3 = (((a * v0) * (b - b)) + ((c * c) * v0));
  float v4 = 0.3f;
  o[0] = v0;
  o[1] = v3;
  o[2] = v4;
}

extern "C" __global__ void sum23(const double* in, double* out, int n) {
  int t = threadIdx.x;
  double a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  double v0 = ((b + b) + (a * b));
  for (int k = 0; k < n; k++) v0 = v0 * d - (d + b) + in[k];
  double v1 = (b * (1.7 * d));
  double v2 = (b * (b + c));
  for (int k = 0; k < n; k++) v2 = v2 * d - (v0 - c) + in[k];
  double v3 = (a + v2);
  double v4 = b;
  if (v3 > 0) o[7] = (v4 * (v4 * 1.7)); else v4 += (b - d);
  o[0] = v2;
  o[1] = v3;
  o[2] = v4;
}

extern "C" __global__ void sum24(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = ((b + b) - (d * d));
  if (c > 0) v0 = (-(b) + (d * d));
  float v1 = ((b * b) + (v0 - c));
  float v2 = (v0 - 2.0f);
  float v3 = (-(-0.5f) - (d - v1));
  o[0] = v3;
}

extern "C" __global__ void sum25(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = (d + d);
  float v1 = (((a + b) * (c + b)) - ((b * b) * (d * c)));
  for (int k = 0; k < n; k++) v1 = v1 * c - (v0 + v1) + in[k];
  float v2 = ((b + c) * (v1 * a));
  for (int k = 0; k < n; k++) v2 = v2 * a - (v2 + b) + in[k];
  o[0] = v0;
  o[1] = v1;
  o[2] = v2;
}

extern "C" __global__ void sum26(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = (((a * 2.0f) + b) * (-(b) * (c * d)));
  if (a > 0) o[7] = (d - (b * -0.5f)); else v0 += (d + a);
  float v1 = ((c * a) * (b * a));
  float v2 = v0;
  for (int k = 0; k < n; k++) v2 = v2 * c - (a * b) + in[k];
  float v3 = (-(d) * (b - v2));
  float v4 = v1;
  if (v1 > 0) v4 = (v4 * (d * v3));
  float v5 = (a - v2);
  if (v4 > 0) o[7] = ((v3 * d) + (c + c)); else v5 += fabs(v1);
  o[0] = v0;
  o[1] = v1;
  o[2] = v5;
}

extern "C" __global__ void sum27(const double* in, double* out, int n) {
  int t = threadIdx.x;
  double a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  double v0 = (1.7 * d);
  if (b > 0) o[7] = (1.7 * (a * a)); else v0 += (v0 + a);
  double v1 = (c - c);
  double v2 = d;
  o[0] = v1;
  o[1] = v2;
}

extern "C" __global__ void sum28(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = ((-0.5f * c) * (b * b));
  float v1 = ((1.7f * 2.0f) - (b * 1.7f));
  if (a > 0) v1 = ((v0 - 2.0f) * (v0 + c));
  float v2 = ((1.7f - v0) * c);
  for (int k = 0; k < n; k++) v2 = v2 * d - fabs(c) + in[k];
  float v3 = (v1 * c);
  if (v3 > 0) o[7] = ((v3 - v2) - fabs(1.7f)); else v3 += (v1 * b);
  float v4 = (v3 * (c - v3));
  o[0] = v3;
  o[1] = v4;
}

extern "C" __global__ void sum29(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = -(d);
  float v1 = ((b - d) * v0);
  float v2 = ((c - d) + (a + a));
  float v3 = (v1 * (-(a) * (a - c)));
  float v4 = ((v0 + v1) * (v3 * v3));
  for (int k = 0; k < n; k++) v4 = v4 * a - v4 + in[k];
  o[0] = v2;
  o[1] = v3;
  o[2] = v4;
}

extern "C" __global__ void sum30(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = ((d * 2.0f) - (2.0f - a));
  float v1 = (-0.5f * 0.3f);
  float v2 = ((a * v1) + (v0 + v1));
  float v3 = (v0 * a);
  o[0] = v1;
  o[1] = v2;
  o[2] = v3;
}

extern "C" __global__ void sum31(const double* in, double* out, int n) {
  int t = threadIdx.x;
  double a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  double v0 = a;
  double v1 = (((b - v0) + (b * a)) + ((1.7 * b) + (c + -0.5)));
  double v2 = ((d + -0.5) * (d * d));
  double v3 = ((2.0 * b) * (0.3 * v2));
  double v4 = ((b + b) - (v1 * a));
  if (b > 0) v4 = ((a - b) * (d + 1.7));
  o[0] = v0;
  o[1] = v1;
  o[2] = v2;
  o[3] = v4;
}

extern "C" __global__ void sum32(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = ((d + 2.0f) + d);
  float v1 = ((-0.5f * c) - (2.0f * d));
  if (b > 0) o[7] = v0; else v1 += (-0.5f * a);
  float v2 = (d * ((v0 + d) + (d + c)));
  if (d > 0) v2 = (-0.5f * (0.3f * c));
  float v3 = -((a * v0));
  if (v0 > 0) o[7] = fabs((b + b)); else v3 += (b - v0);
  o[0] = v1;
  o[1] = v2;
  o[2] = v3;
}

extern "C" __global__ void sum33(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = (((a * c) - (1.7f * c)) * fabs((b + 1.7f)));
  if (b > 0) v0 = b;
  float v1 = ((c + v0) + (a * 1.7f));
  float v2 = ((v0 - (-0.5f - c)) - ((v1 * v0) - 0.3f));
  if (c > 0) v2 = (fabs(d) - (c + b));
  o[0] = v2;
}

extern "C" __global__ void sum34(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = a;
  float v1 = (((d - a) + (d * d)) * (v0 + (v0 - d)));
  if (c > 0) v1 = ((b + c) * (1.7f + a));
  float v2 = fabs(((b - v0) * (b * v0)));
  float v3 = v0;
  if (v1 > 0) o[7] = (v1 + (2.0f * v1)); else v3 += (0.3f - c);
  float v4 = ((v1 * v0) + (b - a));
  if (b > 0) o[7] = -((d * v3)); else v4 += -(a);
  float v5 = ((v1 * v0) - (1.7f * v0));
  o[0] = v1;
  o[1] = v2;
  o[2] = v5;
}

extern "C" __global__ void sum35(const double* in, double* out, int n) {
  int t = threadIdx.x;
  double a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  double v0 = ((b * b) - (d + a));
  for (int k = 0; k < n; k++) v0 = v0 * b - (d * 2.0) + in[k];
  double v1 = ((b * c) * (b * c));
  if (v0 > 0) o[7] = c; else v1 += (2.0 + v1);
  double v2 = c;
  double v3 = ((1.7 * c) * (d - d));
  double v4 = d;
  o[0] = v2;
  o[1] = v3;
  o[2] = v4;
}

extern "C" __global__ void sum36(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = ((c * c) * (c - a));
  float v1 = ((v0 - a) - (d * b));
  for (int k = 0; k < n; k++) v1 = v1 * a - (d + 0.3f) + in[k];
  float v2 = (-(d) + c);
  for (int k = 0; k < n; k++) v2 = v2 * d - (d + d) + in[k];
  float v3 = ((2.0f + a) + 0.3f);
  for (int k = 0; k < n; k++) v3 = v3 * b - (2.0f * c) + in[k];
  o[0] = v1;
  o[1] = v3;
}

extern "C" __global__ void sum37(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = (d + d);
  if (v0 > 0) v0 = (-(a) - b);
  float v1 = (((b + a) + (a - v0)) * (c + (b + 2.0f)));
  float v2 = fabs((d * b));
  float v3 = ((a * b) * (b + v2));
  float v4 = ((1.7f * v1) + (0.3f - v3));
  o[0] = v1;
  o[1] = v2;
  o[2] = v3;
  o[3] = v4;
}

extern "C" __global__ void sum38(const float* in, float* out, int n) {
  int t = threadIdx.x;
  float a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  float v0 = (b * (a - c));
  for (int k = 0; k < n; k++) v0 = v0 * c - (c * a) + in[k];
  float v1 = (d - b);
  float v2 = ((a * v0) * v0);
  if (b > 0) v2 = ((d - b) * -(v2));
  o[0] = v0;
  o[1] = v2;
}

extern "C" __global__ void sum39(const double* in, double* out, int n) {
  int t = threadIdx.x;
  double a = in[t], b = in[32 + t], c = in[64 + t], d = in[96 + t], *o = out + 8 * t;
  double v0 = ((a * c) * (c * d));
  double v1 = ((b * b) - (1.7 * c));
  for (int k = 0; k < n; k++) v1 = v1 * a - -(a) + in[k];
  double v2 = b;
  double v3 = fabs((a - b));
  if (v2 > 0) o[7] = v0; else v3 += (a - v0);
  double v4 = 1.7;
  if (a > 0) o[7] = -((v1 * v3)); else v4 += (b * -0.5);
  o[0] = v1;
  o[1] = v4;
}
