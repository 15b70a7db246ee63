"""A `.hip` file takes arguments, templates, variables and settings as a `.cu` file does."""

import pickle
import struct

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.cli import main
from simwarp.device.binding import RawParameters
from simwarp.device.launch import run_kernel
from simwarp.device.options import current_options
from simwarp.toolchains.clang_flags import read_clang_flags
from tests.support.hip import from_text, launch

pytest.importorskip("ziglang")
pytestmark = pytest.mark.filterwarnings("error::simwarp.device.second_run.UncheckedSourceWarning")
SOURCE = r"""
#include <hip/hip_vector_types.h>
struct Base { short first; };
struct Job : Base { float* out; int grid[2][2]; unsigned low : 3, high : 5; };
__global__ void unpack(char c, Job job, bool b, float4 v, __int128 wide, int i) {
  float values[] = {float(c), float(job.first), float(job.grid[i][1]), float(job.high), float(b),
                    (v * 2.f).w, float((long long)(wide >> 64))};
  memcpy(job.out, values, sizeof values);
}

__constant__ int steps[2] = {3, 4};
__device__ int total = 100;
__device__ int* where = &total;
template <class T, int N> __global__ void add(const T* x) { *where += x[N] * steps[1]; }
__global__ void scale(float* x, float by) { x[0] *= by; }

struct Shape { __device__ virtual int area() const = 0; };
struct Square : Shape { int a = 3; __device__ int area() const override { return a * a; } };
struct Point : Shape { __device__ int area() const override { return -1; } };
__global__ void areas(int* x) {
  Square square;
  Point point;
  const Shape* shapes[] = {&square, &point};
  x[0] = [&](int n) { return shapes[n]->area(); }(x[0]);
}
"""


def test_structures_vectors_and_wide_integers_are_passed_by_value():
    out = np.zeros(7, np.float32)
    job = {"first": -2, "out": out, "grid": [[1, 2], [3, 4]], "low": 7, "high": 21}
    launch(from_text(SOURCE)["unpack"], 1, 1, -5, job, True, (1, 2, 3, 4), -9 << 64, 1)
    assert out.tolist() == [-5, -2, 4, 21, 1, 8, -9]


@pytest.mark.parametrize(("which", "area"), [(0, 9), (1, -1)])
def test_a_virtual_call_finds_its_function(which, area):
    x = np.array([which], np.int32)
    launch(from_text(SOURCE)["areas"], 1, 1, x)
    assert x[0] == area


def test_a_wrong_argument_is_named():
    with pytest.raises(simwarp.LaunchError, match=r"x \(float\*\) points to float32, but"):
        launch(from_text(SOURCE)["scale"], 1, 1, np.zeros(1), 2.0)


def test_raw_parameters_are_in_hips_layout():
    kernel, x = from_text(SOURCE)["scale"], cuda.to_device(np.full(1, 3, np.float32))
    assert kernel.parameter_places == [(0, 8), (8, 4)]
    assert [at for at, _ in from_text(SOURCE)["unpack"].parameter_places[:4]] == [0, 8, 48, 64]
    with simwarp.options(target="mi300x"):
        run_kernel(kernel, 1, 1, RawParameters(struct.pack("<Qf", x.address, 2)), current_options())
    assert x.copy_to_host()[0] == 6


def test_templates_share_the_variables_and_are_pickled_with_them():
    module, x = simwarp.load_source(SOURCE, "hip"), np.array([1, 10], np.int32)
    launch(module["add<int, 1>"], 1, 1, x)
    assert module.symbol("total", np.int32)[0] == 140
    module.symbol("steps", np.int32)[1] = 5
    copy, kernel = pickle.loads(pickle.dumps((module, module["add<int, 1>"])))
    launch(kernel, 1, 1, x)
    assert [each.symbol("total", np.int32)[0] for each in (module, copy)] == [140, 190]


def test_both_forms_have_the_headers_that_were_loaded_and_a_new_load_sees_a_change(tmp_path):
    folder = tmp_path / 'a "folder"; é'
    folder.mkdir()
    (folder / "k.hip").write_text('#include "n.h"\n__global__ void k(int* x) { x[N] = V; }\n')
    (folder / "n.h").write_text("#define N 1\n")
    first, x = simwarp.load(folder / "k.hip", defines={"V": 7}), np.zeros(2, np.int32)
    (folder / "n.h").write_text("#define N 2\n")
    launch(first["k"], 1, 1, x)
    assert x.tolist() == [0, 7]
    with pytest.raises(simwarp.KernelError) as raised:
        launch(simwarp.load(folder / "k.hip", defines={"V": 7})["k"], 1, 1, x)
    assert raised.value.findings[0].sites[0].file == str(folder / "k.hip")


@pytest.mark.parametrize(("fmad", "expected"), [(True, 2.0**-24), (False, 0)])
def test_a_product_is_fused_with_a_sum_unless_that_is_turned_off(fmad, expected):
    module = from_text("__global__ void k(float* x) { x[0] = x[0] * x[0] - x[1]; }", fmad=fmad)
    x = np.array([1 + 2.0**-12, 1 + 2.0**-11], np.float32)
    launch(module["k"], 1, 1, x, check=False)
    assert x[0] == expected


def test_the_compilers_error_points_at_the_line():
    with pytest.raises(simwarp.CompileError, match="undeclared identifier 'nothing'") as raised:
        simwarp.load_source("\n__global__ void k() { nothing(); }", "hip")
    assert raised.value.span.line == 2


@pytest.mark.slow
def test_strict_warnings_judge_only_the_users_code():
    source = "#include <hip/hip_fp16.h>\n#include <complex>\n__global__ void k(int* x) { %s }"
    options = ["-std=c++14 -Wall -Wextra -Wpedantic -Wconversion -Werror"]
    simwarp.load_source(source % "*x = 1;", "hip", options=options)
    with pytest.raises(simwarp.CompileError, match="unused parameter 'x'"):
        simwarp.load_source(source % "", "hip", options=options)


def test_options_are_kept_passed_over_or_refused():
    options = ["-O2 -D A=1 --offload-arch=gfx90a,gfx942 -I/x -ffast-math", "-I/a b"]
    flags = read_clang_flags(options, [], [], "gfx942")
    assert (flags.folders, flags.arguments) == (("/x", "/a b"), ("-DA=1", "-ffast-math"))
    for option in ("--offload-arch=gfx1100", "-fgpu-flush-denormals-to-zero", "-I"):
        with pytest.raises(simwarp.CompileError, match=option.rpartition("=")[2]):
            read_clang_flags([option], [], [], "gfx942")


def test_the_command_runs_a_kernel_on_mi300x(tmp_path, capsys):
    (tmp_path / "k.hip").write_text("__global__ void k(int* x, int n) { x[1] = n; }")
    assert main(["run", str(tmp_path / "k.hip"), "--block", "1", "zeros:2", "n=5"]) == 0
    printed = capsys.readouterr()
    assert "x: int32[2] [0 5]" in printed.out and "mi300x" in printed.err


def test_a_constant_that_nothing_has_set_is_a_finding_and_one_of_zeros_is_not():
    module = from_text(
        "struct Made { int n = 0; }; struct Plain { int n; };\n"
        "__constant__ Made made[2]; __constant__ Plain unset[2]; __constant__ int zeros[2] = {};\n"
        "__global__ void use(int* x) { x[0] = (x[0] ? unset[1].n : zeros[1] + made[1].n) + 1; }"
    )
    launch(module["use"], 1, 1, np.zeros(1, np.int32))
    with pytest.raises(simwarp.KernelError, match=r"uninitialized.*unset\[1\]"):
        launch(module["use"], 1, 1, np.ones(1, np.int32))
    module.symbol("unset", np.int32)[:] = 0
    launch(module["use"], 1, 1, np.ones(1, np.int32))
