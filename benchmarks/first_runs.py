"""New process to a checked result with empty caches, for small kernels of several kinds, over the
first run of Numba's simulator in benchmarks/speed.py.

    python benchmarks/first_runs.py

It needs the `cuda` extra. To measure on one core, start it with `taskset -c 0`.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from speed import SMALL_KERNEL

ROUNDS = 3
PYTHON = """
import numpy as np, simwarp
from simwarp import cuda

@cuda.jit
def kernel(x):
    tile, t = cuda.shared.array(64, np.float32), cuda.threadIdx.x
    {}
"""
CXX = """
import numpy as np, simwarp
kernel = simwarp.load_source('''__global__ void k(float* x) {{
  __shared__ float tile[64]; int t = threadIdx.x; {}
}}''')["k"]
"""
LAUNCH = """
try:
    simwarp.launch(kernel, 1, 64, (np.ones(64, np.float32),))
except simwarp.KernelError:
    assert {faulty}
else:
    assert not {faulty}
"""
BODIES = {
    "a barrier and a shuffle": (
        "tile[t] = x[t]; cuda.syncthreads(); x[t] = cuda.shfl_down_sync(-1, tile[63 - t], 1)",
        "tile[t] = x[t]; __syncthreads(); x[t] = __shfl_down_sync(~0u, tile[63 - t], 1);",
    ),
    "a fence and an atomic": (
        "cuda.threadfence(); cuda.atomic.add(x, 0, 1)",
        "__threadfence(); atomicAdd(x, 1);",
    ),
    "finding: race": (
        "tile[t] = x[t]; x[t] = tile[63 - t]",
        "tile[t] = x[t]; x[t] = tile[63 - t];",
    ),
    "finding: out of bounds": ("x[t + 1] = 0", "x[t + 1] = 0;"),
    "finding: uninitialised": ("x[int(tile[t] > 0)] = 0", "if (tile[t] > 0) x[t] = 0;"),
}


def first_run(script: str, **environment: str) -> tuple[float, float]:
    """Seconds of the clock and of the processor."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "first.py")).write_text(script)
        settings = os.environ | environment | {"SIMWARP_CACHE_DIR": folder}
        began, before = time.perf_counter(), sum(os.times()[2:4])
        subprocess.run([sys.executable, path], env=settings, capture_output=True, check=True)
        return time.perf_counter() - began, sum(os.times()[2:4]) - before


def main() -> None:
    plain = SMALL_KERNEL.format(imports="from {} import cuda", repeats=0, others=0)
    theirs = [first_run(plain.format("numba"), NUMBA_ENABLE_CUDASIM="1") for _ in range(5)]
    wall, processor = map(min, zip(*theirs))
    print(f"Numba's simulator: {wall:.2f} s, {processor:.2f} s of the processor")
    scripts = {"Python, the same kernel": plain.format("simwarp")}
    for name, bodies in BODIES.items():
        for language, kernel, body in zip(("Python", "C++"), (PYTHON, CXX), bodies):
            launch = LAUNCH.format(faulty=name.startswith("finding"))
            scripts[f"{language}, {name}"] = kernel.format(body) + launch
    for name, script in scripts.items():
        ours = [*map(min, zip(*(first_run(script) for _ in range(ROUNDS))))]
        print(f"{name}: {ours[0] / wall:.1f}x, {ours[1] / processor:.1f}x by the processor's time")


if __name__ == "__main__":
    main()
