"""Measures what checks cost a large launch: in full, with the screen, and on two workers.

    python benchmarks/check_speed.py [KERNEL...]

Each figure is the least of five rounds. Those of one worker are CPU time, and the last column
compares elapsed times, so it needs two idle cores.
"""

import sys
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
from workloads import NAMES, SIZES, Workload, workload

import simwarp
from simwarp.device import screening

SIDE = 2000
"""Rows of this many floats do not start on the lines of 128 bytes that a warp covers."""
LINE, SQUARE = ((SIDE**2 // 256,), (256,)), ((SIDE // 16,) * 2, (16, 16))


def stencil(x, y):
    return np.concatenate([y[:1], x[:-2] + x[1:-1] + x[2:], y[-1:]])


def scatter(x, y):
    return x[np.argsort(np.arange(x.size) * 7919 % x.size)]


def transpose(x, y):
    return x.reshape(SIDE, SIDE).T.ravel()


STREAMING = {
    "copy": (np.float32, LINE, lambda x, y: x),
    "add_bytes": (np.uint8, LINE, np.add),
    "add_doubles": (np.float64, LINE, np.add),
    "grid_stride": (np.float32, ((64,), (256,)), np.add),
    "stencil": (np.float32, LINE, stencil),
    "add_2d": (np.float32, SQUARE, np.add),
    "transpose": (np.float32, SQUARE, transpose),
    "tiled_transpose": (np.float32, SQUARE, transpose),
    "scatter": (np.float32, LINE, scatter),
}


def case(name: str):
    if name in NAMES:
        module, work = "kernels.cu", workload(name, SIZES["full"][name])
    else:
        dtype, shape, reference = STREAMING[name]
        x, y = np.random.default_rng(0).integers(0, 100, (2, SIDE**2)).astype(dtype)
        module, work = (
            "check_kernels.cu",
            Workload(*shape, [x, y, SIDE], 1, lambda: reference(x, y)),
        )
    return simwarp.load(Path(__file__).with_name(module))[name], work


def seconds(kernel, work: Workload, **options) -> np.ndarray:
    """Of the processor, and elapsed."""
    rounds = []
    for _ in range(5):
        args = work.fresh_args()
        start = np.array([time.process_time(), time.perf_counter()])
        simwarp.launch(kernel, work.grid, work.block, args, **options)
        rounds.append([time.process_time(), time.perf_counter()] - start)
    work.verify(args[work.output])
    return np.min(rounds, axis=0)


def main() -> None:
    print("| Kernel | Unchecked, ms | Checked in full | Screened | Two workers over one |")
    print("|---|--:|--:|--:|--:|")
    for name in sys.argv[1:] or (*NAMES, *STREAMING):
        kernel, work = case(name)
        unchecked, _ = seconds(kernel, work, check=False)
        one, two = (seconds(kernel, work, workers=workers) for workers in (1, 2))
        with patch.object(screening, "LEAST_STEPS", 1 << 62):
            full, _ = seconds(*case(name), workers=1)
        ratios = f"{full / unchecked:.1f}x | {one[0] / unchecked:.1f}x | {two[1] / one[1]:.2f}"
        print(f"| {name} | {1e3 * unchecked:.1f} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
