// Latencies and rates of wgmma, bulk copies and clusters, in SM clock cycles, printed as JSON.
//
//     nvcc -arch=sm_90a -std=c++17 hopper.cu -o hopper && ./hopper > hopper.json
//
// Kernels repeat their timed part and report the last pass, so the caches are warm.
#include <cooperative_groups.h>

#include <cstdio>
#include <string>

#define PTX(...) asm volatile(__VA_ARGS__)
#define R(p) #p "0," #p "1," #p "2," #p "3," #p "4," #p "5," #p "6," #p "7"
#define D16 R(da)
#define D64 D16 "," R(db) "," R(dc) "," R(dd)
#define D128 D64 "," R(de) "," R(df) "," R(dg) "," R(dh)
#define D256 D128 "," R(di) "," R(dj) "," R(dk) "," R(dl) "," R(dm) "," R(dn) "," R(do) "," R(dp)
using u64 = unsigned long long;

__managed__ double each;
__device__ float sink;
extern __shared__ __align__(1024) unsigned tile[];

template <class Step> __device__ void timed(int steps, Step step) {
  long long start = 0;
#pragma unroll 1
  for (int n = 0; n < 2 * steps; n++) {
    if (n == steps) __syncthreads(), start = clock64();
    step(n);
  }
  __syncthreads();
  if (threadIdx.x + blockIdx.x == 0) each = double(clock64() - start) / steps;
}

// A group of `Count` products, and a wait for all but `Pending` groups.
#define PRODUCTS(name, n, a, tail)                                                                   \
  template <int Count, int Pending> __global__ void name() {                                         \
    for (int i = threadIdx.x; i < 12288; i += blockDim.x) tile[i] = 0;                               \
    PTX("fence.proxy.async; .reg .f32 da<8>, db<8>, dc<8>, dd<8>, de<8>, df<8>, dg<8>, dh<8>;"       \
        ".reg .f32 di<8>, dj<8>, dk<8>, dl<8>, dm<8>, dn<8>, do<8>, dp<8>;");                        \
    u64 b = __cvta_generic_to_shared(tile) >> 4 | 64ull << 32 | 1ull << 62;                          \
    unsigned x = tile[threadIdx.x];                                                                  \
    timed(32, [&](int) {                                                                             \
      PTX("wgmma.fence.sync.aligned;");                                                              \
      _Pragma("unroll") for (int i = 0; i < Count; i++)                                              \
        PTX("wgmma.mma_async.sync.aligned.m64n" #n "k16.f32.f16.f16 {" D##n "}, " a ", %0, 1, 1, 1, 0" tail ";" \
            ::"l"(b + 2 * (i % 4)), "l"(b + 2048 + 2 * (i % 4)), "r"(x));                            \
      PTX("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned %0;" ::"n"(Pending));      \
    });                                                                                              \
    PTX("wgmma.wait_group.sync.aligned 0; mov.f32 %0, da0;" : "=f"(sink));                           \
  }
#define BOTH(n) PRODUCTS(shared_##n, n, "%1", ", 0") PRODUCTS(registers_##n, n, "{%2,%2,%2,%2}", "")
BOTH(16) BOTH(64) BOTH(128) BOTH(256)

__global__ void bulk(const char* from, int bytes, int copies) {
  __shared__ u64 barrier;
  unsigned at = __cvta_generic_to_shared(&barrier), to = __cvta_generic_to_shared(tile);
  PTX("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(at));
  timed(16, [&](int n) {
    PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(at), "r"(bytes * copies));
    for (int i = 0; i < copies; i++)
      PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
          ::"r"(to + i * bytes), "l"(from + (blockIdx.x * copies + i) * bytes), "r"(bytes), "r"(at));
    PTX("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again; }" ::"r"(at), "r"(n & 1));
  });
}

__global__ void cluster_barrier() {
  timed(32, [](int) { PTX("barrier.cluster.arrive; barrier.cluster.wait;"); });
}
__global__ void relaxed_cluster_barrier() {
  timed(32, [](int) { PTX("barrier.cluster.arrive.relaxed; barrier.cluster.wait;"); });
}

// 0: a chain of loads; 1: eight loads of a word; 2: of four words; 3: stores of a word; 4: atomics.
template <int How> __global__ void remote() {
  auto cluster = cooperative_groups::this_cluster();
  for (int i = threadIdx.x; i < 12288; i += blockDim.x) tile[i] = 0;
  cluster.sync();
  unsigned at, x = 0, y[8][4] = {};
  PTX("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(at)
      : "r"(unsigned(__cvta_generic_to_shared(tile + threadIdx.x * (How == 2 ? 4 : 1)))), "r"(cluster.block_rank() ^ 1));
  timed(32, [&](int) {
#pragma unroll
    for (int i = 0; i < 8; i++) {
      if (How == 0) PTX("ld.volatile.shared::cluster.u32 %0, [%1];" : "=r"(x) : "r"(at + x));
      if (How == 1) PTX("ld.volatile.shared::cluster.u32 %0, [%1];" : "=r"(y[i][0]) : "r"(at + 128 * i));
      if (How == 2) PTX("ld.volatile.shared::cluster.v4.u32 {%0,%1,%2,%3}, [%4];"
                        : "=r"(y[i][0]), "=r"(y[i][1]), "=r"(y[i][2]), "=r"(y[i][3]) : "r"(at + 512 * i));
      if (How == 3) PTX("st.volatile.shared::cluster.u32 [%0], 0;" ::"r"(at + 128 * i));
      if (How == 4) PTX("red.shared::cluster.add.u32 [%0], 2;" ::"r"(at + 128 * i));
    }
  });
  cluster.sync();
  for (int i = 0; i < 32; i++) x |= y[i / 4][i % 4];
  if (x) sink = x;
}

const char* before = "{";
template <class... Arguments>
void report(std::string name, int blocks, int threads, int cluster, void (*kernel)(Arguments...), Arguments... arguments) {
  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 17);
  cudaLaunchAttribute size = {cudaLaunchAttributeClusterDimension};
  size.val.clusterDim = {unsigned(cluster), 1, 1};
  cudaLaunchConfig_t how = {blocks, threads, 1 << 17, nullptr, &size, cluster > 1};
  for (int n = 0; n < 2; n++) cudaLaunchKernelEx(&how, kernel, arguments...);
  if (cudaDeviceSynchronize() || cudaGetLastError()) fprintf(stderr, "%s failed\n", name.c_str()), exit(1);
  printf("%s\n \"%s\": %.1f", before, name.c_str(), each), before = ",", fflush(stdout);
}

int main() {
  using std::to_string;
#define PRODUCT(name)                                                      \
  report("wgmma." #name ".one", 1, 128, 1, name<1, 0>);                    \
  report("wgmma." #name ".four", 1, 128, 1, name<4, 0>);                   \
  report("wgmma." #name ".four.overlapped", 1, 128, 1, name<4, 1>);        \
  report("wgmma." #name ".four.two_warpgroups", 1, 256, 1, name<4, 1>);
  PRODUCT(shared_16) PRODUCT(shared_64) PRODUCT(shared_128) PRODUCT(shared_256)
  PRODUCT(registers_16) PRODUCT(registers_64) PRODUCT(registers_128) PRODUCT(registers_256)
  for (int size : {2, 4, 8}) for (int threads : {32, 256}) {
    std::string shape = to_string(size) + "x" + to_string(threads);
    report("cluster_barrier." + shape, size, threads, size, cluster_barrier);
    report("cluster_barrier.relaxed." + shape, size, threads, size, relaxed_cluster_barrier);
  }
  report("remote.chain_of_8", 2, 32, 2, remote<0>);
  for (int blocks : {2, 128}) {
    std::string many = ".256_requests." + to_string(blocks) + "_blocks";
    report("remote.load" + many, blocks, 1024, 2, remote<1>);
    report("remote.load_vector" + many, blocks, 1024, 2, remote<2>);
    report("remote.store" + many, blocks, 1024, 2, remote<3>);
    report("remote.atomic" + many, blocks, 1024, 2, remote<4>);
  }
  char* memory;
  cudaMalloc(&memory, 1 << 24), cudaMemset(memory, 0, 1 << 24);
  for (int blocks : {1, 132}) for (auto [bytes, copies] : {std::pair{16, 1}, {16, 16}, {4096, 1}, {16384, 1}, {16384, 4}})
    report("bulk." + to_string(copies) + "x" + to_string(bytes) + "." + to_string(blocks) + "_blocks", blocks, 1, 1, bulk,
           (const char*)memory, bytes, copies);
  puts("\n}");
}
