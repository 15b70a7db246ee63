"""What the compilers say of a source that they accept."""

import warnings

import numpy as np
import pytest

import simwarp
from simwarp.toolchains.messages import CompileWarning

either_compiler = pytest.mark.parametrize("tail", ["", "int main() {}"], ids=["nvrtc", "nvcc"])


@either_compiler
def test_warnings_are_shown_at_every_load_unless_they_are_turned_off(tail):
    text = f"#include <cuda_fp16.h>\n__global__ void k(int* x) {{ int sum; *x = sum; }}\n{tail}"
    for _ in range(2):
        with pytest.warns(CompileWarning, match='"sum" is used before its value is set') as seen:
            simwarp.load_source(text)
        assert [each.lineno for each in seen] == [2]
    with warnings.catch_warnings(action="error"):
        simwarp.load_source(text, options="-w")


CONSTANTS = """
#define TABLE(name) static __constant__ float name[2]
struct Pair { float a, b; };
struct Preset { float a = 0; };
__constant__ float unset, zero = 0, braces[2] = {0};
TABLE(table); TABLE(cleared) = {};
namespace one { __constant__ Pair p; }
namespace two { __constant__ Pair p{}; }
__constant__ Preset preset;
__global__ void k(float* x, int which) {
  const float* all[] = {&unset, table, &one::p.b, &zero, braces, cleared, &two::p.b, &preset.a};
  *x = *all[which];
}
"""


@either_compiler
def test_a_constant_that_nothing_set_is_a_finding_and_one_set_to_zero_is_not(tail):
    module, x = simwarp.load_source(CONSTANTS + tail), np.ones(1, np.float32)
    for which, name in enumerate(["unset", "table", "p"]):
        with pytest.raises(simwarp.KernelError, match=rf"\b{name}\b"):
            module["k"][1, 1](x, which)
    for which in range(3, 8):
        module["k"][1, 1](x, which)
        assert x[0] == 0
    module.symbol("unset", np.float32)[0] = 3
    module["k"][1, 1](x, 0)
    assert x[0] == 3
