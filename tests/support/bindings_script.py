"""Compiles and launches with NVIDIA's bindings. With an argument, a thread writes out of bounds."""

import sys

import numpy as np
from cuda.bindings import nvrtc

SOURCE = b'extern "C" __global__ void count(int* x) {\n  x[threadIdx.x] = threadIdx.x;\n}'


def ok(result):
    assert result[0] == 0, result
    return result[-1]


program = ok(nvrtc.nvrtcCreateProgram(SOURCE, b"count.cu", 0, [], []))
ok(nvrtc.nvrtcCompileProgram(program, 1, [b"--gpu-architecture=sm_90"]))
image = b" " * ok(nvrtc.nvrtcGetCUBINSize(program))
ok(nvrtc.nvrtcGetCUBIN(program, image))

from cuda.bindings import driver  # noqa: E402

ok(driver.cuInit(0))
ok(driver.cuCtxCreate(None, 0, 0))
kernel = ok(driver.cuModuleGetFunction(ok(driver.cuModuleLoadData(image)), b"count"))
x, host = ok(driver.cuMemAlloc(12)), np.zeros(3, np.int32)
ok(driver.cuLaunchKernel(kernel, 1, 1, 1, 2 + len(sys.argv), 1, 1, 0, 0, ((x,), (None,)), 0))
ok(driver.cuMemcpyDtoH(host, x, 12))
print(host)
