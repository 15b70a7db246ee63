"""Times the workloads on other tools. Each runs in a process of its own.

python benchmarks/peers.py PEER SIZE WORKLOAD...
"""

import json
import math
import os
import shutil
import subprocess
import sys
import time
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from workloads import MANDELBROT_LIMIT, SIZES, best_seconds, workload

HERE = Path(__file__).parent
WITHOUT_SHUFFLES = {"shuffle_reduction": "tree_reduction"}
"""No peer has shuffles, so each does the same job in another way."""


def opencl(platform: str, size: str, names: list[str]) -> dict[str, float]:
    """Kernel time alone: building the program and copying the arrays are left out."""
    import pyopencl as cl

    context = cl.Context(next(p for p in cl.get_platforms() if platform in p.name).get_devices())
    queue = cl.CommandQueue(context)
    program = cl.Program(context, (HERE / "kernels.cl").read_text()).build(cache_dir=False)
    flags, seconds = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, {}
    for name in names:
        work, kernel, times = workload(name, SIZES[size][name]), cl.Kernel(program, name), []
        threads = tuple(g * b for g, b in zip(work.grid, work.block))
        args = [cl.Buffer(context, flags, hostbuf=a) if a.ndim else a for a in work.args]
        while len(times) < 2 or (len(times) < 40 and sum(times) < 1.5):
            start = time.perf_counter()
            kernel(queue, threads, work.block, *args).wait()
            times.append(time.perf_counter() - start)
            if len(times) == 1:
                result = np.empty_like(work.args[work.output])
                cl.enqueue_copy(queue, result, args[work.output])
                work.verify(result)
        seconds[name] = min(times)
    return seconds


def cudasim(size: str, names: list[str]) -> dict[str, float]:
    from numba import cuda
    from python_kernels import make_kernels

    kernels, seconds = make_kernels(cuda), {}
    for name in names:
        work = workload(name, SIZES[size][name])
        configured = kernels[name][work.grid, work.block]
        seconds[name] = best_seconds(work, lambda args, run=configured: run(*args))
    return seconds


def scalar(size: str, names: list[str]) -> dict[str, float]:
    from numba import njit

    @njit
    def saxpy(a, x, y, n):
        for i in range(n):
            y[i] = a * x[i] + y[i]

    @njit
    def copy(x, y, n):
        for i in range(n):
            y[i] = x[i]

    @njit
    def stencil(x, y, n):
        for i in range(1, n - 1):
            for j in range(1, n - 1):
                y[i, j] = np.float32(0.25) * (x[i - 1, j] + x[i, j - 1] + x[i, j + 1] + x[i + 1, j])

    @njit
    def matmul(a, b, c, n):
        for i in range(n):
            for j in range(n):
                total = np.float32(0)
                for k in range(n):
                    total += a[i, k] * b[k, j]
                c[i, j] = total

    @njit
    def tree_reduction(x, sums):
        for i in range(len(sums)):
            total = np.float32(0)
            for k in range(256):
                total += x[256 * i + k]
            sums[i] = total

    @njit
    def mandelbrot(image, n, limit):
        for row, column in np.ndindex(n, n):
            c = np.complex64(complex(-2 + 3 * column / n, -1.5 + 3 * row / n))
            z, steps = np.complex64(0), 0
            while steps < MANDELBROT_LIMIT and z.real * z.real + z.imag * z.imag < 4:
                z, steps = z * z + c, steps + 1
            image[row, column] = steps

    @njit
    def histogram(keys, bins, n):
        for key in keys:
            bins[key] += 1

    loops = {
        f.__name__: f for f in (saxpy, copy, stencil, matmul, tree_reduction, mandelbrot, histogram)
    }
    return {
        name: best_seconds(workload(name, SIZES[size][name]), lambda args, f=loops[name]: f(*args))
        for name in names
    }


OCLGRIND = ["oclgrind", "--num-threads", "1"]
PEERS = {
    # The function, what it needs, the command that wraps it, and its environment.
    "scalar loop": (scalar, [], [], {}),
    "PoCL": (
        partial(opencl, "Portable"),
        ["pyopencl"],
        [],
        {"POCL_MAX_PTHREAD_COUNT": "1", "POCL_CPU_MAX_CU_COUNT": "1"},
    ),
    "Oclgrind": (partial(opencl, "Oclgrind"), ["pyopencl"], OCLGRIND, {}),
    "Oclgrind --data-races": (
        partial(opencl, "Oclgrind"),
        ["pyopencl"],
        [*OCLGRIND, "--data-races"],
        {},
    ),
    "Numba's simulator": (cudasim, [], [], {"NUMBA_ENABLE_CUDASIM": "1"}),
}


@cache
def measure(peer: str, size: str, names: tuple[str, ...]) -> dict[str, float]:
    """Seconds by workload; NaN for each, and a message, if the peer is missing or fails."""
    jobs = {name: WITHOUT_SHUFFLES.get(name, name) for name in names}
    _, modules, wrapper, environment = PEERS[peer]
    missing = [m for m in modules if not find_spec(m)] + [
        w for w in wrapper[:1] if not shutil.which(w)
    ]
    problem = f"{', '.join(missing)} is not installed"
    if not missing:
        command = [*wrapper, sys.executable, __file__, peer, size, *dict.fromkeys(jobs.values())]
        child = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | environment
        )
        if child.returncode == 0:
            seconds = json.loads(child.stdout.splitlines()[-1])
            return {name: seconds[job] for name, job in jobs.items()}
        problem = child.stderr.strip().rpartition("\n")[2]
    print(f"skipped {peer}: {problem}", file=sys.stderr)
    return dict.fromkeys(names, math.nan)


if __name__ == "__main__":
    print(json.dumps(PEERS[sys.argv[1]][0](sys.argv[2], sys.argv[3:])))
