import pickle

import ml_dtypes
import numpy as np
import pytest

import simwarp
from simwarp.cli import main
from tests.support.findings import findings_of

pytest.importorskip("ziglang")

UBUF = """
#include "acl/acl.h"
#include "simt_api/asc_simt.h"
#define POINTER(T) __ubuf__ T*
typedef __ubuf__ int32_t Cell;
using Row = __ubuf__ int32_t[32];
extern __ubuf__ int32_t extra[];

__aicore__ inline __ubuf__ int32_t* second(__ubuf__ int32_t rows[][32], __ubuf__ int32_t& cell) {
  return reinterpret_cast<__ubuf__ int32_t*>(rows) + 32 + cell;
}
template <int N> __global__ __launch_bounds__(2048) void spellings(int32_t* out) {
  __ubuf__ int32_t tile[N / 32][32], last;
  int32_t __ubuf__ zero;
  __ubuf__ volatile int32_t *own = &tile[0][0] + threadIdx.x, *other;
  POINTER(int32_t) spare = (__ubuf__ int32_t*)extra + threadIdx.x;
  __ubuf__ int32_t(*rows)[32] = tile;
  *own = threadIdx.x, *spare = 1;
  if (threadIdx.x == N - 1) last = *own, zero = 0;
  asc_syncthreads();
  other = second(rows, zero) - 32 + (N - 1 - threadIdx.x);
  out[threadIdx.x] = *other + last + extra[N - 1 - threadIdx.x];
}
__global__ void unbounded(half* x) {
  __ubuf__ half tile[64];
  tile[threadIdx.x] = x[threadIdx.x] * 2.0f;  // overruns
  x[threadIdx.x] = tile[threadIdx.x];
}
void host(int32_t* out, aclrtStream stream) {
  spellings<2048><<<dim3(1), dim3(2048), 8192, stream>>>(out);
  aclrtSynchronizeStream(stream);
}
"""
VECTOR_FUNCTIONS = """
#include "kernel_operator.h"
using namespace AscendC;

__simt_callee__ inline float twice(float x) { return 2 * x; }
__simt_vf__ __aicore__ LAUNCH_BOUND(64) inline void stage(__ubuf__ float* to, __gm__ float* x) {
  to[Simt::GetThreadIdx()] = twice(x[Simt::GetThreadIdx<0>()]);
}
__simt_vf__ __launch_bounds__(64) inline void reverse(__gm__ float* x, __ubuf__ float* from) {
  x[threadIdx.x] = from[63 - threadIdx.x];
}
extern "C" __global__ __aicore__ void both(GM_ADDR data) {
  __ubuf__ float tile[64];
  __gm__ float* x = (__gm__ float*)data + 64 * GetBlockIdx();
  Simt::VF_CALL<stage>(Simt::Dim3{64}, tile, x);
  asc_vf_call<reverse>(dim3{64, 1, 1}, x, tile);
}
__global__ __vector__ void counts(__gm__ float* x) {
  __ubuf__ float tile[64];
  x[64] += 1;
  asc_vf_call<stage>(dim3(64), tile, x);
}
void host(uint8_t* data, void* stream) { both<<<2, nullptr, stream>>>(data); }
"""


def launch(kernel, grid, block, *args, **options):
    return simwarp.launch(kernel, grid, block, args, target="ascend950", **options)


def line_of(text, words):
    return text[: text.index(words)].count("\n") + 1


@pytest.fixture(scope="module")
def ubuf():
    return simwarp.load_source(UBUF, "asc", templates="spellings<2048>")


@pytest.fixture(scope="module")
def vector_functions():
    return simwarp.load_source(VECTOR_FUNCTIONS, "asc")


@pytest.mark.parametrize("timing", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_ubuf_places_variables_and_only_describes_pointers(ubuf, timing):
    out = np.zeros(2048, np.int32)
    launch(ubuf["spellings<2048>"], 1, 2048, out, shared_bytes=8192, timing=timing)
    assert out.tolist() == list(range(4095, 2047, -1))


def test_a_kernel_without_a_bound_takes_1024_threads(ubuf):
    with pytest.raises(simwarp.LaunchError, match=r"1,?024"):
        launch(ubuf["unbounded"], 1, 1025, np.zeros(1025, np.float16))


def test_a_finding_names_the_variable_and_the_line(ubuf):
    kernel = pickle.loads(pickle.dumps(ubuf["unbounded"]))
    (found,) = findings_of(kernel, 1, 65, np.ones(65, np.float16), target="ascend950")[:1]
    assert (found.kind, found.sites[0].span.line) == ("out-of-bounds", line_of(UBUF, "overruns"))
    assert "tile" in found.message


def test_it_runs_on_no_other_target(ubuf):
    with pytest.raises(simwarp.CompileError, match=r"is Ascend C.*choose the target ascend950"):
        simwarp.launch(ubuf["unbounded"], 1, 1, (np.ones(1, np.float16),), target="mi300x")


def test_vector_functions_run_one_after_another(vector_functions):
    x = np.arange(128, dtype=np.float32)
    expected = 2 * x.reshape(2, 64)[:, ::-1].ravel()
    launch(vector_functions["both"], 2, 64, x.view(np.uint8))
    assert x.tolist() == expected.tolist()


def test_the_block_must_be_the_vector_functions(vector_functions):
    with pytest.raises(simwarp.KernelError, match="asks for 64 x 1 x 1 threads"):
        launch(vector_functions["both"], 1, 32, np.zeros(256, np.uint8), check=False)


def test_a_write_around_a_vector_function_is_refused(vector_functions):
    with pytest.raises(simwarp.CompileError, match="write to memory outside") as caught:
        launch(vector_functions["counts"], 1, 64, np.zeros(65, np.float32))
    assert caught.value.line == line_of(VECTOR_FUNCTIONS, "+= 1")


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("__global__ __aicore__ void k() { AscendC::TPipe pipe; }", "TPipe is SIMD code"),
        ("__aicore__ void f(AscendC::LocalTensor<float> x);", "LocalTensor is SIMD code"),
        ("__simd_vf__ inline void f() {}", "__simd_vf__ is SIMD code"),
        ("__global__ __cube__ void k() {}", "__cube__ is SIMD code"),
        ('#include "c_api/asc_simd.h"', "asc_simd.h is SIMD code"),
        ("__global__ void k() { __ubuf__ int a[4], *p; }", "declare them apart"),
        ("__global__ void k() { __ubuf__ int a[4] = (; }", "expected"),
        ("__global__ void k(int* x) { *x = asc_shfl(*x, 32); }", "from 0 to 31"),
        ("__global__ void k(int* x) { AscendC::Simt::WarpShflUpSync(*x, 1, 6); }", "power of two"),
        ("__global__ void k(double* x) { *x = asc_shfl(*x, 1); }", "a shuffle takes int32_t"),
        ("__global__ void k(int64_t* x) { *x = asc_reduce_add(*x); }", "a reduction takes"),
    ],
)
def test_what_is_refused_is_named_with_its_line(code, words):
    with pytest.raises(simwarp.CompileError, match=words) as caught:
        simwarp.load_source(f'#include "kernel_operator.h"\n{code}\n', "asc")
    assert caught.value.line == 2


def test_a_comma_among_templates_or_parameters_declares_nothing():
    source = """#include "kernel_operator.h"
    #include "acl/acl.h"
    template <class T, int N> __aicore__ __ubuf__ T* at(__ubuf__ T* base) { return base + N; }
    __aicore__ void set([[maybe_unused]] __ubuf__ int* p, int n) { *p = n; }
    __global__ void k(int* x) {
      __ubuf__ int tile[4];
      __ubuf__ int *p = at<int, 2>(tile), *q = *x < 1 ? p : tile;
      set(p, 7);
      *x = *q;
    }"""
    module, x = (
        simwarp.load_source(source, "asc", options=["-Wall -Wextra -Wconversion -Werror"]),
        np.zeros(1, np.int32),
    )
    simwarp.launch(module["k"], 1, 1, (x,), target="ascend950")
    assert x[0] == 7


def test_atomics_and_sixteen_bit_arithmetic():
    source = """
    __global__ void k(uint32_t* u, float* f, half2* h, bfloat16_t* b, int64_t* wide) {
      uint32_t i = threadIdx.x;
      asc_atomic_inc(u, 9), asc_atomic_or(u + 1, 1u << i), asc_atomic_cas(u + 2, 0, 7);
      asc_atomic_max(f, i * 0.5f), asc_atomic_sub(f + 1, 1), asc_atomic_min(wide, -int64_t(i));
      half2 a = make_half2(1, 2), c = {3, 4};
      asc_atomic_add(h, __hfmax2(a, c, __hgtx2(a, half2{0, 3})));
      asc_atomic_add(b, hsqrt(__float2bfloat16(4)));
      asc_atomic_add(u + 3, __popc(~0ull << i));
    }"""
    types = [
        (4, np.uint32),
        (2, np.float32),
        (2, np.float16),
        (1, ml_dtypes.bfloat16),
        (1, np.int64),
    ]
    arrays = [np.zeros(*each) for each in types]
    launch(simwarp.load_source(source, "asc")["k"], 1, 32, *arrays)
    expected = [[2, 2**32 - 1, 7, sum(range(33, 65))], [15.5, -32], [128, 256], [64], [-31]]
    assert [each.tolist() for each in arrays] == expected


def test_the_command_chooses_the_target_and_reads_headers(tmp_path, capsys):
    (tmp_path / "sum.h").write_text("__aicore__ int sum(__ubuf__ int* x) { return x[0] + x[1]; }")
    (tmp_path / "a k.asc").write_bytes(
        b'\xef\xbb\xbf#include "sum.h"\r\n__global__ void k(int* out) {\r\n'
        b"__ubuf__ int x[2]; x[threadIdx.x] = 20 + threadIdx.x; asc_syncthreads();\r\n"
        b"out[threadIdx.x] = sum(x); }\r\n"
    )
    assert main(["run", str(tmp_path / "a k.asc"), "--block", "2", "zeros:2"]) == 0
    printed = capsys.readouterr()
    assert "[41 41]" in printed.out
    assert "ascend950" in printed.err
