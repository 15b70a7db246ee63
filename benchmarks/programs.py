"""What a whole program pays: for its first run, and for each small launch.

    python benchmarks/programs.py

Each figure is the least wall time of several rounds, which take turns.
"""

import ctypes
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import simwarp
from simwarp import cuda
from simwarp.hosts.standin import serve_in_process
from simwarp.toolchains import installed

FIRST = Path(__file__).parents[1] / "tests/recorded/programs/first_program.cu"
SIMWARP = [sys.executable, "-m", "simwarp"]
ROUNDS, LAUNCHES = 5, 1000
KERNEL = """
__global__ void add(float* x, float* y, int n) {
  if (threadIdx.x < n) y[threadIdx.x] += x[threadIdx.x];
}
"""
HOST = """
#include <chrono>
#include <cstdio>
extern "C" double seconds_each(int launches) {
  float *x, *y;
  cudaMalloc(&x, 128), cudaMalloc(&y, 128), cudaMemset(x, 0, 128), cudaMemset(y, 0, 128);
  add<<<1, 32>>>(x, y, 32);
  auto start = std::chrono::steady_clock::now();
  for (int n = 0; n < launches; n++) add<<<1, 32>>>(x, y, 32);
  cudaDeviceSynchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / launches;
}
int main(int, char** words) { printf("%g", seconds_each(atoi(words[1]))); }
"""


def output(*command):
    return subprocess.run([*map(str, command)], stdout=subprocess.PIPE, check=True).stdout


def seconds(*command, status=0):
    began = time.perf_counter()
    assert subprocess.run([*map(str, command)], stdout=subprocess.DEVNULL).returncode == status
    return time.perf_counter() - began


def compare(title, ways):
    rounds = [[way() for way in ways.values()] for _ in range(ROUNDS)]
    least = np.min(rounds, axis=0)
    print(title)
    for name, each in zip(ways, least):
        print(f"  {name:28}{each * 1000:10.3f} ms{each / least[0]:7.2f}x")


def first_program(folder):
    nvcc = installed.find_in_wheels("bin/nvcc")
    libraries = f"-L{Path(nvcc).parents[1] / 'lib'}"
    compare(
        "A first program, with warm caches",
        {
            "nvcc alone": lambda: seconds(
                nvcc, "-arch=sm_90", libraries, FIRST, "-o", folder / "a"
            ),
            "simwarp run": lambda: seconds(*SIMWARP, "run", FIRST, 1000, "hello", status=7),
        },
    )


def small_launches(folder):
    source, program, library = folder / "add.cu", folder / "add", folder / "add.so"
    source.write_text(KERNEL + HOST)
    nvcc = *SIMWARP, "exec", "nvcc", "-arch=native", source
    output(*nvcc, "-o", program)
    output(*nvcc, "-shared", "-Xcompiler", "-fPIC", "-o", library)
    serve_in_process()
    in_process = ctypes.CDLL(os.fspath(library)).seconds_each
    in_process.restype = ctypes.c_double
    add = simwarp.load_source(KERNEL)["add"]
    x, y = (cuda.to_device(np.zeros(32, np.float32)) for _ in range(2))

    def from_python():
        add[1, 32](x, y, 32)
        began = time.perf_counter()
        for _ in range(LAUNCHES):
            add[1, 32](x, y, 32)
        return (time.perf_counter() - began) / LAUNCHES

    for check, flags in [(True, []), (False, ["--no-check"])]:
        command = *SIMWARP, "exec", *flags, program, LAUNCHES
        with simwarp.options(check=check):
            compare(
                f"A launch of one warp, {'checked' if check else 'unchecked'}",
                {
                    "from Python": from_python,
                    "from a C program": lambda command=command: float(output(*command)),
                    "from C that Python loads": lambda: in_process(LAUNCHES),
                },
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        first_program(Path(scratch))
        small_launches(Path(scratch))
