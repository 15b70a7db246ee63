"""Whole builds, and the programs that they make."""

import shutil
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
EXEC = f"'{sys.executable}' -m simwarp exec"
PROJECT = """
cmake_minimum_required(VERSION 3.24)
project(linked LANGUAGES CXX CUDA)
find_package(CUDAToolkit REQUIRED)
set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_library(two STATIC two.cu)
add_library(one SHARED one.cu)
set_target_properties(two PROPERTIES CUDA_ARCHITECTURES "75;80-real;100")
set_target_properties(one PROPERTIES CUDA_ARCHITECTURES native)
target_link_libraries(one PRIVATE two)
add_executable(app app.cpp)
target_link_libraries(app one CUDA::cudart_static)
enable_testing()
add_test(NAME app COMMAND app)
"""
APP = """
#include <cuda_runtime.h>
void launch_across(int* x);
int main(int count, char**) {
  int *x, got[8];
  cudaMalloc(&x, 4 * sizeof(int));
  launch_across(x);
  cudaMemcpy(got, x, 4 * count * sizeof(int), cudaMemcpyDeviceToHost);
  return got[3] != 140;
}"""


def test_a_program_calls_nvrtc(shell, tmp_path):
    shutil.copy(HERE / "compiles_at_run_time.cpp", tmp_path / "x.cpp")
    assert shell(f"g++ -std=c++17 x.cpp -lnvrtc; {EXEC} ./a.out", tmp_path).splitlines() == [
        "NVRTC_ERROR_COMPILATION",
        "bad.cu(1): error",
        "NVRTC_ERROR_INVALID_PROGRAM",
        "_Z5timesILi7EEvPi, ELF",
    ]


def test_a_finding_quotes_the_source_as_it_was_built(shell, tmp_path):
    source = tmp_path / "x.cu"
    source.write_text(
        "__global__ void k(int* x) { int dropped = x[1]; }\n"
        "int main() { int* x; cudaMalloc(&x, 4); k<<<1, 1>>>(x); cudaDeviceSynchronize(); }"
    )
    shell("nvcc -w x.cu", tmp_path)
    source.write_text("edited since")
    assert "int dropped = x[1];" in shell(f"{EXEC} ./a.out", tmp_path, status=1)


@pytest.mark.parametrize("build", ["nvcc -x cu x.cpp", "g++ x.cpp -lcudart"])
def test_a_finding_names_its_line_in_a_function_that_is_defined_in_its_class(
    shell, tmp_path, build
):
    (tmp_path / "owner.h").write_text("struct Owner {\n  void* x;\n  ~Owner() { cudaFree(x); }\n};")
    (tmp_path / "x.cpp").write_text(
        '#include <cuda_runtime_api.h>\n#include "owner.h"\n'
        "int main() { Owner owner; cudaMalloc(&owner.x, 4); cudaDeviceReset(); }"
    )
    shown = shell(f"{build}; {EXEC} ./a.out", tmp_path, status=1)
    assert "owner.h:3: the host calls cudaFree" in shown
    assert "x.cpp:3: the host resets the device, which frees it" in shown


def test_a_program_may_have_the_address_sanitizer(shell, tmp_path):
    (tmp_path / "x.cu").write_text(
        '#include <cstdio>\n__global__ void k() { printf("said\\n"); }\n'
        "int main() { k<<<1, 1>>>(); return cudaDeviceSynchronize(); }"
    )
    assert shell(f"nvcc -Xcompiler -fsanitize=address x.cu; {EXEC} ./a.out 2>errors", tmp_path) == (
        "said\n"
    )


@pytest.mark.slow
def test_cmake_builds_and_tests_libraries_with_separate_compilation(shell, tmp_path):
    folder = shutil.copytree(HERE / "linked", tmp_path / "a project")
    (folder / "CMakeLists.txt").write_text(PROJECT)
    (folder / "app.cpp").write_text(APP)
    with open(folder / "one.cu", "a") as source:
        source.write("void launch_across(int* x) { across<<<1, 1>>>(x, 0); }")
    script = "cmake -B build && cmake --build build && ctest --test-dir build"
    assert "100% tests passed" in shell(f"{EXEC} sh -c '{script}'", folder)
    assert "app.cpp:8" in shell(f"{EXEC} build/app twice-as-much", folder, status=1)
