import numpy as np
import pytest

import simwarp
from simwarp.toolchains.flags import Flags, read_flags


def read(*options):
    return read_flags(options, (), "sm_90")


@pytest.mark.parametrize(
    "options",
    [
        "-O3 -g -lineinfo -c -o main.o -x cu -m64 -t4 --threads 4 -MD -MF main.d",
        "-lcublas -l m -L/usr/lib -L /opt/lib -cudart shared -Xlinker -rpath,/opt -shared",
        "-Xcompiler -fPIC -Xcompiler=-Wall,-fopenmp --compiler-options '-O2 -fPIC' -Wall -pthread",
        "--expt-relaxed-constexpr --expt-extended-lambda -forward-unknown-to-host-compiler",
        "-arch=native -Wno-deprecated-gpu-targets --std c++17 -Xcudafe --diag_suppress=177",
    ],
)
def test_what_steers_only_the_host_or_the_build_changes_nothing(options):
    assert read(options) == Flags()


@pytest.mark.parametrize(
    ("options", "architecture"),
    [
        (["--gpu-architecture sm_80"], "sm_80"),
        (["-arch", "compute_100a"], "sm_100a"),
        (["-gencode arch=compute_80,code=sm_80 -gencode=arch=compute_120,code=sm_120"], "sm_80"),
        (
            ["-gencode=arch=compute_70,code=sm_70", "-gencode=arch=compute_90a,code=sm_90a"],
            "sm_90a",
        ),
        (['"--generate-code=arch=compute_89,code=[compute_89,sm_89]"'], "sm_89"),
    ],
)
def test_of_several_architectures_the_one_that_a_driver_would_take_is_compiled(
    options, architecture
):
    assert read(*options).architecture == architecture


@pytest.mark.parametrize("tail", ["", "int main() {}"], ids=["nvrtc", "nvcc"])
def test_options_mean_the_same_to_both_compilers(tail, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my $headers").mkdir()
    (tmp_path / "my $headers/a.h").write_text("#define A 1")
    (tmp_path / "first.h").write_text("#define FIRST 2")
    text = f"""#include <a.h>
    #ifdef GONE
    #error
    #endif
    __global__ void k(int* x) {{
      int all[] = {{A, FIRST, HOST, PAIR, sizeof TEXT, __cplusplus / 100, __CUDA_ARCH__}};
      memcpy(x, all, sizeof all);
    }} {tail}"""
    options = """-I my $headers -include first.h -Xcompiler -DHOST=3 -DPAIR=4,5 -DTEXT="$(a) `b`"
        -D GONE -UGONE --std c++20 -gencode arch=compute_80,code=sm_80 -rdc=true -Xptxas -v
        --use_fast_math -maxrregcount 64 -Werror cross-execution-space-call -lcuda"""
    out = np.zeros(8, np.int32)
    simwarp.load_source(text, options=options)["k"][1, 1](out)
    assert out.tolist() == [1, 2, 3, 4, 5, 9, 2020, 800]


@pytest.mark.parametrize("tail", ["", "int main() {}"], ids=["nvrtc", "nvcc"])
@pytest.mark.parametrize(
    "options",
    ["--fastest", "other.cu", "-O3 other.cu", "-Xcompiler -funsigned-char", "-I", "-arch=hopper"],
)
def test_an_option_that_is_not_served_is_refused_by_name(options, tail):
    with pytest.raises(simwarp.CompileError, match=options.split()[-1]):
        simwarp.load_source(f"__global__ void k() {{}} {tail}", options=options)
