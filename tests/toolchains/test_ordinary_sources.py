"""Sources, macros and options as people write them."""

import pickle
import warnings

import numpy as np
import pytest

import simwarp
from simwarp.toolchains import Request, compile_cxx
from simwarp.toolchains.compiler import _need_for_nvcc
from simwarp.toolchains.flags import Flags, read_flags
from simwarp.toolchains.survey import take_survey

FILL = "__global__ void fill(int* x) { *x = 7; }\n"
GUARDED = "#ifndef __CUDACC_RTC__\nint main() { undeclared(); }\n#endif"
BOTH = pytest.mark.parametrize("tail", ["", "int main() {}"], ids=["nvrtc", "nvcc"])
KERNELS_ONLY = [
    "const int N = 2*4; static const int n = 2*3; const float T[] = {1*2.f, 3};",
    'const char* const NAME = "k";',
    "#define CONST static const\nCONST int M = 3;",
    "struct __align__(16) P { float a, b; };",
    "typedef struct __align__(16) { float a; } Q; typedef struct __align__(8) R_ { int a; } R;",
    "struct alignas(2 * sizeof(int)) A { int a; }; struct __attribute__((packed)) B { int a; };",
    "#define ALIGN(n) __align__(n)\nstruct ALIGN(16) C { int a; };",
    "template <class T> struct V;\n#define DEF(T) template <> struct V<T> { T x; };\n"
    "DEF(float)\nDEF(int);\nDEF(char)\nstruct After { int a; };",
    "#define CHECK(T) static_assert(sizeof(T) > 0);\nCHECK(int)\nCHECK(float)",
    "#define OP(n) __device__ int f##n() { return n; }\n#define OPS OP(1) OP(2)\nOPS",
    "template <class T> __global__ void t(T*) {}\ntemplate __global__ void t<int>(int*);",
    "template <int K> struct W { static const int n = K*2; }; template struct W<1>;",
    "template <class T> constexpr T pi = T(3); enum class E : char { a = 2*1 }; struct Later;",
    "struct M { __device__ M(); __device__ int f() const; int a : 3; }; __device__ M::M() {}",
    "namespace a::b { inline constexpr int z = 1; } namespace c = a::b; using namespace c;",
    'extern "C" {\n__device__ int g(int);\n}\n_Pragma("nv_diag_suppress 177")',
    "__device__ __forceinline__ int h(int a) { return a; }; extern __shared__ float s[];",
    "__global__ void __launch_bounds__(128, 2) __cluster_dims__(1, 1, 1) b(int*) {}",
    "#if 0\nint main() {}\n#endif\n#ifdef STANDALONE\nint main() {}\n#endif",
    "#ifndef __CUDACC__\nint host() { return 0; }\n#endif",
    "#include <iostream>\n#include <vector>\nusing namespace std;",
    f"#include <thrust/device_vector.h>\n#include <cublas_v2.h>\n{GUARDED}",
]


def needs_nvcc(text):
    request = Request("k.cu", f"{text}\n{FILL}", Flags())
    return _need_for_nvcc(request, take_survey(request)) is not None


def stored(kernel, *args):
    out = np.zeros(1, np.int32)
    kernel[1, 1](out, *args)
    return out[0]


@pytest.mark.parametrize("text", KERNELS_ONLY)
def test_what_is_no_host_code_does_not_choose_nvcc(text):
    assert not needs_nvcc(text)


@pytest.mark.filterwarnings("ignore::simwarp.CompileWarning")
def test_nvrtc_compiles_all_of_those():
    rtc = "#ifdef __CUDACC_RTC__\n__global__ void rtc(uint32_t*) {}\n#endif"
    assert "rtc" in simwarp.load_source("\n".join([*KERNELS_ONLY, rtc]))


@pytest.mark.parametrize(
    "text",
    [
        'const char* name = "k";',
        "#define K(n) __global__ void n() {}\nK(a)\nint main() {}",
        "#define RUN(T) void run_##T(T* x) { \\\n fill<<<1, 1>>>(x); }\nRUN(int)",
        '#define API extern "C"\nAPI void run(int* x) {}',
        "#define MAIN\n#ifdef MAIN\nvoid run() {}\n#endif",
        "#ifdef OTHER\n#else\nvoid run() {}\n#endif",
        "#ifndef K_H\n#define K_H\nvoid run() {}\n#endif",
        "#include <vector>\nstruct Job { std::vector<int> sizes; };",
        "#include <thrust/sort.h>\n__device__ void f(int* x) { thrust::sort(thrust::seq, x, x); }",
    ],
)
def test_host_code_does(text):
    assert needs_nvcc(text)


def test_a_macro_may_have_any_ordinary_name():
    text = """#include <algorithm>
    #include <torch/types.h>
    __global__ void k(int* x) { *x = std::max(T(A), T(B)) + N + M_PI + sqrt(4); }"""
    defines = {"A": 2, "B": 3, "T": "float", "N": 10, "M_PI": 1000}
    assert stored(simwarp.load_source(f"{text}\n{GUARDED}", defines=defines)["k"]) == 1015


@pytest.mark.parametrize(
    ("options", "macros"),
    [
        (["-DA=(8 - 1)"], {"A": "(8 - 1)"}),
        (["-DA=8 - 1 -DB=(2 -A) -DC"], {"A": "8 - 1", "B": "(2 -A)", "C": "1"}),
        (["-DA=1,B=(2,3),C"], {"A": "1", "B": "(2,3)", "C": "1"}),
        (["-DD,E,F", "-UD,E"], {"D": None, "E": None, "F": "1"}),
        (["-DF(a,b)=a+b", "-DT=P<a,b>"], {"F(a,b)": "a+b", "T": "P<a,b>"}),
        ([r"-DL=a\,b", "-DT=unsigned int"], {"L": "a,b", "T": "unsigned int"}),
    ],
)
def test_macros_are_read_as_a_build_means_them(options, macros):
    assert dict(read_flags(options, (), "sm_90").macros) == macros


def test_folders_are_too():
    options = ["-I", "/a/My Proj - Copy/inc", "-I/b - c", "-I/d,/e"]
    folders = "/a/My Proj - Copy/inc", "/b - c", "/d", "/e"
    assert read_flags(options, (), "sm_90").folders == folders


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("-DN=4 k.cu", "k.cu is not"),
        ("-Iinc src/k.cu", "src/k.cu is not"),
        ("-DL=a,b", "one macro or several"),
        ("-arch=sm_99", "has no sm_99"),
    ],
)
def test_an_option_that_could_be_misread_is_refused(options, named):
    with pytest.raises(simwarp.CompileError, match=named):
        simwarp.load_source(FILL, options=options)


def test_an_architecture_that_the_compiler_has_dropped_is_raised():
    options = "-gencode arch=compute_60,code=sm_60 -gencode arch=compute_70,code=sm_70"
    assert ".target sm_75" in simwarp.load_source(FILL, options=options).ptx


@BOTH
def test_constants_that_nothing_sets_are_known(tail):
    text = """struct S { int a; __device__ S() {} }; struct Z { int a = 0; };
    __constant__ S c, d[2]; namespace n { __constant__ S e; }
    __constant__ int* p; __constant__ int i, zero = 0; __constant__ Z z;
    __global__ void k(int* x) { *x = c.a + d[1].a + n::e.a + *p + i + zero + z.a; }"""
    unset = compile_cxx(Request("k.cu", text + tail, Flags())).unset
    assert set(unset) == {"c", "d", "n::e", "p", "i"}


def test_a_header_may_be_loaded_as_a_source():
    with warnings.catch_warnings(action="error"):
        assert "fill" in simwarp.load_source(f"#pragma once\n{FILL}int main() {{}}")


@BOTH
def test_a_module_keeps_the_headers_that_its_load_read(tail, tmp_path):
    (tmp_path / "src").mkdir()
    files = {
        "s.h": "#pragma once\nstruct S { int a, b; };",
        "v.h": "#define V 5",
        "src/k.cu": f"""#include "../s.h"
        #define HEADER "../v.h"
        #include HEADER
        static __device__ int total;
        extern "C" __global__ void k(int* x, S s) {{ *x = total = s.a; }}
        template <int K> __global__ void t(int* x) {{ *x = K * V + total; }} {tail}""",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    sent = pickle.dumps(simwarp.load(tmp_path / "src/k.cu"))
    (tmp_path / "s.h").write_text("struct S { int b, a; };")
    (tmp_path / "v.h").unlink()
    module = pickle.loads(sent)
    with pytest.raises(simwarp.LaunchError, match="points to int32"):
        module["k"][1, 1](np.zeros(1), (1, 2))
    assert stored(module["k"], {"a": 1, "b": 2}) == 1
    assert stored(module["t<2>"]) == 11
