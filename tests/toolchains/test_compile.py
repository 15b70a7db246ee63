import pickle

import numpy as np
import pytest

import simwarp
from simwarp.toolchains import nvrtc, process
from tests.support.ptx import assert_adds, line_of
from tests.support.texts import SAVED_AS

pytest.importorskip("cuda.bindings.nvrtc")

ADD = """extern "C" __global__ void add(const float* __restrict__ x, float y[], float k) {
  y[threadIdx.x] += k * x[threadIdx.x];
}
"""
PROGRAM = f"""#include <cuda.h>
#include <cuda_runtime.h>
#include <stdio.h>
#include <iostream>
#include <vector>
using namespace std;
#define CHECK(call) if (call) {{ fprintf(stderr, "failed }}"); exit(1); }}
constexpr int blocks(int n) {{ return (n + 255) / 256; }}
struct Timer {{ cudaEvent_t start; Timer() {{ cudaEventCreate(&start); }} }};
void fill(vector<float>& values) {{ for (auto& value : values) value = rand(); }}
{ADD}
template <class T> __global__ void count(T* out) {{ *out = blocks(COUNT); }}
int main() {{
  float* x;
  CHECK(cudaMalloc(&x, 1024));
  add<<<blocks(256), 256>>>(x, x, 2);
  cout << "done" << endl;
}}
"""


def stored(kernel, dtype=np.int64, size=1, *args):
    out = np.zeros(size, dtype)
    kernel[1, 1](out, *args)
    return out.tolist()


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_source_compiles_however_it_was_saved(save):
    assert_adds(simwarp.load_source(save(ADD), "cuda"))


def test_headers_are_found_and_an_edited_one_is_compiled_again(tmp_path, monkeypatch):
    home, elsewhere = tmp_path / "my kernels é", tmp_path / "headers"
    (home / "sub").mkdir(parents=True)
    elsewhere.mkdir()
    (home / "k.cu").write_text(
        '#include "sub/near.h"\n__global__ void k(long* x) { *x = FAR + N; }'
    )
    (home / "sub/near.h").write_bytes(b'\xef\xbb\xbf#include "next.h"\r\n')
    (home / "sub/next.h").write_text("#include <far.h>")

    def value():
        return stored(simwarp.load(home / "k.cu", defines={"N": 5}, include=elsewhere)["k"])

    for far in (10, 20):
        (elsewhere / "far.h").write_text(f"#define FAR {far}")
        assert value() == [far + 5]
    monkeypatch.delattr(nvrtc, "_call")
    assert value() == [25]


def test_templates_compile_by_name_and_share_the_modules_variables():
    text = "__device__ int n; template <class T, int K> __global__ void k(T* x) { *x = n += K; }"
    module = simwarp.load_source(text, templates=["k<int, 1>"])
    assert stored(module["k"], np.int32) == [1]
    assert stored(module["k<float, 2 * 5>"], np.float32) == [11]
    assert stored(pickle.loads(pickle.dumps(module["k<float, 2 * 5>"])), np.float32) == [10]


def test_what_nvcc_users_take_for_granted_is_there():
    text = """
    #include <stdint.h>
    #include <math.h>
    #include <cfloat>
    #include <limits>
    #include <algorithm>
    #include <cuda/std/cstdint>
    struct S { char c; int64_t n; };
    __global__ void k(double* x) {
      constexpr float lowest = -INFINITY;
      double all[] = {lowest, M_PI, FLT_MAX, DBL_EPSILON, UINT32_MAX, offsetof(S, n),
                      std::sqrt(9.f), std::min(1, 2), std::numeric_limits<short>::max(),
                      (double)((__int128)1 << 99)};
      memcpy(x, all, sizeof all);
    }"""
    expected = [-np.inf, np.pi, np.finfo("f4").max, 2.0**-52, 2**32 - 1, 8, 3, 1, 32767, 2.0**99]
    assert stored(simwarp.load_source(text)["k"], np.float64, 10) == expected


def test_fixed_width_integers_need_no_header_and_may_be_the_users_own():
    kernel = "__global__ void k(int64_t* x) { *x = sizeof *x; }"
    for text in (kernel, f"typedef long int64_t; {kernel}"):
        assert stored(simwarp.load_source(text)["k"]) == [8]


def test_the_header_for_all_of_cub_gives_its_block_primitives():
    text = """#include <cub/cub.cuh>
    __global__ void k(int* x) { cub::BlockScan<int, 64>().InclusiveSum(2, x[threadIdx.x]); }"""
    out = np.zeros(64, np.int32)
    simwarp.load_source(text)["k"][1, 64](out)
    np.testing.assert_array_equal(out, np.arange(2, 130, 2))


def test_halves_vectors_and_wide_integers_are_passed_by_value():
    text = """#include <cuda_fp16.h>
    __global__ void k(double* x, __half h, float3 v, __int128 w, bool b) {
      x[0] = h; x[1] = v.z; x[2] = w >> 64; x[3] = b;
    }"""
    kernel = simwarp.load_source(text)["k"]
    assert stored(kernel, np.float64, 4, 1.5, (1, 2, 3), -(7 << 64), True) == [1.5, 3, -7, 1]


def test_the_source_gives_names_and_types_where_the_symbol_does_not():
    kernel, x = simwarp.load_source(ADD)["add"], np.zeros(8, np.float32)
    with pytest.raises(simwarp.LaunchError, match=r"y \(float\*\) points to float32.*float64"):
        kernel[1, 8](x, np.zeros(8), 1)
    with pytest.raises(simwarp.KernelError, match=r"\by\b") as caught:
        kernel[1, 8](x, np.zeros(7, np.float32), 1)
    assert caught.value.findings[0].sites[0].span.text == ADD.splitlines()[1]


def test_printf_and_assert(capsys):
    text = """#include <stdio.h>
    #include <assert.h>
    __global__ void k(int n) {
      printf("%d of %s: %.1f\\n", threadIdx.x, "two", 0.5f);
      assert(threadIdx.x < n);
    }"""
    with pytest.raises(simwarp.KernelError, match=r"threadIdx\.x < n") as caught:
        simwarp.load_source(text)["k"][1, 2](1)
    site = caught.value.findings[0].sites[0]
    assert (site.line, site.thread) == (5, (1, 0, 0))
    assert capsys.readouterr().out == "0 of two: 0.5\n1 of two: 0.5\n"


def test_an_error_carries_the_compilers_words_and_its_line():
    with pytest.raises(simwarp.CompileError, match='identifier "z" is undefined') as caught:
        simwarp.load_source(ADD.replace("k * x", "k * z"))
    assert caught.value.line == 2


def test_a_compiler_that_does_not_end_is_stopped(monkeypatch):
    monkeypatch.setattr(process, "TIMEOUT_SECONDS", 1)
    doubling = "".join(f"#define A{n + 1} A{n} A{n}\n" for n in range(60))
    with pytest.raises(simwarp.CompileError, match="took over 1 s"):
        simwarp.load_source(f"#define A0\n{doubling}A60")


@pytest.mark.parametrize("options", ["-G", "-O3 --use_fast_math", ["-std=c++20", "-arch=sm_80"]])
def test_more_options_reach_the_compiler(options):
    module = simwarp.load_source(ADD, options=options)
    assert module.ptx != simwarp.load_source(ADD).ptx
    assert_adds(module)


def test_a_whole_program_yields_its_kernels():
    module = simwarp.load_source(PROGRAM, defines={"COUNT": "(500 + 500)"}, templates="count<long>")
    assert_adds(module)
    assert stored(module["count<long>"]) == [4]


def test_an_error_in_a_kernel_of_a_whole_program_is_not_set_aside():
    with pytest.raises(simwarp.CompileError, match='"z" is undefined') as caught:
        simwarp.load_source(PROGRAM.replace("k * x", "k * z"), defines={"COUNT": 1})
    assert caught.value.line == line_of(PROGRAM, "k * x")


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ("<hip/hip_runtime.h>", "suffix .hip"),
        ('"kernel_operator.h"', "suffix .asc"),
    ],
)
def test_another_vendors_source_is_refused_by_name(header, words):
    with pytest.raises(simwarp.CompileError, match=words):
        simwarp.load_source(f"#include {header}\n{ADD}")


@pytest.mark.parametrize(
    ("text", "settings", "words"),
    [
        (ADD, {"options": "-dlto"}, "-dlto is not supported"),
        (ADD, {"defines": {"": 1}}, "not a name for a macro"),
        (f'#include "mine.h"\n{ADD}int main() {{}}', {}, "Name its folder with `include=`"),
    ],
    ids=["option", "macro", "header"],
)
def test_a_slip_in_the_settings_is_named(text, settings, words):
    with pytest.raises(simwarp.CompileError, match=words):
        simwarp.load_source(text, **settings)


def test_maths_takes_integers_and_mixed_arguments_as_doubles():
    text = """#include <cmath>
    __global__ void k(double* x, int n) {
      x[0] = sqrt(n); x[1] = std::pow(n, 20); x[2] = pow(.1f, 2.0); x[3] = sizeof sqrt(1.f);
    }"""
    expected = [3**0.5, 3**20, float(np.float32(0.1)) ** 2, 4]
    assert stored(simwarp.load_source(text)["k"], np.float64, 4, 3) == pytest.approx(
        expected, 1e-15
    )


@pytest.mark.parametrize(
    "host",
    [
        "__host__ void say() { std::cout << 1; }",
        "template <class F> __global__ void each(F) {}\n"
        "int main() { each<<<1, 1>>>([] __device__ () {}); }",
        "#include <cub/device/device_scan.cuh>",
    ],
    ids=["marked", "lambda", "cub"],
)
def test_more_kinds_of_host_code_are_compiled(host):
    assert_adds(simwarp.load_source(f"#include <iostream>\n{host}\n{ADD}"))
