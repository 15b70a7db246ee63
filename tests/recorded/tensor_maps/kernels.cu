// Tensor-map copies, bulk reductions and the corners of mbarriers.

struct alignas(64) Map {
  unsigned long long opaque[16];
};

const int BYTES = 4096;
#define KERNEL extern "C" __global__ void
#define TILE __shared__ __align__(1024) unsigned char tile[BYTES]
#define LOAD(rank) "cp.async.bulk.tensor." rank ".shared::cluster.global.mbarrier::complete_tx::bytes "

__device__ unsigned shared(const void* p) {
  return __cvta_generic_to_shared(p);
}

__device__ void fill(unsigned char* tile, const unsigned char* from) {
  for (int i = threadIdx.x; i < BYTES; i += 32) tile[i] = from[i];
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
}

__device__ void finish_stores() {
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
}

// The tile starts as `image`, and goes back there once a box has been loaded at `offset`.
__device__ void load_box(const Map* map, unsigned char* image, const int* at, int rank, int offset,
                         int bytes) {
  TILE;
  __shared__ unsigned long long mbarrier;
  unsigned to = shared(tile + offset), full = shared(&mbarrier);
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(full) : "memory");
  fill(tile, image);
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(full), "r"(bytes)
                 : "memory");
#define OPERANDS \
  ::"r"(to), "l"(map), "r"(full), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4]) : "memory"
    if (rank == 1) asm volatile(LOAD("1d") "[%0], [%1, {%3}], [%2];" OPERANDS);
    if (rank == 2) asm volatile(LOAD("2d") "[%0], [%1, {%3, %4}], [%2];" OPERANDS);
    if (rank == 3) asm volatile(LOAD("3d") "[%0], [%1, {%3, %4, %5}], [%2];" OPERANDS);
    if (rank == 5) asm volatile(LOAD("5d") "[%0], [%1, {%3, %4, %5, %6, %7}], [%2];" OPERANDS);
  }
  for (int done = 0, tries = 0; !done; tries++) {
    if (tries == 1 << 16) __trap();
    asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], 0;"
                 "selp.b32 %0, 1, 0, p; }"
                 : "=r"(done)
                 : "r"(full)
                 : "memory");
  }
  for (int i = threadIdx.x; i < BYTES; i += 32) image[i] = tile[i];
}

KERNEL load(const __grid_constant__ Map map, unsigned char* image, const int* at, int rank,
            int offset, int bytes) {
  load_box(&map, image, at, rank, offset, bytes);
}

KERNEL load_by_pointer(const Map* map, unsigned char* image, const int* at, int rank, int offset,
                       int bytes) {
  load_box(map, image, at, rank, offset, bytes);
}

#define BOX "[%0, {%2, %3}], [%1];" ::"l"(&map), "r"(shared(tile)), "r"(column), "r"(row) : "memory"
#define REDUCE_BOX(number, mode) \
  if (which == number)           \
  asm volatile("cp.reduce.async.bulk.tensor.2d.global.shared::cta." mode ".tile.bulk_group " BOX)

KERNEL store(const __grid_constant__ Map map, const unsigned char* image, int column, int row,
             int which) {
  TILE;
  fill(tile, image);
  if (threadIdx.x) return;
  if (which == 0) asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group " BOX);
  REDUCE_BOX(1, "add");
  REDUCE_BOX(2, "min");
  REDUCE_BOX(3, "xor");
  finish_stores();
}

#define REDUCE(name, form)                                                                     \
  KERNEL name(unsigned char* out, const unsigned char* image) {                                \
    TILE;                                                                                      \
    fill(tile, image);                                                                         \
    if (threadIdx.x) return;                                                                   \
    asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group." form " [%0], [%1], %2;" \
                 ::"l"(out), "r"(shared(tile)), "r"(BYTES) : "memory");                        \
    finish_stores();                                                                           \
  }
REDUCE(add_f16, "add.noftz.f16")
REDUCE(add_bf16, "add.noftz.bf16")
REDUCE(add_f32, "add.f32")
REDUCE(add_f64, "add.f64")
REDUCE(add_s32, "add.s32")
REDUCE(add_u64, "add.u64")
REDUCE(min_f16, "min.f16")
REDUCE(max_bf16, "max.bf16")
REDUCE(min_s32, "min.s32")
REDUCE(max_u32, "max.u32")
REDUCE(max_s64, "max.s64")
REDUCE(min_u64, "min.u64")
REDUCE(inc_u32, "inc.u32")
REDUCE(dec_u32, "dec.u32")
REDUCE(and_b32, "and.b32")
REDUCE(or_b64, "or.b64")
REDUCE(xor_b32, "xor.b32")

// One thread, generic addresses. After each step it notes whether phases 0 and 1 read as over.
KERNEL mbarrier_steps(int* out) {
  __shared__ unsigned long long mbarrier;
  if (threadIdx.x) return;
  unsigned long long token = 0;
#define STEP(text)                                                                          \
  asm volatile(text : "+l"(token) : "l"(&mbarrier) : "memory");                             \
  asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.b64 p, [%2], 0; selp.b32 %0, 1, 0, p;" \
               "mbarrier.test_wait.parity.b64 p, [%2], 1; selp.b32 %1, 1, 0, p; }"          \
               : "=r"(out[0]), "=r"(out[1])                                                 \
               : "l"(&mbarrier)                                                             \
               : "memory");                                                                 \
  out += 2
#define PENDING asm volatile("mbarrier.pending_count.b64 %0, %1;" : "=r"(*out++) : "l"(token))
  STEP("mbarrier.init.b64 [%1], 7;");
  STEP("mbarrier.arrive.noComplete.b64 %0, [%1], 2;");
  PENDING;
  STEP("mbarrier.arrive_drop.noComplete.b64 %0, [%1], 3;");
  PENDING;
  STEP("mbarrier.arrive.b64 %0, [%1], 2;");
  STEP("mbarrier.arrive.b64 %0, [%1], 3;");
  STEP("mbarrier.arrive_drop.expect_tx.b64 %0, [%1], 48;");
  STEP("mbarrier.complete_tx.relaxed.cta.b64 [%1], 32;");
  STEP("mbarrier.complete_tx.relaxed.cta.b64 [%1], 16;");
  STEP("mbarrier.complete_tx.relaxed.cta.b64 [%1], 16;");
  STEP("mbarrier.arrive.b64 %0, [%1], 3;");
  STEP("mbarrier.expect_tx.relaxed.cta.b64 [%1], 16;");
}
