"""Whole HIP programs: ours, and the CUDA programs of other tests with their names changed."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.support.hip import ROCPRIM, needs_rocprim
from tests.support.programs import ROOT, named, needs_hipcc, planted, simwarp

HERE = Path(__file__).parent
RECORDED = ROOT / "tests" / "recorded" / "programs"
RENAMED = {
    "<cuda_runtime.h>": "<hip/hip_runtime.h>",
    "<cooperative_groups.h>": "<hip/hip_cooperative_groups.h>",
    "cudaGraphInstantiate": "hipGraphInstantiateWithFlags",
    "cudaFreeHost": "hipHostFree",
    "cudaMallocHost": "hipHostMalloc",
    "cudaPointerAttributes": "hipPointerAttribute_t",
    "cuda": "hip",
}
pytestmark = needs_hipcc
slow = pytest.mark.slow


def hipified(source, folder):
    """As hipify would make it, with the lines where they were."""
    text = re.sub("|".join(RENAMED), lambda match: RENAMED[match[0]], source.read_text())
    made = folder / source.name.replace(".cu", ".hip")
    made.write_text(re.sub(r"\A//.*", "#include <hip/hip_runtime.h>", text))
    return made


@pytest.mark.parametrize(
    "name",
    ["runtime", *(pytest.param(name, marks=slow) for name in ("groups", "numbers", "at_run_time"))],
)
def test_a_program_passes_its_own_tests(name):
    ran = simwarp("run", HERE / f"{name}.hip")
    assert (ran.status, ran.output, ran.errors) == (0, "passed\n", "")


@slow
@needs_rocprim
def test_rocprims_device_wide_reductions_and_scans():
    ran = simwarp("run", HERE / "device_wide.hip", *(f"-I{folder}" for folder in ROCPRIM))
    assert (ran.status, ran.output, ran.findings) == (0, "passed\n", []), ran.errors


@slow
@pytest.mark.parametrize("name", ["graph", "pitched", "symbols"])
def test_a_program_prints_what_its_cuda_twin_did_on_a_gpu(name, tmp_path):
    hipified(RECORDED / "common.h", tmp_path)
    ran = simwarp("run", hipified(RECORDED / f"{name}.cu", tmp_path))
    recorded = json.loads((RECORDED / "recorded.json").read_text())[name]
    assert ran.output.splitlines() == recorded["output"], ran.errors
    assert (ran.status, ran.findings) == (recorded["status"], [])


@slow
def test_the_hosts_faults_are_found_as_in_cuda_and_told_in_hips_words(tmp_path):
    source = hipified(HERE.parent / "programs" / "faults.cu", tmp_path)
    assert simwarp("exec", "hipcc", "-O3", "-w", source, cwd=tmp_path).status == 0
    ran = simwarp("exec", tmp_path / "a.out")
    faults, found = set(planted(source)), [*map(named, ran.findings)]
    assert faults - set().union(*found) == set()
    assert [each for each in ran.findings if not named(each) & faults] == []
    assert (ran.status, ran.output) == (1, "all returned\n")
    assert "free it with hipHostFree" in ran.errors and "hipErrorInvalidConfiguration" in ran.errors
    assert not re.search("cuda[A-Z]|CUDA", ran.errors)


@slow
def test_make_builds_several_files_with_two_compilers(tmp_path):
    folder = shutil.copytree(HERE / "project", tmp_path / "project")
    ran = simwarp("exec", "make", "-s", cwd=folder)
    assert (ran.status, ran.output, ran.errors) == (0, "111 121 31\n", "")
    assert "kernels.h" in (folder / "kernels.d").read_text()

    faults = planted(folder / "helpers.hip")
    (folder / "helpers.hip").write_text("")
    ran = simwarp("exec", "./app", "module.co", "too far", cwd=folder)
    assert [named(each) >= set(faults) for each in ran.findings] == [True]
    assert "x[i] * factor" in ran.errors and "kernels.hip:5" in ran.errors

    ran = simwarp("exec", "--target", "h100", "./app", cwd=folder)
    assert ran.status == 2 and "cannot run on h100" in ran.errors
    ran = simwarp("exec", "./app", "Makefile", cwd=folder)
    assert ran.status == 3 and "not from simwarp's hipcc" in ran.errors


@slow
@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_cmake_builds_them_with_a_shared_library(tmp_path):
    ran = simwarp("exec", "sh", "-c", 'cmake "$0" && make', HERE / "project", cwd=tmp_path)
    assert ran.status == 0 and "111 121 31\n" in ran.output, ran.output + ran.errors


@slow
def test_a_cpp_file_in_an_odd_folder_with_its_own_default_stream(tmp_path):
    source = tmp_path / "é, a b" / "main.cpp"
    source.parent.mkdir()
    source.write_bytes(
        b"\xef\xbb\xbf#include <hip/hip_runtime.h>\r\n"
        b"__global__ void set(int* x) { *x = VALUE; }\r\n"
        b"int main() { int* x; hipStream_t other; hipMalloc(&x, 4), hipStreamCreate(&other);\r\n"
        b"  set<<<1, 1>>>(x);\r\n"
        b"  hipMemsetAsync(x, 0, 4, other), hipDeviceSynchronize(); }\r\n"
    )
    (tmp_path / "hip").mkdir()  # as in an installed ROCm, which a build names for rocPRIM
    (tmp_path / "hip" / "hip_runtime.h").write_text("#error AMD's own header")
    options = "-DVALUE=max(1, 2)", "--compiler-option=-fgpu-default-stream=per-thread"
    ran = simwarp("run", source, *options, f"-I{tmp_path}", "--compiler-option=-std=c++11")
    assert [named(each) for each in ran.findings] == [{("race", 2), ("race", 5)}]
    assert f"in a thread's default stream at {source}:4" in ran.errors


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["--offload-arch=gfx1100", "x.hip"], "add --offload-arch=gfx942"),
        (["x.hip", "-o"], "-o needs a value"),
        (["-c", "x.hip", "y.hip", "-o", "x.o"], "several sources"),
        (["-fopenmp", "x.hip"], "OpenMP is not supported"),
        (["missing.hip"], "missing.hip"),
    ],
)
def test_hipcc_says_what_it_cannot_do(words, told, tmp_path):
    ran = simwarp("exec", "hipcc", *words, cwd=tmp_path)
    assert ran.status == 1 and told in ran.errors and "Traceback" not in ran.errors
