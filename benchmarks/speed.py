"""Measures simwarp beside its peers, in one run, and prints the tables of docs/speed.md.

It needs the `cuda` extra. PoCL and Oclgrind (with pyopencl) are used if they are installed.
"""

import argparse
import itertools
import math
import os
import resource
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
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


def seconds(
    language: str, name: str, n: int, budget: float = 0.5, workers: int = 1, **options
) -> float:
    work, kernel = workload(name, n), kernels(language)[name]
    launch = partial(simwarp.launch, kernel, work.grid, work.block, workers=workers, **options)
    return best_seconds(work, launch, budget)


@cache
def full(language: str, name: str, **options) -> float:
    """Several tables show it."""
    return seconds(language, name, SIZES["full"][name], **options)


def table(title: str, header: list[str], rows: list[list]) -> None:
    def cell(value) -> str:
        if isinstance(value, str):
            return value
        return "-" if math.isnan(value) else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    print(f"\n### {title}\n")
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


def limits(names: tuple[str, ...]) -> None:
    scalar, pocl = (peers.measure(peer, "full", names) for peer in ("scalar loop", "PoCL"))
    rows = []

    def add(measure: str, limit: float, ratio) -> None:
        rows.append([measure, *map(ratio, LANGUAGES), limit])

    if "saxpy" in names:
        add(
            "saxpy over the scalar loop, unchecked",
            4,
            lambda language: full(language, "saxpy", check=False) / scalar["saxpy"],
        )
        add("the same, checked", 25, lambda language: full(language, "saxpy") / scalar["saxpy"])
    if "matmul" in names:
        add(
            "matmul over the scalar loop, checked",
            2.5,
            lambda language: full(language, "matmul") / scalar["matmul"],
        )
        add(
            "checked matmul on two workers over one",
            0.67,
            lambda language: full(language, "matmul", workers=2) / full(language, "matmul"),
        )
    add(
        "the worst workload over PoCL, unchecked",
        3,
        lambda language: max(full(language, name, check=False) / pocl[name] for name in names),
    )
    if names == NAMES:
        cold, _, theirs = first_runs()
        rows.append(["a first run with empty caches over Numba's simulator", "-", cold / theirs, 8])
        add(
            "the checker's memory over a float32 array updated in place",
            2,
            lambda language: peak_growth(
                HERE / "check_memory.py", int(language != "Python"), 10**7
            ),
        )
    table("Limits", ["measure", *LANGUAGES, "limit"], rows)


def throughput(names: tuple[str, ...]) -> None:
    scalar, pocl = (peers.measure(peer, "full", names) for peer in ("scalar loop", "PoCL"))
    alone, paired = [], []
    for language, name in itertools.product(LANGUAGES, names):
        plain, checked = full(language, name, check=False), full(language, name)
        timed = full(language, name, check=False, timing=True)
        ratios = (
            plain / scalar[name],
            plain / pocl[name],
            checked / scalar[name],
            checked / pocl[name],
        )
        alone.append([name, language, plain * 1e3, *ratios, timed / plain])
        same_bits_on_two_workers(language, name, SIZES["full"][name])
        two = full(language, name, check=False, workers=2), full(language, name, workers=2)
        paired.append([name, language, two[0] / plain, two[1] / checked])
    header = ["workload", "language", "unchecked, ms", "/ scalar loop", "/ PoCL"]
    header += ["checked / scalar loop", "checked / PoCL", "timed / unchecked"]
    table("Time on one worker, as a multiple of another's", header, alone)
    table("Time on two workers over one", ["workload", "language", "unchecked", "checked"], paired)


def checkers(names: tuple[str, ...]) -> None:
    slow = {"Numba's simulator": "small", "Oclgrind": "medium", "Oclgrind --data-races": "medium"}
    names = tuple(name for name in names if name not in peers.WITHOUT_SHUFFLES)
    theirs = {peer: peers.measure(peer, size, names) for peer, size in slow.items()}
    rows = []
    for language, name in itertools.product(LANGUAGES, names):
        ours = {size: seconds(language, name, SIZES[size][name], 0.2) for size in {*slow.values()}}
        rows.append([name, language, *(theirs[p][name] / ours[size] for p, size in slow.items())])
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


def simulator(folder: str, repeats: int) -> tuple[float, float]:
    return small_kernel(folder, "from numba import cuda", repeats, NUMBA_ENABLE_CUDASIM="1")


def on_simwarp(folder: str, repeats: int, others: int = 0) -> tuple[float, float]:
    return small_kernel(
        folder, "from simwarp import cuda", repeats, others, SIMWARP_CACHE_DIR=folder
    )


@cache
def first_runs() -> tuple[float, float, float]:
    """With empty caches, with warm ones, and on Numba's simulator."""
    with tempfile.TemporaryDirectory() as folder:
        cold = on_simwarp(folder, 0)[0]
        rounds = [(on_simwarp(folder, 0)[0], simulator(folder, 0)[0]) for _ in range(5)]
    return cold, *map(min, zip(*rounds))


def start(_: tuple[str, ...]) -> None:
    cold, warm, theirs = first_runs()
    with tempfile.TemporaryDirectory() as folder:
        again, their_again = on_simwarp(folder, 1000)[1], simulator(folder, 200)[1]
        crowded = on_simwarp(folder, 1000, 10_000)[1]
    rows = [
        ["new process to a checked result, cold cache", cold * 1e3, cold / theirs],
        ["the same, warm cache", warm * 1e3, warm / theirs],
        ["one more launch of one warp, checked", again * 1e3, again / their_again],
        ["the same, beside 10,000 device arrays", crowded * 1e3, crowded / their_again],
    ]
    table("Start-up", ["measure", "ms", "/ Numba's simulator"], rows)


def peak_growth(*arguments: object) -> float:
    """What a script prints the second time, since compiling raises its peak memory too. A shell
    starts it, since a child of this process would begin with this one's peak."""
    command = ["sh", "-c", '"$@"; exit', "sh", sys.executable, *map(str, arguments)]
    return [float(subprocess.check_output(command)) for _ in range(2)][-1]


def report_extra_memory(n: int) -> None:
    """The MB by which an unchecked saxpy raises the peak beyond its arrays."""
    x, kernel = np.ones(n, np.float32), kernels("CUDA C++")["saxpy"]
    simwarp.launch(kernel, 1, 256, (2.0, x, x, n), check=False)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    simwarp.launch(kernel, n // 256, 256, (2.0, x, x, n), check=False)
    print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024)


def growth(name: str, n: int, check: bool) -> float:
    """The sizes take turns, so that a slow spell of the host does not fall on one of them."""
    sizes = 2 * (n, 10 * n)
    times = [seconds("CUDA C++", name, size, budget=0.1, check=check) for size in sizes]
    return min(times[1::2]) / min(times[::2])


def scaling(names: tuple[str, ...]) -> None:
    n = 1 << 22
    rows = [
        [name, growth(name, n, False), growth(name, n, True)]
        for name in names
        if name in ("saxpy", "tree_reduction", "shuffle_reduction", "histogram")
    ]
    table(
        f"Time for ten times {n:,} elements, over the time for those",
        ["workload", "unchecked", "checked"],
        rows,
    )
    rows = [[f"{threads:,}", peak_growth(__file__, "--memory", threads)] for threads in (n, 10 * n)]
    table(
        "Memory beyond the arrays, unchecked saxpy",
        ["threads", "MB more than one block takes"],
        rows,
    )


PARTS = {part.__name__: part for part in (limits, throughput, checkers, start, scaling)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--workloads", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--memory", type=int, help=argparse.SUPPRESS)
    chosen = parser.parse_args()
    if unknown := set(chosen.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if chosen.memory:
        report_extra_memory(chosen.memory)
        return
    for part in chosen.parts or PARTS:
        PARTS[part](tuple(chosen.workloads))


if __name__ == "__main__":
    main()
