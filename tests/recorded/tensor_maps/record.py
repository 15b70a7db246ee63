"""Runs the cases on a real GPU: `python record.py OUT.npz`. Needs nvcc, CuPy and cuda-bindings."""

import ctypes
import subprocess
import sys
from pathlib import Path

import cases
import cupy
import numpy as np
from cuda.bindings import driver

TYPES = "uint8 uint16 uint32 int32 uint64 int64 float16 float32 float64 bfloat16"


def upload(array):
    return cupy.asarray(array.reshape(-1).view(np.uint8))


def encode(spec, memory):
    array = spec.array
    error, encoded = driver.cuTensorMapEncodeTiled(
        driver.CUtensorMapDataType(TYPES.split().index(array.dtype.name)),
        array.ndim,
        memory.data.ptr,
        [driver.cuuint64_t(n) for n in array.shape[::-1]],
        [driver.cuuint64_t(n) for n in array.strides[-2::-1] or (0,)],
        [driver.cuuint32_t(n) for n in spec.box[::-1]],
        [driver.cuuint32_t(1)] * array.ndim,
        driver.CUtensorMapInterleave(0),
        driver.CUtensorMapSwizzle((0, 32, 64, 128).index(spec.swizzle)),
        driver.CUtensorMapL2promotion(0),
        driver.CUtensorMapFloatOOBfill(int(spec.fill == "nan")),
    )
    assert not error, error
    return np.frombuffer(ctypes.string_at(encoded.getPtr(), 128), np.uint8)


def run(module, name):
    kernel, args = cases.CASES[name][0], cases.arguments(name)
    hosts = [a.array.base if isinstance(a, cases.Map) else a for a in args]
    memory = [upload(a) if isinstance(a, np.ndarray) else a for a in hosts]
    passed = list(memory)
    if isinstance(args[0], cases.Map):
        encoded = encode(args[0], memory[0])
        passed[0] = upload(encoded) if "pointer" in kernel else encoded.view([("", "u8", 16)])
    module.get_function(kernel)((1,), (32,), tuple(passed))
    return next(m for m, h in zip(memory, hosts) if h is cases.written(name, args)).get()


if __name__ == "__main__":
    source, ptx = Path(__file__).with_name("kernels.cu"), Path(sys.argv[1]).with_suffix(".ptx")
    subprocess.run(["nvcc", "-ptx", "-arch=sm_90", source, "-o", ptx], check=True)
    module, results = cupy.RawModule(path=str(ptx)), {}
    for name in cases.CASES:
        print(name, flush=True)
        results[name] = run(module, name)
        np.savez_compressed(sys.argv[1], **results)
