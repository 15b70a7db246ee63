"""Which compiler a source goes to, and whole programs whose host libraries are not there."""

import numpy as np
import pytest

import simwarp
from simwarp.toolchains import installed, nvcc, nvrtc
from tests.support.ptx import line_of

FILL = "__global__ void fill(int* x) { *x = 7; }\n"


def stored(kernel, dtype=np.int32, size=1, *args):
    out = np.zeros(size, dtype)
    kernel[1, 1](out, *args)
    return out.tolist()


class Chosen(Exception):
    pass


@pytest.mark.parametrize(
    ("text", "options", "compiler"),
    [
        ("#include <cstdio>\n#include <cub/cub.cuh>\n#include <cuda_fp16.h>", "", "nvrtc"),
        ('// int main() {}\n/* #include <vector> */ const char c = "{"[0];', "", "nvrtc"),
        ("#define HD __host__ __device__\n#define F HD inline\nF void f() {}", "", "nvrtc"),
        ("#define K(n) __global__ void n() {}\nK(a)\nK(b);", "", "nvrtc"),
        ("struct S { int n; S() = default; __device__ int f() { return n; } };", "", "nvrtc"),
        ("constexpr int f() { return 1; } enum E { A }; typedef int (*G)(int);", "", "nvrtc"),
        ("template <int N> __global__ void __launch_bounds__(N) k(int*) {}", "", "nvrtc"),
        ("#ifndef __CUDACC_RTC__\n#include <mine.h>\nint main() {}\n#endif", "", "nvrtc"),
        ("int f() { return 1; }", "-default-device", "nvrtc"),
        ("int main() {}", "", "nvcc"),
        ("namespace a { extern \"C\" { void launch(int*); } }", "", "nvcc"),
        ("struct S { int f() { return 1; } };", "", "nvcc"),
        ("int counter;", "", "nvcc"),
        ("#include <thrust/complex.h>", "", "nvcc"),
        ("#include <numbers>", "", "nvcc"),
        ("", "-ccbin g++", "nvcc"),
    ],
)  # fmt: skip
def test_the_compiler_is_chosen_before_any_is_called(text, options, compiler, monkeypatch):
    def called(name):
        def call(*_):
            raise Chosen(name)

        return call

    monkeypatch.setattr(nvrtc, "compile_with_nvrtc", called("nvrtc"))
    monkeypatch.setattr(nvcc._Job, "preprocess", called("nvcc"))
    with pytest.raises(Chosen, match=compiler):
        simwarp.load_source(f"{text}\n{FILL}", options=options)


@pytest.mark.parametrize(
    ("absent", "step"),
    [("find_nvcc", r"pip install '\.\[nvcc\]'"), ("find_host_compiler", r"g\+\+")],
)
def test_without_nvcc_kernels_load_and_a_program_says_what_to_install(absent, step, monkeypatch):
    monkeypatch.setattr(installed, absent, lambda *_: None)
    head = "#include <iostream>\n#include <torch/extension.h>\nconstexpr int f() { return 2; }\n"
    kernel = "__global__ void k(int* x) { *x = at::Half(1.5f) * f(); }"
    assert stored(simwarp.load_source(head + kernel)["k"]) == [3]
    with pytest.raises(simwarp.CompileError, match=step):
        simwarp.load_source(f"{FILL}int main() {{}}")


EXTENSION = """#include <torch/extension.h>
#include <ATen/cuda/CUDAContext.h>
#include <cublas_v2.h>
#include <mpi.h>
#include "helper_cuda.h"
#ifndef __CUDACC_RTC__
#include <somewhere/else.h>
#endif
#include <string>
#include <vector>
using namespace torch;
namespace py = pybind11;
using torch::Tensor;
#define CHECK(x) TORCH_CHECK(x.is_cuda(), #x " must be on the device }")
#define HD __host__ __device__
static cublasHandle_t handle;
typedef std::vector<at::Tensor> Tensors;
enum Mode { TWICE = 2 };
constexpr int scale(int n) { return TWICE * n; }
struct Base { int n; char c; Base(const at::Tensor& t) : n(t.numel()) {} };
struct Job : Base {
  char d;
  std::string name;
  void load(at::Tensor t) { n = t.size(0); }
  virtual void keep() {}
  HD static int size();
};
HD int Job::size() { return sizeof(Job); }
struct Tail : Base { char d; ~Tail() { MPI_Finalize(); } };
class Op : public torch::autograd::Function<Op> { public: static Tensor forward(Tensor x); };
template <class T> __global__ void
twice(T* x) { *x = *x * scale(1) + T(1); }
__global__ void sizes(int* x) { x[0] = sizeof(Tail); x[1] = Job::size(); x[2] = tanh(0.f); }
__global__ void stray(int* x) { x[1] = 0; }
Tensor tanh(Tensor x);
Tensors forward(torch::Tensor x) {
  CHECK(x);
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "twice", ([&] {
    twice<scalar_t><<<1, 1, 0, at::cuda::getCurrentCUDAStream()>>>(x.data_ptr<scalar_t>());
  }));
  checkCudaErrors(cublasSgemm(handle, CUBLAS_OP_N));
  auto each = [] __device__ (int i) { return i; };
  return {x};
}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("forward", &forward, py::arg("x")); }
REGISTER_DISPATCH(stub, &forward);
"""


def test_a_program_yields_its_kernels_without_its_host_libraries():
    module = simwarp.load_source(EXTENSION, templates="twice<at::Half>")
    x = np.float16([1.5])
    module["twice<at::Half>"][1, 1](x)
    assert x[0] == 4
    # By the Itanium ABI: a base with a constructor lends its padding, and a string has 32 bytes.
    assert stored(module["sizes"], np.int32, 3) == [8, 48, 0]
    with pytest.raises(simwarp.KernelError) as caught:
        stored(module["stray"])
    assert caught.value.findings[0].sites[0].line == line_of(EXTENSION, "void stray")


def test_kernels_have_pytorchs_small_floats_and_accessors():
    text = """#include <torch/extension.h>
    __global__ void k(torch::PackedTensorAccessor32<at::Half, 2, torch::RestrictPtrTraits> x) {
      at::Half& last = x[x.size(0) - 1][0];
      if (last > x[0][1] && last > 0) last += exp(x[0][0]) * at::BFloat16(257.f);
    }"""
    x = np.float16([[0, 1], [2, 3]])
    simwarp.load_source(text)["k"][1, 1]({"data_": x, "sizes_": x.shape, "strides_": (2, 1)})
    assert x.tolist() == [[0, 1], [258, 3]]  # 257 is a tie in bfloat16, and rounds to even


def test_a_template_that_nvcc_compiles_later_shares_the_modules_variables():
    text = """static __device__ int n; namespace { __device__ int m; }
    template <int K> __global__ void k(int* x) { *x = (n += K) + (m += K); }
    int main() { k<1><<<1, 1>>>(nullptr); }"""
    module = simwarp.load_source(text)
    assert stored(module["k<1>"]) + stored(module["k<10>"]) == [2, 22]


def test_a_kernel_may_use_the_hosts_headers_and_be_launched_from_a_template():
    text = """#include <thrust/complex.h>
    template <class T> __global__ void k(thrust::complex<T>* x) { x->imag(2); *x *= *x; }
    int main() { k<float><<<1, 1>>>(nullptr); }"""
    assert stored(simwarp.load_source(text)["k"], np.complex64) == [-4]


@pytest.mark.parametrize("head", ["", "#include <mpi.h>"])
def test_a_kernel_may_not_call_a_host_function(head):
    text = f"""{head}
    int triple(int x) {{ return 3 * x; }}
    __global__ void k(int* v) {{ *v = triple(5); }}"""
    with pytest.raises(simwarp.CompileError, match="triple") as caught:
        simwarp.load_source(text)
    assert caught.value.line == 3


@pytest.mark.parametrize("tail", ["", "int main() {}"], ids=["nvrtc", "nvcc"])
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("typedef flaot real;", "flaot"),
        ("#error not this way", "not this way"),
        ("__device__ cuda::std::array<void, 2> a;", "void"),
    ],
)
def test_an_error_names_its_first_cause_at_the_users_line(line, words, tail, tmp_path):
    path = tmp_path / "my $kernels é.cu"
    path.write_text(f"#include <cuda/std/array>\n{line}\n__global__ void k(real*) {{}}\n{tail}")
    with pytest.raises(simwarp.CompileError) as caught:
        simwarp.load(path)
    assert words in caught.value.message.splitlines()[0]
    assert (caught.value.file, caught.value.line) == (str(path), 2)
