"""Measures simwarp beside its peers, in one run, and prints the tables of docs/speed.md.

    python benchmarks/speed.py [throughput] [checkers] [start] [scaling]

It needs the `cuda` extra. PoCL and Oclgrind (with pyopencl) are used if they are installed.
"""

import math
import os
import resource
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import peers
from python_kernels import make_kernels
from workloads import NAMES, SIZES, best_seconds, workload

import simwarp

HERE = Path(__file__).parent
LANGUAGES = ("CUDA C++", "Python")
SMALL_KERNEL = """
import time, numpy as np
{imports}

@cuda.jit
def double(x):
    x[cuda.grid(1)] *= 2

others = [cuda.device_array(1) for _ in range({others})]
addresses = [other.address for other in others]
x = np.ones(32)
double[1, 32](x)
assert (x == 2).all()
times = []
for _ in range({repeats}):
    start = time.perf_counter()
    double[1, 32](x)
    times.append(time.perf_counter() - start)
print(np.median(times) if times else 0)
"""


@cache
def kernels(language: str):
    return make_kernels(simwarp.cuda) if language == "Python" else simwarp.load(HERE / "kernels.cu")


def ours(language: str, name: str, n: int, budget: float = 1.0, **options) -> float:
    work, kernel = workload(name, n), kernels(language)[name]
    return best_seconds(
        work, lambda args: simwarp.launch(kernel, work.grid, work.block, args, **options), budget
    )


def table(title: str, header: list[str], rows: list[list]) -> None:
    def cell(value) -> str:
        if isinstance(value, str):
            return value
        return "-" if math.isnan(value) else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(cell, row)), "|", flush=True)


def same_bits_on_two_workers(language: str, name: str, n: int) -> None:
    work, results = workload(name, n), []
    for workers in (1, 2):
        args = work.fresh_args()
        simwarp.launch(
            kernels(language)[name], work.grid, work.block, args, check=False, workers=workers
        )
        results.append(args[work.output].tobytes())
    assert results[0] == results[1], f"{name} differs between one and two workers"


def throughput() -> None:
    scalar, pocl = peers.measure("scalar loop", "full"), peers.measure("PoCL", "full")
    pocl["shuffle_reduction"] = pocl["tree_reduction"]  # the same job, without shuffles
    rows = []
    for language in LANGUAGES:
        for name, n in SIZES["full"].items():
            plain = ours(language, name, n, check=False)
            checked = ours(language, name, n)
            paired = ours(language, name, n, check=False, workers=2)
            timed = ours(language, name, n, check=False, timing=True)
            same_bits_on_two_workers(language, name, n)
            ratios = [plain / scalar[name], plain / pocl[name], checked / scalar[name]]
            rows.append(
                [
                    name,
                    language,
                    plain * 1e3,
                    *ratios,
                    checked / plain,
                    timed / plain,
                    plain / paired,
                ]
            )
    header = [
        "workload",
        "language",
        "unchecked, ms",
        "/ scalar loop",
        "/ PoCL",
        "checked / scalar loop",
    ]
    table(
        "Time, as a multiple of another's",
        [*header, "checked / unchecked", "timed / unchecked", "speed-up on two workers"],
        rows,
    )


def checkers() -> None:
    slow = {"Numba's simulator": "small", "Oclgrind": "medium", "Oclgrind --data-races": "medium"}
    seconds = {peer: peers.measure(peer, size) for peer, size in slow.items()}
    rows = [
        [
            name,
            language,
            *(seconds[p][name] / ours(language, name, SIZES[s][name]) for p, s in slow.items()),
        ]
        for language in LANGUAGES
        for name in peers.WITHOUT_SHUFFLES
    ]
    table(
        "Times faster than a peer, with simwarp's checks on", ["workload", "language", *slow], rows
    )


def small_kernel(
    folder: str, imports: str, repeats: int, others: int = 0, **environment: str
) -> tuple[float, float]:
    """Seconds for the whole process, and for one more launch."""
    script = Path(folder, "small.py")
    script.write_text(SMALL_KERNEL.format(imports=imports, repeats=repeats, others=others))
    start = time.perf_counter()
    child = subprocess.run(
        [sys.executable, script], env=os.environ | environment, capture_output=True, check=True
    )
    return time.perf_counter() - start, float(child.stdout)


def start() -> None:
    with tempfile.TemporaryDirectory() as folder:

        def simulator(repeats):
            return small_kernel(folder, "from numba import cuda", repeats, NUMBA_ENABLE_CUDASIM="1")

        def us(repeats, others=0):
            return small_kernel(
                folder, "from simwarp import cuda", repeats, others, SIMWARP_CACHE_DIR=folder
            )

        theirs = min(simulator(0)[0] for _ in range(5))
        cold, warm = us(0)[0], min(us(0)[0] for _ in range(5))
        again, their_again = us(1000)[1], simulator(200)[1]
        crowded = us(1000, 10_000)[1]
    rows = [
        ["new process to a checked result, cold cache", cold * 1e3, cold / theirs],
        ["the same, warm cache", warm * 1e3, warm / theirs],
        ["one more launch of one warp, checked", again * 1e3, again / their_again],
        ["the same, beside 10,000 device arrays", crowded * 1e3, crowded / their_again],
    ]
    table("Start-up", ["measure", "ms", "/ Numba's simulator"], rows)


def extra_memory(n: int) -> float:
    """In a fresh process: the MB by which an unchecked saxpy raises the peak beyond its arrays."""
    command = [sys.executable, __file__, "--memory", str(n)]
    return float(subprocess.run(command, capture_output=True, check=True).stdout)


def report_extra_memory(n: int) -> None:
    x, kernel = np.ones(n, np.float32), kernels("CUDA C++")["saxpy"]
    simwarp.launch(kernel, 1, 256, (2.0, x, x, n), check=False)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    simwarp.launch(kernel, n // 256, 256, (2.0, x, x, n), check=False)
    print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024)


def growth(name: str, n: int, check: bool) -> float:
    """The sizes take turns, so that a slow spell of the host does not fall on one of them."""
    sizes = 3 * (n, 10 * n)
    seconds = [ours("CUDA C++", name, size, budget=0.2, check=check) for size in sizes]
    return min(seconds[1::2]) / min(seconds[::2])


def scaling() -> None:
    n = 1 << 22
    rows = [
        [name, growth(name, n, False), growth(name, n, True)]
        for name in NAMES
        if name not in ("matmul", "mandelbrot")
    ]
    table(
        f"Time for ten times {n:,} elements, over the time for those",
        ["workload", "unchecked", "checked"],
        rows,
    )
    rows = [[f"{threads:,}", extra_memory(threads)] for threads in (n, 10 * n)]
    table(
        "Memory beyond the arrays, unchecked saxpy",
        ["threads", "MB more than one block takes"],
        rows,
    )


PARTS = {part.__name__: part for part in (throughput, checkers, start, scaling)}

if __name__ == "__main__":
    if sys.argv[1:2] == ["--memory"]:
        report_extra_memory(int(sys.argv[2]))
    elif set(sys.argv[1:]) - set(PARTS):
        sys.exit(__doc__)
    else:
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
