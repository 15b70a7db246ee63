// Each comment gives the kind of the fault on the FAULT line, if there is one. 64 threads, n = 4.
#define KERNEL(name) extern "C" __global__ void name(const int* x, int* out, int n)
#define T ((int)threadIdx.x)
#define DONE return

struct Item {
  char tag;
  int value;
};
__device__ Item pass(Item item) { return item; }
__device__ void add_to(int& sum, int value) { sum += value; }
__device__ int remembered(int i, bool fill) {
  int held[4];
  if (fill) for (int k = 0; k < 4; k++) held[k] = k;
  return held[i];
}
__device__ int nested(int depth, int i, int j) {
  int held[4];
  if (depth != 2) held[i] = depth;
  return (depth ? nested(depth - 1, i, j) : 0) + held[j];
}
__device__ void lend(int** to, int v) {
  int pair[2] = {v, -v};
  *to = pair;
}

// uninitialized
KERNEL(sum_never_set) {
  int sum;
  for (int i = 0; i < n; i++) sum += x[i];
  out[T] = sum;  // FAULT
}

// uninitialized
KERNEL(float_that_the_compiler_folds) {
  float sum;
  sum += x[T];  // FAULT
  out[T] = sum;
}

// uninitialized
KERNEL(element_that_was_skipped) {
  int held[3];
  held[0] = x[0], held[1] = x[1];
  out[T] = held[0] + held[1] + held[2];  // FAULT
}

//
KERNEL(used_only_once_it_is_set) {
  int previous, never;
  for (int i = 0; i < n; i++) {
    if (i > 0) out[T] += x[i] - previous;
    previous = x[i];
  }
  if (n < 0)
    out[T] = never * 3.0f;
}

// uninitialized
KERNEL(set_on_one_side) {
  int place;
  if (T > 50) place = 1;
  if (place) out[T] = 5;  // FAULT
}

// uninitialized
KERNEL(summed_through_a_reference) {
  int sum;
  add_to(sum, x[T]);
  out[T] = sum;  // FAULT
}

// uninitialized
KERNEL(accumulators_never_set) {
  float sums[4];
  for (int i = 0; i < n; i++) for (int k = 0; k < 4; k++) sums[k] += x[i + k];
  out[T] = sums[0] + sums[3];  // FAULT
}

// uninitialized
KERNEL(tile_never_filled) {
  __shared__ int tile[64];
  out[T] = tile[63 - T] + x[T];  // FAULT
}

// uninitialized
KERNEL(array_of_an_earlier_call) {
  int first = remembered(T % n, true);
  out[T] = first + remembered(T % n, false);  // FAULT
}

// uninitialized
KERNEL(frame_of_an_earlier_recursion) {
  out[T] = nested(1, T % n, T % 4);
  out[T] = nested(2, T % n, T % 4);  // FAULT
}

// uninitialized
KERNEL(array_outlives_its_function) {
  int* pair;
  lend(&pair, T);
  out[T] = pair[T % 2] + 1;  // FAULT
}

// race
KERNEL(forwarded_store) {
  __shared__ int scratch[32];
  scratch[T % 32] = x[T];  // FAULT
  out[T] = scratch[T % 32] + 1;
}

// out-of-bounds
KERNEL(one_too_far) {
  int held[4], sum = 0;
  for (int i = 0; i < 4; i++) held[i] = x[i];
  for (int i = 0; i <= 4; i++) sum += held[i];  // FAULT
  out[T] = sum;
}

// out-of-bounds
KERNEL(into_the_next_array) {
  int first[4], second[4], third[4];
  for (int i = 0; i < 4; i++) first[i] = second[i] = third[i] = x[i];
  second[n] = 7;  // FAULT
  out[T] = first[T % n] + second[T % n] + third[T % n];
}

// out-of-bounds
KERNEL(past_a_shared_row) {
  __shared__ int tile[17][4];
  tile[T / 4][T % 4 + 1] = T;  // FAULT
}

// out-of-bounds
KERNEL(loop_past_a_row) {
  __shared__ int tile[9][8];
  int sum = 0;
  tile[T / 8][T % 8] = T;
  __syncthreads();
  for (int k = 0; k <= 8; k++) sum += tile[T / 8][k];  // FAULT
  out[T] = sum;
}

// out-of-bounds
KERNEL(past_a_local_row) {
  int table[3][4] = {};
  out[T] = table[T % 2][n];  // FAULT
}

// out-of-bounds
KERNEL(past_a_middle_extent) {
  __shared__ int cube[3][4][16];
  cube[T / 32][n][T % 16] = T;  // FAULT
}

// invalid-operand
KERNEL(shift_by_the_width) {
  out[T] = (1u << 8 * n) - 1;  // FAULT
}

// invalid-operand
KERNEL(shift_by_a_negative_count) {
  out[T] = (long long)x[T] >> (T - n);  // FAULT
}

//
KERNEL(shifts_that_are_defined) {
  unsigned clamped;
  asm("shl.b32 %0, 1, %1;" : "=r"(clamped) : "r"(T));
  out[T] = (T < 32 ? 1u << T : 0) + (1ull << T >> 32) + clamped + __funnelshift_lc(1, 2, T);
}

//
KERNEL(shift_of_128_bits) {
  out[T] = (unsigned __int128)x[T] << 2 * T >> T;
}

//
KERNEL(rows_walked_with_a_pointer) {
  __shared__ int tile[16][4];
  int* flat = &tile[0][0];
  flat[T] = T;
  __syncthreads();
  int* row = tile[n];
  out[T] = row[T % 8] + ((int*)tile)[T];
  for (int k = 0; k < n; k++) out[T] += tile[T / 4][k] + tile[k][T % 4] + tile[k + 1][3 - k];
  for (int k = 1; k < n; k++) out[T] += tile[T / 8 + 1][k - 1] + tile[T / 8][k];
  for (int k = 0; k < 2 * n; k++) out[T] += row[k];
}

//
KERNEL(copied_while_unset) {
  int value;
  if (T < 32) value = x[T];
  int moved = __shfl_sync(~0u, value, 3), most = moved > 7 ? moved : 7;
  Item item;
  item.value = T;
  out[T] = pass(item).value + (T < 32 ? most : 0);
}

//
KERNEL(array_filled_as_a_vector) {
  char tag[3];
  int held[4];
  tag[T % 3] = 0;
  *(int4*)held = ((const int4*)x)[T];
  out[T] = held[T % n] + tag[T % 3];
}

//
KERNEL(return_by_macro) {
  __shared__ int tile[64];
  if (T >= 10 * n) { out[T] = 0; DONE; }
  tile[T] = x[T];
  __syncthreads();
  out[T] = tile[10 * n - 1 - T];
}

//
KERNEL(return_by_macro_from_a_loop) {
  for (int k = 0; k < n; k++) {
    __syncthreads();
    if (T < 8 * k) {
      out[T] = k;
      DONE;
    }
  }
  out[T] = -1;
}

// barrier-divergence
KERNEL(uneven_loop_with_a_return) {
  for (int k = T; k < 20 * n; k += 64) {
    if (x[k] < 0) return;
    __syncthreads();  // FAULT
  }
  out[T] = -1;
}

//
KERNEL(rows_walked_through_a_cast) {
  __shared__ int4 tile[4][4];
  reinterpret_cast<int*>(&tile[T / 16][T % 16 / 8 * 2])[T % 8] = T;
  __syncthreads();
  out[T] = tile[T % 4][1].x;
}

//
KERNEL(rows_walked_beside_their_subscripts) {
  __shared__ int tile[8][8];
  int* half = tile[T / 32 * 4];
  half[T % 32] = T;
  __syncthreads();
  out[T] = half[31 - T % 32] + tile[0][T % 8];
}

//
KERNEL(unset_in_the_arm_not_taken) {
  int sum;
  out[T] = n < 0 ? sum + 1 : 3;
}

template <bool BIASED> __device__ int biased(const int* x, bool use) {
  int bias;
  if constexpr (BIASED) bias = x[1];
  if (use)
    return x[0] + bias;
  return x[0];
}

//
KERNEL(unset_in_another_instance) {
  out[T] = biased<false>(x, n < 0) + biased<true>(x, n > 0);
}

template <class V> __device__ V total_of(const V* x) {
  V sum;
  sum += x[0];
  return sum;
}

// uninitialized
KERNEL(unset_in_every_instance) {
  out[T] = total_of(x);
}
