"""What remembering a launch's accesses costs, against a launch that the host waits for."""

import time
from functools import partial
from pathlib import Path

import numpy as np
from workloads import NAMES, SIZES, workload

import simwarp
from simwarp import cuda


def cpu_seconds(run, times: int = 1) -> float:
    start = time.process_time()
    for _ in range(times):
        run()
    return (time.process_time() - start) / times


def compare(name: str, kernel, grid, block, args, times: int = 1) -> None:
    args = [cuda.to_device(arg) if isinstance(arg, np.ndarray) else arg for arg in args]
    runs = partial(simwarp.launch, kernel, grid, block, args), partial(kernel[grid, block], *args)
    rounds = [[cpu_seconds(run, times) for run in runs] for _ in range(12)]
    awaited, remembered = (1e3 * min(column) for column in zip(*rounds[1:]))
    print(f"| {name} | {awaited:.3f} | {remembered:.3f} | {remembered / awaited:.2f} |")


@cuda.jit
def gather(x, order, y):
    y[cuda.grid(1)] = x[order[cuda.grid(1)]]


def main() -> None:
    module = simwarp.load(Path(__file__).with_name("kernels.cu"))
    print("| Kernel | Awaited, ms | Remembered, ms | Ratio |\n|---|---|---|---|")
    for name in NAMES:
        work = workload(name, SIZES["medium"][name])
        compare(name, module[name], work.grid, work.block, work.args)
    order = np.random.default_rng(0).permutation(1 << 18).astype(np.int32)
    compare("random gather, in Python", gather, order.size // 256, 256, [order, order, order])
    small = workload("saxpy", 256)
    compare("saxpy, one block", module["saxpy"], small.grid, small.block, small.args, 100)


if __name__ == "__main__":
    with simwarp.options(workers=1):
        main()
